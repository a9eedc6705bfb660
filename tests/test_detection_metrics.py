import numpy as np
import pytest
from helpers import SHARED, needs_shared

from sklearn_sed import Events
from sklearn_sed.exceptions import InputError
from sklearn_sed.io import read_event_table
from sklearn_sed.metrics import (
    class_report,
    event_f1_score,
    sed_scorers,
    segment_error_rate,
    segment_f1_score,
)


def random_pair(rng):
    onsets = rng.uniform(0, 20, 25)
    reference = [(a, a + rng.uniform(0.3, 3), "abc"[k % 3]) for k, a in enumerate(onsets)]
    prediction = [
        (a + rng.uniform(0, 0.29), b + rng.uniform(0, 0.8), c if rng.random() < 0.8 else "a")
        for a, b, c in reference * 2
        if rng.random() < 0.5
    ]
    return reference, prediction


@pytest.mark.filterwarnings("ignore:pkg_resources")
@pytest.mark.parametrize("seed", range(6))
def test_scores_agree_with_sed_eval(seed):
    from sed_eval import sound_event

    rng = np.random.default_rng(seed)
    y_true, y_pred = zip(*(random_pair(rng) for _ in range(4)), strict=True)
    segment = [1.0, 0.25, 0.1][seed % 3]
    by_segment = sound_event.SegmentBasedMetrics(list("abc"), segment)
    by_event = sound_event.EventBasedMetrics(list("abc"), t_collar=0.2, percentage_of_length=0.5)
    keys = ("onset", "offset", "event_label")
    for pair in zip(y_true, y_pred, strict=True):
        sides = [[dict(zip(keys, row, strict=True), filename="f") for row in side] for side in pair]
        by_segment.evaluate(*sides)
        by_event.evaluate(*sides)
    theirs = [
        by_segment.results_overall_metrics()["error_rate"]["error_rate"],
        by_segment.results_overall_metrics()["f_measure"]["f_measure"],
        by_segment.results_class_wise_average_metrics()["f_measure"]["f_measure"],
        by_event.results_overall_metrics()["f_measure"]["f_measure"],
        by_event.results_class_wise_average_metrics()["f_measure"]["f_measure"],
        by_segment.results_class_wise_metrics()["b"]["error_rate"]["error_rate"],
    ]
    ours = [
        segment_error_rate(y_true, y_pred, segment=segment),
        segment_f1_score(y_true, y_pred, segment=segment),
        segment_f1_score(y_true, y_pred, segment=segment, average="macro"),
        event_f1_score(y_true, y_pred),
        event_f1_score(y_true, y_pred, average="macro"),
        class_report(y_true, y_pred, segment=segment).loc["b", "error_rate"],
    ]
    assert ours == pytest.approx(theirs)


def test_where_sed_eval_is_wrong():
    a, b = (0, 1, "a"), (0, 1, "b")
    assert segment_f1_score([[a, b]], [[a]], average="macro") == 0.5
    assert segment_f1_score([[a]], [[]]) == event_f1_score([[a]], [[]]) == 0
    assert segment_error_rate([[]], [[(0.3, 0.4, "a")]], segment=0.1) == 1
    assert event_f1_score([[(2.0, 3, "a")]], [[(2.2, 3, "a")]]) == 1


@needs_shared
def test_desed():
    names = ("validation.tsv", "predictions_th_0.89.tsv")
    tables = [read_event_table(SHARED / "annotations/desed" / name) for name in names]
    scores = [metric(*tables) for metric in (segment_error_rate, segment_f1_score, event_f1_score)]
    assert scores == pytest.approx([0.425292, 0.721900, 0.480794], abs=1e-6)


@pytest.mark.parametrize("metric", [segment_error_rate, segment_f1_score, event_f1_score])
@pytest.mark.parametrize("empty", [[], [[]], {}])
def test_nothing_at_all_scores_zero(metric, empty):
    assert metric(empty, empty) == 0


def test_matching_is_maximal_not_greedy():
    reference, prediction = [(1.0, 2, "a"), (1.3, 2, "a")], [(1.15, 2, "a"), (0.85, 2, "a")]
    assert event_f1_score([reference], [prediction]) == 1


def test_dicts_labels_and_mismatches():
    truth = {"x.wav": [(0, 1, "a")], "y.wav": [(0, 1, "b")]}
    assert segment_error_rate(truth, {"x.wav": [(0, 1, "a")]}) == 0.5
    assert segment_f1_score(truth, {"x.wav": [(0, 1, "a")]}, labels=["a"]) == 1
    with pytest.raises(InputError, match=r"z\.wav"):
        segment_f1_score(truth, {"z.wav": []})
    with pytest.raises(InputError, match="2 recordings and y_pred has 1"):
        segment_f1_score([[], []], [[]])
    with pytest.raises(InputError, match="number on one side"):
        segment_f1_score([[(0, 1, 3)]], [[(0, 1, "3")]])


def test_long_and_crowded_recordings():
    assert segment_error_rate([[(0, 1e7, "a")]], [[(0, 5e6, "a")]], segment=0.001) == 0.5
    with pytest.raises(InputError, match="limit"):
        segment_error_rate([[(0, 1e12, "a")]], [[]])
    many = Events((k, k + 0.5, "a") for k in range(50_000))
    assert event_f1_score([many], [many]) == 1
    with pytest.raises(InputError, match="limit"):
        event_f1_score([[many[0]] * 10_000], [[many[0]] * 10_000])


def test_class_report():
    report = class_report([[(0, 2, "a"), (0, 1, "b")]], [[(0, 1, "a"), (5, 6, "c")]])
    assert report.loc["a"].tolist() == pytest.approx([1, 1, 1, 0.5, 2 / 3, 0.5, 1, 1, 1, 0])
    assert report["f1"].to_dict() == pytest.approx({"a": 2 / 3, "b": 0, "c": 0})
    located = class_report([[(0, 1, "a", 0, 0)]], [[(0, 1, "a", 30, 0)]])
    assert located.loc["a", "localization_error"] == pytest.approx(30)


def test_scorers_take_options_and_signs(gmm, scenes):
    X, y = scenes.data[12:], scenes.target[12:]
    scorers, predicted = sed_scorers(segment=0.1), gmm.predict(X)
    assert scorers["neg_error_rate"](gmm, X, y) == -segment_error_rate(y, predicted, segment=0.1)
    assert scorers["f1"](gmm, X, y) == segment_f1_score(y, predicted, segment=0.1)
    with pytest.raises(InputError, match="average"):
        sed_scorers(average="weighted")


@pytest.mark.parametrize(
    ("y", "advice"),
    [
        (Events([(0, 1, "a")]), r"\[item\]"),
        (Events([(0, 1, "a")]).to_dataframe(), "read_event_table"),
    ],
)
def test_events_are_not_taken_for_recordings(y, advice):
    with pytest.raises(InputError, match=advice):
        segment_f1_score(y, y)
