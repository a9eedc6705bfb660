"""Folders as people keep them: partly labelled, with copies, logs and several sources."""

import json
import shutil

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from sklearn_sed import Event, Events
from sklearn_sed.cli import app
from sklearn_sed.cli._data import load, reading
from sklearn_sed.datasets import load_dcase_seld, load_folder, load_tut_sound_events
from sklearn_sed.exceptions import InputError
from sklearn_sed.io import read_event_table, save_model, write_event_table

WREN = Events([(0, 1, "wren")])
RAVEN = (
    "Selection\tBegin Time (s)\tEnd Time (s)\tSpecies\tBegin File\tBegin Path\tFile Offset (s)\n"
)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("S4A_Summary.txt", "DATE,TIME,LAT,,LON\n2020-Jun-01,05:00:00,42.0,n,71.0\n"),
        ("log.txt", "2020-Jun-01,05:00:00,42.0,n\n"),
        ("sites.csv", "site,lat,lon\nnorth,42.1,71.2\n"),
        ("deployments.csv", "site,start,end\nnorth,2024-05-01,2024-06-01\n"),
        ("files.csv", "file,temperature,battery\na.wav,12.5,4.1\n"),
        ("temperatures.csv", "1,12.5,4.1\n"),
        ("schedule.csv", "start,end,mode\n05:00,07:00,dawn\n"),
        ("log.csv", "file,start,duration,site\na.wav,05:00:00,60,north\n"),
        ("species.csv", "filename,species\na.wav,owl\n"),
        ("README.txt", b"Recorded at 12\xb0C\n"),
        ("a.json", '{"start": 3, "end": 4, "gain": 3}'),
    ],
)
def test_other_files_do_not_stop_a_folder(tmp_path, wav, write, name, text):
    wav("a.wav"), write("0\t1\twren\n", "a.txt"), write(text, name)
    assert list(load_folder(tmp_path).target) == [WREN]


@pytest.mark.parametrize(
    ("audio", "labels"),
    [
        ("a.wav", "a_annotations.csv"),
        ("a.wav", "a.BirdNET.selection.table.txt"),
        ("site/audio/a.wav", "site/labels/a.txt"),
        ("site/2024/a.wav", "labels/site/a.txt"),
        ("audio/a.wav", "by_anna/a.txt"),
    ],
)
def test_labels_find_their_recording(tmp_path, wav, write, audio, labels):
    wav(audio), write("0\t1\twren\n", labels)
    assert list(load_folder(tmp_path).target) == [WREN]


@pytest.mark.parametrize(
    ("audio", "labels"), [("site1/a.wav", "labels/site2/a.txt"), ("site.wav", "site.north.txt")]
)
def test_labels_of_another_recording_are_refused(tmp_path, wav, write, audio, labels):
    wav(audio), write("0\t1\twren\n", labels)
    with pytest.raises(InputError, match="no recording has its name"):
        load_folder(tmp_path, unlabelled="background")


def test_ravens_paths_tell_sites_apart(tmp_path, wav, write):
    wav("north/a.wav"), wav("south/a.wav")
    write(RAVEN + "1\t0\t1\twren\ta.wav\tC:\\old\\south\\a.wav\t0\n", "t.txt")
    assert list(load_folder(tmp_path, unlabelled="background").target) == [Events(), WREN]


def test_a_path_through_another_site_is_refused(tmp_path, wav, write):
    wav("site1/a.wav"), write(RAVEN + "1\t0\t1\twren\ta.wav\t/d/site2/a.wav\t0\n", "t.txt")
    with pytest.raises(InputError, match="no recording '/d/site2"):
        load_folder(tmp_path)


def test_one_spelling_across_files_and_groups(tmp_path, wav, write):
    for name, label, site in [("a", "wren", "Site 1"), ("b", "Wren", "site1"), ("c", "wren", "S2")]:
        wav(f"{name}.wav"), write(f"onset,offset,label,site\n0,1,{label},{site}\n", f"{name}.csv")
    data = load_folder(tmp_path, groups="site")
    assert (data.classes, data.groups.tolist()) == (["wren"], ["Site 1", "Site 1", "S2"])


def test_copies_share_a_group(tmp_path, wav, write):
    wav("n/a.wav"), wav("s/c.wav"), wav("w/d.wav")
    samples, rate = soundfile.read(tmp_path / "n/a.wav")
    soundfile.write(tmp_path / "s/b.flac", samples, rate)
    soundfile.write(tmp_path / "w/almost.wav", np.r_[samples[:-1], 0.9], rate)
    for name in ("n/dead.wav", "w/dead.wav"):
        soundfile.write(tmp_path / name, np.zeros(800), rate)
    data = load_folder(tmp_path, unlabelled="background", groups="subfolder")
    assert data.copies == [["n/a.wav", "s/b.flac"]]
    assert data.groups.tolist() == ["n"] * 4 + ["w"] * 3
    assert len(set(load_folder(tmp_path, unlabelled="background").groups)) == 6


def test_only_marked_with_examples_and_verdicts(tmp_path, wav, write):
    wav("rec/a.wav"), wav("rec/b.wav"), wav("rec/c.wav")
    examples = write("filename,onset,offset,label\na.wav,0,1,wren\n", "examples.csv")
    verdicts = {
        "a.wav": Events([(0, 1, "Wren"), (2, 3, "wren")], reviewed=[]),
        "b.wav": Events(reviewed=[(1, 2, "wren")]),
    }
    write_event_table(verdicts, tmp_path / "verdicts.csv")
    sources = [examples, tmp_path / "verdicts.csv"]
    assert list(load_folder(tmp_path / "rec", sources, only_marked=True).target) == [
        Events([(0, 1, "wren"), (2, 3, "wren")], reviewed=[]),
        verdicts["b.wav"],
        Events(reviewed=[]),
    ]
    whole = load_folder(tmp_path / "rec", sources, unlabelled="unknown").target
    assert [events.is_complete for events in whole] == [True, False, False]


def test_one_call_does_not_complete_a_tagged_class(tmp_path, wav, write):
    wav("rec/wren/a.wav"), wav("rec/owl/b.wav"), wav("rec/Background/c.wav")
    tagged = load_folder(tmp_path / "rec", "subfolder")
    assert list(tagged.target) == [Events(), Events(tags=["owl"]), Events(tags=["wren"])]
    assert tagged.classes == ["owl", "wren"]
    write_event_table({"a.wav": Events(WREN, reviewed=[])}, tmp_path / "verdicts.csv")
    merged = load_folder(tmp_path / "rec", ["subfolder", tmp_path / "verdicts.csv"]).target[2]
    assert merged.known("wren").tolist() == [[0, 1]]
    assert merged.known("owl").tolist() == [[0, np.inf]]


def test_neg_rows_stay_known_when_only_marks_are(tmp_path, wav, write):
    wav("a.wav")
    write("Audiofilename,Starttime,Endtime,Q\na.wav,0,1,POS\na.wav,1,2,UNK\na.wav,2,3,NEG", "a.csv")
    (events,) = load_folder(tmp_path, only_marked=True, default_label="wren").target
    assert events == Events(WREN, reviewed=[(2, 3, "wren")])


def test_evaluation_sets_as_they_unpack(tmp_path, wav, write):
    wav("tut/set/audio/street/a.wav")
    write("audio/street/a.wav\tstreet\n", "tut/set/evaluation_setup/street_test.txt")
    write("0\t1\twren\n", "tut/set/meta/street/a.ann")
    data = load_tut_sound_events(tmp_path / "tut", "street")
    assert (list(data.target), data.groups.tolist()) == ([WREN], [0])
    wav("seld/proj/asignal/DCASE2019/dataset/mic_eval/split0_1.wav")
    write("1,0,0,30,10,250\n", "seld/metadata_eval/split0_1.csv")
    assert load_dcase_seld(tmp_path / "seld", split="eval").target[0][0].distance == 2.5
    shutil.copytree(tmp_path / "seld/proj", tmp_path / "seld/again")
    with pytest.raises(InputError, match="holds both"):
        load_dcase_seld(tmp_path / "seld", split="eval")


def test_the_stereo_set(tmp_path, wav, write):
    wav("stereo_dev/dev-train-sony/fold3_room21.wav", channels=2)
    text = "frame,class,source,azimuth,distance,onscreen\n1,0,2,-45,80,1\n"
    write(text, "metadata_dev/dev-train-sony/fold3_room21.csv")
    for array in (None, "stereo"):
        (events,) = load_dcase_seld(tmp_path, array).target
        assert events == [Event(0.1, 0.2, 0, -45, track=2, distance=0.8)]


def score(*arguments):
    return CliRunner().invoke(app, ["score", *map(str, arguments), "--json"])


def f1(*arguments):
    return json.loads(score(*arguments).stdout)["scores"]["segment_f1"]["value"]


def test_score_keeps_recordings_apart_under_any_header(write):
    for names, verdict in [(("a.wav", "b.wav"), 0), (("a", "b"), None)]:
        truth, found = (
            write(f"Datei,start,end,label\n{first},0,1,x\n{second},2,3,y\n", f"{first}.csv")
            for first, second in (names, names[::-1])
        )
        if verdict is None:
            assert "rename it to filename" in score(truth, found).stderr
        else:
            assert f1(truth, found) == verdict


def test_score_takes_the_references_spelling_and_column(write):
    truth = write("onset,offset,species,call\n0,1,Great Tit,song\n", "truth.csv")
    found = write("onset,offset,label\n0,1,great  tit\n", "found.csv")
    assert f1(truth, found, "--label-column", "species") == 1
    classes = write("GREAT TIT\nowl\n", "classes.txt")
    assert (
        f1(truth, found, "--label-column=species", "--classes", classes, "--average=macro") == 0.5
    )


def test_evaluate_takes_a_saved_models_spelling(corpus, gmm, tmp_path):
    save_model(gmm, tmp_path / "gmm.model")
    table = read_event_table(corpus / "events.tsv")
    loud = {n: [(e.onset, e.offset, e.label.upper()) for e in own] for n, own in table.items()}
    write_event_table(loud, tmp_path / "loud.csv")
    line = ["evaluate", corpus, "--model", tmp_path / "gmm.model", "--json", "-a"]
    usual, shouted = (
        json.loads(CliRunner().invoke(app, list(map(str, [*line, labels]))).stdout)["scores"]
        for labels in (corpus / "events.tsv", tmp_path / "loud.csv")
    )
    assert usual == shouted
    assert usual["segment_f1"]["value"] > 0.5


def test_the_summary_shows_tags_and_what_is_reviewed(tmp_path, wav, capsys):
    wav("a.wav"), wav("b.wav")
    table = {"a.wav": Events(WREN, reviewed=[(0, 1.5)]), "b.wav": Events(tags=["owl"])}
    write_event_table(table, tmp_path / "labels.csv")
    load(tmp_path, None, None, None, reading(None, None, None, None), to_stderr=False)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "1 event and 1 tag of 2 classes" in lines[0]
    assert {"owl 0 1 1 - 25.0%", "wren 1 0 1 1.00 75.0%"} <= set(lines)
