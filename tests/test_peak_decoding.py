"""With an edge level, the threshold only keeps or drops whole events."""

import numpy as np
import pytest
from helpers import small_crnn, tones
from hypothesis import given, strategies as st
from scipy.ndimage import maximum_filter1d, median_filter, uniform_filter1d
from sklearn.pipeline import make_pipeline

from sklearn_sed import Events, FrameScores, MelBandEnergy, Recording
from sklearn_sed._corpus import class_timings
from sklearn_sed.runtime import Decoding, decode, moving_max


def decoded(values, threshold, edge_level=0.5):
    settings = {"a": Decoding(threshold, 0.3, 0.1, 0.2, edge_level, 0.5)}
    return list(decode(FrameScores(np.reshape(values, (-1, 1)), 10, ["a"]), settings))


@given(st.integers(1, 40), st.integers(0, 50))
def test_the_moving_maximum_equals_scipys(length, half):
    values = np.random.default_rng(length).random(length)
    expected = maximum_filter1d(values, 2 * half + 1, mode="nearest")
    np.testing.assert_array_equal(moving_max(values, half), expected)


@given(st.integers(10, 90), st.integers(0, 9))
def test_the_median_filter_is_scipys(length, half):
    values = np.random.default_rng(length).random((length, 1))

    def events(values, seconds):
        settings = {"a": Decoding(0.5, 0.3, 0, 0, median_filter=seconds)}
        return decode(FrameScores(values, 10, ["a"]), settings)

    filtered = median_filter(values, (2 * half + 1, 1))
    assert events(values, (2 * half + 1) / 10) == events(filtered, 0)


@given(st.integers(0, 999), st.floats(0, 1), st.floats(0.1, 0.9))
def test_a_higher_threshold_only_drops_events(seed, threshold, edge_level):
    values = uniform_filter1d(np.random.default_rng(seed).random(300) ** 8, 3)
    everything = decoded(values, 0, edge_level)
    kept = [event for event in everything if event.score > threshold]
    assert everything and decoded(values, threshold, edge_level) == kept


def test_a_faint_and_a_strong_event_get_the_same_edges():
    bump = np.r_[np.zeros(20), np.hanning(11), np.zeros(20)]
    strong, faint = decoded(np.r_[bump, bump / 8], 0.05)
    assert strong.duration == pytest.approx(faint.duration) == pytest.approx(0.5)
    assert strong.score == strong.peak_score == pytest.approx(8 * faint.score, rel=1e-4)


@pytest.mark.parametrize("margin", [0, 0.1], ids=["precise", "loose"])
def test_detections_are_as_long_as_the_labels_and_stay_in_their_band(margin):
    X, y = tones({"a": (3000, 0.02)}, 10, length=0.2)
    y = [[(max(0, e.onset - margin), e.offset + margin, "a") for e in events] for events in y]
    model = make_pipeline(MelBandEnergy(), small_crnn(max_epochs=20)).fit(X[:8], y[:8])
    found = [event for events in model.predict(X[8:]) for event in events]
    assert len(found) == 8
    assert np.mean([e.duration for e in found]) == pytest.approx(0.2 + 2 * margin, abs=0.025)

    time = np.arange(len(X[9].samples)) / 16_000
    is_on = np.any([(a < time) & (time < b) for a, b, _ in y[9]], axis=0)
    with_hum = Recording(X[9].samples + 0.04 * is_on * np.sin(2 * np.pi * 300 * time), 16_000)
    boxes = model.set_params(crnndetector__threshold=0.05).predict([with_hum])[0]
    assert boxes and all(2000 < e.low_frequency < 3000 < e.high_frequency < 4500 for e in boxes)

    frames = model.set_params(crnndetector__edge_level=0).predict(X[9:])[0]
    assert frames and all(event.score < event.peak_score for event in frames)


def test_a_faint_event_counts_for_more_beside_a_clear_one_and_keeps_its_edges():
    values = np.zeros((100, 1))
    values[10:13], values[20:23], values[70:73] = 0.9, 0.3, 0.3
    values[4:7] = 0.02  # too faint to be raised above the threshold
    plain = Decoding(0.1, 0, 0, 0, edge_level=0.5)
    alone, in_bouts = (
        decode(FrameScores(values, 10, ["a"]), {"a": plain._replace(bout_weight=weight)})
        for weight in (0, 0.5)
    )
    assert [(e.onset, e.offset) for e in in_bouts] == [(e.onset, e.offset) for e in alone]
    assert [e.score for e in in_bouts] == pytest.approx([0.9, np.sqrt(0.9 * 0.3), 0.3], abs=1e-5)


@pytest.mark.parametrize("seconds", [400, 5000])
def test_only_labels_that_come_in_bouts_count_as_such(seconds, rng):
    scattered = rng.uniform(0, seconds, 100)
    in_bouts = (np.linspace(0, seconds - 2, 20)[:, None] + 0.3 * np.arange(5)).ravel()
    events = [(t, t + 0.1, "scattered") for t in scattered] + [(t, t + 0.1, "b") for t in in_bouts]
    first, second = class_timings([Events(events)], ["scattered", "b"], 50, seconds)
    assert first.in_bouts < 0.2 and second.in_bouts > 0.9
