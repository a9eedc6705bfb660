from functools import partial

import numpy as np
import pytest

from sklearn_sed import Event, Events, FrameScores
from sklearn_sed.cli._report import Scoring
from sklearn_sed.exceptions import InputError
from sklearn_sed.metrics import (
    bootstrap_score,
    class_report,
    event_f1_score,
    psds,
    segment_error_rate,
    segment_f1_score,
    seld_scores,
    tag_f1_score,
)


def seld_f1(*pair, **options):
    return seld_scores(*pair, **options).f1


F1S = [
    segment_f1_score,
    partial(segment_f1_score, segment=0.1, average="macro"),
    event_f1_score,
    partial(event_f1_score, average="macro"),
    partial(seld_f1, version="2020"),
    partial(seld_f1, average="macro"),
    partial(seld_f1, version="2024", average="macro"),
]


def random_events(rng, count=20):
    onsets = rng.uniform(0, 28, count)
    lengths = rng.uniform(0, 2, count) * (rng.random(count) < 0.8)
    return [
        Event(onset, onset + length, "ab"[k % 2], rng.uniform(-90, 90), track=k)
        for k, (onset, length) in enumerate(zip(onsets, lengths, strict=True))
    ]


def call(onset, offset, label="a", azimuth=0):
    return (onset, offset, label, azimuth)


def frames(*spans):
    times = np.arange(3000) / 10
    active = sum((start <= times) & (times < stop) for start, stop in spans)
    return FrameScores(active[:, None], 10, ["a"])


@pytest.mark.parametrize("metric", F1S)
def test_the_truth_is_perfect_however_little_is_known(metric, rng):
    for _ in range(10):
        truth = [random_events(rng) for _ in range(3)]
        start, stop = np.sort(rng.uniform(0, 30, 2))
        listed = [e for e in truth[0] if (e.offset >= start and e.onset < stop) or e.track < 4]
        y_true = [Events(listed, reviewed=[(start, stop)]), None, Events(tags=["a", "b"])]
        assert metric(y_true, [*truth[:1], [call(0, 9, "new")], truth[2]]) == 1


@pytest.mark.parametrize("metric", [*F1S, segment_error_rate, tag_f1_score])
def test_reviewing_everything_is_the_same_as_full_labels(metric, rng):
    truth = [random_events(rng) for _ in range(3)]
    found = [[*events[:12], *random_events(rng, 9), call(10, 12, "c")] for events in truth]
    reviewed = [Events(events, reviewed=[(0, 11), (11, 30)]) for events in truth]
    assert metric(reviewed, found) == metric(truth, found) != 1


@pytest.mark.parametrize("metric", F1S)
def test_edges(metric):
    y_true = [Events([call(1, 2)], reviewed=[(4.2, 4.6, "a"), (8, 9)])]
    assert metric(y_true, [[call(0.3, 3.5), call(4.6, 4.9), call(4.2, 4.6, "b")]]) == 1
    assert metric(y_true, [[call(1, 2), call(4.2, 4.6)]]) < 1
    assert metric(y_true, [[call(1, 2), call(8.2, 8.6, "b")]]) < 1
    assert metric(y_true, [[call(5, 6)]]) == 0


@pytest.mark.parametrize("reviewed", [None, [], [(0, 1)]])
def test_point_labels(reviewed):
    y = [Events([call(1, 1), call(3, 3), call(300, 300)], reviewed=reviewed)]
    assert [metric(y, y) for metric in F1S] == [1] * len(F1S)
    assert event_f1_score(y, [[(1.2, 1.2, "a")]]) == 0.5
    assert psds([y[0][:2]], [frames((1, 1.05), (3, 3.05))]) == 1


def test_a_second_source_is_an_error_only_in_reviewed_time():
    found = [[call(0, 1, azimuth=90), call(0, 1)]]
    assert seld_scores([Events([call(0, 1)], reviewed=[])], found) == (0, 1, 0, 1)
    assert seld_scores([[call(0, 1)]], found).error_rate == 1


def test_psds_counts_known_hours():
    y_true = [Events([(10, 20, "a")], reviewed=[(28, 90)]), None]
    elsewhere = frames((0, 300))
    assert psds(y_true, [frames((1, 28), (90, 200)), elsewhere]) == 1
    # One false alarm in 72 known seconds is 50 an hour, half of the curve.
    assert psds(y_true, [frames((10, 20), (50, 51)), elsewhere]) == pytest.approx(0.5)


@pytest.mark.parametrize("metric", [tag_f1_score, segment_f1_score, event_f1_score])
def test_tags_alone_rank_candidates(metric):
    y_true = [Events(tags=["a"]), Events(tags=["b"]), [], None]
    right, everything = [[(0, 9, "a")], [(2, 3, "b")], [], []], [[(0, 9, "a"), (0, 9, "b")]] * 4
    assert [metric(y_true, y) for y in (right, everything, [[]] * 4)] == [1, 0.5, 0]
    assert [segment_error_rate(y_true, y) for y in (right, everything, [[]] * 4)] == [0, 2, 1]
    assert bootstrap_score(metric, y_true, right, n_resamples=50) == (1, 1, 1)


def test_beside_timed_events_a_tag_only_excuses_its_class():
    y_true = [[(0, 1, "a")], Events(tags=["a", "t"]), None]
    y_pred = [[(0, 1, "a")], [(5, 6, "a"), (5, 6, "b")], [(0, 1, "unjudged")]]
    assert segment_f1_score(y_true, y_pred) == pytest.approx(2 / 3)
    report = class_report(y_true, y_pred)
    assert report[["detections", "recordings", "tag_f1"]].T.to_dict("list") == {
        "a": [1, 2, 1],
        "b": [1, 0, 0],
        "t": [0, 1, 0],
    }


@pytest.mark.parametrize("metric", [*F1S, tag_f1_score, psds, class_report])
def test_none_is_no_prediction(metric):
    with pytest.raises(InputError, match="recording 0 is None"):
        metric([[]], [None])


def test_the_commands_report():
    y_pred = [Events([Event(0, 1, "a", 0, distance=3)])]
    y_true = [Events([Event(0, 1, "a", 10, distance=2)], reviewed=[(0, 5)])]
    report = Scoring(average="macro", version="2025").report(y_true, y_pred, labels=["a", "b"])
    values = [report["scores"][name]["value"] for name in ("seld_f1", "relative_distance_error")]
    assert (values, report["partly_known"]) == ([0.5, 0.5], 1)
    scores = Scoring().report([Events(tags=["a", "b"])], y_pred)["scores"]
    assert {name: score["value"] for name, score in scores.items()} == pytest.approx(
        {"tag_error_rate": 0.5, "tag_f1": 2 / 3}
    )
