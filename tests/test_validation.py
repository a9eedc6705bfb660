"""Validation data, and skorch's callbacks."""

import threading

import numpy as np
import pytest
import sklearn
import torch
from helpers import same_weights, small_crnn, tiny
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from skorch.callbacks import (
    Callback,
    Checkpoint,
    EarlyStopping,
    EpochScoring,
    LRScheduler,
    TensorBoard,
)

from sklearn_sed import CRNNSELD, CRNNDetector, MelBandEnergy, MultiLabelLSTMDetector
from sklearn_sed.detectors.neural._trainer import Trainer
from sklearn_sed.exceptions import InputError
from sklearn_sed.metrics import sed_scorers, seld_scorers
from sklearn_sed.plot import TrainingCurveDisplay


class Ruin(Callback):
    """Makes every epoch after the second worse."""

    def on_epoch_begin(self, net, **_):
        if len(net.history) > 2:
            net.module_.head.bias.data += 1


@pytest.fixture
def sides(monkeypatch):
    """The scene numbers that each training learns from, and validates on."""
    seen, run = [], Trainer.train

    def record(self, job, corpus, *args):
        parts = corpus, self.validation
        seen.append([[int(row[0].origin.split()[1]) for row in part.rows] for part in parts])
        return run(self, job, corpus, *args)

    monkeypatch.setattr(Trainer, "train", record)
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
            hard_negatives=0,  # like the schedule, their search is timed by max_epochs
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


class Writer:
    """What TensorBoard's callback calls. Like the real one, it can't be copied."""

    def __init__(self):
        self.lock, self.scalars = threading.Lock(), []

    def add_scalar(self, tag, scalar_value, global_step):
        self.scalars.append((tag, global_step, scalar_value))

    def close(self):
        pass


def test_each_network_logs_under_its_name_also_from_a_clone(mel, scenes):
    logger = TensorBoard(writer := Writer(), keys_ignored="dur")
    detector = clone(tiny(CRNNDetector, n_networks=2, max_epochs=2, callbacks=[("log", logger)]))
    history = detector.fit(mel[:2], scenes.target[:2]).history_
    assert [epoch["network"] for epoch in history] == ["sed", "sed", "sed 2", "sed 2"]
    assert writer.scalars == [
        (f"{e['network']}/train_loss", e["epoch"], e["train_loss"]) for e in history
    ]


def test_epoch_scoring_takes_our_scorers(mel, scenes):
    scorer = sed_scorers(segment=0.1)["f1"]
    callbacks = [EpochScoring(scorer, lower_is_better=False, name="f1"), EpochScoring(None)]
    detector = small_crnn(callbacks=callbacks, threshold=0.5, smoothing=0.1, edge_level=0.4)
    detector.fit(mel[:12], scenes.target[:12], X_val=mel[12:], y_val=scenes.target[12:])
    first, *_, last = detector.history_
    assert first["f1"] < last["f1"] == scorer(detector, mel[12:], scenes.target[12:])
    assert last["score"] == detector.score(mel[12:], scenes.target[12:])


def test_each_network_of_a_localizer_is_scored_with_the_others_part_from_the_labels(
    spatial, array_scenes
):
    recall = EpochScoring(seld_scorers()["localization_recall"], name="recall", on_train=True)
    detector = tiny(CRNNSELD, callbacks=[recall], threshold=0.99)
    history = detector.fit(spatial[:2], array_scenes.target[:2]).history_
    assert history[0]["recall"] == 0 and history[1]["recall"] > 0.7
