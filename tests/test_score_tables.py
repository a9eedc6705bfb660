"""Tables of frame scores: in Python, from detect, and into score."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, needs_shared, run

from sklearn_sed import FrameScores
from sklearn_sed.exceptions import AnnotationError, InputError, MissingFileError
from sklearn_sed.io import (
    holds_score_tables,
    read_durations,
    read_event_table,
    read_score_tables,
    write_event_table,
    write_score_tables,
)
from sklearn_sed.metrics import event_f1_score, psds


def test_tables_have_the_layout_of_sed_scores_eval_and_read_back(tmp_path, rng):
    values = rng.random((30, 2)) ** 40
    scores = FrameScores(values, 16_000 / 333, ["Dog", "=1+1"], 0.58)  # the last frame is empty
    write_score_tables({"/data/Yx_1.000_2.000.wav": scores, "/data/Yy_1.5": scores}, tmp_path)
    table = pd.read_csv(tmp_path / "Yx_1.000_2.000.tsv", sep="\t")
    assert list(table) == ["onset", "offset", "Dog", "'=1+1"]
    assert table["onset"][1:].tolist() == table["offset"][:-1].tolist()
    assert (table["onset"] < table["offset"]).all() and table["offset"].max() == 0.58
    assert list(read_score_tables(tmp_path)) == ["Yx_1.000_2.000", "Yy_1.5"]
    read = read_score_tables(tmp_path, ["Yx_1.000_2.000.wav"])["Yx_1.000_2.000.wav"]
    assert read.classes == scores.classes and (read.values == scores.values[:29]).all()
    np.testing.assert_allclose(read.frame_edges(), scores.frame_edges()[:30], atol=1e-6)
    assert read.frame_rate == pytest.approx(scores.frame_rate)
    with pytest.raises(MissingFileError, match="such as other"):
        read_score_tables(tmp_path, ["other.wav"])


def test_no_table_replaces_another(tmp_path):
    scores = FrameScores([[0]], 1, "a")
    write_score_tables({"x/one/a.wav": scores, "x/two/a.wav": scores}, tmp_path)
    assert list(read_score_tables(tmp_path)) == ["one/a", "two/a"]
    with pytest.raises(InputError, match="share the table"):
        write_score_tables({"a.wav": scores, "a.flac": scores}, tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "onset\toffset\ta\n0\t1.5\t0.25\n1.5\t2\t1e-3\n",
        "My scores\n\nOnset;Offset;a\n0;1,5;0,25\n;;\n1,5;2;0,001\n",
        ",onset,offset,a\n1,1.5,2,0.001\n0,0,1.5,0.25\n",
        "a,start (ms),end (ms)\n0.25,0,1500\n0.001,1500,2000\n",
    ],
)
def test_tables_as_other_programs_save_them(text, write):
    (scores,) = read_score_tables(write(text)).values()
    assert scores.classes == ("a",) and scores.frame_edges().tolist() == [0, 1.5, 2]
    assert scores.values.ravel() == pytest.approx([0.25, 0.001])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,1,0.5\n2,3,0.5", "row 3: the frame doesn't begin"),
        ("0,1,0.5\n1,2,-3", "row 3: scores must lie"),
        ("0,1,nan", "row 2: scores must lie"),
        ("0,1,dog", "row 2: a must be a number"),
        ("0,1", "row 2: it has 2 cells"),
        ("1,0,0", "row 2: a frame needs"),
        ("", "not a table of scores"),
    ],
)
def test_a_broken_table_is_refused_with_its_row(rows, message, write):
    with pytest.raises(AnnotationError, match=message):
        read_score_tables(write(f"onset,offset,a\n{rows}\n"))


@pytest.mark.parametrize(
    "text", ["onset,offset,label\n0,1,1\n1,2,0", "onset,offset,fmin\n0,1,1", "start,end,id\n1,2,1"]
)
def test_events_with_numbers_are_not_taken_for_scores(text, write):
    assert not holds_score_tables(write(text))


def test_durations(write):
    assert read_durations(write("Duration;Filename\n9,98;a.wav\n")) == {"a.wav": 9.98}
    with pytest.raises(AnnotationError, match="row 3: an earlier row"):
        read_durations(write("filename,duration\na.wav,1\na.wav,2\n"))


@pytest.fixture
def audio(corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "audio").mkdir()
    truth = dict(list(read_event_table(corpus / "events.tsv").items())[-2:])
    write_event_table(truth, "truth.tsv")
    return [shutil.copy(corpus / name, "audio") for name in truth]


def test_from_detect_to_score(model, gmm, audio):
    run("detect", model, "audio", "-o", "plain.tsv")
    run("detect", model, "audio", "-o", "out.tsv", "--scores", "final", "--raw-scores", "raw")
    assert read_event_table("out.tsv") == read_event_table("plain.tsv")
    raw = gmm.predict_proba(audio)
    final = gmm[-1].postprocess(raw)
    for folder, expected in {"raw": raw, "final": final}.items():
        for read, scores in zip(read_score_tables(folder, audio).values(), expected, strict=True):
            np.testing.assert_array_equal(read.values, scores.values)

    threshold = next(iter(gmm[-1].decoding_.values())).threshold
    report = json.loads(
        run("score", "truth.tsv", "final", "--threshold", threshold, "--json").stdout
    )
    truth = list(read_event_table("truth.tsv").values())
    assert report["scores"]["psds1"]["value"] == pytest.approx(psds(truth, final))
    assert report["scores"]["psds2"]["value"] == pytest.approx(psds(truth, final, scenario=2))
    assert report["scores"]["psds2"]["value"] > 0 and "psds2" in report["classes"][0]
    of_events = json.loads(run("score", "truth.tsv", "out.tsv", "--json").stdout)
    assert report["scores"]["event_f1"] == of_events["scores"]["event_f1"]


def test_detect_adds_missing_tables_and_replaces_no_others(model, audio, tmp_path):
    command = ["detect", model, "audio", "-o", "out.tsv", "--scores", "final"]
    run(*command[:-2])
    run(*command)
    first, second = sorted((tmp_path / "final").iterdir())
    first.unlink()
    assert "1 of 2 recordings were done" in run(*command).stderr and first.is_file()
    second.write_text("mine")
    assert "--overwrite" in run(*command, status=1).stderr and second.read_text() == "mine"
    assert "its own folder" in run(*command, "--raw-scores", "final", status=1).stderr
    other = ["detect", model, audio[0], *command[3:], "--set", "smoothing=1", "--overwrite"]
    assert "other --set values" in run(*other, status=1).stderr
    second.unlink()
    assert "no table of scores for 1" in run("score", "truth.tsv", "final", status=1).stderr


def test_score_has_the_offset_rule_and_the_psds_of_events(write):
    header = "filename\tonset\toffset\tevent_label\n"
    files = (
        write(f"{header}a.wav\t0\t10\tx\n", "a.tsv"),
        write(f"{header}a.wav\t0\t7\tx\n", "b.tsv"),
    )

    def value(name, *options):
        return json.loads(run("score", *files, "--json", *options).stdout)["scores"][name]["value"]

    assert value("event_f1") == 1 and value("event_f1", "--offset-ratio", 0.2) == 0
    lengths = write("filename\tduration\na.wav\t10\n", "durations.tsv")
    assert value("psds1", "--psds", "--durations", lengths) == 1
    assert "one threshold" in run("score", *files, "--psds", "--durations", 10).stderr
    assert "--durations" in run("score", *files, "--psds", status=1).stderr


@needs_shared
def test_desed_by_the_challenges_rules():
    folder = SHARED / "annotations/desed"
    tables = [read_event_table(folder / n) for n in ("validation.tsv", "predictions_th_0.89.tsv")]
    durations = read_durations(folder / "validation_durations.tsv")
    scores = [psds(*tables, durations=durations, scenario=number) for number in (1, 2)]
    # psds_eval 0.5.3 gives 0.232199 for the first: it rounds away one overlap of exactly 70%.
    assert scores == pytest.approx([0.232583, 0.344231], abs=1e-6)
    f1 = event_f1_score(*tables, offset_ratio=0.2, average="macro")
    assert f1 == pytest.approx(0.388, abs=5e-4)
