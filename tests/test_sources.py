"""Several sources of a class, distances, and azimuths alone."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import small_crnn, tiny
from hypothesis import given, strategies as st
from sklearn.pipeline import make_union

from sklearn_sed import CRNNSELD, GCCPHAT, Event, Events, MelBandEnergy, Recording
from sklearn_sed.datasets import make_soundscapes
from sklearn_sed.exceptions import InputError
from sklearn_sed.geometry import to_vector
from sklearn_sed.metrics import relative_distance_error, seld_scores
from sklearn_sed.runtime import Decoding, decode, to_frame_scores

EASY = {"duration": 6, "n_classes": 1, "snr": (15, 20), "moving": 0}
SIZES = {"hidden_size": 32, "block_frames": 128, "learning_rate": 0.01}


def events_of(azimuths, shares, counts):
    """Decode candidates, given as (frames, 3) at ten frames a second."""
    order = np.argsort(-shares, axis=1, kind="stable")
    azimuths, shares = (np.take_along_axis(a, order, axis=1) for a in (azimuths, shares))
    at_least = np.asarray(counts)[:, None] > np.arange(3)
    peaks = np.dstack([to_vector(azimuths, 0), shares, at_least, np.full(shares.shape, np.nan)])
    outputs = {"values": np.ones((len(peaks), 1)), "peaks": peaks[:, None]}
    return decode(
        to_frame_scores(outputs, 10, ["a"], len(peaks) / 10), {"a": Decoding(0.5, 0, 0, 0)}
    )


def test_two_moving_sources_keep_their_tracks(rng):
    time = np.arange(60)
    azimuths = np.column_stack([-65 - time, 55 + 0.5 * time, rng.uniform(-180, 180, 60)])
    second = (time >= 20) * rng.uniform(0.3, 0.6, 60)
    one, two = events_of(
        azimuths, np.column_stack([0.99 - second, second, [0.01] * 60]), 1 + (time >= 20)
    )
    assert (one.onset, one.offset, one.track, two.offset, two.track) == (0, 6, 0, 6, 1)
    assert two.onset == pytest.approx(2, abs=0.2)
    assert one.path()[[5, -5], 1] == pytest.approx([-70, -120], abs=2)
    assert two.path()[-5, 1] == pytest.approx(82.5, abs=2)


def test_front_and_back_are_neither_averaged_nor_alternated(rng):
    front = rng.uniform(0.35, 0.65, 50) + 0.03
    (event,) = events_of(
        np.tile([30, 150, 0], (50, 1)), np.column_stack([front, 1 - front, 0 * front]), [1] * 50
    )
    assert event.azimuth == pytest.approx(30)


@given(st.integers(0, 999), st.integers(1, 80))
def test_some_source_covers_every_active_frame(seed, count):
    rng = np.random.default_rng(seed)
    events = events_of(
        rng.choice([0, 20, 90, -120], (count, 3)),
        rng.dirichlet([0.4] * 3, count),
        rng.integers(1, 4, count),
    )
    for time in np.arange(count) / 10 + 0.01:
        tracks = [event.track for event in events if event.onset <= time < event.offset]
        assert len(tracks) == len(set(tracks)) >= 1


def test_simultaneous_sources_of_one_class_are_learned():
    scenes = make_soundscapes(
        30, mic_positions="tetrahedral", azimuth_only=True, same_class=1, **EASY
    )
    X = make_union(MelBandEnergy(16), GCCPHAT(mic_positions="tetrahedral")).fit_transform(
        scenes.data
    )
    y = scenes.target
    detector = small_crnn(CRNNSELD, **SIZES, max_epochs=25).fit(X[:22], y[:22])
    predicted = detector.predict(X[22:])
    scores = seld_scores(y[22:], predicted, version="2024")
    firsts = [[event for event in events if event.track == 0] for events in predicted]
    assert scores.localization_error < 15
    assert (
        scores.localization_recall
        > seld_scores(y[22:], firsts, version="2024").localization_recall + 0.1
    )
    assert all(
        event.elevation is None is event.distance for events in predicted for event in events
    )


def test_distance_is_learned_whatever_the_gain(rng):
    X, y = [], []
    for _ in range(20):
        samples, metres = rng.standard_normal((2, 48_000)), np.exp(rng.uniform(0, 2, 5))
        for second, distance in enumerate(metres, start=1):
            samples[:, 8000 * second :][:, :4000] += 30 / distance * rng.standard_normal(4000)
        X.append(Recording(samples * 10 ** rng.uniform(-4, -2), 8000))
        y.append([Event(k, k + 0.5, "a", 0, distance=d) for k, d in enumerate(metres, start=1)])
    X = make_union(MelBandEnergy(8), GCCPHAT(4, max_delay=1e-3)).fit_transform(X)
    predicted = small_crnn(CRNNSELD).fit(X[:14], y[:14]).predict(X[14:])
    guessed = [[replace(event, distance=np.e) for event in events] for events in y[14:]]
    error, chance = (relative_distance_error(y[14:], events) for events in (predicted, guessed))
    assert error < 0.2 < 0.35 < chance


def test_a_pair_is_mirrored_only_if_its_labels_say_left_and_right():
    scenes = make_soundscapes(10, mic_positions="stereo", polyphony=1, **EASY)
    X = make_union(MelBandEnergy(8), GCCPHAT()).fit_transform(scenes.data)
    turned = [
        [(e.onset, e.offset, e.label, e.azimuth + 90) for e in events] for events in scenes.target
    ]
    detector = tiny(CRNNSELD, max_epochs=0)
    assert detector.fit(X, scenes.target).plan_.augment.swap == 1
    assert detector.fit(X, turned).plan_.augment.swap == 0


def test_max_sources_follows_the_labels(spatial):
    def most(rows, **params):
        detector = tiny(CRNNSELD, max_epochs=0, **params).fit(spatial[:1], [Events(rows)])
        return detector.sel_module_.config["task"].max_sources

    assert most([(0, 1, "a", 0), (1, 2, "a", 90), (0, 2, "b", 0)]) == 1
    assert most([(0, 1, "a", azimuth) for azimuth in (0, 90, 180, 270)]) == 3
    assert most([(0, 1, "a", 0)], max_sources=2) == 2
    with pytest.raises(InputError, match="max_sources"):
        most([(0, 1, "a", 0)], max_sources=4)
    with pytest.raises(InputError, match="no elevation"):
        most([(0, 1, "a", 0), (1, 2, "a", 0, 10)])
