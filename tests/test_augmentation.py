import numpy as np
import pytest
from helpers import plane_wave

from sklearn_sed import (
    GCCPHAT,
    IntensityVector,
    MelBandEnergy,
    MFCCDelta,
    Recording,
    SALSALite,
)
from sklearn_sed.features import Recipe, shared_symmetries
from sklearn_sed.geometry import resolve_positions, to_vector
from sklearn_sed.nn import Activity
from sklearn_sed.nn.training import _augment
from sklearn_sed.nn.training._augment import Augmenter

ARRAYS = {
    "tetrahedron": (resolve_positions("tetrahedral"), 8),
    "square": (0.04 * to_vector([0, 90, 180, 270], 0) + [1, 2, 3], 8),
    "hexagon": (0.05 * to_vector(np.arange(0, 360, 60), 0), 12),
    "pair": (np.array([[0, 0.05, 0], [0, -0.05, 0]]), 2),
    "irregular": (np.array([[0, 0, 0], [0.05, 0, 0], [0, 0.08, 0], [0.01, 0.02, 0.03]]), 1),
}


def channels_first(featurizer, recording):
    return featurizer.transform([recording])[0, 0].values[2:-2].transpose(2, 0, 1).copy()


def check_swaps(featurizers, positions, count):
    direction = to_vector(33, 21)
    original = plane_wave(positions, direction)
    symmetries = shared_symmetries([f.fit([original]).recipe_ for f in featurizers])
    assert len(symmetries) == count
    for symmetry in symmetries:
        rendered = plane_wave(positions, symmetry[1] @ direction)
        for featurizer in featurizers:
            swapped = featurizer.recipe_.swap(channels_first(featurizer, original), symmetry)
            error = np.abs(swapped - channels_first(featurizer, rendered))
            assert error.mean() < 0.02 * swapped.std(), (featurizer, symmetry)
            if isinstance(featurizer, SALSALite):  # the path differences are small next to levels
                assert error[len(positions) :].mean() < 3e-4


@pytest.mark.parametrize("name", ARRAYS)
def test_swaps_equal_audio_from_the_new_direction(name):
    positions, count = ARRAYS[name]
    spatial = [GCCPHAT(mic_positions=positions), SALSALite(mic_positions=positions)]
    check_swaps([MelBandEnergy(), *spatial], positions, count)


def test_ambisonic_swaps_equal_audio_from_the_new_direction():
    check_swaps([MelBandEnergy(), IntensityVector()], None, 16)


def test_a_stereo_swap_keeps_the_front_in_front():
    positions = ARRAYS["pair"][0]
    recipe = GCCPHAT(mic_positions=positions).fit([plane_wave(positions, [1, 0, 0])]).recipe_
    np.testing.assert_allclose(shared_symmetries([recipe])[1][1], np.diag([1, -1, 1]), atol=1e-6)


def test_no_swaps_without_geometry_or_with_a_users_stream():
    X = [plane_wave(resolve_positions("tetrahedral"), [1, 0, 0])]
    assert shared_symmetries([MelBandEnergy().fit(X).recipe_, GCCPHAT().fit(X).recipe_]) == []
    assert shared_symmetries([GCCPHAT(mic_positions="tetrahedral").fit(X).recipe_, Recipe()]) == []


def test_a_users_features_are_only_masked(rng):
    values, activity = rng.normal(size=(64, 1, 20, 30)), rng.integers(2, size=(64, 20, 2))
    streams, target = [values.copy()], {"activity": activity.copy()}
    augmenter, spreads = Augmenter([Recipe()], [], Activity(2)), np.full((64, 2), np.inf)
    augmenter(streams, target, spreads, rng)
    np.testing.assert_array_equal(streams[0], values)
    np.testing.assert_array_equal(target["activity"], activity)
    assert (augmenter.speeds(rng, 4) == 1).all()
    augmenter.mask(streams, spreads, rng)
    is_changed = streams[0] != values
    assert is_changed.any()
    assert not streams[0][is_changed].any()


@pytest.mark.parametrize("featurizer", [MelBandEnergy(), MFCCDelta()])
def test_mixing_resembles_mixed_audio_and_joins_labels(featurizer, rng, monkeypatch):
    for name, value in {"GAIN_DB": 0, "BAND_SHIFT": 0, "MIX_SHARE": 1}.items():
        monkeypatch.setattr(_augment, name, value)
    bright, dark = np.diff(rng.normal(size=16_001)), np.convolve(rng.normal(size=15_997), [1] * 4)
    parts = [Recording(samples, 16_000) for samples in (bright, dark, bright + dark)]
    a, b, both = (channels_first(featurizer.fit(parts), part) for part in parts)
    activity = np.eye(2, dtype=bool)[:, None].repeat(a.shape[1], axis=1)
    streams, target = [np.array([a, b])], {"activity": activity, "known": np.ones_like(activity)}
    Augmenter([featurizer.recipe_], [], Activity(2))(streams, target, np.full((2, 2), 9), rng)
    assert target["activity"].all()
    assert np.abs(streams[0][0] - both).mean() < 0.6 * np.abs(a - both).mean()
