import numpy as np
import pytest
import soxr
import torch
from helpers import assert_same_events, run, same_scores, small_crnn, streamed, tiny
from sklearn.pipeline import make_pipeline, make_union
from test_stream import Loudness, check, joined, untrained

from sklearn_sed import (
    CRNNSELD,
    CRNNDetector,
    MelBandEnergy,
    MFCCDelta,
    Recording,
    YAMNetEmbedding,
    make_detector,
)
from sklearn_sed.exceptions import InputError
from sklearn_sed.io import export_onnx, load_model, save_model
from sklearn_sed.metrics import segment_f1_score
from sklearn_sed.runtime import Stream, load_onnx, stages_of


@pytest.fixture(scope="module")
def live(scenes):
    model = make_pipeline(MelBandEnergy(mono=True), small_crnn(latency=0.5))
    return model.fit(scenes.data[:12], scenes.target[:12])


def scores_of(model, samples, rate):
    return model.predict_proba([Recording(samples, rate)])[0].values


def test_it_learns_and_is_saved(live, scenes, tmp_path):
    X, y = scenes.data[12:], scenes.target[12:]
    assert segment_f1_score(y, live.predict(X), segment=0.1) > 0.8
    assert "s ahead: features 0.02, resampling 0.01, network" in str(live[-1].plan_)
    save_model(live, tmp_path / "live.model")
    assert same_scores(load_model(tmp_path / "live.model").predict_proba(X), live.predict_proba(X))
    assert check(live, joined(scenes), [1, 700, 0, 5234])


@pytest.mark.parametrize("latency", [0.04, 0.2, 0.5, 2])
def test_it_never_looks_past_its_latency(latency, scenes, rng):
    sizes = {"filters": (4, 4, 4), "hidden_size": 4, "max_epochs": 0, "n_networks": 2}
    model = make_detector(latency=latency, random_state=0)
    model[-1].set_params(**sizes)
    model.fit(scenes.data[:2], scenes.target[:2])
    rate = 44_100
    samples = soxr.resample(scenes.data[-1].samples, scenes.data[-1].sample_rate, rate)
    before = scores_of(model, samples, rate)
    for start in (4.33, 4.01, 3.47, 3.05):
        samples[round(start * rate) :] = rng.normal(0, 0.3, len(samples) - round(start * rate))
        after = scores_of(model, samples, rate)
        first_changed = np.flatnonzero(np.abs(after - before).max(axis=1) > 1e-6)[0] / 50
        assert start - latency <= first_changed < start
        before = after


def test_training_computes_what_a_stream_does(scenes, rng):
    features = make_union(MelBandEnergy(), MFCCDelta(hop_duration=0.04))
    model = make_pipeline(features, tiny(CRNNDetector, latency=0.5, n_layers=2, block_frames=64))
    network = model.fit(scenes.data[:2], scenes.target[:2])[-1].module_
    streams = [torch.from_numpy(rng.normal(size=(2, 1, 41, n))).float() for n in (40, 60)]
    carried = network(*streams)
    network.training = True  # but not in its dropout and batch norms
    torch.testing.assert_close(network(*streams), carried)


def test_scores_depend_on_no_distant_audio(live, scenes):
    samples, rate = joined(scenes, 2).samples, scenes.data[0].sample_rate
    period = round(live[-1].block_frames_ / 50 * rate)
    earlier = np.resize(scenes.data[0].samples, 100 * period)
    late = scores_of(live, np.r_[earlier, samples], rate)
    np.testing.assert_allclose(late[-400:], scores_of(live, samples, rate)[-400:], atol=1e-4)


def test_digital_silence_clears_the_state(live, scenes):
    rate, sound = scenes.data[0].sample_rate, scenes.data[-1].samples
    first, second = (
        scores_of(live, np.r_[before.samples[: 2 * rate], np.zeros(rate), sound], rate)[105:]
        for before in scenes.data[:2]
    )
    assert not first[:40].any()
    np.testing.assert_allclose(first, second, atol=1e-5)
    assert np.abs(first[45:] - scores_of(live, sound, rate)).mean() < 0.02


def test_a_start_is_reported_within_the_latency(live, scenes):
    delays = []
    for recording, labelled in zip(scenes.data[12:], scenes.target[12:], strict=True):
        samples = soxr.resample(recording.samples, recording.sample_rate, 48_000)
        stream, heard = Stream(live, 48_000), {}
        for start in range(0, len(samples), 2400):
            stream.push(samples[start : start + 2400])
            for event in labelled:
                if event.onset < stream.duration and event.label in stream.active.labels:
                    heard.setdefault(event, stream.duration - event.onset)
        delays += [heard.get(event, np.inf) for event in labelled]
    assert np.median(delays) < 0.5


def test_a_hissing_channel_is_left_out_of_a_stream(live, scenes, rng, tmp_path):
    mono = joined(scenes, 2)
    hiss = rng.normal(0, 0.1, len(mono.samples)) * (np.arange(len(mono.samples)) > 20_000)
    stereo = Recording(np.array([mono.samples, 0.5 * mono.samples + hiss]), mono.sample_rate)
    export_onnx(live, tmp_path / "live.onnx")
    expected = live.predict([stereo])[0]
    assert expected
    for model in (live, load_onnx(tmp_path / "live.onnx")):
        assert stages_of(model).extractors[0].downmix
        stream = Stream(model, stereo.sample_rate)
        assert_same_events(streamed(stream, stereo.samples, [800, 2345]), expected)


def test_a_two_way_source_gives_its_convolutions(mel, scenes):
    source = tiny(CRNNDetector).fit(mel[:2], scenes.target[:2])
    detector = untrained(CRNNDetector, latency=0.5, transfer_from=source)
    network = detector.fit(mel[:2], scenes.target[:2]).module_
    assert torch.equal(network.cnn[0][1][0].weight, source.module_.cnn[0][1][0].weight)


def test_what_cannot_meet_the_latency_is_refused(scenes, array_scenes, yamnet):
    for features, params, message in [
        (MelBandEnergy(), {"latency": 0.03}, "at least 0.04 s"),
        (MelBandEnergy(), {"latency": 0}, "latency must"),
        (MelBandEnergy(), {"latency": "soon"}, "latency must"),
        (MelBandEnergy(), {"latency": 0.2, "time_pool": 16}, "Lower time_pool"),
        (MelBandEnergy(frame_duration=1.2), {"latency": 0.5}, "frame_duration"),
        (Loudness(), {"latency": 0.5}, "context"),
        (make_union(MelBandEnergy(), YAMNetEmbedding()), {"latency": 0.5}, "pretrained"),
    ]:
        model = make_pipeline(features, untrained(CRNNDetector, **params))
        with pytest.raises(InputError, match=message):
            model.fit(scenes.data[:1], scenes.target[:1])
    with pytest.raises(InputError, match="pretrained"):
        make_detector(pretrained="yamnet", latency=0.5)
    model = make_pipeline(MelBandEnergy(), untrained(CRNNSELD, latency=0.5))
    with pytest.raises(InputError, match="ArrayLocalizer"):
        model.fit(array_scenes.data[:2], array_scenes.target[:2])


def test_the_commands_take_a_latency(corpus, tmp_path):
    path, quick = tmp_path / "live.model", ["--set", "max_epochs=0", "--set", "filters=(4,)"]
    assert "s ahead" in run("train", corpus, "-o", path, "--latency", 0.5, *quick).output
    assert load_model(path)[-1].latency == 0.5
    for model, message in [(path, "keeps its latency"), ("gmm", "best or crnn")]:
        assert message in run("evaluate", corpus, "--model", model, "--latency", 1, status=1).output
