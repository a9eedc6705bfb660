"""A user's loss, optimizer, settings, ensemble and task."""

import numpy as np
import pytest
import torch
from helpers import Small, same_scores, same_weights, tiny, tones
from hypothesis import given, strategies as st
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from sklearn_sed import Events, MelBandEnergy, NetworkDetector
from sklearn_sed.exceptions import InputError, ModelFileError
from sklearn_sed.io import load_model, save_model
from sklearn_sed.metrics import segment_f1_score, seld_scores
from sklearn_sed.nn import ACCDOA, Task

LEARNS = {"max_epochs": 15, "learning_rate": 0.01, "batch_size": 8, "random_state": 0}


class WithClips(Small):
    """Attention pooling gives the clip logits."""

    def forward(self, *streams):
        logits = super().forward(*streams)
        return logits, (logits * logits.softmax(dim=1)).sum(dim=1)


class Vectors(torch.nn.Module):
    def __init__(self, shapes, n_classes, tracks=2):
        super().__init__()
        size, self.axes = sum(bins * channels for bins, channels in shapes), (tracks, n_classes, 3)
        self.layers = torch.nn.Sequential(
            torch.nn.Conv1d(size, 96, 4, 4),
            torch.nn.ReLU(),
            torch.nn.Conv1d(96, 96, 3, padding=1),
            torch.nn.ReLU(),
            torch.nn.Conv1d(96, tracks * n_classes * 3, 1),
        )

    def forward(self, *streams):
        x = torch.cat([stream.transpose(2, 3).flatten(1, 2) for stream in streams], dim=1)
        return self.layers(x).transpose(1, 2).unflatten(2, self.axes)


class Counting(Task):
    unknown_share = 0.9

    def on_train_begin(self, network):
        network.seen = {"steps": 0, "unlabelled": 0}

    def loss(self, network, streams, target):
        network.seen["unlabelled"] += int((~target["known"]).all(dim=(1, 2)).sum())
        return super().loss(network, streams, target) + 100

    def on_step_end(self, network):
        network.seen["steps"] += 1


class Scaled(Task):
    def __init__(self, factor):
        self.factor = factor

    def read(self, network, streams, n_frames):
        return {"values": self.factor * super().read(network, streams, n_frames)["values"]}


def focal(logits, target, gamma=2):
    entropy = torch.nn.functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
    return (1 - (-entropy).exp()) ** gamma * entropy


def fitted(X, y, **params):
    return tiny(NetworkDetector, **{"module": Small, **params}).fit(X, y)


def test_a_users_loss_and_optimizer_learn(mel, scenes):
    detector = NetworkDetector(Small, criterion=focal, optimizer=torch.optim.SGD, **LEARNS)
    detector.set_params(learning_rate=0.3, optimizer__momentum=0.9, weight_decay=1e-4)
    assert detector.fit(mel[:12], scenes.target[:12]).score(mel[12:], scenes.target[12:]) > 0.8


def test_each_setting_changes_the_weights_despite_the_cache(mel, scenes, tmp_path):
    sgd = {"optimizer": torch.optim.SGD}
    settings = [
        {},
        {"criterion": focal},
        {"criterion": focal, "criterion__gamma": 1},
        {"criterion": torch.nn.BCEWithLogitsLoss, "criterion__pos_weight": torch.tensor(3.0)},
        {"module__dilation": 2},
        {"weight_decay": 1},
        sgd,
        sgd | {"optimizer__momentum": 0.9},
    ]
    models = [fitted(mel[:2], scenes.target[:2], memory=tmp_path, **params) for params in settings]
    assert len({model.module_.out.bias.sum().item() for model in models}) == len(settings)
    for model in models:
        save_model(model, tmp_path / "model")
        loaded = load_model(tmp_path / "model", trusted=[Small, focal])
        assert same_weights(loaded.fit(mel[:2], scenes.target[:2]).module_, model.module_)


def test_unknown_frames_do_not_count_in_a_users_loss(mel):
    def wild_where_inactive(logits, target):
        return focal(logits, target) + 1e3 * (1 - target)

    y = [Events([(1, 2, "a")], reviewed=[])] * 2
    detector = fitted(mel[:2], y, criterion=wild_where_inactive, unknown_as_negatives=0)
    assert detector.history_[0]["train_loss"] < 5


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"criterion": torch.nn.BCEWithLogitsLoss()}, "unreduced"),
        ({"criterion": "focal"}, "unreduced"),
        ({"optimizer": "sgd"}, "optimizer must be"),
        ({"task": Task}, "task must be"),
        ({"task": "accdoa"}, "has no direction"),
        ({"module": Small([(40, 1)], 3), "module__dilation": 2}, "built module"),
    ],
)
def test_wrong_settings_are_refused(params, message, mel, scenes):
    with pytest.raises(InputError, match=message):
        fitted(mel[:4], scenes.target[:4], **params)


def test_a_search_reaches_the_modules_settings(mel, scenes):
    detector = tiny(NetworkDetector, module=Small)
    search = GridSearchCV(detector, {"module__dilation": [3]}, cv=2, error_score="raise")
    best = search.fit(mel[:4], scenes.target[:4]).best_estimator_
    assert best.module_.encoder.dilation == (3,)
    assert "module__dilation=3" in repr(clone(best)) and "dilation" not in repr(detector)


@pytest.mark.parametrize("module", [Small, WithClips])
def test_an_ensemble_learns_from_tags_and_unlabelled_audio(module, tmp_path):
    X, y = tones({"a": (1000, 0.02), "b": (2000, 0.02), "c": (4000, 0.02)}, 30, seconds=2, each=1)
    X = MelBandEnergy(16).fit_transform(X)
    labels = [Events(tags=events.labels) for events in y[:18]] + [None] * 6
    detector = NetworkDetector(module, n_networks=2, **LEARNS).fit(X[:24], labels)
    assert detector.plan_.pseudo_labels and not same_weights(*detector.module_.members)
    assert segment_f1_score(y[24:], detector.predict(X[24:]), segment=0.1) > 0.7
    save_model(detector, tmp_path / "model")
    loaded = load_model(tmp_path / "model", trusted=[module])
    assert same_scores(loaded.predict_proba(X[24:]), detector.predict_proba(X[24:]))


def test_accdoa_finds_directions(spatial, array_scenes, tmp_path):
    X, y = spatial, array_scenes.target
    detector = NetworkDetector(Vectors, task="accdoa", n_networks=2, **LEARNS)
    detector.set_params(max_epochs=25, block_frames=64, learning_rate=0.003).fit(X[:12], y[:12])
    scores = seld_scores(y[12:], found := detector.predict(X[12:]))
    assert scores.localization_error < 30 and scores.localization_recall > 0.7
    save_model(detector, tmp_path / "model")
    assert list(load_model(tmp_path / "model", trusted=[Vectors]).predict(X[12:])) == list(found)


@given(st.permutations(range(3)), st.integers(0, 3), st.integers(0, 3))
def test_accdoa_ignores_the_order_of_tracks_and_reads_each_source_once(order, count, slot):
    sources = torch.zeros(1, 1, 1, 6, 4)
    sources[0, 0, 0, slot : slot + count, :3] = torch.eye(3)[:count]
    tracks = torch.eye(3)[[min(k, count - 1) for k in order]] * (count > 0)
    known, network = torch.ones(1, 1, 1, dtype=bool), torch.nn.Identity()
    target = {"sources": sources, "known": known, "valid": known[0], "negatives": torch.zeros(1)}
    output = tracks.view(1, 1, 3, 1, 3)
    assert ACCDOA().loss(network, [output], target).value == 0
    assert (ACCDOA().loss(network, [output[:, :, [0, 0, 0]]], target).value > 0) == (count > 1)
    mean = ACCDOA().average([output, output.flip(2)])
    peaks = ACCDOA().read(network, [mean], 1)["peaks"][0, 0, 0]
    assert sorted(peaks[peaks[:, 4] > 0.9, :3].argmax(dim=1).tolist()) == list(range(count))


def test_a_task_gets_its_hooks_and_unlabelled_crops_and_is_not_needed_to_predict(
    mel, scenes, tmp_path
):
    y = [*scenes.target[:2], None]
    detector = fitted(mel[:3], y, task=Counting(), criterion=focal)
    assert detector.module_.seen["steps"] == 10 and detector.module_.seen["unlabelled"] > 5
    assert detector.history_[0]["train_loss"] > 100
    save_model(detector, tmp_path / "model")
    loaded = load_model(tmp_path / "model", trusted=[Small])
    assert same_scores(loaded.predict_proba(mel[:2]), detector.predict_proba(mel[:2]))
    with pytest.raises(InputError, match="Counting, which load_model was not given"):
        loaded.fit(mel[:3], y)
    loaded = load_model(tmp_path / "model", trusted=[Small, Counting, focal])
    assert same_weights(loaded.fit(mel[:3], y).module_, detector.module_)


def test_a_task_that_changes_prediction_is_needed_to_load(mel, scenes, tmp_path):
    save_model(fitted(mel[:2], scenes.target[:2], task=Scaled(0.001)), tmp_path / "model")
    with pytest.raises(ModelFileError, match=r"trusted=\[Scaled\]"):
        load_model(tmp_path / "model", trusted=[Small])
    loaded = load_model(tmp_path / "model", trusted=[Small, Scaled])
    assert 0 < np.max(loaded.predict_proba(mel[:1])[0].values) < 0.001
