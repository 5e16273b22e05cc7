"""What R's recorded answers do not cover: definitions, differences from R, refusals and plots."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from ancova import AncovaError, Surv, cox_zph, coxph, load_dataset, plot, quantile, rprint, summary, survdiff, survfit

lung = load_dataset("lung")


def late_entries(n=14):
    random = np.random.default_rng(3)
    start = random.integers(0, 3, n)
    columns = {"start": start, "stop": start + random.integers(1, 4, n), "event": random.random(n) < 0.7}
    return pd.DataFrame({**columns, "x": random.normal(size=n)})


def drawn(panel, gid):
    return [artist for artist in panel.get_children() if artist.get_gid() == gid]


def test_exact_ties_sum_over_all_sets_of_rows():
    data, expected = late_entries(), 0
    fit = coxph("Surv(start, stop, event) ~ x", data, ties="exact")
    scores = data.x * fit.coef()["x"]
    for time, deaths in data[data.event].groupby("stop"):
        sets = itertools.combinations(scores[(data.start < time) & (data.stop >= time)], len(deaths))
        expected += scores[deaths.index].sum() - np.log(sum(np.exp(sum(each)) for each in sets))
    assert fit.loglik[1] == pytest.approx(expected, rel=1e-12)


def test_exact_ties_that_would_take_long_are_refused():
    data = {"time": np.arange(20_000) % 365, "x": np.arange(20_000) % 7}
    with pytest.raises(AncovaError, match=r"too long.*efron"):
        coxph("Surv(time) ~ x", data, ties="exact")


def test_the_number_at_risk_leaves_out_rows_yet_to_enter():
    curves = survfit("Surv(start, stop, e) ~ 1", {"start": [0, 4], "stop": [9, 7], "e": [1, 1]})
    assert summary(curves, times=[2, 5]).n_risk.tolist() == [1, 2]


def test_unsorted_times_count_events_in_order_of_time():
    curves = survfit("Surv(time, status) ~ 1", lung)
    assert (
        summary(curves, times=[400, 100]).n_event.tolist() == summary(curves, times=[100, 400]).n_event[::-1].tolist()
    )


def test_a_mean_has_no_error_where_greenwoods_does_not_hold():
    assert np.isnan(summary(survfit(coxph("Surv(time, status) ~ age", lung))).table["se(rmean)"])


def test_a_surv_object_follows_labels_if_it_has_them_and_else_positions():
    shuffled = lung.sample(frac=1, random_state=1)
    expected = survdiff("Surv(time, status) ~ sex", lung).chisq
    for times in Surv(lung.time, lung.status), Surv(shuffled.time.to_numpy(), shuffled.status.to_numpy()):
        assert len(times) == len(lung)
        assert survdiff("times ~ sex", shuffled).chisq == pytest.approx(expected)


def test_curves_survive_pickling():
    curves = survfit("Surv(time, status) ~ sex", lung)
    assert str(pickle.loads(pickle.dumps(curves))) == str(curves)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: survfit("cbind(time, status) ~ sex", lung), "survival object"),
        (lambda: survfit("Surv(time, status) ~ sex", lung, conf_lower="peto"), "conf_lower"),
        (lambda: survfit("Surv(time, status) ~ sex", lung, start_time=5000), "no rows"),
        (lambda: survfit(coxph("Surv(time, status) ~ age", lung), {"age": [50, None]}), "missing"),
        (lambda: survfit(coxph("Surv(time, status) ~ age", lung), weights="age"), "After a fit"),
        (lambda: quantile([1, 2]), "survfit"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(AncovaError, match=words):
        call()


def test_the_plot_has_the_curves_and_the_numbers_at_risk():
    curves = survfit("Surv(time, status) ~ sex", lung)
    panel = plot(curves, fig=Figure(), col=["red", "blue"]).axes[0]
    assert drawn(panel, "curve")[1].get_ydata()[1:-1] == pytest.approx(curves[1].surv)
    expected = [str(((lung.sex == sex) & (lung.time >= tick)).sum()) for sex in (1, 2) for tick in panel.get_xticks()]
    assert [text.get_text() for text in drawn(panel, "at risk")] == expected


def test_the_plot_of_cox_zph_has_a_panel_for_each_term():
    test = cox_zph(coxph("Surv(time, status) ~ age + sex", lung))
    first, second = plot(test, fig=Figure()).axes
    assert first.get_ylabel() == "Beta(t) for age"
    alone = plot(test["sex"], fig=Figure()).axes[0]
    assert drawn(alone, "fit")[0].get_ydata() == pytest.approx(drawn(second, "fit")[0].get_ydata())


def test_a_lone_group_has_no_name():
    curve = survfit("Surv(time, status) ~ sex", lung, subset="sex == 1")
    assert curve.strata is None
    assert curve.lines()[-1].startswith("[1,] 138")


def test_digits_reach_the_p_value_of_survdiff(capsys):
    rprint(survdiff("Surv(time, status) ~ sex", lung), digits=5)
    assert "p= 0.00131 " in capsys.readouterr().out
