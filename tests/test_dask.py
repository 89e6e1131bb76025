"""A real cluster of two worker processes on the loopback interface."""

import os
import time

import dask.array as da
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster, as_completed, futures_of

from krigo import Kriging, _core, bootstrap
from support import sample

X, y, Q = sample(200, m=5000)
Y = np.column_stack([y, np.cos(5 * X[:, 2])])


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize("response", [y, Y], ids=["one", "two"])
def test_lazy_prediction(client, response):
    predictor = Kriging("Matern 5/2").fit(X, response).predictor()
    rows = da.from_array(Q, chunks=((3000, 0, 1999, 1), (2, 1)))
    mean, std = predictor(rows, return_std=True)
    assert isinstance(mean, da.Array)
    assert sum("krigo-model" in str(key) for key in dict(mean.dask)) == 1
    np.testing.assert_array_equal(da.compute(mean, std), predictor(Q, True))
    np.testing.assert_array_equal(
        predictor(rows[rows[:, 0] > 0.5]).compute(), predictor(Q[Q[:, 0] > 0.5])
    )


def test_fits_and_resamples_equal_the_local_ones(client):
    local = Kriging().fit(X, Y)
    with joblib.parallel_config(backend="dask"):
        before = sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        remote = Kriging().fit(X, Y)
        resamples = bootstrap(remote, Q[:9], 60, refit=True, n_jobs=-1, random_state=0)
        assert (
            sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > before
        )
    np.testing.assert_array_equal(remote.predict(Q, True), local.predict(Q, True))
    expected = bootstrap(local, Q[:9], 60, refit=True, random_state=0)
    np.testing.assert_array_equal(resamples.predictions, expected.predictions)


def test_workers_are_not_oversubscribed(client):
    def threads():
        from krigo import _core

        return _core.thread_count()

    assert set(client.run(threads).values()) == {1}
    counts = joblib.Parallel(2)(joblib.delayed(threads)() for _ in range(2))
    assert max(counts) <= max(1, _core.thread_count() // 2) or "OMP_NUM_THREADS" in os.environ


def test_a_worker_ends_in_the_middle_of_a_job(client):
    predictor = Kriging("Matern 5/2").fit(X, y).predictor()
    slow = da.from_array(Q, chunks=(100, 3)).map_blocks(
        lambda block: time.sleep(0.05) or block, meta=Q[:0]
    )
    job = client.persist(predictor(slow))
    futures = futures_of(job)
    next(as_completed(futures))
    assert not all(future.done() for future in futures)
    os.kill(min(client.run(os.getpid).values()), 9)
    np.testing.assert_array_equal(job.compute(), predictor(Q))
