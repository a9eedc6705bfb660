import numpy as np
import pytest
from helpers import plane_wave, same_weights, tiny
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from sklearn_sed import (
    GCCPHAT,
    Augmentation,
    CRNNDetector,
    Features,
    IntensityVector,
    MelBandEnergy,
    MFCCDelta,
    Recording,
    SALSALite,
    SpatialCovariance,
)
from sklearn_sed._corpus import build_corpus
from sklearn_sed.exceptions import InputError
from sklearn_sed.features import Recipe, shared_symmetries
from sklearn_sed.geometry import resolve_positions, to_vector
from sklearn_sed.nn import as_augmentation, choose_augmentation
from sklearn_sed.nn.training._augmenter import Augmenter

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
    spatial.append(SpatialCovariance(mic_positions=positions))
    check_swaps([MelBandEnergy(), *spatial], positions, count)


def test_ambisonic_swaps_equal_audio_from_the_new_direction():
    check_swaps(
        [MelBandEnergy(), IntensityVector(), SpatialCovariance(mic_positions="foa")], None, 16
    )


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
    streams, target, indices = [values.copy()], {"activity": activity.copy()}, np.zeros(64, int)
    corpus = build_corpus([Features(values[0, 0], 50)], [[(0, 0.1, "a")]])
    augmenter = Augmenter(choose_augmentation(Augmentation(mix=1), corpus, 20)[0], corpus, rng)
    augmenter.change(streams, target, indices)
    np.testing.assert_array_equal(streams[0], values)
    np.testing.assert_array_equal(target["activity"], activity)
    assert (augmenter.speeds(indices) == 1).all()
    augmenter.mask(streams, indices)
    is_changed = streams[0] != values
    assert is_changed.any()
    assert not streams[0][is_changed].any()


@pytest.mark.parametrize("featurizer", [MelBandEnergy(), MFCCDelta()])
def test_mixing_resembles_mixed_audio_and_joins_labels(featurizer, rng):
    bright, dark = np.diff(rng.normal(size=16_001)), np.convolve(rng.normal(size=15_997), [1] * 4)
    parts = [Recording(samples, 16_000) for samples in (bright, dark, bright + dark)]
    a, b, both = (channels_first(featurizer.fit(parts), part) for part in parts)
    activity = np.eye(2, dtype=bool)[:, None].repeat(a.shape[1], axis=1)
    streams, target = [np.array([a, b])], {"activity": activity, "known": np.ones_like(activity)}
    target |= {"tags": np.zeros((2, 2), bool), "valid": np.ones(activity.shape[:2], bool)}
    corpus = build_corpus(featurizer.transform(parts[:2]), [[(0, 1, "a")], [(0, 1, "b")]])
    Augmenter(as_augmentation(False).set_params(mix=1), corpus, rng).change(streams, target, [0, 1])
    assert target["activity"].all()
    assert np.abs(streams[0][0] - both).mean() < 0.6 * np.abs(a - both).mean()


@pytest.mark.parametrize("name", Augmentation().get_params())
def test_each_strength_acts_alone(name, spatial, array_scenes, mel, scenes):
    X, y = (spatial, array_scenes.target) if name == "swap" else (mel, scenes.target)

    def weights(augment):
        return tiny(CRNNDetector, augment=augment).fit(X[:2], y[:2]).module_

    weak, strong = (as_augmentation(False).set_params(**{name: x}) for x in (0.01, 0.9))
    assert not same_weights(weights(weak), weights(strong))


def test_a_search_sets_one_strength_without_an_augmentation_object(mel, scenes):
    model = Pipeline([("detector", tiny(CRNNDetector))])
    search = GridSearchCV(model, {"detector__augment__mix": [0.125]}, cv=2, error_score="raise")
    chosen = search.fit(mel[:4], scenes.target[:4]).best_estimator_[-1].plan_.augment
    assert (chosen.mix, chosen.stretch, model[-1].augment) == (0.125, 0.15, True)
    assert CRNNDetector(augment=False).set_params(augment__mix=0.5).augment.gain == 0


@pytest.mark.parametrize(
    "augment",
    ["none", 0.2, 1, None, {"mix": 0}, Augmentation, Augmentation(mix=2), Augmentation(gain="a")],
    ids=repr,
)
def test_anything_else_is_refused(augment, mel, scenes):
    with pytest.raises(InputError, match="must be"):
        tiny(CRNNDetector, augment=augment).fit(mel[:2], scenes.target[:2])
