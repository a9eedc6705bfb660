import numpy as np
import pytest
from helpers import same_scores, small_crnn, tiny, tones
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sklearn_sed as sed
from sklearn_sed.exceptions import InputError
from sklearn_sed.io import load_model, save_model
from sklearn_sed.metrics import event_f1_score


def gmm(**features):
    return make_pipeline(sed.MFCCDelta(**features), sed.GMMEventDetector(2, random_state=0))


def test_members_of_different_rates_are_averaged_in_time(tmp_path):
    X, y = tones({"a": (1000, 0.02), "b": (3000, 0.02)})
    model = sed.EnsembleDetector([gmm(hop_duration=0.04), gmm(hop_duration=0.01)], weights=[1, 3])
    (joined,) = model.fit(X[:6], y[:6]).predict_proba(X[6:7])
    slow, fast = (member.predict_proba(X[6:7])[0].values for member in model.estimators_)
    assert joined.frame_rate == 100
    np.testing.assert_allclose(joined.values[::4], (slow + 3 * fast[::4]) / 4, atol=1e-6)
    assert event_f1_score(y[6:], model.predict(X[6:])) > 0.9
    save_model(model, tmp_path / "model")
    assert list(load_model(tmp_path / "model").predict(X[6:])) == list(model.predict(X[6:]))


def test_a_frozen_member_has_no_say_on_classes_that_it_lacks():
    X, y = tones({"a": (1000, 0.02), "b": (3000, 0.02)}, 4)
    only_a = gmm().fit(X, [[event for event in events if event.label == "a"] for events in y])
    model = sed.EnsembleDetector([FrozenEstimator(only_a), gmm()]).fit(X, y)
    joined, alone = (m.predict_proba(X[:1])[0].values for m in (model, model.estimators_[1]))
    np.testing.assert_allclose(joined[:, 1], alone[:, 1], atol=1e-6)


def test_a_search_reaches_named_members(mfcc, scenes):
    model = sed.EnsembleDetector(
        [("one", sed.GMMEventDetector(1)), ("two", sed.GMMEventDetector(1))]
    )
    search = GridSearchCV(model, {"two__n_components": [2]}, cv=2).fit(mfcc[:4], scenes.target[:4])
    assert [member.n_components for member in search.best_estimator_.estimators_] == [1, 2]
    with pytest.raises(InputError, match="weights needs 2"):
        model.set_params(weights=[1]).fit(mfcc, scenes.target)


def test_directions_come_from_the_member_that_has_them(spatial, array_scenes):
    members = [sed.GMMEventDetector(1), tiny(sed.CRNNSELD)]
    model = sed.EnsembleDetector(members).fit(spatial[:4], array_scenes.target[:4])
    events = model.predict(spatial[4:5])[0]
    assert model.localizes and events and all(event.azimuth is not None for event in events)


def test_several_networks_are_one_model(mel, scenes, tmp_path):
    X, y = mel[:12], scenes.target[:12]
    model = small_crnn(n_networks=2).fit(X, y)
    assert {epoch["network"] for epoch in model.history_} == {"sed", "sed 2"}
    assert model.score(mel[12:], scenes.target[12:]) > 0.8
    save_model(model, tmp_path / "model")
    assert same_scores(load_model(tmp_path / "model").predict_proba(X), model.predict_proba(X))
    again = small_crnn(n_networks=2, max_epochs=0, transfer_from=model).fit(X, y)
    for new, old in zip(again.module_.members, model.module_.members, strict=True):
        assert (new.bgru.weight_hh_l0 == old.bgru.weight_hh_l0).all()
