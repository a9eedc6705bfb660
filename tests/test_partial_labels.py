"""Training from reviewed spans, tags, a few examples, and nothing at all."""

import numpy as np
import pytest
import torch
from helpers import Small, small_crnn, tiny, tones
from hypothesis import given, strategies as st
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_predict

import sklearn_sed as sed
from sklearn_sed import Events
from sklearn_sed._core import supervise
from sklearn_sed.exceptions import InputError
from sklearn_sed.metrics import average_precision, segment_f1_score
from sklearn_sed.nn import Task
from sklearn_sed.nn.training._augmenter import mix_targets

DETECTORS = [
    sed.GMMEventDetector(2, random_state=0),
    sed.FrameClassifierDetector(random_state=0),
    small_crnn(),
    tiny(
        sed.MultiLabelLSTMDetector, hidden_size=16, max_epochs=25, learning_rate=0.02, batch_size=8
    ),
    sed.NetworkDetector(Small, max_epochs=15, learning_rate=0.01, batch_size=8, random_state=0),
]
every_detector = pytest.mark.parametrize("detector", DETECTORS, ids=lambda d: type(d).__name__)


@pytest.fixture(scope="module")
def data():
    X, y = tones({"a": (1000, 0.02), "b": (3000, 0.02)}, 16)
    return sed.MelBandEnergy(16).fit_transform(X), y


def f1(detector, X, y):
    return segment_f1_score(y, detector.predict(X), segment=0.1)


def test_what_each_kind_of_label_says():
    def known(events):
        own = supervise(events, ["a", "b"], 1, 6)
        return [
            "".join(".x"[k] for k in row.astype(int)) for row in own.known(np.arange(6)).T
        ], own.tags.tolist()

    event = [(4, 5, "a")]
    assert known(Events(event)) == (["xxxxxx", "xxxxxx"], [False, False])
    assert known(Events(event, reviewed=[(0, 2)])) == (["xx..x.", "xx...."], [False, False])
    assert known(Events(event, reviewed=[(0, 2, "b")])) == (["....x.", "xx...."], [False, False])
    assert known(Events(tags=["a"])) == (["......", "xxxxxx"], [True, False])
    assert known(Events(reviewed=[])) == (["......", "......"], [False, False])


@given(st.integers(0, 99))
def test_unknown_frames_have_no_gradient_even_when_mixed(seed):
    rng = np.random.default_rng(seed)
    known, activity = rng.random((2, 4, 9, 3)) < 0.5
    target = {"activity": activity & known, "known": known.copy(), "valid": np.ones((4, 9), bool)}
    target |= {
        "tags": np.zeros((4, 3), bool),
        "tagged": np.zeros(3, bool),
        "negatives": np.zeros(3),
    }
    mix_targets(target, np.array([0]), np.array([1]))
    logits = torch.zeros(4, 9, 3, requires_grad=True)
    tensors = {name: torch.from_numpy(value) for name, value in target.items()}
    Task().loss(torch.nn.Identity(), [logits], tensors).value.backward()
    pushed_down = logits.grad.numpy() > 0
    assert (pushed_down[1:] == (known & ~activity)[1:]).all()
    assert (pushed_down[0] == (known & ~activity)[:2].all(axis=0)).all()


@every_detector
def test_unreviewed_calls_are_not_learned_as_background(detector, data):
    X, y = data
    partly = [Events([e for e in own if e.offset < 1], reviewed=[(0, 1)]) for own in y[:10]]
    assert f1(clone(detector).fit(X[:12], [*partly, None, None]), X[12:], y[12:]) > 0.85


@every_detector
def test_a_few_examples_rank_the_rest(detector, data):
    X, y = data
    examples = [Events([own[k % 4]], reviewed=[]) for k, own in enumerate(y[:10])]
    detector = clone(detector).set_params(threshold=0.2).fit(X[:12], [*examples, None, None])
    assert average_precision(y[12:], detector.predict(X[12:])) > 0.85


def test_recordings_of_which_nothing_is_known_change_nothing_but_the_scale(data):
    X, y = data
    alone = sed.GMMEventDetector(2, random_state=0).fit(X[:6], y[:6])
    padded = clone(alone).fit(np.vstack([X[:6], X[:6]]), [*y[:6], *[None] * 6])
    assert np.allclose(*(m.predict_proba(X[12:])[0].values for m in (alone, padded)), atol=1e-3)


@pytest.mark.parametrize("n_networks", [1, 2])
def test_tags_teach_times(n_networks):
    X, y = tones({"a": (1000, 0.02), "b": (2000, 0.02), "c": (4000, 0.02)}, 28, seconds=2, each=1)
    X = sed.MelBandEnergy(16).fit_transform(X)
    detector = small_crnn(block_frames=None, max_epochs=20, n_networks=n_networks)
    detector.fit(X[:22], [Events(tags=events.labels) for events in y[:22]])
    whole_clips = [[(0, 2, events[0].label)] for events in y[22:]]
    assert segment_f1_score(y[22:], whole_clips, segment=0.1) < 0.45
    assert f1(detector, X[22:], y[22:]) > 0.7


def test_detectors_that_cannot_use_tags_say_so(data, spatial, array_scenes):
    X, y = data
    tags = Events(tags=["a"])
    with pytest.raises(InputError, match=r"GMMEventDetector can't learn from tags.*\['a'\]"):
        sed.GMMEventDetector().fit(X[:2], [tags, []])
    with pytest.warns(UserWarning, match="leaves out the tags"):
        sed.FrameClassifierDetector().fit(X[:2], [y[0], tags])
    with pytest.raises(InputError, match="directions from tags"):
        tiny(sed.CRNNSELD).fit(spatial[:2], [array_scenes.target[0], tags])


def test_mixed_labels_pass_through_splitters_searches_and_the_tuner(data):
    X, y = data
    mixed = [[y[k], None, Events(y[k][:2], reviewed=[(0, 2)]), y[k]][k % 4] for k in range(12)]
    detector = sed.GMMEventDetector(2, random_state=0)
    assert segment_f1_score(mixed, cross_val_predict(detector, X[:12], mixed, cv=3)) > 0.9
    search = GridSearchCV(detector, {"threshold": [1.0, 0.5]}, cv=3).fit(X[:12], mixed)
    assert search.best_params_ == {"threshold": 0.5}
    assert f1(sed.TunedDetectorCV(detector, cv=3).fit(X[:12], mixed), X[12:], y[12:]) > 0.85


def test_the_tuner_refuses_labels_that_reward_detecting_everything(data):
    X, y = data
    with pytest.raises(InputError, match="false alarm"):
        sed.TunedDetectorCV(sed.GMMEventDetector(1)).fit(
            X, [Events(own[:1], reviewed=[]) for own in y]
        )
