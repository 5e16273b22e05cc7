import builtins
import importlib
import inspect
import pkgutil
import re
from typing import Any

import pytest

import ancova
from ancova.core.arguments import public
from ancova.text.result import Immutable
from docs import make_reference


def test_the_reference_is_up_to_date():
    assert make_reference.PAGE.read_text(encoding="utf-8") == make_reference.page(), "run python -m docs.make_reference"


@pytest.mark.parametrize("name", ancova.__all__)
def test_a_public_name_has_an_example_and_shadows_nothing(name):
    value = getattr(ancova, name)
    assert ">>> " in inspect.getdoc(value)
    assert callable(value)
    assert not hasattr(builtins, name)


def public_callables():
    """The public functions, and the methods of fits and results that users call."""
    found = {name: getattr(ancova, name) for name in ancova.__all__ if inspect.isfunction(getattr(ancova, name))}
    for module in pkgutil.walk_packages(ancova.__path__, "ancova."):
        if module.name.endswith("__main__"):
            continue
        for _, owner in inspect.getmembers(importlib.import_module(module.name), inspect.isclass):
            for name, method in vars(owner).items() if issubclass(owner, Immutable) else ():
                if not name.startswith("_") and inspect.isfunction(method) and hasattr(method, "__wrapped__"):
                    found[f"{owner.__name__}.{name}"] = method
    return {name: each for name, each in found.items() if "." not in name or is_public(each)}


def is_public(method):
    return method.__code__.co_filename == inspect.getfile(public)


def user_parameters(name, function):
    return list(inspect.signature(function).parameters.values())["." in name :]


CALLABLES = public_callables()
# numpydoc's form: a line that names arguments, and below it an indented line that explains them.
PARAMETERS = re.compile(r"^Parameters\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)", re.MULTILINE | re.DOTALL)
ENTRY = re.compile(r"^([\w*, ]+?)(?: : .*)?\n    \S", re.MULTILINE)


@pytest.mark.parametrize("name", CALLABLES)
def test_every_argument_is_explained(name):
    section = "".join(PARAMETERS.findall(inspect.getdoc(CALLABLES[name]) or ""))
    explained = {word.strip(" *") for names in ENTRY.findall(section) for word in names.split(",")}
    assert {parameter.name for parameter in user_parameters(name, CALLABLES[name])} - explained == set()


@pytest.mark.parametrize("name", CALLABLES)
def test_no_argument_or_result_is_typed_as_anything(name):
    function = CALLABLES[name]
    hints = {parameter.name: parameter.annotation for parameter in user_parameters(name, function)}
    hints["return"] = inspect.signature(function).return_annotation
    assert [key for key, hint in hints.items() if hint in (Any, "Any", inspect.Parameter.empty)] == []
