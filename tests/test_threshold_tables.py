"""A table of thresholds keeps what it promised, in every command that takes one."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
from helpers import run
from typer.testing import CliRunner

from sklearn_sed.cli import app
from sklearn_sed.cli._threshold_table import read_thresholds
from sklearn_sed.io import load_model, read_event_table, save_model, write_event_table
from sklearn_sed.review import Verdict, VerdictFile, order_queue
from sklearn_sed.review._serving import open_review
from sklearn_sed.runtime import Stream, load_onnx
from sklearn_sed.survey import summarize

NAME = "20240501_055950.wav"


@pytest.fixture(scope="module")
def work(model, scenes, tmp_path_factory):
    """A folder with 24 s of new audio, its detections at other settings, and thresholds."""
    work = tmp_path_factory.mktemp("thresholds")
    (work / "new").mkdir()
    samples = np.concatenate([recording.samples for recording in scenes.data[12:]])
    soundfile.write(work / "new" / NAME, samples, 16_000)
    calls = [
        (e.onset + 6 * k, e.offset + 6 * k, e.label)
        for k, events in enumerate(scenes.target[12:])
        for e in events
        if e.label != "engine"
    ]
    write_event_table({NAME: calls}, work / "labels.csv")
    settings = ["--set", "threshold={'bird': 0.05, 'alarm': 0.1}", "--set", "min_duration=0"]
    run("detect", model, work / "new", "-o", work / "found.csv", *settings)
    goal = ["--precision", 0.9, "--no-cautious", "-o", work / "t.csv"]
    run("thresholds", work / "found.csv", work / "labels.csv", *goal)
    return work


def spans(events):
    return sorted((round(e.onset, 3), round(e.offset, 3), e.label) for e in events)


@pytest.fixture(scope="module")
def promised(work):
    table = pd.read_csv(work / "t.csv", index_col="label")
    assert table["threshold"].notna().to_dict() == {"alarm": True, "bird": True, "engine": False}
    found = read_event_table(work / "found.csv")[NAME]
    kept = [event for event in found if event.score >= table["threshold"][event.label]]
    assert len(kept) == table["detections"].sum() < len(found)
    return spans(kept)


def test_detect_repeats_the_settings_and_leaves_out_unchecked_classes(
    work, promised, model, tmp_path
):
    options = ["-o", tmp_path / "kept.csv", "--thresholds", work / "t.csv"]
    assert "not reachable for engine" in run("detect", model, work / "new", *options).stderr
    assert spans(read_event_table(tmp_path / "kept.csv")[NAME]) == promised
    run("detect", model, work / "new", *options, "--set", "min_duration=0.0", "--overwrite")
    for setting in ("threshold=0.5", "smoothing=1"):
        refusal = run("detect", model, work / "new", *options, "--set", setting, status=1)
        assert "Leave the option out" in refusal.stderr
    save_model(load_model(model).set_params(gmmeventdetector__smoothing=1), tmp_path / "other")
    assert (
        "another model"
        in run("detect", tmp_path / "other", work / "new", *options, status=1).stderr
    )


def test_listen_keeps_the_same(work, promised, model):
    samples, rate = soundfile.read(work / "new" / NAME, dtype="int16")
    words = ["listen", model, "-", "--sample-rate", rate, "--thresholds", work / "t.csv"]
    result = CliRunner().invoke(app, list(map(str, words)), samples.tobytes())
    lines = map(json.loads, result.stdout.splitlines())
    assert (
        sorted((round(e["onset"], 3), round(e["offset"], 3), e["label"]) for e in lines) == promised
    )


def test_an_exported_file_keeps_the_same(work, promised, model, tmp_path):
    table = pd.read_csv(work / "t.csv")
    run("export", model, "-o", tmp_path / "m.onnx", "--thresholds", work / "t.csv")
    exported, path = load_onnx(tmp_path / "m.onnx"), work / "new" / NAME
    assert exported.min_scores_["engine"] == np.inf
    assert exported.min_scores_["bird"] == pytest.approx(table["threshold"][1], abs=1e-4)
    assert spans(exported.predict([path])[0]) == promised
    assert spans(exported.decode(exported.predict_proba([path])[0])) == promised
    stream = Stream(exported, 16_000)
    assert spans([*stream.push(soundfile.read(path)[0]), *stream.close()]) == promised


def test_rows_that_are_missing_or_missed_their_goal(write):
    classes = ["wren", "owl", "fox"]
    typed = read_thresholds(write("label,threshold\nwren,0.5\nowl,\n"))
    assert typed.min_scores(classes) == {"wren": 0.5, "owl": np.inf, "fox": 0}
    computed = "label,threshold,goal,status\nwren,0.5,{0} 0.9,reached\nowl,,{0} 0.9,not reachable\n"
    for goal, owl in [("precision", np.inf), ("recall", 0)]:
        scores = read_thresholds(write(computed.format(goal))).min_scores(classes)
        assert scores == {"wren": 0.5, "owl": owl, "fox": np.inf}


def test_a_goal_in_false_alarms(work):
    command = ["thresholds", work / "found.csv", work / "labels.csv", "--false-alarms"]
    assert "needs --audio" in run(*command, 1, status=1).stderr
    assert (
        "FA an hour" in run(*command, 1000, "--audio", work / "new", "-o", work / "fa.csv").stdout
    )
    table = pd.read_csv(work / "fa.csv")
    assert (table["status"] == "reached").any()
    assert not (table["false_alarms_per_hour_high"] > 1000).any()


def test_review_queues_what_the_table_asks_for(wav, tmp_path):
    wav("audio/a.wav", seconds=2000, rate=100)
    rows = [
        {"onset": 20 * k, "offset": 20 * k + 1, "label": "x", "score": k / 100} for k in range(99)
    ]
    found, verdicts, table = (tmp_path / name for name in ("found.csv", "v.csv", "t.csv"))
    write_event_table({"a.wav": rows}, found)
    with VerdictFile(verdicts) as file:
        file.add(Verdict.accept(order_queue({"a.wav": rows})[0]))
    command = ["thresholds", found, verdicts, "--precision", 0.9, "-o", table, "--overwrite"]
    assert f"--thresholds {table}" in run(*command).stdout
    needed = read_thresholds(table).to_dataframe()
    with open_review(found, tmp_path / "audio", verdicts, needed) as (session, _):
        assert len(session.items) == 1 + needed["more_verdicts"].item()
        for item in session.items:
            session.record(Verdict.accept(item))
    run(*command)
    assert pd.read_csv(table)["status"].item() == "reached"


def test_summarize_gives_each_counts_true_share(work, tmp_path):
    for site in "ab":
        shutil.copytree(work / "new", tmp_path / "survey" / site)
    rows = [{"onset": t, "offset": t + 1, "label": "x", "score": 0.9} for t in (1, 3, 15, 17)]
    found = {f"b/{NAME}": rows, f"a/{NAME}": [*rows, {**rows[0], "label": "y"}]}
    queue = order_queue({f"b/{NAME}": rows, "elsewhere.wav": rows[:2]}, "time")
    verdicts = [Verdict.reject(queue[0]), *map(Verdict.accept, queue[1:])]
    table = summarize(found, tmp_path / "survey", verdicts=verdicts).set_index(["site", "label"])
    shares = table.sort_index().filter(like="true_share")
    assert shares.loc["b", "x"].to_numpy().tolist() == [[0.5] * 3, [1] * 3]
    assert shares.loc["a", "x"]["true_share"].between(0.6, 0.9).all()
    assert shares.loc["a", "x"]["true_share_low"].max() < 0.5
    assert shares.loc["a", "y"].isna().all(axis=None)

    write_event_table(found, tmp_path / "found.csv")
    with VerdictFile(tmp_path / "v.csv") as file:
        for verdict in verdicts:
            file.add(verdict)
    options = ["--verdicts", tmp_path / "v.csv", "-o", tmp_path / "s.csv"]
    output = run("summarize", tmp_path / "found.csv", tmp_path / "survey", *options).stdout
    assert "0.75 (0.75 to 0.75)" in output
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "s.csv")["true_share"], table["true_share"], atol=1e-3
    )


@pytest.mark.parametrize("way", ["table", "folder", "onnx", "no journal"])
def test_a_class_that_could_not_be_reported_is_not_unheard(way, work, model, write, tmp_path):
    options = ["--thresholds", write("label,threshold\nalarm,0\nbird,1\nengine,\n", "t.csv")]
    if way == "onnx":
        run("export", model, "-o", model := tmp_path / "m.onnx", *options)
    options = {"folder": [*options, "--format", "audacity"], "onnx": []}.get(way, options)
    found = tmp_path / ("found" if way == "folder" else "found.csv")
    for _ in range(2):  # the second run finds its work done
        run("detect", model, work / "new", "-o", found, *options)
    if way == "no journal":
        (tmp_path / "found.csv.journal").unlink()
    with pytest.warns(UserWarning, match="not analysed.*Engine, owl"):
        days = summarize(found, work / "new", by="day", classes=["bird", "Engine", "owl"])
    bird = "not analysed" if way == "no journal" else "nothing heard"
    expected = {"alarm": "heard", "bird": bird, "Engine": "not analysed", "owl": "not analysed"}
    assert dict(zip(days["label"], days["status"], strict=True)) == expected
    unknown = days[days["status"] == "not analysed"]
    assert unknown["count"].isna().all() and not unknown["analysed_seconds"].any()
    assert set(days["recorded_seconds"]) == {24}


def test_thresholds_can_be_chosen_again_after_a_class_was_dropped(work, model, tmp_path):
    found, again = tmp_path / "found.csv", tmp_path / "again.csv"
    run("detect", model, work / "new", "-o", found, "--thresholds", work / "t.csv")
    run("thresholds", found, work / "labels.csv", "--precision", 0.9, "--no-cautious", "-o", again)
    assert read_thresholds(again).detected_with == read_thresholds(work / "t.csv").detected_with
