import builtins
import inspect

import pytest

import ancova
from docs import make_reference


def test_the_reference_is_up_to_date():
    assert make_reference.PAGE.read_text(encoding="utf-8") == make_reference.page(), "run python -m docs.make_reference"


@pytest.mark.parametrize("name", ancova.__all__)
def test_a_public_name_has_an_example_and_shadows_nothing(name):
    value = getattr(ancova, name)
    assert ">>> " in inspect.getdoc(value)
    assert callable(value)
    assert not hasattr(builtins, name)
