"""The front end that follows the labels."""

import numpy as np
import pytest
from helpers import small_crnn, tones

from sklearn_sed import AdaptiveBands, Events, Recording, make_detector
from sklearn_sed.io import load_model, save_model
from sklearn_sed.metrics import event_f1_score

RUMBLES = {"classes": {"a": (17, 0.02), "b": (29, 0.02)}, "rate": 8000, "seconds": 24, "length": 2}
MOANS = {"classes": {"a": (145, 0.02)}, "rate": 2000, "seconds": 20, "length": 1.3}
WHISTLES = {"classes": {"a": (1000, 0.02)}, "rate": 16_000, "seconds": 4, "length": 0.3}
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
    timed, tagged = (
        AdaptiveBands().fit(X, labels) for labels in (y, [Events(tags=e.labels) for e in y])
    )
    assert 0.45 < tagged.hop_duration_ / timed.hop_duration_ < 2.2
    assert 0.45 < tagged.fmax_ / timed.fmax_ < 2.2
    assert all(tagged.fmin_ < hertz < tagged.fmax_ for hertz, _ in sounds["classes"].values())


def test_ordinary_sounds_get_ordinary_frames(scenes):
    tags = [Events(tags=events.labels) for events in scenes.target]
    for y in (scenes.target, tags, None, [None] * 16):
        bands = AdaptiveBands().fit(scenes.data, y)
        assert (bands.frame_duration_, bands.hop_duration_, bands.fmax_) == (0.04, 0.02, 8000)


def settings(X, y):
    return AdaptiveBands().fit(X, y).recipe_


@pytest.mark.parametrize("sounds", [RUMBLES, MOANS, WHISTLES], ids=["rumbles", "moans", "whistles"])
@pytest.mark.filterwarnings("ignore:The class .click. lies near")
@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_few_stray_labels_decide_nothing(sounds, count):
    X, y = tones(**sounds)
    strays = [[*events, (0.01, 0.014, "click")] for events in y[:count]]
    assert settings(X, [*strays, *y[count:]]) == settings(X, y)


def test_a_stray_tag_decides_nothing():
    X, y = tones(**MOANS)
    assert settings(X, [Events(y[0], tags=["boat"]), *y[1:]]) == settings(X, y)


def test_a_real_class_of_brief_calls_sets_the_frames():
    X, y = tones(**WHISTLES)
    bats, calls = tones(**BATS, count=3)
    calls = [[(event.onset, event.offset, "bat") for event in events] for events in calls]
    assert settings([*X, *bats], [*y, *calls]).frame_rate > 400


def test_a_rare_class_widens_the_bands_or_is_named():
    X, y = tones(**MOANS)
    high, calls = tones(classes={"c": (900, 0.05)}, rate=2000, seconds=20, length=1, count=1)
    calls = list(calls[0])
    assert settings([*X, *high], [*y, calls[:3]]).fmax == 1000
    with pytest.warns(UserWarning, match=r"'c' lies near 9\d\d Hz, but has too few labels \(1\)"):
        assert settings([*X, *high], [*y, calls[:1]]) == settings(X, y)


def test_long_low_calls_get_long_frames():
    bands = AdaptiveBands().fit(*tones(**MOANS))
    assert 0.15 < bands.frame_duration_ < 0.26
    assert 20 < bands.fmin_ < 50 and 450 < bands.fmax_ < 750
    assert AdaptiveBands().fit(*tones(**MOANS | {"length": 0.3})).frame_duration_ == 0.04


def test_given_settings_win():
    bands = AdaptiveBands(fmin=20_000, fmax=60_000, hop_duration=0.001).fit(*tones(**BATS))
    assert (bands.fmin_, bands.fmax_, bands.hop_duration_) == (20_000, 60_000, 0.001)


def test_a_few_fast_files_with_the_labels_set_the_rate():
    X, y = tones(**BATS, count=2)
    slow = [Recording(np.zeros(48_000), 48_000)] * 5
    assert AdaptiveBands().fit(X + slow, y + [[]] * 5).fmax_ > 52_000
