"""A stream's events in progress, and the starts, ends and withdrawals that it reports."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.pipeline import make_pipeline
from test_array import TETRAHEDRON, error, scene
from test_stream import joined

from sklearn_sed import ArrayLocalizer, FrameScores, GMMEventDetector, MelBandEnergy
from sklearn_sed.geometry import to_vector
from sklearn_sed.runtime import Decoding, Stream, _thresholding, decode, to_frame_scores
from sklearn_sed.runtime._changes import ChangeTracker
from sklearn_sed.runtime._decoding import StreamingDecoder

RATE = 50
# What a neural detector gets for long sounds: an event is final 3 s after its end.
SLOW = Decoding(0.52, smoothing=1, min_duration=0.25, min_gap=0.5, edge_level=0.5, peak_reach=2)


def steps(seconds, *spans):
    """Return scores that are 0 but for (onset, offset, score)."""
    values = np.zeros((seconds * RATE, 1))
    for onset, offset, score in spans:
        values[round(onset * RATE) : round(offset * RATE)] = score
    return values


def follow(values, settings=SLOW, size=2, **outputs):
    """Decode in chunks. Return each (time, change), and each (time, active starts)."""
    decoder, tracker = StreamingDecoder("a", RATE, {"a": settings}, False), ChangeTracker()
    changes, active = [], []
    for start in range(0, len(values), size):
        part = {k: v[start : start + size] for k, v in {"values": values, **outputs}.items()}
        now = min(start + size, len(values)) / RATE
        ended = decoder.push(to_frame_scores(part, RATE, "a", now), start + size >= len(values))
        ongoing = decoder.ongoing({s.latest.label: s.latest.offset for s in tracker.active})
        changes += [(now, c) for c in tracker.update(ended, ongoing, decoder.undecided())]
        active += [(now, each.announced(each.latest, now)) for each in tracker.active]
    return changes, active


def states(changes):
    return [(change.state, change.id) for _, change in changes]


def test_a_confirmation_announces_sooner_and_changes_no_event():
    values, slow = steps(12, (1, 1.04, 1.0), (5, 7, 0.7)), SLOW._replace(min_duration=0.08)
    late, (prompt, active) = (
        follow(values, slow)[0],
        follow(values, slow._replace(confirmation=0.08)),
    )
    assert states(prompt) == [("start", 1), ("end", 1)]
    assert prompt[0][0] == pytest.approx(5.08)
    assert late[0][0] > 5.2
    assert prompt[1] == late[1]
    assert np.diff([time for time, _ in active]).max() == pytest.approx(2 / RATE)


@pytest.mark.parametrize("settings", [SLOW, SLOW._replace(edge_level=0, median_filter=0.5)])
def test_an_event_is_active_from_soon_after_its_onset_until_the_gap_has_passed(settings):
    changes, active = follow(steps(20, (5, 15, 0.95)), settings)
    assert states(changes) == [("start", 1), ("end", 1)]
    times = [time for time, _ in active]
    assert 5.2 <= times[0] <= 5.35 and 15.4 <= times[-1] <= 15.55
    assert np.diff(times).max() < 0.05
    (onset,) = {event.onset for _, event in active}
    assert onset == pytest.approx(5, abs=0.1)


def test_a_spike_starts_nothing_and_a_dip_ends_nothing():
    assert follow(steps(9, (5, 5.16, 1))) == ([], [])
    changes, active = follow(steps(12, (2, 5, 1), (5.16, 8, 1)), SLOW._replace(min_gap=0))
    assert states(changes) == [("start", 1), ("end", 1)]
    assert np.diff([time for time, _ in active]).max() < 0.05


def test_a_start_that_comes_to_nothing_is_withdrawn():
    changes, active = follow(steps(12, (5, 5.36, 1)))
    assert states(changes) == [("start", 1), ("withdrawn", 1)]
    assert active[-1][0] < 5.7 and changes[-1][0] < 5.7 + 3


def test_a_start_waits_for_the_minimum_duration():
    changes, _ = follow(steps(20, (1, 3, 1), (8, 14, 1)), SLOW._replace(min_duration=3))
    assert states(changes) == [("start", 1), ("end", 1)]
    assert changes[0][0] == pytest.approx(11, abs=0.1)


@given(
    st.integers(0, 10**6),
    st.tuples(
        st.floats(0.1, 0.9),
        *[st.sampled_from([0, 0.1, 0.5])] * 3,
        st.sampled_from([0, 0.4, 0.8]),
        st.sampled_from([0, 1]),
        *map(st.just, (0, None, 0)),
        st.sampled_from([0, 0.6]),
    ),
    st.integers(3, 40),
    st.booleans(),
)
def test_every_start_is_closed_once_and_the_ends_are_the_events(seed, settings, size, located):
    rng, settings = np.random.default_rng(seed), Decoding(*settings)
    values = (rng.random((40, 1), np.float32) ** 2).repeat(rng.integers(1, 9, 40), axis=0)
    outputs = {"peaks": rng.random((len(values), 1, 2, 6))} if located else {}
    changes, active = follow(values, settings, size, **outputs)
    by_id = {}
    for state, number in states(changes):
        by_id.setdefault(number, []).append(state)
    assert all(each in (["start", "end"], ["start", "withdrawn"]) for each in by_id.values())
    whole = decode(FrameScores(values, RATE, "a", **outputs), {"a": settings})
    ends = [change.event for _, change in changes if change.state == "end"]
    assert sorted(map(times_of, ends)) == sorted(map(times_of, whole))
    assert all(event.score >= settings.threshold - 1e-6 for _, event in active)


def times_of(event):
    return event.onset, event.offset


def test_sources_of_one_class_start_apart_and_have_their_current_directions():
    times = np.arange(12 * RATE) / RATE
    is_second = (times > 4) & (times < 10)
    peaks = np.zeros((len(times), 1, 2, 6))
    peaks[:, 0, 0, :3], peaks[:, 0, 1, :3] = to_vector(10 * times, 0), to_vector(-90, 20)
    peaks[:, 0, 0, 3:5] = 0.5, 1
    peaks[:, 0, 1, 3:5] = np.outer(is_second, [0.5, 1])
    peaks[..., 5] = np.nan
    changes, active = follow(steps(12, (1, 10, 1)), size=5, peaks=peaks)
    assert states(changes) == [("start", 1), ("start", 2), ("end", 1), ("end", 2)]
    assert 4 < changes[1][0] < 4.7 and changes[3][1].event.azimuth == pytest.approx(-90)
    for time, event in active:
        expected = (-90, 20) if event.track else (10 * min(time, 10), 0)
        assert error(event, *expected) < 3 and event.trajectory is None


def test_an_hour_into_an_event_a_push_reads_only_recent_frames():
    decoder, frames = StreamingDecoder("a", RATE, {"a": SLOW}, False, 7200), 3600 * RATE

    def push(count, now):
        outputs = {"values": np.ones((count, 1)), "directions": np.ones((count, 1, 3))}
        assert not decoder.push(to_frame_scores(outputs, RATE, "a", now))
        return decoder.ongoing({})

    push(frames, 3600), push(2, 3600.04)  # the second makes room in the buffers
    tracemalloc.start()
    (event,) = push(2, 3600.08)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < frames / 4  # bytes
    assert (event.onset, event.offset, event.azimuth) == (0, 3600.08, pytest.approx(45))


def test_quiet_classes_are_not_decoded(monkeypatch):
    columns, push = set(), _thresholding.ThresholdDecoder.push

    def counted(decoder, *args):
        columns.add(decoder._column)
        return push(decoder, *args)

    monkeypatch.setattr(_thresholding.ThresholdDecoder, "push", counted)
    values = np.hstack([steps(60, (0, 60, 0.3)), steps(60, (5, 9, 0.9))])
    (event,) = decode(FrameScores(values, RATE, "ab"), dict.fromkeys("ab", SLOW))
    assert event.label == "b" and columns == {1}


def test_a_stream_shows_what_it_will_return_and_applies_minimum_scores(gmm, scenes):
    recording = joined(scenes, 2)
    expected = gmm.predict([recording])[0]
    left_out = expected[0].label
    stream = Stream(gmm, recording.sample_rate, interval=0, min_scores={left_out: np.inf})
    assert not stream.active
    seen = []
    for chunk in np.array_split(recording.samples, 200):
        stream.push(chunk)
        assert all(event.offset == stream.duration for event in stream.active)
        seen += stream.active
    stream.close()
    assert not stream.active and left_out not in {event.label for event in seen}
    kept = [event for event in expected if event.label != left_out]
    assert kept
    for event in kept:
        first = next(e for e in seen if e.label == event.label and e.offset > event.onset)
        assert abs(first.onset - event.onset) < 0.2 and first.offset < event.onset + 0.6


@pytest.fixture(scope="module")
def noise_detector():
    recording = scene(TETRAHEDRON, (1, 2, 0, 0, 200, 7000))
    model = make_pipeline(MelBandEnergy(8), GMMEventDetector(1, threshold=0.0))
    return model.fit([recording], [[(1, 2, "noise")]])


def test_an_array_gives_the_direction_while_the_sound_lasts(noise_detector):
    sources = (0, 2, 60, 10, 200, 7000), (2, 5, -100, -20, 200, 7000)
    samples = scene(TETRAHEDRON, *sources, seconds=5).samples
    stream = Stream(ArrayLocalizer(noise_detector, "tetrahedral"), 16_000, interval=0)
    for chunk in np.split(samples, 25, axis=1):
        stream.push(chunk)
        for change in stream.changes:
            assert change.state == "start" and error(change.event, 60, 10) < 5
        if 0.8 < stream.duration <= 2:
            assert error(*stream.active, 60, 10) < 5
        elif stream.duration > 3:
            assert error(*stream.active, -100, -20) < 5
    assert [event.onset for event in stream.active] == [0]
