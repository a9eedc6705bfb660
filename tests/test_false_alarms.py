import json

import numpy as np
import pytest
from helpers import run

from sklearn_sed import Events
from sklearn_sed.exceptions import InputError
from sklearn_sed.io import write_event_table
from sklearn_sed.metrics import (
    bootstrap_score,
    class_report,
    event_f1_score,
    event_precision_score,
    event_recall_score,
    false_alarms_per_hour,
    segment_recall_score,
)


def random_events(rng, count):
    onsets = rng.uniform(0, 58, count)
    return [(t, t + rng.uniform(0.1, 2), str(rng.choice(["a", "b"]))) for t in onsets]


def test_counts_agree_with_plain_loops_and_with_f1(rng):
    for _ in range(10):
        y_true, y_pred = ([random_events(rng, rng.integers(25)) for _ in range(3)] for _ in "ab")
        expected = sum(
            not any(c == label and a < offset and onset < b for a, b, c in truth)
            for truth, found in zip(y_true, y_pred, strict=True)
            for onset, offset, label in found
        )
        assert false_alarms_per_hour(y_true, y_pred, durations=60) == pytest.approx(expected * 20)
        p, r, f1 = (
            metric(y_true, y_pred, collar=1)
            for metric in (event_precision_score, event_recall_score, event_f1_score)
        )
        assert f1 * (p + r) == pytest.approx(2 * p * r)


def test_recordings_without_events():
    y_true, y_pred = {"a": [], "b": []}, {"a": [(0, 1, "x"), (5, 6, "y"), (7, 7, "y")]}
    durations = {"b": 1200, "a": 600}
    assert false_alarms_per_hour(y_true, y_pred, durations=durations) == 6
    assert false_alarms_per_hour(y_true, y_pred, durations=durations, labels=["x"]) == 2
    assert false_alarms_per_hour(y_true, {}, durations=durations) == 0
    report = class_report(y_true, y_pred, durations=durations)
    assert report["false_alarms_per_hour"].to_dict() == {"x": 2, "y": 4}
    assert bootstrap_score(false_alarms_per_hour, y_true, y_pred, durations=durations) == (6, 0, 18)
    for wrong in ({"a": 1}, [1], [1, -1]):
        with pytest.raises(InputError, match="duration"):
            false_alarms_per_hour(y_true, y_pred, durations=wrong)


def test_each_class_is_counted_in_its_surveyed_time():
    found = [(t, t + 1, label) for t in (10, 100, 1000) for label in "ab"] + [(2000, 2040, "a")]
    spans = [(0, 60), (60, 360, "b"), (1000, 1001, "a"), (2000, 2040, "a")]
    y_true = [Events([(1000.1, 1001, "b")], reviewed=spans), None, Events(tags=["a", "b"])]
    report = class_report(y_true, [found] * 3, durations=3600)
    assert report["false_alarms_per_hour"].to_dict() == pytest.approx({"a": 60, "b": 20})
    assert false_alarms_per_hour(y_true, [found] * 3, durations=3600) == pytest.approx(80)
    with pytest.raises(InputError, match="known to be background"):
        false_alarms_per_hour([Events(reviewed=spans[2:])], [found], durations=3600)


def test_calls_marked_outside_surveyed_time_do_not_raise_the_precision():
    found = [(t, t + 1, "a") for t in range(0, 200, 2)]
    calls = [(a + 0.05, b, label) for a, b, label in found[::2]]
    for spans in ([(0, 20)], [(0, 20, "a")], [(0, 20), (102, 103, "a")]):
        assert event_precision_score([Events(calls, reviewed=spans)], [found]) == 0.5
    assert event_precision_score([Events(found[:3], reviewed=found[3:4])], [found]) == 0.75


def test_without_background_only_recall_is_reported(tmp_path):
    calls, found = [(0, 1, "a"), (5, 6, "a"), (0, 1, "b")], [(0, 1, "a"), (0, 1, "b"), (3, 4, "b")]
    assert segment_recall_score([Events(calls, reviewed=[])], [found]) == pytest.approx(2 / 3)
    report = class_report([Events(calls, reviewed=[(0, 20, "b")])], [found])
    assert report["event_recall"].tolist() == [0.5, 1]
    np.testing.assert_equal(report["event_precision"].to_numpy(), [np.nan, 0.5])
    assert report.loc["a", ["precision", "f1", "event_f1", "false_alarms"]].isna().all()

    paths = tmp_path / "labels.csv", tmp_path / "found.csv"
    write_event_table({"a.wav": calls}, paths[0])
    write_event_table({"a.wav": found}, paths[1])
    output = run("score", *paths, "--only-marked").stdout
    assert "only recall is measured" in output
    assert "F1" not in output and "precision" not in output
    write_event_table({"a.wav": Events(calls, reviewed=[(0, 20, "b")])}, paths[0])
    report = json.loads(run("score", *paths, "--json").stdout)
    assert report["without_background"] == ["a"]
    assert report["scores"]["event_f1"]["value"] == pytest.approx(2 / 3)
    assert report["classes"][0]["f1"] is None


def test_score_takes_background_recordings(wav, write, tmp_path):
    for name in "abc":
        wav(f"audio/{name}.wav", seconds=12)
    labels = write("filename,onset,offset,label\na.wav,0,1,x\n", "labels.csv")
    found = write("filename,onset,offset,label\na.wav,0,1,x\nb.wav,0,1,x\n", "found.csv")

    def scores(*options):
        report = json.loads(run("score", labels, found, "--json", *options).stdout)
        return {name: score["value"] for name, score in report["scores"].items()}

    assert "--unlabelled" in run("score", labels, found, status=1).stderr
    assert scores("--unlabelled", "background")["event_precision"] == 0.5
    assert scores("--unlabelled", "skip")["event_precision"] == 1
    audio = ["--audio", tmp_path / "audio"]
    assert scores(*audio, "--unlabelled", "background")["false_alarms_per_hour"] == pytest.approx(
        100
    )
    assert scores(*audio, "--unlabelled", "unknown")["false_alarms_per_hour"] == 0


def test_score_takes_a_folder_of_background(wav, write, tmp_path):
    for name in ("audio/a", "rain/a", "audio/night/b"):
        wav(f"{name}.wav", seconds=12)
    labels = write("filename,onset,offset,label\na.wav,0,1,x\n", "labels.csv")
    rows = "".join(f"{name}.wav,0,1,x\n" for name in ("audio/a", "rain/a", "audio/night/b"))
    found = write("filename,onset,offset,label\n" + rows, "found.csv")
    options = [
        "--background",
        tmp_path / "rain",
        "--background",
        tmp_path / "audio/night",
        "--json",
    ]
    assert (
        json.loads(run("score", labels, found, *options).stdout)["classes"][0]["false_alarms"] == 2
    )
    report = json.loads(run("score", labels, found, *options, "--audio", tmp_path / "audio").stdout)
    assert report["scores"]["false_alarms_per_hour"]["value"] == pytest.approx(200)


def test_evaluate_on_background_alone(model, corpus, tmp_path, wav):
    wav("other/a.wav", seconds=6, rate=16_000)
    options = ["--model", model, "--unlabelled", "background", "--json"]
    report = json.loads(
        run("evaluate", tmp_path / "other", *options, "--set", "threshold=0").stdout
    )
    assert list(report["scores"]) == ["false_alarms_per_hour"]
    n_found = sum(row["detections"] for row in report["classes"])
    assert report["scores"]["false_alarms_per_hour"]["value"] == pytest.approx(600 * n_found)
    assert n_found >= 3
