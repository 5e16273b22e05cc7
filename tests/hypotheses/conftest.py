import pytest

from tests.support.transcripts import load


@pytest.fixture
def mixed():
    """Unbalanced factors a, b and o, covariates x and z, and weights w."""
    return load("mixed")
