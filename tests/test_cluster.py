"""Searches on real Dask worker processes, on this computer."""

import os

import joblib
import numpy as np
import pytest
import torch
from distributed import Client, LocalCluster
from helpers import tiny
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_sed import CRNNDetector, MelBandEnergy
from sklearn_sed.datasets import load_folder


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_cluster_gives_the_local_scores_even_if_a_worker_dies(client, corpus, tmp_path):
    data, marker, home = load_folder(corpus), tmp_path / "killed", os.getpid()

    def mean_score(model, X, y):
        if os.getpid() != home and not marker.exists():
            marker.touch()
            os._exit(9)
        return np.mean([scores.values.mean() for scores in model.predict_proba(X)])

    def search(memory, n_jobs):
        model = make_pipeline(MelBandEnergy(memory=memory), tiny(CRNNDetector, memory=memory))
        grid = {"crnndetector__random_state": [0, 1, 2]}
        search = GridSearchCV(model, grid, scoring=mean_score, cv=2, n_jobs=n_jobs, refit=False)
        return search.fit(data.data[:4], data.target[:4]).cv_results_["mean_test_score"]

    with threadpool_limits(1):  # as in the workers, so that sums round alike
        local = search(None, None)
    with joblib.parallel_config(backend="dask"):
        remote = search(tmp_path / "cache", -1)
    assert marker.exists()
    assert len(set(local)) == 3
    np.testing.assert_allclose(remote, local, rtol=1e-4)


def test_featurizers_run_on_the_workers(client, corpus):
    X = load_folder(corpus).data[:4]
    with joblib.parallel_config(backend="dask"):
        remote = MelBandEnergy(n_jobs=-1).fit_transform(X)
    np.testing.assert_allclose(
        remote[3, 0].values, MelBandEnergy().fit_transform(X)[3, 0].values, atol=1e-4
    )


def test_parallel_jobs_share_the_cores(mel, scenes):
    def threads_after_fit():
        tiny(CRNNDetector).fit(mel[:2], scenes.target[:2])
        return max(torch.get_num_threads(), *(pool["num_threads"] for pool in threadpool_info()))

    counts = joblib.Parallel(2)(joblib.delayed(threads_after_fit)() for _ in range(2))
    assert sum(counts) <= max(2, joblib.cpu_count())
