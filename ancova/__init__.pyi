# Every public name, and where it is defined.

from .anova_tables.effect_sizes import eta_squared as eta_squared, omega_squared as omega_squared
from .anova_tables.linear_hypothesis import linearHypothesis as linearHypothesis
from .anova_tables.term_tests import Anova as Anova
from .classical.chi_square import chisq_test as chisq_test, mcnemar_test as mcnemar_test
from .classical.correlation import cor_test as cor_test
from .classical.fisher import fisher_test as fisher_test
from .classical.friedman import friedman_test as friedman_test
from .classical.normality import shapiro_test as shapiro_test
from .classical.oneway import kruskal_test as kruskal_test, oneway_test as oneway_test
from .classical.pairwise import (
    p_adjust as p_adjust,
    pairwise_t_test as pairwise_t_test,
    pairwise_wilcox_test as pairwise_wilcox_test,
)
from .classical.proportions import binom_test as binom_test, prop_test as prop_test
from .classical.standardized import cohens_d as cohens_d, hedges_g as hedges_g
from .classical.student import t_test as t_test
from .classical.variance import (
    bartlett_test as bartlett_test,
    fligner_test as fligner_test,
    leveneTest as leveneTest,
    var_test as var_test,
)
from .classical.wilcoxon import wilcox_test as wilcox_test
from .core.errors import AncovaError as AncovaError, AncovaWarning as AncovaWarning
from .core.settings import options as options
from .data.bundled import load_dataset as load_dataset
from .data.source import read_data as read_data
from .design.contrast_tools import (
    contr_helmert as contr_helmert,
    contr_poly as contr_poly,
    contr_SAS as contr_SAS,
    contr_sum as contr_sum,
    contr_treatment as contr_treatment,
    contrasts as contrasts,
)
from .design.factor_tools import (
    addNA as addNA,
    factor as factor,
    fct_infreq as fct_infreq,
    fct_recode as fct_recode,
    fct_relevel as fct_relevel,
    fct_rev as fct_rev,
    levels as levels,
    relevel as relevel,
)
from .design.surv import Surv as Surv
from .diagnostics.augmenting import augment as augment
from .diagnostics.autocorrelation import dwtest as dwtest
from .diagnostics.clustered import vcovCL as vcovCL
from .diagnostics.coefficient_tests import coefci as coefci, coeftest as coeftest
from .diagnostics.durbin_watson import durbinWatsonTest as durbinWatsonTest
from .diagnostics.heteroscedastic import vcovHC as vcovHC
from .diagnostics.inflation import vif as vif
from .diagnostics.influence import (
    cooks_distance as cooks_distance,
    covratio as covratio,
    dfbeta as dfbeta,
    dfbetas as dfbetas,
    dffits as dffits,
    hatvalues as hatvalues,
    rstandard as rstandard,
    rstudent as rstudent,
)
from .diagnostics.influence_tables import (
    hat as hat,
    influence as influence,
    influence_measures as influence_measures,
    lm_influence as lm_influence,
)
from .diagnostics.outliers import outlierTest as outlierTest
from .diagnostics.variance_tests import bptest as bptest, ncvTest as ncvTest
from .fit.dummy_coefficients import dummy_coef as dummy_coef
from .fit.generics import (
    VarCorr as VarCorr,
    anova as anova,
    coef as coef,
    coefficients as coefficients,
    confint as confint,
    fitted as fitted,
    glance as glance,
    predict as predict,
    resid as resid,
    residuals as residuals,
    summary as summary,
    tidy as tidy,
    vcov as vcov,
)
from .fit.measures import (
    AIC as AIC,
    BIC as BIC,
    deviance as deviance,
    df_residual as df_residual,
    logLik as logLik,
    nobs as nobs,
    sigma as sigma,
)
from .fit.model_matrix import model_matrix as model_matrix
from .fit.simulation import simulate as simulate
from .fit.synonyms import (
    confint_default as confint_default,
    fitted_values as fitted_values,
    predict_glm as predict_glm,
    predict_lm as predict_lm,
)
from .fit.updating import update as update
from .means.comparing import (
    cld as cld,
    contrast as contrast,
    eff_size as eff_size,
    pairs as pairs,
    pwpm as pwpm,
    rbind as rbind,
    regrid as regrid,
    test as test,
)
from .means.covariates import make_meanint as make_meanint, make_symmint as make_symmint
from .means.johnson_neyman import johnson_neyman as johnson_neyman
from .means.lsmeans import lsmeans as lsmeans
from .means.marginal import emmeans as emmeans, emtrends as emtrends, joint_tests as joint_tests, ref_grid as ref_grid
from .means.options import emm_options as emm_options
from .means.scales import make_tran as make_tran
from .models.aov.aov import aov as aov, summary_aov as summary_aov, summary_lm as summary_lm
from .models.aov.mean_tables import model_tables as model_tables
from .models.cox.coxph import coxph as coxph, coxph_control as coxph_control
from .models.cox.curves import basehaz as basehaz
from .models.cox.proportional_hazards import cox_zph as cox_zph
from .models.glm.families import (
    Gamma as Gamma,
    binomial as binomial,
    gaussian as gaussian,
    glm_control as glm_control,
    inverse_gaussian as inverse_gaussian,
    poisson as poisson,
    quasi as quasi,
    quasibinomial as quasibinomial,
    quasipoisson as quasipoisson,
)
from .models.glm.glm import glm as glm
from .models.lm.box_cox import boxcox as boxcox
from .models.lm.lm import lm as lm
from .models.mixed.effects import fixef as fixef, ngrps as ngrps, ranef as ranef
from .models.mixed.glmer import glmer as glmer
from .models.mixed.lmer import REMLcrit as REMLcrit, lmer as lmer
from .models.mixed.ranova import ranova as ranova
from .models.mixed.shares import icc as icc, r2_nakagawa as r2_nakagawa
from .models.mixed.variances import isSingular as isSingular
from .models.mmrm.mmrm import mmrm as mmrm
from .models.multivariate.mlm import Manova as Manova, manova as manova
from .models.multivariate.tables import mauchly_test as mauchly_test, summary_manova as summary_manova
from .models.negative_binomial.glm_nb import glm_nb as glm_nb
from .models.ordinal.polr import polr as polr
from .models.repeated.afex import aov_car as aov_car, aov_ez as aov_ez, nice as nice
from .models.repeated.plot import afex_plot as afex_plot
from .models.survival.survdiff import survdiff as survdiff
from .models.survival.survfit import median as median, quantile as quantile, survfit as survfit
from .plots.added_variable import avPlots as avPlots
from .plots.components import crPlots as crPlots, termplot as termplot
from .plots.emmip import emmip as emmip
from .plots.envelopes import qqPlot as qqPlot
from .plots.fitted import plot_fit as plot_fit
from .plots.generic import plot as plot
from .plots.influence import influencePlot as influencePlot
from .plots.interaction import interaction_plot as interaction_plot
from .plots.quantiles import halfnorm as halfnorm, qqline as qqline, qqnorm as qqnorm
from .plots.straight_lines import abline as abline
from .posthoc.adjustments import (
    Chisqtest as Chisqtest,
    Ftest as Ftest,
    adjusted as adjusted,
    adjusted_calpha as adjusted_calpha,
    univariate as univariate,
    univariate_calpha as univariate_calpha,
)
from .posthoc.agricolae import HSD_test as HSD_test, LSD_test as LSD_test
from .posthoc.factor_comparisons import mcp as mcp
from .posthoc.glht import glht as glht
from .posthoc.tukey import TukeyHSD as TukeyHSD
from .power.f_tests import (
    power_ancova as power_ancova,
    power_anova_test as power_anova_test,
    pwr_anova_test as pwr_anova_test,
    pwr_f2_test as pwr_f2_test,
)
from .power.two_groups import power_prop_test as power_prop_test, power_t_test as power_t_test, pwr_t_test as pwr_t_test
from .report.modelsummary import modelsummary as modelsummary
from .report.report import ancova as ancova
from .selection.single_terms import add1 as add1, drop1 as drop1, extractAIC as extractAIC
from .selection.stepwise import step as step, stepAIC as stepAIC
from .selection.subsets import regsubsets as regsubsets
from .text.rprint import rprint as rprint
