"""Validation data, and skorch's callbacks."""

import numpy as np
import pytest
import sklearn
import torch
from helpers import same_weights, small_crnn, tiny
from sklearn.pipeline import Pipeline
from skorch.callbacks import Callback, Checkpoint, EarlyStopping, EpochScoring, LRScheduler

from sklearn_sed import CRNNSELD, CRNNDetector, MelBandEnergy, MultiLabelLSTMDetector
from sklearn_sed.detectors._trainings import Trainings
from sklearn_sed.exceptions import InputError
from sklearn_sed.plot import TrainingCurveDisplay


class Ruin(Callback):
    """Makes every epoch after the second worse."""

    def on_epoch_begin(self, net, **_):
        if len(net.history) > 2:
            net.module_.head.bias.data += 1


@pytest.fixture
def sides(monkeypatch):
    """The scene numbers that each training learns from, and validates on."""
    seen, run = [], Trainings.run

    def record(self, network, task, corpus, *args):
        parts = corpus, self.validation
        seen.append([[int(row[0].origin.split()[1]) for row in part.rows] for part in parts])
        return run(self, network, task, corpus, *args)

    monkeypatch.setattr(Trainings, "run", record)
    return seen


def test_validation_scores_follow_learning(mel, scenes):
    detector = small_crnn(validation_fraction=0.25).fit(mel, scenes.target)
    first, *_, last = detector.history_
    assert last["valid_loss"] < first["valid_loss"] / 2
    assert first["valid_f1"] < 0.8 < last["valid_f1"] <= 1
    assert len(TrainingCurveDisplay.from_estimator(detector).f1_axes_) == 1


def test_groups_and_copies_stay_on_one_side(mel, scenes, sides):
    detector = tiny(MultiLabelLSTMDetector, validation_fraction=0.25)
    detector.fit(mel, scenes.target, groups=scenes.groups)
    detector.fit(np.vstack([mel[:8]] * 2), np.tile(scenes.target[:8], 2))
    (train, valid), (twice_train, twice_valid) = sides
    assert len(valid) == len(twice_valid) == 4 and len(train) == 12
    assert not set(scenes.groups[train]) & set(scenes.groups[valid])
    assert not set(twice_train) & set(twice_valid)


def test_the_only_example_of_a_class_is_trained_on(mel, sides):
    y = [[(0, 1, "common"), (1, 2, "rare")], [(0, 1, "common")]]
    for seed in range(4):
        tiny(CRNNDetector, validation_fraction=0.5, random_state=seed, max_epochs=0).fit(mel[:2], y)
    assert sides == [[[0], [1]]] * 4
    with pytest.raises(InputError, match="spared"):
        tiny(CRNNDetector, validation_fraction=0.5).fit(mel[:1], y[:1])


def test_given_validation_data_also_in_a_pipeline(scenes, sides):
    X, y = scenes.data, scenes.target
    steps = [("mel", MelBandEnergy()), ("crnn", tiny(CRNNDetector))]
    with sklearn.config_context(enable_metadata_routing=True):
        Pipeline(steps, transform_input=["X_val"]).fit(X[:2], y[:2], X_val=X[2:4], y_val=y[2:4])
    assert sides == [[[0, 1], [2, 3]]]
    with pytest.raises(InputError, match="transform_input"):
        Pipeline(steps).fit(X[:2], y[:2], crnn__X_val=X[2:4], crnn__y_val=y[2:4])


def test_both_networks_of_a_localizer_are_validated(spatial, array_scenes):
    history = (
        tiny(CRNNSELD, validation_fraction=0.25).fit(spatial[:4], array_scenes.target[:4]).history_
    )
    assert [(e["network"], 0 <= e["valid_f1"] <= 1 and e["valid_loss"] > 0) for e in history] == [
        ("sed", True),
        ("sel", True),
    ]


def test_early_stopping_and_checkpoints_return_to_the_best_epoch(mel, scenes, tmp_path):
    def fit(callbacks, epochs=9):
        detector = tiny(
            CRNNDetector,
            max_epochs=epochs,
            lr_schedule="constant",
            callbacks=callbacks,
            filters=(16, 16),
        )
        return detector.fit(mel[:4], scenes.target[:4], X_val=mel[4:8], y_val=scenes.target[4:8])

    stopped = fit([Ruin(), EarlyStopping(patience=2, load_best=True)])
    best = 1 + np.argmin([epoch["valid_loss"] for epoch in stopped.history_])
    assert len(stopped.history_) == best + 2 < 9
    restored = fit([Ruin(), Checkpoint(load_best=True, dirname=tmp_path)], epochs=5)
    assert same_weights(stopped.module_, restored.module_)
    assert same_weights(stopped.module_, fit([Ruin()], epochs=int(best)).module_)


def test_a_scheduler_sets_the_learning_rate(mel, scenes):
    rate = EpochScoring(
        lambda net, X, y=None: net.optimizer_.param_groups[0]["lr"], name="lr", on_train=True
    )
    callbacks = [rate, LRScheduler(torch.optim.lr_scheduler.StepLR, step_size=1, gamma=0.1)]
    detector = tiny(CRNNDetector, max_epochs=3, learning_rate=0.01, callbacks=callbacks)
    rates = [epoch["lr"] for epoch in detector.fit(mel[:2], scenes.target[:2]).history_]
    assert rates == pytest.approx([1e-2, 1e-3, 1e-4])


@pytest.mark.parametrize("callback", [EarlyStopping(), Checkpoint(), EpochScoring(lambda *_: 1.0)])
def test_callbacks_that_need_validation_say_so(callback, mel, scenes):
    with pytest.raises(InputError, match="validation_fraction"):
        tiny(CRNNDetector, callbacks=[callback]).fit(mel[:2], scenes.target[:2])
