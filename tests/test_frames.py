"""Events to frames and back."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

from sklearn_sed import Event, Events, FrameScores
from sklearn_sed._core import supervise
from sklearn_sed.geometry import to_vector
from sklearn_sed.runtime import Decoding, decode

RAW = Decoding(0.5, 0, 0, 0)


def decoded(values, settings=RAW, rate=10, **options):
    scores = FrameScores(np.array(values, float)[:, None], rate, ["a"], **options)
    return [(round(e.onset, 6), round(e.offset, 6)) for e in decode(scores, {"a": settings})]


@given(st.lists(st.floats(0.05, 2), min_size=2, max_size=20), st.sampled_from([50, 22050 / 220]))
def test_round_trip_is_within_half_a_frame(steps, rate):
    times = np.cumsum(steps[: len(steps) // 2 * 2]).reshape(-1, 2)
    n_frames = int((times.max() + 1) * rate)
    spans = supervise(Events((a, b, "a") for a, b in times), ["a"], rate, n_frames)
    again = decoded(spans.activity(np.arange(n_frames))[:, 0], rate=rate)
    np.testing.assert_allclose(again, times, atol=0.5 / rate + 1e-6)


@given(st.lists(st.booleans(), min_size=1, max_size=50))
def test_frames_survive_decoding_exactly(active):
    events = Events((*times, "a") for times in decoded(active))
    frames = np.arange(len(active))
    assert supervise(events, ["a"], 10, len(active)).activity(frames)[:, 0].tolist() == active


def test_brief_overlapping_and_overrunning_events():
    events = Events([(0.12, 0.12, "a"), (0.3, 0.6, "a"), (0.4, 0.5, "a"), (0.85, 1.3, "a")])
    active = supervise(events, ["a"], 10, 10).activity(np.arange(10))[:, 0]
    assert np.flatnonzero(active).tolist() == [1, 3, 4, 5, 9]


def test_gaps_close_before_short_events_go():
    values = [0, 1, 0, 1, 0, 0, 0, 1, 0]
    assert decoded(values, Decoding(0.5, 0, 0.25, 0.15)) == [(0.05, 0.35)]
    assert decoded(values, Decoding(0.5, 0.3, 0, 0)) == [(0.15, 0.25)]


def test_events_end_with_the_recording():
    assert decoded([1, 1, 1], duration=0.29) == [(0, 0.29)]


def test_a_trajectory_survives_the_round_trip():
    moving = Event(0, 1, "a", trajectory=[(0, 10, 0), (0.5, 80, 20)])
    spans, frames = supervise(Events([moving]), ["a"], 50, 60), np.arange(60)
    np.testing.assert_allclose(
        spans.sources(frames, 1)[:, :, 0, :3][25, 0], to_vector(80, 20), atol=1e-6
    )
    scores = FrameScores(
        spans.activity(frames), 50, ["a"], directions=spans.sources(frames, 1)[:, :, 0, :3]
    )
    (event,) = decode(scores, {"a": RAW})
    assert event.trajectory[0] == pytest.approx((0, 10, 0), abs=1e-4)
    assert event.trajectory[-1] == pytest.approx((0.9, 80, 20), abs=1e-4)
