"""The networks' quicker forms for prediction, and what they leave out."""

import numpy as np
import pytest
import torch
from helpers import assert_same_events, same_scores, small_crnn, streamed, tiny, tones
from sklearn.pipeline import make_pipeline

from sklearn_sed import CRNNSELD, MelBandEnergy, Recording
from sklearn_sed.exceptions import InputError
from sklearn_sed.io import export_onnx, load_model, save_model
from sklearn_sed.nn import (
    CRNN,
    Activity,
    Cascade,
    CRNNEnsemble,
    FrozenCRNN,
    default_cascade_level,
)
from sklearn_sed.runtime import Stream, Windows, load_onnx

STREAMS = [("bands", 9, 2, 1), ("vector", 5, 3, 2), ("embedding", 6, 1, 4)]
CLASSES = {"low": (700, 0.1), "high": (3000, 0.1)}


def random_crnn(seed=0):
    """Every kind of stem, two layers, and batch norms that scale by either sign."""
    streams = [
        {"stem": stem, "bins": bins, "channels": n, "stride": stride, "levels": 0, "spatial": True}
        for stem, bins, n, stride in STREAMS
    ]
    sizes = {"filters": (4, 6, 6), "hidden_size": 5, "n_layers": 2, "time_pool": 4}
    network = CRNN.seeded({"streams": streams, "task": Activity(3), **sizes}, seed).eval()
    generator = torch.Generator().manual_seed(seed)
    for name, tensor in network.state_dict().items():
        if tensor.ndim == 1:
            tensor.uniform_(0.5 if "var" in name else -1, 1, generator=generator)
    return network


def random_streams(batch, frames):
    generator = torch.Generator().manual_seed(frames)
    return [
        torch.randn(batch, channels, -(-frames // stride), bins, generator=generator)
        for _, bins, channels, stride in STREAMS
    ]


@pytest.mark.parametrize(("batch", "frames"), [(1, 1), (6, 37), (3, 64)])
@torch.no_grad()
def test_frozen_networks_compute_what_the_trained_ones_do(batch, frames):
    members, streams = [random_crnn(seed) for seed in range(3)], random_streams(batch, frames)
    ensemble = CRNNEnsemble.of(members, [[0, 1, 2]] * 3, [0.5, 0.3, 0.2])
    torch.testing.assert_close(FrozenCRNN(members[0])(*streams), members[0](*streams))
    torch.testing.assert_close(Cascade(ensemble, 0)(*streams), ensemble(*streams))


@pytest.mark.parametrize("frames", [61, 80])
@torch.no_grad()
def test_leaving_steps_out_equals_masking_them(frames, rng):
    network, streams = FrozenCRNN(random_crnn()), random_streams(5, frames)
    weights = torch.tensor(rng.uniform(-2, 2, (5, -(-frames // 4))), dtype=torch.float32)
    weights[1], weights[2] = 0, 1
    weights = weights.clamp(0, 1)
    masked = network.head(network._states(streams, weights))
    sparse = network(*streams, weights=weights)
    torch.testing.assert_close(sparse[weights > 0], masked[weights > 0])
    assert network(*streams, weights=0 * weights).isfinite().all()


@torch.no_grad()
def test_a_score_that_crosses_the_threshold_makes_no_jump():
    ensemble = CRNNEnsemble.of([random_crnn(0), random_crnn(1)], [[0, 1, 2]] * 2, [0.5, 0.5])
    streams = random_streams(2, 80)
    top = float(ensemble.members[0](*streams).max().sigmoid())
    below, above, never = (Cascade(ensemble, t)(*streams) for t in (top - 1e-6, top + 1e-6, 0.99))
    assert (below - above).abs().max() < 1e-3 < 0.05 < (below - never).abs().max()


@pytest.fixture(scope="module")
def trio():
    detector = small_crnn(n_networks=3, max_epochs=5)
    return make_pipeline(MelBandEnergy(n_mels=16), detector).fit(*tones(CLASSES))


@pytest.fixture(scope="module")
def survey():
    """Four tones in 30 s."""
    return tones(CLASSES, count=1, seconds=30)[0][0]


def test_later_networks_run_only_near_events_and_find_the_same(trio, survey, monkeypatch):
    shares, forward = [], FrozenCRNN.forward

    def counting(self, *streams, weights=None):
        shares.append(1.0 if weights is None else float((weights > 0).float().mean()))
        return forward(self, *streams, weights=weights)

    monkeypatch.setattr(FrozenCRNN, "forward", counting)
    (found,) = trio.predict([survey])
    assert trio[-1].cascade_level_ == 0.1
    assert default_cascade_level(trio[-1].module_, event_threshold=0.1) == 0.03
    assert shares[0] == 1 and 0 < max(shares[1:]) < 0.3
    monkeypatch.setattr(trio[-1], "cascade_level", 0)
    (expected,) = trio.predict([survey])
    assert shares[-3:] == [1, 1, 1]
    assert len(expected) == 4 and [e.label for e in found] == [e.label for e in expected]
    np.testing.assert_allclose(
        *([(e.onset, e.offset, e.score) for e in events] for events in (found, expected)), atol=0.05
    )
    monkeypatch.setattr(trio[-1], "cascade_level", 1.5)
    with pytest.raises(InputError, match="cascade_level"):
        trio.predict([survey])


def test_a_cascade_scores_alike_in_every_way_of_running_it(trio, survey, tmp_path):
    clip = Recording(survey.samples[..., :50_000], survey.sample_rate)
    together = trio.predict_proba([clip, survey, clip])
    assert same_scores(together, [trio.predict_proba([x])[0] for x in (clip, survey, clip)])
    save_model(trio, tmp_path / "model")
    assert same_scores(load_model(tmp_path / "model").predict_proba([survey]), together[1:2])
    export_onnx(trio, tmp_path / "model.onnx")
    exported, (expected,) = load_onnx(tmp_path / "model.onnx"), trio.predict([survey])
    assert np.abs(exported.predict_proba([survey])[0].values - together[1].values).max() < 1e-3
    assert_same_events(streamed(Stream(trio, 16_000), survey.samples, [7000]), expected)


def test_directions_are_read_only_near_a_detection(spatial, array_scenes):
    detector = tiny(CRNNSELD).fit(spatial[:2], array_scenes.target[:2])
    network, task, columns = detector._jobs()[1]
    generator, shapes = torch.Generator().manual_seed(0), detector.layout_.shapes
    streams = [
        torch.randn(3, shapes[k][1], 201, shapes[k][0], generator=generator) for k in columns
    ]
    heard = torch.zeros(3, 201, task.n_classes, dtype=torch.bool)
    heard[0, 200, 0] = heard[2, 3, 1] = True
    with torch.no_grad():
        near, everywhere = task.read_near(network, streams, heard), task.read(network, streams, 201)
        nowhere = task.read_near(network, streams, heard & False)
    is_read = near["peaks"][..., 0, 3] > 0
    assert is_read[0, 185:, 0].all() and is_read[2, :20, 1].all() and is_read.float().mean() < 0.2
    torch.testing.assert_close(near["peaks"][is_read], everywhere["peaks"][is_read], equal_nan=True)
    assert torch.equal(nowhere["peaks"].isnan(), everywhere["peaks"].isnan())
    assert not nowhere["peaks"].nan_to_num().any()


def test_a_class_takes_its_directions_from_a_window_that_read_them():
    peaks = np.ones((2, 8, 2, 1, 6))
    peaks[1, :, 0], peaks[1, :, 1] = 0, 2
    found = Windows(8, 4, 8).average({"peaks": peaks}, np.arange(12), 12)["peaks"][:, :, 0, 0]
    assert found.T.tolist() == [[1] * 8 + [0] * 4, [1] * 6 + [2] * 6]
