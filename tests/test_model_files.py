import json

import joblib
import numpy as np
import pytest
from helpers import DATA, same_scores, tiny
from hypothesis import given, settings, strategies as st
from safetensors import safe_open
from safetensors.numpy import save_file
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from skorch.callbacks import Callback

from sklearn_sed import (
    CRNNDetector,
    FrameClassifierDetector,
    GMMEventDetector,
    Recording,
    TunedDetectorCV,
)
from sklearn_sed.exceptions import ModelFileError
from sklearn_sed.io import load_model, save_model
from sklearn_sed.metrics import sed_scorers
from sklearn_sed.model_files import _checksum

# Written by the first release. Never regenerate them: users have files like these.
FORMAT_1 = DATA / "format_1"
SELD = FORMAT_1 / "seld.safetensors"


def probe():
    """Four channels that need no random generator, whose stream might change."""
    time = np.arange(8000) / 8000 + np.arange(4)[:, None] * 5e-5
    return Recording(
        0.05 * np.sin(2000 * time + 9000 * time**2) + 0.01 * np.sin(1e6 * time**2), 8000
    )


def summary(model):
    (scores,) = model.predict_proba([probe()])
    parts = [scores.values] if scores.directions is None else [scores.values, scores.directions]
    return np.concatenate([part[::10].ravel() for part in parts]).tolist()


def rewritten(source, target, change):
    """Copy a model file with its metadata changed and its checksum made right."""
    with safe_open(source, "np") as file:
        metadata, tensors = file.metadata(), {k: file.get_tensor(k) for k in file.keys()}  # noqa: SIM118
    metadata |= change(metadata)
    save_file(tensors, target, metadata | {"sha256": _checksum(metadata["model"], tensors)})
    return target


@pytest.mark.parametrize("name", ["gmm", "frames", "lstm", "crnn", "seld", "foa", "tuned"])
def test_format_1_still_opens(name):
    expected = json.loads((FORMAT_1 / "expected.json").read_text())[name]
    model = load_model(FORMAT_1 / f"{name}.safetensors")
    assert summary(model) == pytest.approx(expected, abs=2e-3)
    assert model.predict([probe()]).shape == (1,)


@pytest.mark.parametrize(
    "classifier", [LinearDiscriminantAnalysis(), GaussianNB(), LinearSVC(C=0.1), RidgeClassifier()]
)
def test_plain_classifiers_are_saved(classifier, mfcc, scenes, tmp_path):
    model = FrameClassifierDetector(classifier).fit(mfcc[:2], scenes.target[:2])
    save_model(model, tmp_path / "model")
    assert same_scores(
        load_model(tmp_path / "model").predict_proba(mfcc), model.predict_proba(mfcc)
    )


def test_what_cannot_be_saved_says_so_and_keeps_the_old_file(mfcc, scenes, write):
    path = write("precious")
    forest = FrameClassifierDetector(RandomForestClassifier(2)).fit(mfcc[:2], scenes.target[:2])
    with pytest.raises(ModelFileError, match=r"RandomForest.*joblib"):
        save_model(forest, path)
    with pytest.raises(ModelFileError, match="not fitted"):
        save_model(GMMEventDetector(), path)
    assert path.read_text() == "precious"
    joblib.dump(forest, path)
    assert same_scores(joblib.load(path).predict_proba(mfcc), forest.predict_proba(mfcc))


def test_local_settings_stay_behind(mel, scenes, tmp_path):
    detector = tiny(CRNNDetector, memory=tmp_path, callbacks=[Callback()], threshold={3: 0.1})
    tuned = TunedDetectorCV(detector, sed_scorers()["f1"], GroupKFold(2))
    search = GridSearchCV(tuned, {}, cv=2).set_params(estimator__cv=2)
    search.fit(mel[:4], [[(0, 1, 3)]] * 4)
    save_model(search, tmp_path / "model")
    assert str(tmp_path).encode() not in (tmp_path / "model").read_bytes()
    loaded = load_model(tmp_path / "model")
    assert (loaded.estimator.threshold, loaded.estimator.callbacks) == ({3: 0.1}, None)
    assert loaded.best_estimator_.history_ == search.best_estimator_.best_estimator_.history_
    assert list(loaded.predict(mel)) == list(search.predict(mel))


def test_newer_foreign_and_hostile_files(tmp_path, gmm):
    target = tmp_path / "model"
    with pytest.raises(ModelFileError, match=r"format 99.*upgrade"):
        load_model(rewritten(SELD, target, lambda _: {"format": "99"}))
    call = json.dumps({"type": "os.system", "params": {"command": "true"}, "fitted": {}})
    with pytest.raises(ModelFileError, match="unknown type"):
        load_model(rewritten(SELD, target, lambda _: {"model": call}))
    greedy = '"hidden_size": 100000'
    with pytest.raises(ModelFileError, match="weights"):
        load_model(
            rewritten(
                SELD, target, lambda m: {"model": m["model"].replace('"hidden_size": 4', greedy)}
            )
        )
    joblib.dump(gmm, target)
    with pytest.raises(ModelFileError, match="not a file from save_model"):
        load_model(target)


@settings(max_examples=150)
@given(st.floats(0, 1, exclude_max=True), st.integers(0, 255), st.booleans())
def test_damage_is_never_silent(write, position, byte, truncate):
    original = SELD.read_bytes()
    at = int(position**3 * len(original))  # mostly in the header
    damaged = original[:at] + (b"" if truncate else bytes([byte]) + original[at + 1 :])
    try:
        model = load_model(write(damaged))
    except ModelFileError as error:
        assert "labels.txt" in str(error)
    else:
        assert summary(model) == summary(load_model(SELD))
