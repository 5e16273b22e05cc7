import numpy as np
import pytest
from numpy.testing import assert_allclose

from ancova.models.aov import stratify as strata
from ancova.models.aov.stratify import ErrorTerm, split_into_strata

RANDOM = np.random.default_rng(5)
ROWS = 120
SUBJECT, A, B = (RANDOM.integers(levels, size=ROWS) for levels in (9, 3, 4))
TIME = RANDOM.integers(4, size=(ROWS, 1)).astype(float)
NOBODY = np.zeros(ROWS, dtype=int)
DESIGNS = {
    "nested": (SUBJECT, [ErrorTerm(SUBJECT), ErrorTerm(SUBJECT * 3 + A)]),
    "crossed within": (SUBJECT, [ErrorTerm(SUBJECT), ErrorTerm(SUBJECT * 3 + A), ErrorTerm(SUBJECT * 4 + B)]),
    "crossed": (NOBODY, [ErrorTerm(NOBODY), ErrorTerm(A), ErrorTerm(SUBJECT), ErrorTerm(B)]),
    "slopes": (SUBJECT, [ErrorTerm(SUBJECT), ErrorTerm(SUBJECT, TIME)]),
    "only a slope": (NOBODY, [ErrorTerm(NOBODY, TIME)]),
}


def dense_projector(terms):
    blocks = [np.eye(t.groups.max() + 1)[t.groups] * (1 if t.values is None else t.values) for t in terms]
    return np.hstack(blocks) @ np.linalg.pinv(np.hstack(blocks), 1e-10)


@pytest.mark.parametrize("block_rows", [7, 1000])
@pytest.mark.parametrize("design", DESIGNS)
def test_strata_equal_dense_projections(design, block_rows, monkeypatch):
    monkeypatch.setattr(strata, "BLOCK_ROWS", block_rows)
    subjects, terms = DESIGNS[design]
    columns = np.random.default_rng(6).normal(size=(ROWS, 4))
    nested = [np.zeros((ROWS, ROWS)), *(dense_projector(terms[: k + 1]) for k in range(len(terms))), np.eye(ROWS)]

    found = split_into_strata(columns.__getitem__, 4, subjects, terms)

    for stratum, projector in zip(found, np.diff(nested, axis=0), strict=True):
        assert stratum.df == round(np.trace(projector))
        assert_allclose(stratum.triangle.T @ stratum.triangle, columns.T @ projector @ columns, atol=1e-9)
