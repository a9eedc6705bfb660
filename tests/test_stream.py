import itertools
import tracemalloc

import numpy as np
import pytest
import soxr
from helpers import DATA, Small, assert_same_events, eager, streamed, tiny
from hypothesis import given, strategies as st
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer
from test_released_models import NAMES, pinned_inputs

from sklearn_sed import (
    CRNNSELD,
    GCCPHAT,
    CRNNDetector,
    EnsembleDetector,
    FrameClassifierDetector,
    GMMEventDetector,
    MelBandEnergy,
    MFCCDelta,
    MultiLabelLSTMDetector,
    NetworkDetector,
    Recording,
)
from sklearn_sed._utils import pipeline_steps
from sklearn_sed.exceptions import AudioError, InputError
from sklearn_sed.features import Featurizer
from sklearn_sed.io import load_model
from sklearn_sed.runtime import (
    Decoding,
    Stream,
    Windows,
    _decoding,
    _stream,
    decode,
    run_windows,
    to_frame_scores,
)
from sklearn_sed.runtime._buffer import concatenated
from sklearn_sed.runtime._decoding import StreamingDecoder
from sklearn_sed.runtime._runners import WindowRunner


class Loudness(Featurizer):
    def compute(self, samples, sample_rate):
        energy = np.convolve(samples[0] ** 2, np.ones(801))[400 : 400 + samples.shape[1] + 1]
        return np.log(energy[:: self.hop_length_, None] + 1e-9)


def untrained(cls, **params):
    return tiny(cls, max_epochs=0, **params)


def small_gmm():
    return GMMEventDetector(2, random_state=0)


MODELS = {
    "frames": lambda: make_pipeline(MelBandEnergy(8), FrameClassifierDetector(context=3)),
    "lstm": lambda: make_pipeline(MFCCDelta(), untrained(MultiLabelLSTMDetector)),
    "two_networks": lambda: make_pipeline(MelBandEnergy(), untrained(CRNNDetector, n_networks=2)),
    "network": lambda: make_pipeline(MelBandEnergy(), untrained(NetworkDetector, module=Small)),
    "custom": lambda: make_pipeline(Loudness(context=0.1), small_gmm()),
    "union": lambda: make_pipeline(
        make_union(
            MFCCDelta(hop_duration=0.04), MelBandEnergy(hop_duration=0.015, sample_rate=8000)
        ),
        untrained(CRNNDetector),
    ),
    "ensemble": lambda: EnsembleDetector(
        [
            make_pipeline(MFCCDelta(hop_duration=0.04), small_gmm()),
            make_pipeline(MelBandEnergy(), untrained(CRNNDetector)),
        ]
    ),
    "shared": lambda: make_pipeline(
        MFCCDelta(), EnsembleDetector([small_gmm(), untrained(MultiLabelLSTMDetector)])
    ),
    "search": lambda: GridSearchCV(
        make_pipeline(MFCCDelta(), small_gmm()), {"gmmeventdetector__max_iter": [2]}, cv=2
    ),
}


def joined(scenes, count=3):
    parts = [recording.samples for recording in scenes.data[-count:]]
    return Recording(np.concatenate(parts, axis=-1)[..., :-777], scenes.data[0].sample_rate)


def check(model, recording, sizes, **options):
    expected = model.predict([recording])[0]
    stream = Stream(model, recording.sample_rate, **options)
    assert_same_events(streamed(stream, recording.samples, sizes), expected)
    return expected


@pytest.mark.parametrize("name", MODELS)
def test_every_detector_streams_what_it_predicts(name, scenes):
    whole = joined(scenes)
    model = eager(MODELS[name]().fit(scenes.data[:4], scenes.target[:4]), whole)
    assert len(check(model, whole, [1, 700, 0, 1234], interval=0.2)) > 5
    # Around one frame, one short window, and one whole window.
    for seconds in (0.001, 0.3, 0.63, 0.9, 1.27, 1.3):
        cut = whole.samples[: round(seconds * whole.sample_rate)]
        check(model, Recording(cut, whole.sample_rate), [3000], interval=0)


def test_directions_and_tracks_are_streamed(array_scenes):
    whole = joined(array_scenes, 2)
    features = make_union(MelBandEnergy(), GCCPHAT(mic_positions="tetrahedral"))
    model = make_pipeline(features, untrained(CRNNSELD, max_sources=2))
    eager(model.fit(array_scenes.data[:3], array_scenes.target[:3]), whole)
    assert all(event.azimuth is not None for event in check(model, whole, [2000, 333]))
    with pytest.raises(AudioError, match=r"1 channel.*trained on 4"):
        Stream(model, whole.sample_rate).push(np.zeros(10))


@pytest.mark.parametrize(("version", "name"), [(v, name) for v in NAMES for name in NAMES[v]])
def test_released_models_stream(version, name):
    model = load_model(DATA / f"format_{version}" / f"{name}.safetensors")
    for recording in pinned_inputs():
        check(model, recording, [1000])


@pytest.mark.parametrize("rate", [22_050, 44_100, 192_000])
def test_integers_at_another_rate_with_an_offset(gmm, scenes, rate):
    whole = joined(scenes, 2)
    samples = soxr.resample(whole.samples, whole.sample_rate, rate) / np.abs(whole.samples).max()
    stereo = (np.outer([9000, 7000], samples) + 8000).astype(np.int16)
    assert check(FrozenEstimator(gmm), Recording(stereo, rate), [rate // 50], interval=0.1)


def test_single_samples_from_a_buffer_that_is_reused(gmm, scenes):
    samples, rate = scenes.data[0].samples[:20_000], scenes.data[0].sample_rate
    model = make_pipeline(gmm[0], clone(gmm[1]).set_params(threshold=0.0))
    vars(model[1]).update({k: v for k, v in vars(gmm[1]).items() if k.endswith("_")})
    stream, buffer, events = Stream(model, rate), np.zeros(1, np.float32), []
    for buffer[0] in samples:
        events += stream.push(buffer)
    expected = model.predict([Recording(samples, rate)])[0]
    assert expected
    assert_same_events([*events, *stream.close()], expected)


@given(
    st.integers(0, 10**6),
    st.tuples(
        st.floats(0, 0.9),
        *[st.sampled_from([0, 0.02, 0.1, 0.5, 30])] * 3,
        st.sampled_from([0, 0.4, 0.8]),
        st.sampled_from([0, 0.1, 2]),
        st.just(0),
        st.none(),
        st.sampled_from([0, 0.15, 1, 30]),
        st.sampled_from([0, 0.6]),
    ),
    st.sampled_from([None, "directions", "peaks"]),
    st.booleans(),
)
def test_scores_in_pieces_decode_as_the_whole(seed, settings, place, log_odds):
    rng = np.random.default_rng(seed)
    count, settings = rng.integers(1, 400), dict.fromkeys("ab", Decoding(*settings))
    outputs = {
        "values": rng.random((count, 2), np.float32).repeat(rng.integers(1, 9), axis=0)[:count],
        "levels": rng.normal(0, 9, (count, 5)).astype(np.float16),
    }
    if place:
        shape = (3,) if place == "directions" else (3, 6)
        outputs[place] = rng.random((count, 2, *shape), np.float32)

    def scores(frames):
        part = {name: values[frames] for name, values in outputs.items()}
        return to_frame_scores(part, 43.0, "ab", count / 43, np.arange(6.0))

    decoder, events = StreamingDecoder("ab", 43.0, settings, log_odds), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_decoding, "_QUIET_FRAMES", 40)
        for start, stop in itertools.pairwise(np.unique([0, *rng.integers(0, count, 20), count])):
            events += decoder.push(scores(slice(start, stop)))
        events += decoder.close(count / 43)
    whole = decode(scores(slice(None)), settings, log_odds=log_odds)
    assert_same_events(events, whole, 2e-6)


@given(st.integers(0, 10**6), st.integers(2, 40), st.floats(0.3, 1), st.booleans())
def test_windows_in_chunks_give_the_whole(seed, length, overlap, causal):
    rng = np.random.default_rng(seed)
    windows = Windows(length, max(1, int(overlap * length)), length // 2, causal)
    count, runner = int(rng.integers(1, 200)), WindowRunner(windows)

    def score(frames):  # it depends on where the window starts, as a network's does
        values = np.sin(frames + 0.3 * frames[:, :1], dtype=np.float32)[..., None]
        return {"values": values, "peaks": 2 + values[..., None, None]}

    def score_buffered(frames):
        assert frames.min() >= oldest
        return score(frames)

    parts, oldest = [], 0
    for known, last in [
        *((n, False) for n in np.sort(rng.integers(0, count + 1, 9))),
        (count, True),
    ]:
        parts.append(runner.advance(score_buffered, int(known), last))
        oldest = runner.first_needed
    (whole,) = run_windows(windows, [(None, count)], lambda _, frames: score(frames))
    for name, values in concatenated([part for part in parts if part]).items():
        np.testing.assert_allclose(values, whole[name], atol=1e-6)


def test_every_wrapper_is_unwrapped(gmm):
    nested = make_pipeline("passthrough", FrozenEstimator(make_pipeline(gmm[0])), gmm[1:])
    assert pipeline_steps(FrozenEstimator(nested)) == [gmm[0], gmm[1]]
    assert Stream(nested, 16_000).latency == Stream(gmm, 16_000).latency


def test_memory_stays_flat_during_an_endless_event(rng):
    noise = Recording(rng.normal(0, 0.1, 60_000), 1000)
    model = make_pipeline(MelBandEnergy(8), GMMEventDetector(1, threshold=0.0))
    stream = Stream(model.fit([noise], [[(1, 9, "hum")]]), 1000)
    tracemalloc.start()
    held = []
    for _ in range(40):
        assert not stream.push(noise.samples)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(held[20:]) < max(held[:20]) + 50_000  # 20 more minutes of scores would be 1.7 MB
    assert [(event.onset, event.offset) for event in stream.close()] == [(0, 2400)]


def test_an_endless_source_comes_in_pieces():
    decoder = StreamingDecoder("a", 10.0, {"a": Decoding(0.5, 0, 0, 0)}, False, 5.0)
    outputs = {"values": np.ones((10, 1)), "directions": np.ones((10, 1, 3))}
    parts = [to_frame_scores(outputs, 10.0, "a", second + 1) for second in range(20)]
    events = [event for part in parts for event in decoder.push(part)] + decoder.close(20)
    assert len(events) == 4
    assert [e.onset for e in events] + [20] == [0] + [e.offset for e in events]


def test_a_causal_network_is_prompt(scenes):
    model = MODELS["lstm"]().fit(scenes.data[:2], scenes.target[:2])
    model[-1].set_params(smoothing=0, min_gap=0, edge_level=0)
    assert Stream(model, scenes.data[0].sample_rate, interval=0.02).latency < 0.6


def test_bad_chunks_are_refused_and_change_nothing(gmm, scenes, monkeypatch):
    recording = scenes.data[-1]
    stream = Stream(gmm, recording.sample_rate)
    events = list(stream.push(recording.samples[:30_000]))
    monkeypatch.setattr(_stream, "MAX_TIME", recording.duration)
    for chunk, message in [
        ([0.1, np.nan], "NaN"),
        (np.zeros((2, 9)), "began with 1"),
        (np.zeros((512, 2)), "transpose"),
        (b"\0\0", "real numbers"),
        (recording.samples, "limit of"),
    ]:
        with pytest.raises(InputError, match=message):
            stream.push(chunk)
    events += [*stream.push(recording.samples[30_000:]), *stream.close()]
    assert_same_events(events, gmm.predict([recording])[0])
    assert not stream.close()
    with pytest.raises(InputError, match="closed"):
        stream.push([0.0])


def test_what_cannot_stream_is_named(gmm):
    for model, message in [
        (gmm[-1], "no featurizer"),
        (make_pipeline(gmm[0], FunctionTransformer(), gmm[1]), "FunctionTransformer"),
        ("model.safetensors", "load_model"),
        (clone(gmm), "not fitted"),
    ]:
        with pytest.raises(ValueError, match=message):
            Stream(model, 48_000)
    with pytest.raises(AudioError, match="lacks the bands"):
        Stream(gmm, 4000)
    assert not Stream(gmm, 48_000).close()
