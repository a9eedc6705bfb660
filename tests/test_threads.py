"""Blocks shared among threads give what one thread gives."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import numpy as np
import pytest
import torch
from helpers import small_crnn
from sklearn.pipeline import make_pipeline, make_union

import sklearn_sed as sed
from sklearn_sed._utils import threaded_map
from sklearn_sed.features import Featurizer, torch_map
from sklearn_sed.io import export_onnx
from sklearn_sed.runtime import load_onnx


@pytest.fixture
def cores():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("sklearn_sed.features._base.BLOCK_VALUES", 50_000)
    monkeypatch.setattr("sklearn_sed.runtime._scorers.BLOCK_SAMPLES", 500_000)


def test_the_map_is_lazy_and_ordered_and_passes_errors_on():
    assert list(islice(threaded_map(3)(lambda n: n * n, count()), 50)) == [n * n for n in range(50)]
    with pytest.raises(ZeroDivisionError):
        list(threaded_map(3)(lambda n: 1 / n, [2, 1, 0, 4]))


def test_only_our_threads_are_limited(cores):
    cores(3)
    assert set(torch_map()(lambda _: torch.get_num_threads(), range(20))) == {1}
    with ThreadPoolExecutor(1) as other:
        assert (torch.get_num_threads(), other.submit(torch.get_num_threads).result()) == (3, 3)


def test_scores_do_not_depend_on_the_cores(array_scenes, cores, small_blocks, tmp_path):
    union = make_union(sed.MelBandEnergy(), sed.GCCPHAT(mic_positions="tetrahedral"))
    model = make_pipeline(union, small_crnn(sed.CRNNSELD, max_epochs=2))
    model.fit(array_scenes.data[:4], array_scenes.target[:4])
    export_onnx(model, tmp_path / "a.onnx")
    joined = np.hstack([scene.samples for scene in array_scenes.data])
    X = [array_scenes.data[0], sed.Recording(joined, 16_000), array_scenes.data[1]]
    cores(1)
    alone = model.predict_proba(X)
    cores(3)
    for shared in (model, load_onnx(tmp_path / "a.onnx", n_threads=3)):
        for one, several in zip(alone, shared.predict_proba(X), strict=True):
            np.testing.assert_allclose(several.values, one.values, atol=1e-3)


def test_a_users_featurizer_stays_in_the_calling_thread(cores, small_blocks, rng):
    callers = []

    class Level(Featurizer):
        def compute(self, samples, sample_rate):
            callers.append(threading.get_ident())
            return samples[0, :: self.hop_length_, None]

    cores(3)
    Level().fit_transform([sed.Recording(0.1 * rng.standard_normal(1_500_000), 8000)])
    assert len(callers) > 1 and set(callers) == {threading.get_ident()}
