import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score
from typer.testing import CliRunner

from sklearn_sed import Event, Events, FrameScores
from sklearn_sed.cli import app
from sklearn_sed.exceptions import InputError
from sklearn_sed.io import write_event_table
from sklearn_sed.metrics import average_precision, choose_thresholds, precision_recall_curves


def detections(scores, label="a"):
    return [Event(2 * k, 2 * k + 1, label, score=score) for k, score in enumerate(scores)]


def verdicts(found, is_right, asked):
    rejected = [(found[k].onset, found[k].offset, found[k].label) for k in asked if not is_right[k]]
    return Events([found[k] for k in asked if is_right[k]], reviewed=rejected)


def test_average_precision_agrees_with_scikit_learn(rng):
    scores = rng.random(200).round(1)
    found, is_right = detections(scores), rng.random(200) < scores
    truth = verdicts(found, is_right, range(200))
    expected = average_precision_score(is_right, scores)
    assert average_precision([list(truth)], [found]) == pytest.approx(expected)
    assert average_precision([truth], [found[::-1]], average="micro") == pytest.approx(expected)


def test_matching_is_one_to_one_and_only_in_known_time():
    calls = [(0, 1, "a"), (5, 5, "a")]
    found = [Event(*row, "a", score=s) for *row, s in [(0, 1, 0.9), (0, 0.9, 0.8), (4, 6, 0.7)]]
    assert average_precision([calls], [found]) == pytest.approx((1 + 2 / 3) / 2)
    assert average_precision([Events(calls, reviewed=[])], [found]) == 1
    long = [[Event(0, 4, "a", score=1)]]
    assert [average_precision([calls], long, min_overlap=x) for x in (0.3, 0.2)] == [0, 0.5]
    assert average_precision([[]], [found]) == average_precision([calls], [[]]) == 0
    with pytest.raises(InputError, match="no score"):
        average_precision([calls], [calls])


def test_thresholds_from_full_labels():
    found = detections([0.9, 0.8, 0.7, 0.6, 0.5, 0.4])
    y = [[found[0], found[1], found[3], (50, 51, "a"), (60, 61, "silent")]], [found]
    for goal, threshold in [(0.9, 0.8), (0.75, 0.6), (0.5, 0.6)]:
        assert choose_thresholds(*y, precision=goal).loc["a", "threshold"] == threshold
    row = choose_thresholds(*y, recall=0.5).loc["a"]
    assert (row["threshold"], row["precision"], row["recall"]) == (0.8, 1, 0.5)
    assert row["precision_low"] == pytest.approx(0.3424, abs=1e-4)  # Wilson's, for 2 of 2
    table = choose_thresholds(*y, recall=0.8)
    assert table["threshold"].isna().all()
    assert table["status"].tolist() == [
        "not reachable: best recall 0.75",
        "not reachable: no detection is judged",
    ]
    assert choose_thresholds(*y, precision=0.9, cautious=True)["threshold"].isna().all()
    with pytest.raises(InputError, match="either"):
        choose_thresholds(*y)


def test_verdicts_that_favour_high_scores_do_not_flatter(rng):
    scores = np.sort(rng.random(2000))[::-1]
    found, errors, covered = detections(scores), [], 0
    for _ in range(30):
        is_right = rng.random(2000) < scores
        asked = [*range(100), *rng.choice(np.arange(100, 2000), 100, replace=False)]
        curve = precision_recall_curves([verdicts(found, is_right, asked)], [found])
        row = curve[curve["threshold"] >= 0.4].iloc[-1]
        kept = is_right[scores >= row["threshold"]]
        errors.append([row["precision"] - kept.mean(), row["recall"] - kept.sum() / is_right.sum()])
        covered += row["precision_low"] <= kept.mean() <= row["precision_high"]
    assert np.abs(np.mean(errors, axis=0)).max() < 0.03  # unweighted, precision is 0.17 too high
    assert covered >= 26


def test_a_few_verdicts_do_not_vouch_for_the_unheard():
    found = detections(np.linspace(1, 0.01, 1000))
    best_first = [verdicts(found, [True] * 1000, range(50))], [found]
    assert choose_thresholds(*best_first, precision=0.9)["detections"].item() == 50
    assert choose_thresholds(*best_first, recall=0.8)["threshold"].isna().all()
    with_stray = [verdicts(found, [True] * 1000, [*range(50), 900])], [found]
    assert choose_thresholds(*with_stray, precision=0.9)["detections"].item() == 50


def test_marked_calls_tell_recall_but_not_precision():
    y = [Events([(0.1, 1, "a"), (4.1, 5, "a")], reviewed=[])], [detections([0.9, 0.8, 0.7])]
    assert choose_thresholds(*y, recall=1)["threshold"].item() == 0.7
    assert choose_thresholds(*y, precision=0.5)["threshold"].isna().all()


def test_thresholds_from_frame_scores():
    scores = [FrameScores(np.repeat([0.9, 0.5, 0.3, 0.1, 1], 10)[:, None], 10, ["a"])]
    y_true = [Events([(0, 0.95, "a"), (1.95, 2.95, "a")], reviewed=[(0, 3.95)])]
    curve = precision_recall_curves(y_true, scores)
    expected = [[0.9, 1, 0.5], [0.5, 0.5, 0.5], [0.3, 2 / 3, 1], [0.1, 0.5, 1]]
    np.testing.assert_allclose(curve[["threshold", "precision", "recall"]], expected)
    assert choose_thresholds(y_true, scores, precision=0.6)["threshold"].item() == 0.3


def test_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = detections([0.912345, 0.812345, 0.7]) + detections([0.5], "=rare")
    write_event_table({"a.wav": Events(found), "b.wav": Events(found)}, "found.csv")
    write_event_table({"a.wav": verdicts(found, [1, 1, 0, 0], range(4))}, "verdicts.csv")
    line = "thresholds found.csv verdicts.csv --precision 0.9 -o t.csv --curve c.csv --plot p.png"
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert "=rare: not reachable" in result.stdout
    table = pd.read_csv("t.csv", dtype=str, keep_default_na=False)
    assert table.iloc[:, :2].to_dict("list") == {
        "label": ["'=rare", "a"],
        "threshold": ["", "0.812345"],
    }
    assert pd.read_csv("c.csv")["detections"].tolist() == [2, 2, 4, 6]
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert "--overwrite" in CliRunner().invoke(app, line.split()).stderr
    onto_input = [*line.split()[:5], "-o", "verdicts.csv", "--overwrite"]
    assert "named twice" in CliRunner().invoke(app, onto_input).stderr


def test_labels_are_spelled_as_the_detections_spell_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_event_table({"site/a.wav": Events(detections([0.9, 0.5], "wren"))}, "found.csv")
    write_event_table({"a.wav": [(0, 1, "Wren")]}, "labels.csv")
    line = "thresholds found.csv labels.csv --recall 1 -o t.csv"
    CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert pd.read_csv("t.csv").iloc[:, :2].to_numpy().tolist() == [["wren", 0.9]]
