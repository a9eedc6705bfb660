"""The front end that follows the labels."""

import numpy as np
import pytest
from helpers import small_crnn, tones

from sklearn_sed import AdaptiveBands, Events, Recording, make_detector
from sklearn_sed.io import load_model, save_model
from sklearn_sed.metrics import event_f1_score

RUMBLES = {"classes": {"a": (17, 0.02), "b": (29, 0.02)}, "rate": 8000, "seconds": 24, "length": 2}
BATS = {
    "classes": {"a": (44e3, 0.05), "b": (52e3, 0.05)},
    "rate": 256_000,
    "seconds": 0.4,
    "length": 0.006,
}


@pytest.mark.parametrize(
    ("sounds", "collar"), [(RUMBLES, 0.2), (BATS, 0.003)], ids=["rumbles", "bats"]
)
def test_extreme_sounds_need_no_setting(sounds, collar, tmp_path):
    X, y = tones(**sounds)
    model = make_detector().set_params(detector=small_crnn(max_epochs=20)).fit(X[:6], y[:6])
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded["features"].hop_duration_ == model["features"].hop_duration_
    quieter = [Recording(r.samples / 10, r.sample_rate) for r in X[6:]]
    assert event_f1_score(y[6:], loaded.predict(quieter), collar=collar) > 0.9


@pytest.mark.parametrize("sounds", [RUMBLES, BATS], ids=["rumbles", "bats"])
def test_tags_give_about_the_same_front_end(sounds):
    X, y = tones(**sounds, each=2)
    timed, tagged = (AdaptiveBands().fit(X, own) for own in (y, [Events(tags=e.labels) for e in y]))
    assert 0.45 < tagged.hop_duration_ / timed.hop_duration_ < 2.2
    assert 0.45 < tagged.fmax_ / timed.fmax_ < 2.2
    assert all(tagged.fmin_ < hertz < tagged.fmax_ for hertz, _ in sounds["classes"].values())


def test_ordinary_sounds_get_ordinary_frames(scenes):
    tags = [Events(tags=events.labels) for events in scenes.target]
    for y in (scenes.target, tags, None, [None] * 16):
        bands = AdaptiveBands().fit(scenes.data, y)
        assert (bands.frame_duration_, bands.hop_duration_, bands.fmax_) == (0.04, 0.02, 8000)


def test_given_settings_win():
    bands = AdaptiveBands(fmin=20_000, fmax=60_000, hop_duration=0.001).fit(*tones(**BATS))
    assert (bands.fmin_, bands.fmax_, bands.hop_duration_) == (20_000, 60_000, 0.001)


def test_a_few_fast_files_with_the_labels_set_the_rate():
    X, y = tones(**BATS, count=2)
    slow = [Recording(np.zeros(48_000), 48_000)] * 5
    assert AdaptiveBands().fit(X + slow, y + [[]] * 5).fmax_ > 52_000
