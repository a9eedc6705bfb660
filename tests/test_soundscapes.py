from itertools import combinations

import numpy as np
import pytest

from sklearn_sed.datasets import make_soundscapes
from sklearn_sed.datasets._acoustics import FreeField, Head, Reverberant, Room
from sklearn_sed.exceptions import InputError
from sklearn_sed.geometry import to_vector

CLEAN = {"duration": 4, "polyphony": 1, "snr": (50, 50), "moving": 0, "sample_rate": 8000}


def heard(scenes):
    for recording, events in zip(scenes.data, scenes.target, strict=True):
        for event in events:
            first, last = (int(t * recording.sample_rate) for t in (event.onset, event.offset))
            yield event, recording.samples[:, first:last]


def test_sources_of_one_class_sound_together():
    def n_together(same_class):
        scenes = make_soundscapes(6, sample_rate=8000, n_classes=8, same_class=same_class)
        return sum(
            a.label == b.label and b.onset < a.offset
            for events in scenes.target
            for a, b in combinations(events, 2)
        )

    assert n_together(1) >= 10 > 2 * n_together(0)


@pytest.mark.parametrize(
    ("array", "low", "high"),
    [
        ("stereo", -90, 90),
        ("binaural", -90, 90),
        ([[0, y, 0] for y in (-0.1, 0, 0.1)], -90, 90),
        ([[x, 0, 0] for x in (-0.1, 0, 0.1)], 0, 180),
        ([[x, x, 0] for x in (0, 0.1)], -135, 45),
        ("foa", -180, 180),
    ],
)
def test_azimuths_fill_what_the_array_can_tell(array, low, high):
    options = {"mic_positions": array, "azimuth_only": True, "polyphony": 6, "moving": 0.5}
    scenes = make_soundscapes(2, sample_rate=8000, **options)
    _, azimuth, elevation, _ = np.vstack([e.path() for t in scenes.target for e in t]).T
    assert low <= azimuth.min() < low + 30
    assert high - 30 < azimuth.max() <= high
    assert np.isnan(elevation).all()


@pytest.mark.parametrize("array", ["stereo", "binaural"])
def test_the_nearer_side_hears_a_source_first(array):
    angles, lags = [], []
    for event, samples in heard(make_soundscapes(12, mic_positions=array, **CLEAN)):
        left, right = np.fft.rfft(samples)
        lag = np.roll(np.fft.irfft(np.exp(1j * np.angle(right / left))), 20)[:41].argmax() - 20
        angles.append(np.sin(np.radians(event.azimuth)))
        lags.append(lag)
    assert np.corrcoef(angles, lags)[0, 1] > 0.97


def test_a_head_shadows_high_frequencies():
    left, right = np.abs(np.fft.rfft(Head(16_000).response(to_vector(60, 0), 1)[0]))
    assert left[0] == pytest.approx(right[0])
    assert left[len(left) // 2] > 5 * right[len(right) // 2]


def test_far_sources_are_fainter():
    quiet = {**CLEAN, "snr": (20, 20), "n_classes": 2}
    scenes = make_soundscapes(16, mic_positions="foa", distances=(0.5, 4), **quiet)
    distance, level = np.transpose([(e.distance, s[0].std()) for e, s in heard(scenes)])
    assert 0.5 <= distance.min() < distance.max() <= 4
    assert np.corrcoef(np.log(distance), np.log(level))[0, 1] < -0.7


@pytest.mark.parametrize("in_room", [False, True])
def test_far_sources_are_more_reverberant(in_room, rng):
    space = Room(None, 8000, rng, 6) if in_room else Reverberant(FreeField(None, 8000), rng)
    click, high = np.eye(1, 200, 100)[0], to_vector([30], [45])
    near, far = (space.play(click, high, distance)[0] ** 2 for distance in (1, 6))
    assert near[90:110].sum() / far[90:110].sum() == pytest.approx(36, rel=0.3)
    assert near[120:].sum() / far[120:].sum() < 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"distances": (1, 2)}, "mic_positions"),
        ({"distances": 3, "mic_positions": "foa"}, "nearest, farthest"),
        ({"distances": (0.05, 2), "mic_positions": "stereo"}, "nearest"),
        ({"mic_positions": "head"}, "binaural"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        make_soundscapes(1, **options)
