"""Saving detections and verdicts as audio files."""

import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given, strategies as st
from typer.testing import CliRunner

from sklearn_sed import Event
from sklearn_sed.cli import app
from sklearn_sed.exceptions import InputError
from sklearn_sed.io import read_event_table, write_event_table
from sklearn_sed.review import Detection, Verdict, VerdictFile, _clips, save_clips


def run(*arguments):
    return CliRunner().invoke(app, ["clips", *map(str, arguments)])


def clips_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.wav"))


@pytest.fixture
def places(tmp_path, wav):
    for site in ("east", "west"):
        wav(f"audio/{site}/a.wav", seconds=6)
    wrens = [Event(t, t + 0.5, "wren", score=t / 10) for t in (1, 2, 3)]
    table = {"east/a.wav": wrens, "west/a.wav": [wrens[0], Event(4, 5, "owl", score=0.9)]}
    write_event_table(table, tmp_path / "detections.csv")
    return tmp_path / "detections.csv", tmp_path / "audio", tmp_path / "out"


@pytest.mark.parametrize(
    ("name", "subtype", "rate", "channels", "saved_as"),
    [
        ("a.wav", "PCM_16", 256_000, 1, "PCM_16"),
        ("a.flac", "PCM_24", 48_000, 4, "PCM_24"),
        ("a.wav", "FLOAT", 2000, 2, "FLOAT"),
        ("a.ogg", "VORBIS", 22_050, 2, "FLOAT"),
    ],
)
def test_a_clip_has_its_recordings_samples(
    tmp_path, rng, monkeypatch, name, subtype, rate, channels, saved_as
):
    monkeypatch.setattr(_clips, "_BLOCK_VALUES", 50_000)
    soundfile.write(tmp_path / name, rng.normal(0, 0.6, (3 * rate, channels)), rate, subtype)
    original = soundfile.read(tmp_path / name, dtype="float32")[0]
    events = [(0.1, 0.2, "first"), (1.3, 1.5, "middle"), (2.8, 3.2, "last")]
    index = save_clips({name: events}, tmp_path / name, tmp_path / "out", context=0.5)
    assert index[["clip_from", "clip_to"]].values.tolist() == [[0, 0.7], [0.8, 2], [2.3, 3]]
    for row in index.itertuples():
        with soundfile.SoundFile(tmp_path / "out" / row.clip) as clip:
            assert (clip.samplerate, clip.channels, clip.subtype) == (rate, channels, saved_as)
            expected = original[round(row.clip_from * rate) : round(row.clip_to * rate)]
            np.testing.assert_array_equal(clip.read(dtype="float32"), expected)


AWKWARD = ["..", "../x", "a/b", "a_b", "A_B", "a:b", "CON", "nul.x", "-r", ".a", "a.", "=1+1"]
AWKWARD += ["index.csv", "é" * 200, "é" * 201, "ミソサザイ", "a\\b", "a\nb", "<b>", "Wren", 7, "7"]
ANY_LABEL = st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1).map("<{}>".format)


@given(st.lists(st.sampled_from(AWKWARD) | ANY_LABEL, min_size=1, max_size=6))
def test_any_label_gives_safe_and_separate_names(labels):
    events = [Event(0, 0.01, label) for label in labels]
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(recording := Path(folder, "a.wav"), np.zeros(100), 8000)
        index = save_clips({"a.wav": events}, recording, Path(folder, "out"))
        assert clips_in(Path(folder)) == sorted(["a.wav", *("out/" + index["clip"])])
    assert list(index["label"]) == [event.label for event in events]
    folders = [name.casefold().split("/")[0] for name in index["clip"]]
    assert len({name.casefold() for name in index["clip"]}) == len(labels)
    assert len(set(folders)) == len({event.label for event in events})
    for name in folders:
        assert not re.search(r'[<>:"\\|?*\n]|^[.-]|[. ]$|^(con|nul)\b|^index.csv$', name)
        assert len(name.encode()) < 255


def test_names_fit_a_file_system_without_accents(places, monkeypatch):
    monkeypatch.setattr("sys.getfilesystemencoding", lambda: "ascii")
    index = save_clips({"east/a.wav": [(1, 2, "mésange")]}, *places[1:])
    assert index[["clip", "label"]].values.tolist() == [["m_sange/east_a_1.000s.wav", "mésange"]]


def test_the_command_saves_a_folder_for_each_class_and_an_index(places):
    detections, audio, out = places
    result = run(detections, audio, "-o", out)
    assert result.exit_code == 0 and "Saved 5 clips" in result.output
    index = pd.read_csv(out / "index.csv").set_index("clip")
    assert sorted(index.index) == clips_in(out)
    assert index.loc["owl/0.900_west_a_4.000s.wav"].dropna().to_dict() == {
        **{"label": "owl", "score": 0.9, "recording": "west/a.wav"},
        **{"event_from": 4, "event_to": 5, "clip_from": 3, "clip_to": 6},
    }
    with pytest.raises(InputError, match="no event times"):
        read_event_table(out / "index.csv")


@pytest.mark.parametrize(
    ("options", "scores"),
    [
        ("--label WREN", [0.1, 0.1, 0.2, 0.3]),
        ("--min-score 0.3", [0.3, 0.9]),
        ("--limit 2", [0.2, 0.3, 0.9]),
        ("--limit 1 --order time", [0.1, 0.9]),
    ],
)
def test_filters(places, options, scores):
    assert run(*places[:2], "-o", places[2], *options.split()).exit_code == 0
    assert sorted(pd.read_csv(places[2] / "index.csv")["score"]) == scores


def test_verdicts_are_saved_as_judged_while_their_review_runs(places, tmp_path):
    found = [Detection("east/a.wav", Event(t, t + 0.5, "wren", score=0.5)) for t in range(5)]
    verdicts = [
        Verdict.accept(found[0]),
        Verdict.accept(found[1], onset=1.25),
        Verdict.accept(found[2], label="owl"),
        Verdict.reject(found[3]),
        Verdict.skip(found[4]),
        Verdict.missed("west/a.wav", (5, 6, "wren")),
    ]
    with VerdictFile(tmp_path / "verdicts.csv") as store:
        for verdict in verdicts:
            store.add(verdict)
        before = store.path.read_bytes()
        index = save_clips(store.path, *places[1:])
        assert store.path.read_bytes() == before
    assert list(index["verdict"]) == [verdict.kind for verdict in verdicts]
    assert clips_in(places[2]) == [
        "confirmed/owl/east_a_2.000s.wav",
        "confirmed/wren/0.500_east_a_0.000s.wav",
        "confirmed/wren/0.500_east_a_1.250s.wav",
        "confirmed/wren/west_a_5.000s.wav",
        "rejected/wren/0.500_east_a_3.000s.wav",
        "skipped/wren/0.500_east_a_4.000s.wav",
    ]
    save_clips(verdicts, places[1], tmp_path / "wrong", verdicts="rejected")
    assert clips_in(tmp_path / "wrong") == ["rejected/wren/0.500_east_a_3.000s.wav"]


def test_a_broken_recording_costs_only_its_own_clips(places, wav):
    (places[1] / "east/a.wav").write_bytes(b"not audio")
    wav("audio/west/a.wav", seconds=3)
    result = run(*places[:2], "-o", places[2])
    assert result.exit_code == 1 and "4 of 5 clips could not be saved" in result.output
    problems = pd.read_csv(places[2] / "index.csv")["problem"]
    assert "east/a.wav" in problems[0] and pd.isna(problems[3]) and "ends at 3.00 s" in problems[4]
    assert clips_in(places[2]) == ["wren/0.100_west_a_1.000s.wav"]


def test_an_interrupted_run_lists_what_it_saved(places, monkeypatch):
    def interrupt_at_the_third(audio, starts, length):
        if starts[0] == 2 * audio.sample_rate:
            raise KeyboardInterrupt
        return np.zeros((1, 1, length), np.float32)

    monkeypatch.setattr(_clips, "read_excerpts", interrupt_at_the_third)
    assert run(*places[:2], "-o", places[2]).exit_code == 130
    index = pd.read_csv(places[2] / "index.csv")
    assert list(index["clip"][:2]) == clips_in(places[2]) and index["problem"].count() == 3
    assert not list(places[2].rglob(".*"))


@pytest.mark.parametrize(
    ("output", "options", "cause"),
    [
        ("audio/east", "", "not an empty folder"),
        ("detections.csv", "", "not an empty folder"),
        ("audio/clips", "", "mistaken for recordings"),
        ("out", "--label wern", "no class 'wern'"),
        ("out", "--verdict confirmed", "without verdicts"),
        ("out", "--min-score 2", "Nothing passes"),
        ("out", "--context -1", "--context must be"),
        ("out", "--limit 0", "--limit must be"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(places, tmp_path, output, options, cause):
    before = set(tmp_path.rglob("*"))
    result = run(*places[:2], "-o", tmp_path / output, *options.split())
    assert result.exit_code == 1 and cause in result.output and set(tmp_path.rglob("*")) == before
