import json

import numpy as np
import pytest
from helpers import DATA

from sklearn_sed import Event, Events, FrameScores
from sklearn_sed.exceptions import InputError
from sklearn_sed.metrics import _psds_counts, psds, psds_curves
from sklearn_sed.metrics._runs import all_runs

# sed_scores_eval needs pandas 2, so its figures are stored instead of computed.
GOLDEN = json.loads((DATA / "psds.json").read_text())


TRUTH = [recording["events"] for recording in GOLDEN["recordings"]]
SCORES = [
    FrameScores(np.transpose(r["percent"]) / 100, GOLDEN["frame_rate"], GOLDEN["classes"])
    for r in GOLDEN["recordings"]
]


@pytest.mark.parametrize("batch", [1, 50_000])
@pytest.mark.parametrize("case", GOLDEN["cases"])
def test_agrees_with_sed_scores_eval(case, batch, monkeypatch):
    monkeypatch.setattr(_psds_counts, "_BATCH", batch)
    assert psds(TRUTH, SCORES, **case["options"]) == pytest.approx(case["psds"], abs=1e-6)


def test_scenarios_by_name():
    second = psds(TRUTH, SCORES, dtc=0.1, gtc=0.1, alpha_ct=0.5, max_efpr=3000)
    for name in ("psds2", "PSDS2", 2):
        assert psds(TRUTH, SCORES, scenario=name, max_efpr=3000) == second > 0
    assert psds(TRUTH, SCORES, max_efpr=3000) != second
    with pytest.raises(InputError, match="scenario must be one of"):
        psds(TRUTH, SCORES, scenario=3)


def test_each_classs_value_and_curve():
    result = psds_curves(TRUTH, SCORES, max_efpr=3000)
    assert result.score == psds(TRUTH, SCORES, max_efpr=3000)
    efpr, etpr = result.curve.to_numpy().T
    assert etpr[:-1] @ np.diff(efpr) / 3000 == pytest.approx(result.score)
    alone = {c: psds(TRUTH, SCORES, labels=[c], max_efpr=3000) for c in GOLDEN["classes"]}
    assert result.class_scores.to_dict() == pytest.approx(alone)


def scored(*rows):
    return [Event(onset, offset, "a", score=score) for onset, offset, score in rows]


def test_events_are_kept_or_dropped_whole_by_their_score():
    y_true = [[(1, 2, "a"), (5, 6, "a")], []]
    y_pred = [scored((1, 2, 9), (5.1, 6, -4)), scored((0, 1, 3))]
    result = psds_curves(y_true, y_pred, durations=36)  # one false positive is 50 an hour
    points = result.class_curves[["threshold", "efpr", "tpr"]].to_numpy().tolist()
    assert points == [[np.inf, 0, 0], [9, 0, 0.5], [-4, 50, 1]]
    assert result.score == 0.75
    # Without scores, there is only the last operating point.
    bare = [[(e.onset, e.offset, "a") for e in events] for events in y_pred]
    assert psds(y_true, bare, durations=36) == 0.5
    with pytest.raises(InputError, match="recording 1 has a detection without a score"):
        psds(y_true, [y_pred[0], bare[1]], durations=36)


def test_time_without_a_detection_is_never_detected():
    assert psds([[(0, 3000, "a")]], [[]], durations=3600, scenario=2) == 0


def test_detections_count_only_where_their_class_is_known():
    y_true = [Events([(1, 2, "a")], reviewed=[(0, 72)])]
    assert psds(y_true, [scored((1, 2, 0.5), (80, 90, 0.9))], durations=999) == 1
    assert psds(y_true, [scored((1, 2, 0.5), (70, 90, 0.9))], durations=999) == 0.5


def test_numbers_and_text_are_not_mixed_up():
    with pytest.raises(InputError, match="number on one side"):
        psds([[(0, 1, 3)]], [FrameScores([[1]], 1, ["3"])])


def test_perfect_useless_and_missing_scores():
    y_true = [[(1, 2, "a"), (1.5, 3, "a")]]
    active = (np.arange(100) // 10)[:, None]
    assert psds(y_true, [FrameScores(np.isin(active, [1, 2]), 10, ["a"])]) == 1
    assert psds(y_true, [FrameScores(0 * active, 10, ["a"])]) == 0
    assert psds(y_true, [FrameScores(0 * active, 10, ["b"])]) == 0
    with pytest.raises(InputError, match="durations"):
        psds(y_true, y_true)


@pytest.mark.parametrize("size", [1, 2, 7, 30, 62, 63, 300])
def test_runs_are_those_of_every_threshold(size, rng):
    values = rng.choice([-1, 0, 0.25, 0.5, 0.75, 1], size)
    bounds, levels = all_runs(values)
    for threshold in (0, 0.25, 0.5, 0.75, 1):
        expected = np.flatnonzero(np.diff(values >= threshold, prepend=False, append=False))
        alive = bounds[(levels[:, 0] >= threshold) & (threshold > levels[:, 1])]
        assert sorted(alive.ravel()) == expected.tolist()
