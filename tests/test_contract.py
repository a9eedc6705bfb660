"""Every estimator, through scikit-learn's machinery."""

import pickle
import random

import numpy as np
import pytest
import torch
from helpers import Small, tiny
from pretrained_models import loudness, pitches
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    HalvingGridSearchCV,
    cross_val_predict,
    cross_validate,
    learning_curve,
)
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.utils import estimator_checks, get_tags

import sklearn_sed as sed
from sklearn_sed import Events, Features, FrameScores, Recording
from sklearn_sed._utils import pipeline_steps
from sklearn_sed.datasets import make_soundscapes
from sklearn_sed.io import load_model, save_model
from sklearn_sed.metrics import sed_scorers, seld_scorers

GMM = sed.GMMEventDetector(2, max_iter=3, random_state=0)
CLASSIFIER = sed.FrameClassifierDetector(random_state=0)
GCC = sed.GCCPHAT(mic_positions="tetrahedral")
# Between them, these use every public estimator.
SYSTEMS = {
    "gmm": (sed.MFCCDelta(), GMM),
    "frames": (sed.IntensityVector(4), sed.FrameClassifierDetector(random_state=0)),
    "lstm": (sed.MFCCDelta(), tiny(sed.MultiLabelLSTMDetector, threshold=0.3)),
    "crnn": (sed.SALSALite(8, mic_positions="tetrahedral"), tiny(sed.CRNNDetector, threshold=0.3)),
    "seld": (sed.make_union(sed.MelBandEnergy(8), GCC), tiny(sed.CRNNSELD, threshold=0.3)),
    "bands": (
        sed.make_union(sed.SpatialCovariance(4, mic_positions="tetrahedral"), sed.AdaptiveBands(8)),
        tiny(sed.CRNNSELD, threshold=0.3),
    ),
    "own": (sed.MelBandEnergy(8), tiny(sed.NetworkDetector, module=Small, threshold=0.3)),
    "ensemble": (sed.AdaptiveBands(8), sed.EnsembleDetector([GMM, CLASSIFIER])),
    "pretrained": (
        make_union(sed.ModelEmbedding(loudness, hop_duration=0.04), sed.YAMNetEmbedding()),
        CLASSIFIER,
    ),
    "similar": (
        make_union(sed.MelBandEnergy(16), sed.ModelEmbedding(loudness, hop_duration=0.04)),
        sed.SimilarityDetector(threshold=0.3),
    ),
    "tuned": (sed.MelBandEnergy(8, mono=True), sed.TunedDetectorCV(GMM, cv=2)),
    # It takes audio, so the pipeline is inside it.
    "array": (
        "passthrough",
        sed.ArrayLocalizer(make_pipeline(sed.MFCCDelta(), GMM), "tetrahedral"),
    ),
}
# It takes audio, and has its classes without fit.
PUBLISHED = sed.PretrainedDetector(
    sed.ModelEmbedding(pitches, sample_rate=8000, window_duration=0.2), labels=["low", "high"]
)
NEEDS = {
    sed.ArrayLocalizer: [GMM, "foa"],
    sed.PretrainedDetector: [PUBLISHED.model],
    sed.ModelEmbedding: [loudness],
    sed.TunedDetectorCV: [GMM],
    sed.EnsembleDetector: [[GMM]],
    sed.NetworkDetector: [Small],
}
ESTIMATORS = [
    cls(*NEEDS.get(cls, []))
    for cls in (getattr(sed, name) for name in sed.__all__)
    if hasattr(cls, "fit")
]
API_CHECKS = [
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_estimator_tags_renamed",
    "check_valid_tag_types",
    "check_no_attributes_set_in_init",
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_parameters_default_constructible",
    "check_get_params_invariance",
    "check_set_params",
    "check_mixin_order",
    "check_estimators_unfitted",
]


@pytest.fixture(scope="module", params=["equal", "unequal"])
def data(request):
    """Recordings and event lists of equal lengths tempt numpy to stack them."""
    scenes = make_soundscapes(8, duration=2, n_classes=2, mic_positions="tetrahedral", moving=0)
    X = list(scenes.data)
    y = [[(e.onset, e.offset, e.label, e.azimuth, e.elevation) for e in t] for t in scenes.target]
    if request.param == "equal":
        return X, [events[:1] for events in y], scenes.groups
    X = [Recording(np.tile(r.samples, 2)[:, : 32_000 + 999 * i], 16_000) for i, r in enumerate(X)]
    return X, [*y[:-1], []], scenes.groups


@pytest.fixture(params=SYSTEMS)
def pipeline(request, yamnet):
    features, detector = SYSTEMS[request.param]
    return clone(Pipeline([("features", features), ("detector", detector)]))


def same(a, b):
    return list(a) == list(b)


def test_the_systems_cover_every_estimator():
    steps = Pipeline([(f"{n}{i}", s) for n, pair in SYSTEMS.items() for i, s in enumerate(pair)])
    used = [*steps.get_params().values(), PUBLISHED]
    assert set(map(type, used)) >= set(map(type, ESTIMATORS))


@pytest.mark.parametrize("check", API_CHECKS)
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_scikit_learns_api_checks(estimator, check):
    if check == "check_estimators_unfitted" and not get_tags(estimator).requires_fit:
        pytest.skip("it needs no fit")
    # By name: with our input tags, check_estimator skips nearly all of them. They raise on failure.
    getattr(estimator_checks, check)(type(estimator).__name__, clone(estimator))


def test_fit_and_predict(pipeline, data, tmp_path):
    X, y, _ = data
    with pytest.raises(NotFittedError):
        pipeline_steps(pipeline)[0].transform(X)
    state = torch.get_rng_state(), np.random.get_state()[1].copy(), random.getstate()
    threads, params = torch.get_num_threads(), repr(pipeline.get_params())

    predicted = pipeline.fit(X, y).predict(X)
    assert torch.equal(state[0], torch.get_rng_state())
    assert (state[1] == np.random.get_state()[1]).all()
    assert (state[2], threads) == (random.getstate(), torch.get_num_threads())
    assert repr(pipeline.get_params()) == params

    features, scores = pipeline_steps(pipeline)[0].transform(X), pipeline.predict_proba(X)
    assert features.shape[0] == 8 and isinstance(features[0, 0], Features)
    assert predicted.shape == scores.shape == (8,)
    assert isinstance(predicted[0], Events) and isinstance(scores[0], FrameScores)
    assert scores[0].values.shape == (len(features[0, 0].values), len(pipeline.classes_))
    assert any(map(len, predicted))
    assert same(pipeline[-1].decode(scores), predicted)
    assert 0 <= pipeline.score(X, y) <= 1

    assert same(pipeline.predict(X[::-1])[::-1], predicted)
    assert same(pipeline.predict(X[3:4]), predicted[3:4])
    assert same(pickle.loads(pickle.dumps(pipeline)).predict(X), predicted)
    save_model(pipeline, tmp_path / "model")
    assert same(load_model(tmp_path / "model", trusted=[Small, loudness]).predict(X), predicted)
    assert repr(load_model(tmp_path / "model", trusted=[Small, loudness])) == repr(pipeline)

    other = clone(pipeline).fit(X[:4], [[(0.2, 1, "other", 0, 0)]] * 4)
    assert list(other.classes_) == ["other"]
    assert same(other.fit(X, y).predict(X), predicted)


def test_model_selection(pipeline, data, tmp_path):
    X, y, groups = data
    name = next(key for key in pipeline.get_params() if key.endswith("threshold"))
    scoring = seld_scorers() if pipeline[-1].localizes else sed_scorers()
    options = {"cv": GroupKFold(2), "error_score": "raise"}
    scores = cross_validate(pipeline, X, y, groups=groups, scoring=scoring, **options)
    assert all(np.isfinite(scores[f"test_{key}"]).all() for key in scoring)

    predicted = cross_val_predict(pipeline, X, y, groups=groups, cv=GroupKFold(2), n_jobs=2)
    assert predicted.shape == (8,) and isinstance(predicted[7], Events)

    pipeline.set_params(memory=str(tmp_path))
    grid = {name: [pipeline.get_params()[name], 1.0]}
    search = GridSearchCV(pipeline, grid, scoring=scoring, refit="f1", **options)
    results = search.fit(X, y, groups=groups).cv_results_
    assert results["mean_test_f1"][0] == scores["test_f1"].mean()
    assert results["mean_test_f1"][1] == 0 or isinstance(pipeline[-1], sed.TunedDetectorCV)

    halving = HalvingGridSearchCV(pipeline, grid, min_resources=6, random_state=0, **options)
    assert np.isfinite(halving.set_params(refit=False).fit(X, y, groups=groups).best_score_)
    sizes, *curves = learning_curve(pipeline, X, y, groups=groups, train_sizes=[3], **options)
    assert sizes == [3] and np.isfinite(curves).all()


def test_a_detector_that_needs_no_fit(data, tmp_path):
    X, _, groups = data
    pipeline = Pipeline([("detector", clone(PUBLISHED).set_params(threshold=0.1))])
    params, predicted = repr(pipeline.get_params()), pipeline.predict(X)
    assert any(map(len, predicted)) and list(pipeline.classes_) == ["low", "high"]
    assert same(pipeline[-1].decode(pipeline.predict_proba(X)), predicted)
    assert same(pipeline.fit(X, predicted).predict(X[::-1])[::-1], predicted)
    assert repr(pipeline.get_params()) == params
    assert same(pickle.loads(pickle.dumps(pipeline)).predict(X), predicted)
    save_model(pipeline, tmp_path / "model")
    assert same(load_model(tmp_path / "model", trusted=[pitches]).predict(X), predicted)

    y = [[(e.onset, e.offset, e.label.upper()) for e in events] for events in predicted]
    options = {"cv": GroupKFold(2), "error_score": "raise", "scoring": sed_scorers()["f1"]}
    search = GridSearchCV(pipeline, {"detector__threshold": [0.1, 1.0]}, **options)
    assert search.fit(X, y, groups=groups).best_params_ == {"detector__threshold": 0.1}
    assert search.score(X, y) == 1
    assert sed.TunedDetectorCV(PUBLISHED, cv=2).fit(X, y).score(X, y) > 0.5
