"""What the report says and does. Its numbers are checked against R in fixtures/transcripts/report.txt."""

import pickle
import re
import warnings
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import ancova as package
from ancova import AncovaError, AncovaWarning, ancova, load_dataset, options
from ancova.report.layout import page

DATA = {name: load_dataset(name) for name in ("teengamb", "iris", "phbirths", "clot", "ToothGrowth", "fiber", "msleep")}
PUBLIC = {name: getattr(package, name) for name in package.__all__}
HOSTILE = ['<script>alert("x")</script>', 'a"); stop("run', "back\\slash $x^2$\nnext", "日本\u202e"]


def run(call, scope):
    """As a reader does who pastes the call. What it may warn of is its own business."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", AncovaWarning)
        return eval(call, scope)  # noqa: S307


def words(report):
    return " ".join(str(report).split())


def simulated(n=120, levels="abc", seed=0):
    generator = np.random.default_rng(seed)
    data = pd.DataFrame({"g": np.resize(list(levels), n), "x": generator.normal(size=n), "z": generator.normal(size=n)})
    return data.assign(y=10 + data.x + generator.normal(size=n))


@pytest.mark.parametrize(
    ("name", "formula", "arguments", "failed"),
    [
        ("teengamb", "gamble ~ sex + income", {}, {"normal residuals", "equal variance", "influential rows"}),
        ("teengamb", "gamble ~ sex + income", {"slopes": "equal", "robust": True}, None),
        ("iris", "Sepal.Length ~ Species + Petal.Length", {}, {"overlap"}),
        ("iris", "Sepal.Width ~ Species + Sepal.Length", {"robust": True, "subset": "Sepal.Width > 2"}, None),
        ("iris", "Sepal.Width ~ Species * Petal.Width + Sepal.Length", {"type": 3}, None),
        ("phbirths", "grams ~ smoke + black + gestate", {}, {"linearity"}),
        ("clot", "time ~ lot + conc", {}, None),
        ("ToothGrowth", "len ~ supp + dose", {}, None),
        ("msleep", "sleep_rem ~ vore * conservation + log(bodywt)", {}, None),
    ],
)
def test_each_failed_check_gives_a_call_that_runs(name, formula, arguments, failed):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    report = ancova(formula, DATA[name], **arguments)
    failures = {check.name: check.call for check in report.checks.values() if check.passed is False}
    assert failures.keys() == (failed or failures.keys())
    calls = [line.strip() for line in str(report).split("\n") if re.match(r" {4,}\w+\((lm\()?\"", line)]
    assert failures and set(failures.values()) <= set(calls)
    scope = PUBLIC | DATA
    for call in calls:
        assert str(run(call, scope))
    pyplot.close("all")


def test_following_the_advice_settles_the_check():
    data = simulated()
    skewed, curved = data.assign(y=np.exp(data.y)), data.assign(y=data.y + data.x**2)
    scope = {"ancova": ancova, "skewed": skewed, "curved": curved}
    for frame, name in ((skewed, "normal residuals"), (curved, "linearity")):
        check = ancova("y ~ g + x", frame, data_name="skewed" if frame is skewed else "curved").checks[name]
        assert not check.passed
        assert name not in [each.name for each in run(check.call, scope).checks.values() if not each.passed]


def test_separate_slopes_come_first_and_can_be_overridden():
    report = ancova("gamble ~ sex + income", DATA["teengamb"])
    text = str(report)
    assert report.slopes == "separate"
    assert text.index("Slopes of") < text.index("Johnson-Neyman") < text.index("Type II") < text.index("Means of")
    assert "Male > Female from 3.083 to 10." in words(report)  # no girl has more
    equal = ancova("gamble ~ sex + income", DATA["teengamb"], slopes="equal")
    assert (equal.slopes, equal.trends, len(equal.contrasts)) == ("equal", None, 1)
    assert "may mislead" in words(equal)


@pytest.mark.parametrize(
    ("formula", "slopes"),
    [("machine * diameter", "auto"), ("machine / diameter", "auto"), ("machine + diameter", "separate")],
)
def test_slopes_stay_separate_when_written_or_asked_for(formula, slopes):
    report = ancova(f"strength ~ {formula}", DATA["fiber"], slopes=slopes)
    assert report.slopes == "separate"
    assert report.slopes_test.p_value == pytest.approx(0.6292895)


def test_not_significant_is_never_no_effect():
    text = ancova("strength ~ machine + diameter", DATA["fiber"]).text
    assert "not statistically significant, F(2, 11) = 2.61, p = .118" in text
    assert "B minus C, was 2.62, 95% CI [-0.48, 5.72]" in text
    assert text.endswith("so a true difference of 5.72 cannot be ruled out.")
    assert "does not show that they are alike" in ancova("y ~ g * x", simulated(levels="ab", seed=1)).text


def test_confounding_is_pointed_out():
    assert "reverses the direction of 3" in words(ancova("Sepal.Length ~ Species + Petal.Length", DATA["iris"]))


def test_rows_and_roles_are_stated():
    text = words(ancova("sleep_total ~ vore + log(brainwt)", DATA["msleep"]))
    assert "51 rows used, 32 dropped for missing vore and log(brainwt). Factor: vore (4 levels)." in text
    assert 'ancova("len ~ supp + factor(dose)", ToothGrowth)' in str(ancova("len ~ supp + dose", DATA["ToothGrowth"]))


def test_without_covariates_it_is_an_anova():
    report = ancova("len ~ supp * factor(dose)", DATA["ToothGrowth"])
    assert str(report).startswith("ANOVA")
    assert (report.slopes, report.slopes_test) == (None, None)
    assert "adjusted" not in str(report)


def test_influential_rows_go_by_their_labels():
    data = simulated().rename(index="case {}".format)
    data.loc["case 7", "y"] += 12
    check = ancova("y ~ g + x", data).checks["influential rows"]
    assert check.call == 'ancova("y ~ g + x", data.drop(index=["case 7"]))'
    table = data.to_dict("list")
    call = ancova("y ~ g + x", table).checks["influential rows"].call
    assert run(call, PUBLIC | {"table": table}).index[0] == 7


@pytest.mark.parametrize(
    ("name", "formula"), [("fiber", "strength ~ machine + diameter"), ("teengamb", "gamble ~ sex + income")]
)
def test_it_fits_a_screen(name, formula):
    lines = str(ancova(formula, DATA[name])).split("\n")
    assert len(lines) <= 55
    assert max(map(len, lines)) <= 80
    with options(width=120):
        assert len(str(ancova(formula, DATA[name])).split("\n")) < len(lines)


def test_many_groups_are_cut_short_and_an_id_is_only_allowed_for():
    data = simulated(600, "abcdefghijklmnopqrs").assign(site=lambda d: [f"s{row // 4}" for row in d.index])
    report = ancova("y ~ g + site + x", data, slopes="equal")
    assert "10 clearest of 171" in words(report)
    assert "site, whose groups are too many to compare" in words(report)
    assert len(str(report).split("\n")) < 70


def test_many_additive_factors_need_no_large_grid():
    generator = np.random.default_rng(0)
    data = simulated(400).assign(**{f"f{j}": generator.choice(list("abcdef"), 400) for j in range(6)})
    report = ancova("y ~ g + x + f0 + f1 + f2 + f3 + f4 + f5", data, slopes="equal")
    assert report.contrasts.estimate[0] == pytest.approx(-report.fit.coef()["gb"])


def test_past_shapiro_wilk_normality_is_judged_by_shape_and_by_the_smallest_group():
    data = pd.DataFrame({"g": ["a", "b"] * 3000, "y": np.repeat([0.0, 1.0], [5400, 600])})
    check = ancova("y ~ g", data, family="gaussian").checks["normal residuals"]
    assert check.passed
    assert check.numbers == pytest.approx({"skewness": 0.8 / 0.3, "kurtosis": 0.46 / 0.09})  # of a Bernoulli(0.1)
    data.loc[::100, "g"] = "c"
    assert not ancova("y ~ g", data, family="gaussian").checks["normal residuals"].passed


def test_on_large_data_the_checks_judge_size_and_the_digits_are_enough():
    data = simulated(60_000, "ab")
    data["y"] = np.exp(0.03 * (data.g == "b") + 0.05 * data.x + data.z)
    report = ancova("y ~ g + x", data, robust=True)
    assert [check.name for check in report.checks.values() if not check.passed] == []
    assert ".00  [.00, .00]" not in str(report)
    assert re.search(r"geometric means was 0\.9\d{3}, 95% CI \[0\.9\d{3}, ", ancova("log(y) ~ g + x", data).text)
    data["y"] = 0.03 * data.x**2 + data.z * np.where(data.g == "a", 1, 1.05)
    checks = ancova("y ~ g + x", data).checks
    assert max(checks["linearity"].numbers["p"], checks["equal variance"].numbers["levene p"]) < 0.001
    assert checks["linearity"].passed and checks["equal variance"].passed


def test_a_slope_that_differs_by_another_factor_is_only_a_check():
    data = simulated(400, "ab")
    data["site"] = np.where((data.g == "a") == (data.index % 5 > 0), "north", "south")  # it goes with the arm
    data["y"] += 2 * data.x * (data.site == "north")
    report = ancova("y ~ g + site + x", data)
    assert (report.slopes, report.fit.formula.text) == ("equal", "y ~ g + site + x")
    assert "the effect of g" in report.text
    assert report.checks["other slopes equal"].call == 'ancova("y ~ g + site + x + site:x", data)'


def test_only_the_slopes_that_fail_are_freed_and_the_effect_as_written_stays():
    data = simulated(400, "ab", seed=2)
    data["y"] += data.x * (data.g == "a")
    report, written = ancova("y ~ g + x + z", data), package.lm("y ~ g + x + z", data)
    assert report.fit.formula.text == "y ~ g + x + z + g:x"
    assert report.as_written.contrasts.estimate[0] == pytest.approx(-written.coef()["gb"])
    assert "Under the model as written, the difference, a minus b, was" in report.text


def test_a_sentence_keeps_the_direction_and_the_bounds_of_its_table():
    report = ancova("y ~ g", {"y": [1, 5, 9, 3, 7, 12], "g": list("aaabbb")})
    assert "a - b -2.3 3.5 [-12.0, 7.3]" in words(report)
    assert "a minus b, was -2.3, 95% CI [-12.0, 7.3]" in report.text
    assert report.text.endswith("a true difference of -12.0 cannot be ruled out.")


def test_it_survives_pickling_and_changes_to_the_data():
    data = simulated()
    report = ancova("y ~ g * x", data)
    text, script = str(report), report.r_code()
    data["x"] = 0.0
    assert (str(report), report.r_code()) == (text, script)
    assert str(pickle.loads(pickle.dumps(report))) == text


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def hostile_report():
    data = simulated(levels=HOSTILE).rename(columns={"g": "<b>group</b>", "x": 'my "x"'})
    return ancova('y ~ `<b>group</b>` * `my "x"`', data)


def test_the_page_holds_its_plots_and_keeps_labels_as_text():
    pytest.importorskip("matplotlib")
    text = hostile_report().to_html()
    parsed = Page(text)
    assert text.isascii()
    assert len(parsed.sources) == 3
    assert all(source.startswith("data:image/png;base64,") for source in parsed.sources)
    assert "script" not in parsed.tags
    assert HOSTILE[0] in parsed.text


def test_without_matplotlib_the_page_says_so(monkeypatch):
    def missing(_):
        raise AncovaError("This needs matplotlib.")

    monkeypatch.setattr(page, "matplotlib", missing)
    parsed = Page(ancova("y ~ g + x", simulated())._repr_html_())
    assert "This needs matplotlib." in parsed.text
    assert "table" in parsed.tags
    assert parsed.tags.isdisjoint({"img", "html", "body"})


def test_labels_stay_text_in_r_and_markdown():
    report = hostile_report()
    code = re.sub(r'"(?:[^"\\\n]|\\.)*"', "", report.r_code())
    assert not re.search(r'script|stop|slash|["`\u202e]', code)
    assert "<script>" not in report.to_markdown()
    assert "\u202e" not in report.r_code()


def test_the_r_script_spells_out_what_r_would_misread():
    data, shift = simulated(4 * 9).assign(w=np.resize([1.0, 2.0, 6.0, 7.0], 36)), 20
    script = ancova("y ~ relevel(factor(g), 'b') + np.log(x + shift) + I(w - mean(w))", data, slopes="equal").r_code()
    assert f"fit <- lm(y ~ factor(g) + log(x + {shift}) + I(w - 4), data = d)" in script


def test_the_r_script_can_read_a_file():
    script = ancova("y ~ g + x", simulated()).r_code("my data.csv")
    assert 'read.csv("my data.csv"' in script
    assert "data.frame" not in script


def test_the_r_script_reads_levels_as_a_file_spells_them():
    data = simulated()
    data["dose"], data["late"] = pd.Categorical(data.index % 2 * 1e5), pd.Categorical(data.x > data.x.median())
    script = ancova("y ~ dose + late", data).r_code("data.csv")
    assert 'factor(as.numeric(d[["dose"]]), c(0, 100000), c("0", "1e+05"))' in script
    assert 'factor(as.logical(d[["late"]]), c("FALSE", "TRUE"))' in script
    with pytest.raises(AncovaError, match="dates in day"):
        ancova("y ~ g + day", data.assign(day=pd.date_range("2024-01-01", periods=len(data)))).r_code("data.csv")


@pytest.mark.parametrize(
    ("formula", "arguments", "message"),
    [
        ("y ~ x", {}, "no factor"),
        ("y ~ code + x", {}, r"factor\(code\) \+ x"),
        ("y ~ cut(z, 3) + x", {}, "Put the groups in the data"),
        ("y ~ (z > 0) + x", {}, "Put the groups in the data"),
        ("y ~ factor(code) + code", {}, "both as"),
        ("y ~ g + as.numeric(flag)", {}, "plain number columns"),
        ("y ~ g + code", {}, "confounded"),
        ("data$y ~ data$g", {}, "Name the columns without"),
        ("y ~ g + x - 1", {}, "needs an intercept"),
        ("y ~ g + Error(code)", {}, "use aov"),
        ("code ~ g + x", {}, "no residual variation"),
        ("g ~ flag + x", {}, "must be numeric"),
        ("y ~ g * x", {"slopes": "equal"}, "contradicts the term g:x"),
        ("y ~ g", {"slopes": "separate"}, "needs a covariate"),
        ("y ~ g + x", {"slopes": "parallel"}, "Unknown slopes"),
        ("y ~ g + x", {"type": 1}, "Unknown type"),
        ("y ~ g + x", {"level": 95}, "between 0 and 1"),
        ("y ~ g + x", {"subset": [1, 2]}, "must be a condition"),
        ("y ~ g * flag", {"type": 3, "subset": "g != 'a' | flag"}, "Use type=2"),
        ("y ~ g * flag", {"robust": True, "subset": "g != 'a' | flag"}, "Robust tests are not defined"),
    ],
)
def test_what_cannot_be_reported_is_explained(formula, arguments, message):
    data = simulated().assign(code=np.resize([1, 2, 3], 120), flag=lambda d: d.z > 0)
    with pytest.raises(AncovaError, match=message):
        ancova(formula, data, **arguments)


def test_labels_that_look_alike_are_pointed_out():
    data = DATA["teengamb"].astype({"sex": str})
    assert "differ only in case" not in str(ancova("gamble ~ sex + income", data))
    data.loc[data.index[-5:], "sex"] = "male "
    assert "'Male' and 'male '" in " ".join(str(ancova("gamble ~ sex + income", data)).split())


def test_a_tiny_effect_is_not_worded_as_none():
    data = {"y": [1, 5, 9, 1.1, 5, 9], "g": list("aaabbb")}
    assert "partial eta squared < .01" in ancova("y ~ g", data).text
