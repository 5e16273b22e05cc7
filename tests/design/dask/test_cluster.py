"""Fits on a real cluster of worker processes, on the loopback interface."""

import os

import dask.dataframe as dd
import pytest
from distributed import Client, LocalCluster

from ancova import Anova, emmeans, glm, lm, residuals, summary

pytestmark = pytest.mark.filterwarnings("ignore::ancova.AncovaWarning")


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster) as connected:
        yield connected


@pytest.fixture(scope="module")
def from_files(partitioned, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    partitioned.to_parquet(folder, compute_kwargs={"scheduler": "sync"})
    return dd.read_parquet(folder)


def texts(data):
    fit, logistic = lm("y ~ a * x + poly(z, 2)", data, data_name="d"), glm("e ~ a + x", "binomial", data, data_name="d")
    return [str(result) for result in (summary(fit), Anova(fit), emmeans(fit, "a"), summary(logistic))]


def test_a_cluster_gives_the_in_memory_text(client, frame, from_files):
    assert texts(from_files) == texts(frame)
    lazy = residuals(lm("y ~ a + x", from_files))
    assert lazy.compute().tolist() == pytest.approx(residuals(lm("y ~ a + x", frame)).tolist())


def test_a_worker_may_be_lost_midway(client, frame, from_files, tmp_path):
    def die_on_the_eighth_read(partition):
        # Creating a file is atomic, so each read takes one number, whichever process it runs in.
        for number in range(1, 9):
            try:
                (tmp_path / f"read-{number}").touch(exist_ok=False)
            except FileExistsError:
                continue
            if number == 8:
                os._exit(1)
            break
        return partition

    doomed = from_files.map_partitions(die_on_the_eighth_read, meta=from_files.head(0))
    assert str(summary(lm("y ~ a * x", doomed, data_name="d"))) == str(summary(lm("y ~ a * x", frame, data_name="d")))
    assert (tmp_path / "read-8").exists()
