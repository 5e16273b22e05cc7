"""Settings for every test. pyproject.toml loads this, as a conftest.py here would not reach the doctests in ancova/."""

import os

# Before numpy loads: on a busy machine, BLAS threads that wait for each other slow small fits a hundredfold.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import hypothesis
import pytest

from tests.support.state import restored_state

os.environ["MPLBACKEND"] = "Agg"

hypothesis.settings.register_profile("repeatable", derandomize=True, database=None, deadline=None, max_examples=50)
hypothesis.settings.load_profile("repeatable")


@pytest.fixture(autouse=True)
def _restored_state():
    with restored_state():
        yield


@pytest.fixture
def mixed():
    """Unbalanced factors a, b and o, covariates x and z, and weights w."""
    from tests.support.transcripts import load  # noqa: PLC0415 (it loads numpy, which must see the setting above)

    return load("mixed")
