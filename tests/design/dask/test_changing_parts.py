"""Partitions that disagree, with each other or with an earlier pass."""

import itertools

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from ancova import AncovaError, coef, lm, summary

RANDOM = np.random.default_rng(0)
D = pd.DataFrame(
    {"g": list("abc") * 20, "h": list("uv") * 30, "x": RANDOM.normal(size=60), "y": RANDOM.normal(size=60)}
)


def in_parts(orders):
    parts = [
        D[:20].assign(o=pd.Categorical(order * 10, order, ordered=True), y=D["y"] + i) for i, order in enumerate(orders)
    ]
    meta = dd.utils.clear_known_categories(parts[0][:0])
    return dd.from_map(lambda i: parts[i], range(len(parts)), meta=meta, enforce_metadata=False), pd.concat(parts)


@pytest.mark.parametrize("orders", itertools.permutations([["mid", "high"], ["low", "high"], ["low", "mid"]]))
def test_ordered_levels_are_pieced_together(orders):
    parts, whole = in_parts(orders)
    whole["o"] = pd.Categorical(whole["o"], ["low", "mid", "high"], ordered=True)
    pd.testing.assert_series_equal(coef(lm("y ~ o", parts)), coef(lm("y ~ o", whole)))


@pytest.mark.parametrize("orders", [[["mid", "high"], ["low", "high"]], [["low", "high"], ["high", "low"]]])
def test_an_order_that_is_open_or_contradicted_is_refused(orders):
    with pytest.raises(AncovaError, match="do not settle the order"):
        lm("y ~ o", in_parts(orders)[0])


@pytest.mark.parametrize(
    "change",
    [
        lambda part: part.sample(frac=0.5, random_state=RANDOM),
        lambda part: part.assign(y=RANDOM.permutation(part["y"])),
        lambda part: part.assign(g=RANDOM.permutation(part["g"])),
        lambda part: part.assign(x=RANDOM.integers(0, 2, len(part)) * 1.0),
    ],
)
def test_rows_that_change_between_passes_are_refused(change):
    frame = dd.from_pandas(D, npartitions=2)
    with pytest.raises(AncovaError, match="persist"):
        lm("y ~ g + x", frame.map_partitions(change, meta=D[:0]))


def test_rows_may_come_in_another_order():
    frame = dd.from_pandas(D, npartitions=2).map_partitions(lambda part: part.sample(frac=1, random_state=RANDOM))
    np.testing.assert_allclose(coef(lm("y ~ g + x", frame)), coef(lm("y ~ g + x", D)))


def test_files_that_were_rewritten_are_noticed(tmp_path):
    D.to_csv(tmp_path / "a.csv")
    fit = lm("y ~ x", dd.read_csv(tmp_path / "a.csv", blocksize=None))
    D[1:].to_csv(tmp_path / "a.csv")
    with pytest.raises(AncovaError, match="rewritten"):
        str(summary(fit))


@pytest.mark.parametrize("formula", ["y ~ g", "y ~ x", "y ~ h + scale(x)"])
def test_a_categorized_frame(formula):
    frame = dd.from_pandas(D, npartitions=2).categorize(["g", "h"])
    np.testing.assert_allclose(coef(lm(formula, frame)), coef(lm(formula, D)))


WEIGHTS = D["x"] ** 2


def test_a_lazy_series_is_matched_to_rows_in_memory_by_label():
    z = dd.from_pandas(WEIGHTS[::-1], npartitions=2, sort=False)
    np.testing.assert_allclose(coef(lm("y ~ z", D, weights=z)), coef(lm("y ~ WEIGHTS", D, weights=WEIGHTS)))


@pytest.mark.parametrize(("rows", "partitions"), [(D, 3), (D, 2), (D[10:50], 2)])
def test_lazy_weights_are_matched_to_partitions_by_label(rows, partitions):
    fit = lm("y ~ x", dd.from_pandas(rows, npartitions=3), weights=dd.from_pandas(WEIGHTS, npartitions=partitions))
    np.testing.assert_allclose(coef(fit), coef(lm("y ~ x", rows, weights=WEIGHTS)))


def test_a_lazy_series_of_other_rows_is_refused():
    frame, z = dd.from_pandas(D, npartitions=3), dd.from_pandas(WEIGHTS, npartitions=3)
    renumbered = frame.map_partitions(lambda part: part.reset_index(drop=True)).clear_divisions()
    for data, weights in [(frame, z[z > 1]), (renumbered, z), (renumbered, z.repartition(npartitions=2))]:
        with pytest.raises(AncovaError, match=r"does not match the rows|not in the frame's partitions"):
            lm("y ~ x", data, weights=weights)
    with pytest.raises(AncovaError, match="'z' must come from the frame"):
        lm("y ~ I(x * z)", frame)
