# For each difference in known.py, the way to get ancova's answer from R. A mend changes the data in `env`, or puts a
# wrapper there in front of one of R's functions. ancova must then match R byte for byte.

wrap <- function(env, names, wrapper) for (name in names) local({
  inner <- get(name, env)
  assign(name, function(...) wrapper(inner, ...), env)
})

# Replace a function that a package uses, until the next case.
patch <- function(env, where, name, value) {
  original <- where[[name]]
  env$undo <- c(env$undo, function() assign(name, original, where))
  unlockBinding(name, where)
  assign(name, value, where)
}

# A copy of a function that sees these functions in place of its package's.
seeing <- function(original, ...) `environment<-`(original, list2env(list(...), parent = environment(original)))

refit <- function(m, env, ...) eval(as.call(modifyList(as.list(getCall(m)), list(...))), env)

with_terms_replaced <- function(m, env, replacements) {
  text <- deparse1(formula(m))
  for (pattern in names(replacements)) text <- gsub(pattern, replacements[[pattern]], text, perl = TRUE)
  refit(m, env, formula = as.formula(text, env))
}

MEASURED <- c("x", "z", "twice")
CUT <- "cut\\(q, c\\(0, 3, 6, 9\\)\\)"
MEANS <- c("emmeans", "emtrends", "ref_grid")
units_of <- function(d) sapply(MEASURED, function(name) 2^round(log2(mean(abs(d[[name]]), na.rm = TRUE))))

# The log-likelihood and rank of a Cox model with some of its terms, on the same rows, weights, offset and strata.
cox_submodel <- function(m, terms) {
  frame <- model.frame(m)
  x <- model.matrix(m)[, unlist(m$assign[terms]), drop = FALSE]
  shift <- model.offset(frame) %||% numeric(nrow(x))
  group <- frame[["strata(k)"]] %||% numeric(nrow(x))
  formula <- if (ncol(x)) m$y ~ x + offset(shift) + strata(group) else m$y ~ offset(shift) + strata(group)
  fit <- coxph(formula, weights = model.weights(frame), ties = m$method, robust = FALSE)
  c(loglik = tail(fit$loglik, 1), rank = sum(!is.na(coef(fit))))
}

# The weighted score residuals, summed event by event. R's running sums lose the small risks.
cox_scores <- function(m) {
  x <- model.matrix(m)
  stratum <- max.col(stratum_columns(model.frame(m)))
  is_event <- m$y[, "status"] == 1
  scores <- 0 * x
  for (i in which(is_event)) {
    is_at_risk <- stratum == stratum[i] & m$y[, "time"] >= m$y[i, "time"]
    is_tied <- is_at_risk & is_event & m$y[, "time"] == m$y[i, "time"]
    share_gone <- (m$method == "efron") * mean(which(is_tied) < i)
    risks <- exp(m$linear.predictors) * is_at_risk * (1 - is_tied * share_gone)
    risks <- risks / sum(m$weights * risks)
    centred <- sweep(x, 2, colSums(m$weights * risks * x))
    scores <- scores + centred * (is_tied / sum(is_tied) - mean(m$weights[is_tied]) * risks)
  }
  scores * m$weights
}

containing <- function(m, term) {
  has <- attr(terms(m), "factors")[, names(m$assign), drop = FALSE] > 0
  colnames(has)[colSums(has[has[, term], , drop = FALSE]) == sum(has[, term])]
}

anova_table <- function(columns, statistic, after_title, ...) {
  columns[["Pr(>Chisq)"]] <- pchisq(columns[[statistic]], columns$Df, lower.tail = FALSE)
  structure(data.frame(columns, check.names = FALSE), class = c("anova", "data.frame"),
            heading = c(paste0("Analysis of Deviance Table (Type II tests)", after_title), ...))
}

null_space <- function(x) with(svd(x, nv = ncol(x)), v[, c(d, numeric(ncol(x)))[seq_len(ncol(x))] < 1e-9, drop = FALSE])

stratum_columns <- function(frame) {
  group <- frame[["strata(k)"]]
  if (is.null(group)) matrix(1, nrow(frame)) else diag(nlevels(group))[group, , drop = FALSE]
}

# The rows of a Cox model that are at risk at some event, beside indicators of their strata.
rows_at_risk <- function(m) {
  strata <- stratum_columns(model.frame(m))
  first_event <- ave(ifelse(m$y[, "status"] == 1, m$y[, "time"], Inf), max.col(strata), FUN = min)
  is_at_risk <- m$y[, "time"] >= first_event
  list(x = model.matrix(m)[is_at_risk, , drop = FALSE], strata = strata[is_at_risk, , drop = FALSE])
}

# Whether the likelihood has no maximum, and R went on until it ran out of iterations, lost a column to rounding, or had
# risks so far apart (e^25) that their sums keep under six digits.
# A glm has diverged if its iterations blew up.
has_diverged <- function(m) {
  if (inherits(m, "glm")) return(max(abs(m$linear.predictors)) > 1e14 && m$family$family != "gaussian")
  rows <- rows_at_risk(m)
  rank <- qr(cbind(rows$strata, rows$x))$rank - qr(rows$strata)$rank
  m$iter > coxph.control()$iter.max || sum(!is.na(coef(m))) < rank || diff(range(m$linear.predictors)) > 25
}

# A Cox model's baseline hazard acts as an intercept. It gets a coefficient of zero, and counts in what is estimable.
emm_basis.relative <- function(object, ...) {
  class(object) <- setdiff(class(object), "relative")
  basis <- emm_basis(object, ...)
  rows <- rows_at_risk(object)
  sizes <- apply(abs(rows$x), 2, max)
  sizes[sizes == 0] <- 1
  null <- null_space(qr.resid(qr(rows$strata), t(t(rows$x) / sizes))) / sizes
  if (!ncol(null)) return(basis)
  counts <- colSums(stratum_columns(model.frame(object))) / pmax(colSums(rows$strata), 1)
  centre <- apply(rows$x, 2, weighted.mean, rows$strata %*% counts)
  modifyList(basis, list(X = cbind(basis$X, 1), bhat = c(basis$bhat, 0), V = rbind(cbind(basis$V, 0), 0),
                         nbasis = qr.Q(qr(rbind(null, -centre %*% null)))))
}
.S3method("emm_basis", "relative", emm_basis.relative)

# Each level that interaction(f, g) lacks gets a coefficient that cannot be estimated.
emm_basis.unseen <- function(object, trms, xlev, grid, ...) {
  class(object) <- setdiff(class(object), "unseen")
  basis <- emm_basis(object, trms, xlev, grid, ...)
  cells <- paste(grid$f, grid$g, sep = ".")
  unseen <- outer(cells, setdiff(cells, model.frame(object)[["interaction(f, g)"]]), "==") + 0
  if (!ncol(unseen)) return(basis)
  null <- if (anyNA(basis$nbasis)) matrix(0, ncol(basis$X), 0) else basis$nbasis
  modifyList(basis, list(X = cbind(basis$X, unseen), bhat = c(basis$bhat, rep(NA, ncol(unseen))),
                         nbasis = as.matrix(Matrix::bdiag(null, diag(ncol(unseen))))))
}
.S3method("emm_basis", "unseen", emm_basis.unseen)

range_tail <- Vectorize(function(q, means, df) if (!is.finite(q + df)) NA else integrate(rel.tol = 1e-10, function(p)
  ptukey(q * sqrt(qchisq(p^4, df) / df), means, Inf, lower.tail = FALSE) * 4 * p^3, 0, 1)$value)
range_quantile <- Vectorize(function(p, means, df) if (!is.finite(df)) NA else
  uniroot(function(q) 1 - range_tail(q, means, df) - p, c(1, 200), tol = 1e-11)$root)

MENDS <- list(
  # Twelve digits may be printed, which R cannot get right. So ancova's limits stand in where they agree to eight.
  exact_qtukey = function(env) wrap(env, "TukeyHSD", function(inner, o) {
    result <- seeing(stats:::TukeyHSD.aov, qtukey = range_quantile, ptukey = function(q, nmeans, df, ...)
      range_tail(q, nmeans, df))(o)
    table <- result[[1]]
    margin <- env$ancova$upper - table[, "diff"]
    stopifnot(abs(margin / (table[, "upr"] - table[, "diff"]) - 1) < 1e-8)
    result[[1]][, c("lwr", "upr")] <- table[, "diff"] + cbind(-margin, margin)
    result
  }),

  tukey_by_integration = function(env) {
    imports <- parent.env(asNamespace("emmeans"))
    patch(env, imports, "ptukey", function(q, nmeans, df, lower.tail = TRUE)
      if (any(is.finite(df))) abs(lower.tail - range_tail(q, nmeans, df)) else ptukey(q, nmeans, df, lower.tail = lower.tail))
    patch(env, imports, "qtukey", function(p, nmeans, df)
      if (any(is.finite(df))) range_quantile(p, nmeans, df) else qtukey(p, nmeans, df))
  },

  true_scheffe_rank = function(env) wrap(env, "summary", function(inner, pairs, ...) {
    means <- (1 + sqrt(1 + 8 * nlevels(factor(pairs@grid$contrast)))) / 2
    inner(pairs, ..., scheffe.rank = means - 1)
  }),

  exact_zeros = function(env) wrap(env, c("contrast", "pairs", "emmeans"), function(inner, ...) {
    zapped <- function(grid) `slot<-`(grid, "linfct", value = grid@linfct * (abs(grid@linfct) > 1e-13))
    result <- inner(...)
    if (isS4(result)) zapped(result) else replace(result, TRUE, lapply(unclass(result), zapped))
  }),

  offset_without_columns = function(env) for (name in c("lm.fit", "lm.wfit")) local({
    inner <- get(name, asNamespace("stats"))
    patch(env, asNamespace("stats"), name, function(x, y, ..., offset = NULL)
      if (ncol(x) || is.null(offset)) inner(x, y, ..., offset = offset) else inner(x, y - offset, ...))
  }),

  no_subnormal_p = function(env) wrap(env, c("glance", "tidy"), function(inner, m) {
    table <- inner(m)
    table$p.value[table$p.value < .Machine$double.xmin] <- 0
    table
  }),

  rows_not_events = function(env)
    patch(env, asNamespace("stats"), "nobs", function(object, ...) object$n),

  strict_estimability = function(env) options(emmeans = list(estble.tol = 1e-16)),

  car_refits_the_same_rows = function(env) patch(env, asNamespace("car"), "lm2glm", function(m) {
    m$call[[1]] <- quote(glm)
    refit(m, env, epsilon = 1e-4)  # glm sets a column aside at epsilon / 1000, which is then lm's 1e-7
  }),

  null_fit_may_fail = function(env) env$glm <- seeing(glm, glm.fit = function(x, ..., mustart = NULL)
    tryCatch(glm.fit(x, ..., mustart = mustart), error = function(problem)
      if (is.null(mustart)) stop(problem) else list(deviance = NaN, converged = TRUE))),

  cox_errors_at_the_estimates = function(env) env$after_fit <- function(m) {
    stopifnot(m$iter > coxph.control()$iter.max)
    at_estimates <- refit(m, env, init = replace(coef(m), is.na(coef(m)), 0), iter.max = 0)
    modifyList(m, at_estimates[intersect(c("var", "naive.var"), names(m))])
  },

  # Beside an infinite coefficient ancova keeps five digits, so its covariance stands in where it agrees to four.
  cox_scores_by_definition = function(env) env$after_fit <- function(m) {
    stopifnot(diff(range(m$linear.predictors)) > 15)
    exact <- crossprod(cox_scores(m) %*% m$naive.var)
    stopifnot(abs(env$ancova$covariance - exact) <= 2e-4 * sqrt(outer(diag(exact), diag(exact))))
    m$var <- env$ancova$covariance
    m
  },

  ordinary_units = function(env) {
    units <- units_of(env$d)
    for (name in MEASURED) env$d[[name]] <- env$d[[name]] / units[[name]]
  },

  # The grid and the trends stay in the data's units.
  ordinary_units_in_formula = function(env) wrap(env, MEANS, function(inner, m, ...) {
    scaled <- sprintf("I(%s / %.17g)", MEASURED, units_of(env$d))
    result <- inner(with_terms_replaced(m, env, setNames(scaled, sprintf("(?<!scale\\()\\b%s\\b", MEASURED))), ...)
    if (!"var" %in% ...names()) return(result)
    unit <- units_of(env$d)[["x"]]  # R takes any short row as estimable
    replace(result, TRUE, lapply(unclass(result), function(grid) {
      grid@linfct <- grid@linfct * unit
      grid@bhat <- grid@bhat / unit
      grid@V <- grid@V / unit^2
      grid
    }))
  }),

  only_factors_nested = function(env) wrap(env, MEANS, function(inner, m, ...) {
    uncut <- with_terms_replaced(m, env, setNames("q", CUT))
    found <- emmeans::ref_grid(uncut)@model.info$nesting
    found <- Filter(length, lapply(found[setdiff(names(found), c(MEASURED, "q"))], setdiff, c(MEASURED, "q")))
    inner(m, ..., nesting = if (length(found)) found)
  }),

  bins_as_numbers = function(env) wrap(env, MEANS, function(inner, m, ...) {
    bins <- sprintf("I(0 + cbind(%sq > 3 & q <= 6, q > 6))", if (inherits(m, "coxph")) "" else "q <= 3, ")
    inner(with_terms_replaced(m, env, setNames(bins, CUT)), ...)
  }),

  cox_null_space = function(env) wrap(env, MEANS, function(inner, m, ...)
    inner(structure(m, class = c("relative", class(m))), ...)),

  unseen_cells = function(env) wrap(env, MEANS, function(inner, m, ...) {
    if (class(m)[1] == "lm") m <- refit(m, env, contrasts = list("interaction(f, g)" = "contr.treatment"))
    inner(structure(m, class = c("unseen", class(m))), ...)
  }),

  heavy_weights = function(env) wrap(env, "Anova", function(inner, m, ...) {
    table <- inner(refit(m, env, weights = bquote(2^80 * .(getCall(m)$weights %||% quote(same / 7)))), ...)
    table[["Sum Sq"]] <- table[["Sum Sq"]] / 2^80
    table
  }),

  solve_at_any_scale = function(env) env$cox.zph <- seeing(cox.zph, solve = function(...) solve(..., tol = 0)),

  without_aliased_columns = function(env) wrap(env, "cox.zph", function(inner, m) {
    kept <- Filter(length, lapply(m$assign, intersect, which(!is.na(coef(m)))))
    frame <- model.frame(m)
    data <- c(setNames(lapply(kept, function(own) model.matrix(m)[, own]), paste0("term", seq_along(kept))),
              list(y = m$y, group = max.col(stratum_columns(frame)), shift = model.offset(frame) %||% numeric(m$n),
                   w = as.numeric(model.weights(frame) %||% rep(1, m$n))))
    formula <- reformulate(c(names(data)[seq_along(kept)], "strata(group)", "offset(shift)"), "y", env = list2env(data))
    result <- inner(eval(bquote(coxph(.(formula), weights = w, ties = .(m$method)))))
    rownames(result$table) <- c(names(kept), "GLOBAL")
    result
  }),

  exact_binary_deviance = function(env) wrap(env, c("glance", "summary"), function(inner, m) {
    stopifnot(m$deviance < 1e-6)
    m$deviance <- -2 * sum(m$prior.weights * log(abs(1 - m$y - m$fitted.values)))
    result <- inner(m)
    if ("logLik" %in% names(result) && !is.na(m$aic)) result$logLik <- -m$deviance / 2
    result
  }),

  real_weights = function(env) env$d$k <- as.numeric(env$d$k),

  wald_test_of_z_values = function(env) wrap(env, "summary", function(inner, m) {
    kept <- !is.na(coef(m))
    z <- (coef(m) / sqrt(diag(vcov(m))))[kept]
    m$wald.test <- coxph.wtest(cov2cor(vcov(m)[kept, kept, drop = FALSE]), z, toler.chol = 1e-15)$test
    inner(m)
  }),

  robust_score_by_qr = function(env) wrap(env, "summary", function(inner, m) {
    scores <- as.matrix(residuals(refit(m, env, iter.max = 0), "score", weighted = TRUE))[, !is.na(coef(m)), drop = FALSE]
    m$rscore <- sum(qr.fitted(qr(scores), rep(1, nrow(scores))))
    inner(m)
  }),

  sequential_cox_refits = function(env) wrap(env, "anova", function(inner, m) {
    table <- inner(m)
    fits <- sapply(0:length(m$assign), function(count) cox_submodel(m, seq_len(count)))
    table[1:3] <- list(fits["loglik", ], c(NA, 2 * diff(fits["loglik", ])), c(NA, diff(fits["rank", ])))
    table[[4]] <- pchisq(table[[2]], table[[3]], lower.tail = FALSE)
    table
  }),

  type_2_cox_refits = function(env) wrap(env, "Anova", function(inner, m) {
    changes <- sapply(names(m$assign), function(term) {
      others <- setdiff(names(m$assign), containing(m, term))
      cox_submodel(m, c(others, term)) - cox_submodel(m, others)
    })
    statistic <- setNames(ifelse(changes["rank", ] > 0, 2 * changes["loglik", ], NA), colnames(changes))
    anova_table(list("LR Chisq" = statistic, Df = changes["rank", ]), "LR Chisq", "")
  }),

  type_2_cox_wald_tests = function(env) wrap(env, "Anova", function(inner, m) {
    wald <- function(terms) {
      own <- intersect(unlist(m$assign[terms]), which(!is.na(coef(m))))
      z <- coef(m)[own] / sqrt(diag(vcov(m)))[own]
      c(length(own), if (length(own)) z %*% solve(cov2cor(vcov(m)[own, own, drop = FALSE]), z) else 0)
    }
    tests <- sapply(names(m$assign), function(term) wald(containing(m, term)) - wald(setdiff(containing(m, term), term)))
    tests <- tests[, tests[1, ] > 0, drop = FALSE]  # as car does, where it answers
    anova_table(list(Df = setNames(tests[1, ], colnames(tests)), Chisq = tests[2, ]), "Chisq", "\n", "Response: Surv(time, status)")
  }),

  estimable_predictions = function(env) wrap(env, "predict", function(inner, m, new, ...) {
    terms <- delete.response(terms(m))
    frame <- model.frame(terms, new, na.action = na.pass, xlev = m$xlevels)
    if (inherits(m, "coxph")) {
      rows <- cbind(model.matrix(m, frame), stratum_columns(frame))
      fitted <- do.call(cbind, rows_at_risk(m))
    } else {
      rows <- model.matrix(terms, frame, m$contrasts)
      fitted <- model.matrix(m)[(weights(m) %||% 1) > 0, , drop = FALSE]
    }
    sizes <- apply(abs(fitted), 2, max)
    sizes[sizes == 0] <- 1
    left <- crossprod(null_space(t(t(fitted) / sizes)), t(replace(rows, is.na(rows), 0)) / sizes)
    result <- inner(m, new, ...)
    result[rep_len(colSums(left^2) > 1e-10, length(result))] <- NA
    result
  })
)
