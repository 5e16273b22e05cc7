"""The harnesses must fail on a wrong answer, or all that they pass means nothing."""

import pytest

from ancova.core.settings import OPTIONS
from tests.support.answers import compare_text
from tests.support.examples import run_page
from tests.support.transcripts import replay

P_VALUES = 'values:\n|{"columns":["p.value"],"values":[[0.5,1e-15]]'


@pytest.fixture
def replayed(tmp_path):
    def run(python, answer):
        path = tmp_path / "case.txt"
        path.write_text(f"R> call\npy> {python}\n{answer}\n")
        return replay(path)

    return run


@pytest.mark.parametrize(
    ("answer", "right", "wrong"),
    [
        ("text:\n|a ", "'a '", "'a'"),
        ("near:\n|p = 0.123", "'p = 0.124'", "'p = 0.125'"),
        ('values:\n|{"values":[[1.5]]}', "1.5000001", "1.5001"),
        ('values:\n|{"rows":["a"],"values":[[1]]}', "pd.Series({'a': 1})", "pd.Series({'b': 1})"),
        ('values:\n|{"values":[[null]]}', "np.nan", "np.log(-1.0)"),
        ('values:\n|{"values":[[null]]}', "np.nan", "np.inf"),
        ('values:\n|{"values":[["Inf"]]}', "np.inf", "-np.inf"),
        ('values:\n|{"values":[["-Inf"]]}', "-np.inf", "np.nan"),
        ('values:\n|{"values":[[1.5]],"tolerance":1e-4}', "1.5001", "1.501"),
        ("near:\n|p = 1.0e-15", "'p = 1.1e-15'", "'p = 5.0e-11'"),
        (P_VALUES + "}", "pd.DataFrame({'p.value': [0.5, 1e-15]})", "pd.DataFrame({'p.value': [0.5, 2e-15]})"),
        (
            P_VALUES + ',"tolerance":1e-4}',
            "pd.DataFrame({'p.value': [0.5, 1.01e-15]})",
            "pd.DataFrame({'p.value': [0.5, 2e-15]})",
        ),
        ("text:\n|7.1e-01 -7.9e-17", "'0.71 0.00'", "'0.72 0.00'"),
        ("text:\n|7.1e-01 -7.9e-17", "'0.71 0.00'", "'0.71 1.0e-09'"),
        ("text:\n|t = 9.5, p-value = 3e-16", "'t = 9.5, p-value = 3e-16'", "'t = 9.5, p-value = 0'"),
        ("fails:\n|width", "options(width=1)", "int('width')"),
        ("fails:\n|width", "options(width=1)", "options(digits=99)"),
        ("warns:\n|odd", "__import__('warnings').warn('odd')", "None"),
        ("", "x = 1", "x = y"),
    ],
)
def test_replay_tells_right_from_wrong(replayed, answer, right, wrong):
    assert replayed(right, answer) == {}
    assert list(replayed(wrong, answer)) == [1]


@pytest.mark.parametrize(
    ("shown", "unrounded", "passes"),
    [
        ("a 53.62", 53.625 - 1e-14, True),
        ("a 53.62", 53.6249, False),
        ("a  53.62", 53.625, False),
        ("a 53.61", 53.62, False),
    ],
)
def test_a_last_digit_may_differ_only_at_a_tie(shown, unrounded, passes):
    assert (compare_text(["a 53.63"], shown + "\n", {"table": [1.0, unrounded]}) is None) == passes


def test_replay_restores_options(replayed):
    assert replayed("options(width=40)", "") == {}
    assert OPTIONS.current.width == 80


@pytest.mark.parametrize(("shown", "passes"), [("a\n\n b", True), ("a\n b", False), ("a\n\nb", False)])
def test_a_page_may_leave_out_only_what_is_invisible(tmp_path, shown, passes):
    page = tmp_path / "page.md"
    page.write_text(f'Text\n\n```pycon\n>>> print("\\na  \\n\\n b\\n")\n{shown}\n\n>>> 1\n1\n```\n')
    assert (run_page(page) == "") == passes
