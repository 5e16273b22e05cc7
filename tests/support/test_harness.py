"""The harnesses must fail on a wrong answer, or all that they pass means nothing."""

import pytest

from ancova.core.settings import OPTIONS
from tests.support.examples import run_page
from tests.support.transcripts import replay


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
        ("fails:\n|width", "options(width=1)", "int('width')"),
        ("fails:\n|width", "options(width=1)", "options(digits=99)"),
        ("warns:\n|odd", "__import__('warnings').warn('odd')", "None"),
        ("", "x = 1", "x = y"),
    ],
)
def test_replay_tells_right_from_wrong(replayed, answer, right, wrong):
    assert replayed(right, answer) == {}
    assert list(replayed(wrong, answer)) == [1]


def test_replay_restores_options(replayed):
    assert replayed("options(width=40)", "") == {}
    assert OPTIONS.current.width == 80


@pytest.mark.parametrize(("shown", "passes"), [("a\n\n b", True), ("a\n b", False), ("a\n\nb", False)])
def test_a_page_may_leave_out_only_what_is_invisible(tmp_path, shown, passes):
    page = tmp_path / "page.md"
    page.write_text(f'Text\n\n```pycon\n>>> print("\\na  \\n\\n b\\n")\n{shown}\n\n>>> 1\n1\n```\n')
    assert (run_page(page) == "") == passes
