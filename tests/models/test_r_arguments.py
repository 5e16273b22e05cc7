"""Calls as people type them in R."""

import pytest
from numpy.testing import assert_array_equal

from ancova import AncovaError, aov, binomial, coxph, glm, lm, load_dataset, update

CARS = load_dataset("mtcars")


@pytest.mark.parametrize("name", ["family", "fam"])
def test_the_data_may_come_before_a_named_family(name):
    assert str(glm("am ~ wt", CARS, **{name: binomial})) == str(glm("am ~ wt", binomial, CARS))


@pytest.mark.parametrize(
    ("model", "formula", "arguments", "shown"),
    [
        (
            lm,
            "mpg ~ wt",
            {"singular_ok": True, "qr": True, "method": "qr"},
            'method = "qr", qr = TRUE, singular.ok = T',
        ),
        (lm, "mpg ~ wt", {"y": True, "x": True, "model": False}, "model = FALSE, x = TRUE, y = TRUE"),
        (
            glm,
            "mpg ~ wt",
            {"x": True, "method": "glm.fit", "model": True},
            'model = TRUE, method = "glm.fit", x = TRUE',
        ),
        (aov, "mpg ~ wt", {"qr": True}, "qr = TRUE"),
        (coxph, "Surv(mpg, am) ~ wt", {"x": True, "model": True}, "model = TRUE, x = TRUE"),
    ],
)
def test_what_r_would_store_shows_in_the_call_alone(model, formula, arguments, shown):
    fit = model(formula, data=CARS, **arguments)
    assert shown in " ".join(fit.call.split())
    assert_array_equal(update(fit, y=False).beta, model(formula, data=CARS).beta)


@pytest.mark.parametrize("model", [lm, aov, glm])
def test_singular_ok_false_refuses_aliased_columns(model):
    aliased = "mpg ~ wt + I(2 * wt)"
    for call in (
        lambda: model(aliased, data=CARS, singular_ok=False),
        lambda: update(model("mpg ~ wt", data=CARS, singular_ok=False), aliased),
        lambda: update(model(aliased, data=CARS), singular_ok=False),
    ):
        with pytest.raises(AncovaError, match=r"singular fit encountered: 'I\(2 \* wt\)'"):
            call()


@pytest.mark.parametrize("model", [lm, glm])
def test_another_method_is_refused(model):
    with pytest.raises(AncovaError, match="Unknown method"):
        model("mpg ~ wt", data=CARS, method="model.frame")
