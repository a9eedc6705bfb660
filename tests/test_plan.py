"""The training plan shows each automatic choice, and a parameter overrides it."""

from dataclasses import FrozenInstanceError

import numpy as np
import pytest
from helpers import run, same_weights, tiny
from hypothesis import given, strategies as st

from sklearn_sed import CRNNDetector, Events, Features, MultiLabelLSTMDetector
from sklearn_sed._corpus import build_corpus
from sklearn_sed.detectors.neural import _trainer

MINUTE = Features(np.zeros((3000, 1)), 50)


def plan_for(y, cls=CRNNDetector, **params):
    return cls(**params)._plan(build_corpus([MINUTE] * len(y), y))


def test_training_length_follows_the_data():
    events = [(start, start + 2, "a") for start in range(0, 60, 4)]
    few, many = (
        plan_for([events] * minutes, MultiLabelLSTMDetector, batch_size=8) for minutes in (5, 3000)
    )
    assert 500 < few.n_steps < many.n_steps < 30 * few.n_steps
    assert few.max_epochs > 10 * many.max_epochs >= 30


@given(st.floats(0.5, 12), st.integers(1, 10), st.sampled_from([(), ("a",)]))
def test_slightly_longer_reviewed_spans_change_the_plan_slightly(seconds, count, label):
    def plan(length):
        reviewed = [Events([(50, 51, "a")], reviewed=[(0, length, *label)])] * count
        return plan_for(reviewed + [None] * 10)

    shorter, longer = plan(seconds), plan(1.02 * seconds)
    assert longer.n_steps == pytest.approx(shorter.n_steps, rel=0.1)
    for name in ("unknown_as_negatives", "event_share", "unknown_share"):
        assert getattr(longer, name) == pytest.approx(getattr(shorter, name), abs=0.07)


def test_unknown_audio_serves_as_negatives_as_far_as_background_is_lacking():
    examples = [Events([(1, 2, "a")], reviewed=[]), None]
    assert plan_for(examples).unknown_as_negatives == 1
    assert plan_for([*examples, []]).unknown_as_negatives == 0
    assert plan_for(examples, unknown_as_negatives=False).unknown_share == 0


def test_every_line_has_a_reason_and_a_parameter_that_reproduces_it(mel, scenes):
    X, y = mel[:4], [*scenes.target[:3], None]
    first = tiny(CRNNDetector, n_networks=2, block_frames=None).fit(X, y)
    plan, params = first.plan_, first.get_params()
    assert plan.reasons.keys() <= params.keys() and "pseudo_labels" in plan.reasons
    for line, (name, reason) in zip(str(plan).splitlines()[1:], plan.reasons.items(), strict=True):
        assert line.startswith(name) and line.endswith(reason) and len(line) <= 100
    chosen = {name: getattr(plan, name) for name in plan.reasons if "__" not in name}
    second = tiny(CRNNDetector, n_networks=2, augment=plan.augment, **chosen).fit(X, y)
    assert set(second.plan_.reasons.values()) == {"given"}
    assert same_weights(first.module_, second.module_)
    with pytest.raises(FrozenInstanceError):
        plan.max_epochs = 3


def test_the_plan_keys_the_cache(mel, scenes, tmp_path, monkeypatch):
    trained, train = [], _trainer.train
    monkeypatch.setattr(_trainer, "train", lambda *a, **k: trained.append(1) or train(*a, **k))
    for params, count in [
        ({}, 1),
        ({"event_share": 0.25, "threshold": 0.1}, 1),  # what it chose anyway
        ({"event_share": 0.3}, 2),
        ({"weight_decay": 0}, 3),
        ({"augment__mask": 0}, 4),
        ({"n_networks": 2}, 5),  # the first is there
    ]:
        tiny(CRNNDetector, memory=tmp_path).set_params(**params).fit(mel[:2], scenes.target[:2])
        assert len(trained) == count


def test_the_command_shows_the_plan_and_overrides_it(corpus, tmp_path):
    settings = ["max_epochs=1", "steps_per_epoch=1", "augment__mix=0.125", "stretch=0"]
    options = [word for setting in settings for word in ("--set", setting)]
    output = run("train", corpus, "-o", tmp_path / "model", "--model", "crnn", *options).output
    lines = [line.split() for line in output.splitlines()]
    assert ["augment__mix", "0.125", "given"] in lines and [
        "augment__stretch",
        "0",
        "given",
    ] in lines
