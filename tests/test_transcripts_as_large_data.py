"""R's recorded answers come from small data. Here they are replayed down the ways that large data takes."""

import pytest

from ancova.design import codings, design
from ancova.models.glm import cell_runs, sweeps
from ancova.numerics import reduction, sweeping
from tests.support.transcripts import FIXTURES, replay

TRANSCRIPTS = ["core-factors", "core-lm", "core-random", "regression-glm", "traps"]


def by_cell(matrix, _):
    return reduction.reduce_by_cell if len(matrix.groups) == 1 else reduction.reduce_by_block


def by_products(*_):
    return reduction.reduce_by_products


WAYS = {
    "by cell": [(reduction, "_cheapest_way", by_cell)],
    "by products": [(reduction, "_cheapest_way", by_products)],
    "by products, as for large factors": [
        (reduction, "_cheapest_way", by_products),
        (reduction, "_has_few_cells", lambda *_: False),
        (design, "ONE_GROUP_CELLS", 0),
        (design, "MERGED_CELLS", 0),
        (reduction, "FEW_DOUBTFUL", 0),
        (sweeping, "FEW_DOUBTFUL", 0),
    ],
    "by level": [(design, "ONE_GROUP_CELLS", 0), (design, "MERGED_CELLS", 0), (codings, "MANY_LEVELS", 0)],
    "glm in sorted runs": [(cell_runs, "RUN", 16), (cell_runs, "MIN_ROWS_A_CELL", 1)],
}


@pytest.mark.parametrize("name", TRANSCRIPTS)
@pytest.mark.parametrize("way", WAYS)
def test_matches_r(way, name, monkeypatch):
    for setting in [(sweeps, "FEW_NUMBERS", 0), *WAYS[way]]:
        monkeypatch.setattr(*setting)
    problems = replay(FIXTURES / "transcripts" / f"{name}.txt")
    assert not problems, "\n".join(problems.values())
