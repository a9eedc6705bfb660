"""The detect command: no loss, any file name, thresholds, clock times and workers."""

import csv
import ntpath
import os
import shutil
import subprocess
import sys
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
import soundfile
from helpers import run
from hypothesis import given, strategies as st
from sklearn.pipeline import Pipeline

from sklearn_sed import Events
from sklearn_sed.cli._detect import _workers
from sklearn_sed.io import read_event_table
from sklearn_sed.survey import _names, summarize


def rows(path, delimiter=","):
    text = path.read_text(encoding="utf-8-sig")
    return list(csv.DictReader(text.splitlines(), delimiter=delimiter))


@pytest.fixture
def audio(corpus, tmp_path):
    (tmp_path / "audio").mkdir()
    for index, source in enumerate(sorted(corpus.glob("*.wav"))[:3]):
        shutil.copy(source, tmp_path / f"audio/20240501_0{index}5959.wav")
    return tmp_path / "audio"


@pytest.mark.parametrize("change", ["inputs", "settings", "thresholds", "removed", "replaced"])
def test_an_unfinished_run_is_no_leave_to_overwrite(change, model, audio, tmp_path, write):
    out, first, command = tmp_path / "out.csv", min(audio.iterdir()), ["detect", model, audio]
    (audio / "bat.w4v").write_text("x")
    assert "bat.w4v" in run(*command, "-o", out, status=3).stderr
    before = out.read_bytes()
    if change == "inputs":
        command[2] = first
    elif change == "settings":
        command += ["--set", "threshold=0.9"]
    elif change == "thresholds":
        command += ["--thresholds", write("label,threshold\nbird,1\n")]
    elif change == "removed":
        first.unlink()
    else:
        soundfile.write(first, np.zeros(16_000), 16_000)
    assert "--overwrite" in run(*command, "-o", out, status=1).stderr
    assert out.read_bytes() == before


@pytest.fixture
def analysed(monkeypatch):
    """The names of the files that the model was run on."""
    names, predict = [], Pipeline.predict
    monkeypatch.setattr(
        Pipeline, "predict", lambda m, X: names.extend(x.name for x in X) or predict(m, X)
    )
    return names


def test_new_recordings_are_added_to_a_finished_table(model, audio, tmp_path, analysed):
    out, settings = tmp_path / "out.csv", ["--set", "min_gap=0.2", "--set", "threshold=0.6"]
    run("detect", model, audio, "-o", out, *settings)
    (tmp_path / "june").mkdir()
    shutil.copy(min(audio.iterdir()), tmp_path / "june/new.wav")
    analysed.clear()
    inputs = [audio, tmp_path / "june"]
    assert (
        "not among the inputs"
        in run("detect", model, inputs[1], "-o", out, *settings, status=1).stderr
    )
    assert "other --set values" in run("detect", model, *inputs, "-o", out, status=1).stderr
    other = tmp_path / "other.model"
    other.write_bytes(model.read_bytes() + b" ")
    assert "another model" in run("detect", other, *inputs, "-o", out, *settings, status=1).stderr
    for _ in range(2):
        run("detect", model, *inputs, "-o", out, *settings[2:], *settings[:2])
    assert analysed == ["new.wav"]
    run("detect", model, *inputs, "-o", tmp_path / "fresh.csv", *settings)
    assert out.read_bytes() == (tmp_path / "fresh.csv").read_bytes()
    analysed.clear()
    run("detect", model, *inputs, "-o", out, "--overwrite")
    assert len(analysed) == 4


def test_new_recordings_are_added_to_a_finished_folder(model, audio, tmp_path, analysed):
    out, june = tmp_path / "out", tmp_path / "june"
    options = ["-o", out, "--format", "audacity"]
    run("detect", model, audio, *options)
    june.mkdir()
    shutil.copy(min(audio.iterdir()), june / "new.wav")
    mixed = run("detect", model, june, *options, "--set", "threshold=0.9", "--overwrite", status=1)
    assert "Choose another folder" in mixed.stderr
    run("detect", model, audio, june, *options)
    assert sorted(path.parent.name for path in out.rglob("*.txt")) == ["audio"] * 3 + ["june"]
    (out / "june/new.txt").write_text("0\t1\tmine\n")
    shutil.copy(june / "new.wav", june / "newer.wav")
    run("detect", model, audio, june, *options)
    assert (out / "june/new.txt").read_text() == "0\t1\tmine\n"
    assert analysed[3:] == ["new.wav", "newer.wav"]
    (june / "newer.wav").write_text("broken")
    run("detect", model, audio, june, *options, "--set", "threshold=0.9", "--overwrite", status=3)
    assert [path.name for path in (out / "june").iterdir()] == ["new.txt"]


@pytest.mark.parametrize("suffix", [".csv", ".selections.txt"])
def test_the_columns_never_change(suffix, model, audio, tmp_path):
    soundfile.write(tmp_path / "dead.wav", np.zeros(16_123), 16_000)
    full, empty = tmp_path / f"full{suffix}", tmp_path / f"empty{suffix}"
    run("detect", model, audio, "-o", full)
    assert "dead microphone" in run("detect", model, tmp_path / "dead.wav", "-o", empty).stderr
    assert full.read_text().splitlines()[0] == empty.read_text().splitlines()[0]
    assert not any(read_event_table(empty).values())


def test_a_table_is_not_counted_with_another_sites_recordings(model, audio, tmp_path):
    out, copy = tmp_path / "out.csv", shutil.copytree(audio, tmp_path / "copy")
    run("detect", model, audio, "-o", out)
    run("summarize", out, copy)
    shutil.copy(max(copy.iterdir()), min(copy.iterdir()))
    assert "another recording of that name" in run("summarize", out, copy, status=1).stderr


def test_a_doubtful_clock_time_is_left_empty(model, audio, tmp_path):
    path = min(audio.iterdir())
    samples, rate = soundfile.read(path)
    with soundfile.SoundFile(path, "w", rate, 1) as file:
        file.comment = "Recorded at 12:00:00 09/09/2024 (UTC)"
        file.write(samples)
    command = ["detect", model, path, "-o", tmp_path / "out.csv"]
    assert "by its header" in run(*command).stderr
    assert {row["clock_time"] for row in rows(command[-1])} == {""}
    run(*command, "--clock", "header", "--overwrite")
    assert {row["clock_time"][:16] for row in rows(command[-1])} == {"2024-09-09T12:00"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_odd_names_are_detected_and_summarized(model, audio, tmp_path):
    source = min(audio.iterdir())
    for odd in (os.fsdecode(b"m\xe9"), "m%E9", " a", "a\tb\r\n", "=a"):
        shutil.copy(source, audio / f"{odd}_20240501_000000.wav")
    run("detect", model, audio, "-o", tmp_path / "out.csv")
    table = read_event_table(tmp_path / "out.csv")
    for spelling in ("./m%E9", "m%E9", "./ a", "a%09b%0D%0A", "=a"):
        assert table[f"{spelling}_20240501_000000.wav"] == table[source.name]
    assert not run("summarize", tmp_path / "out.csv", audio, "-o", tmp_path / "s.csv").stderr
    run("detect", model, audio, "-o", tmp_path / "raven", "--format", "raven")
    assert len(list((tmp_path / "raven").iterdir())) == 8
    (odd,) = audio.glob(os.fsdecode(b"m\xe9*"))
    run("detect", model, odd, "-o", tmp_path / "one.csv", "--plot", tmp_path / "one.png")


def test_names_on_windows(monkeypatch):
    paths = [r"D:\may\a.wav", r"E:\may\a.wav", r"\\nas\share\a.wav"]
    with monkeypatch.context() as patch:
        patch.setattr(os, "path", ntpath)
        across = _names.relative_names(paths, [ntpath.dirname(path) for path in paths])
        from_root = _names.relative_names(paths[:1], ["D:\\"])
    assert across == ["D/may/a.wav", "E/may/a.wav", "nas/share/a.wav"]
    assert from_root == ["may/a.wav"]


def test_clock_times_and_raven_paths(model, audio, tmp_path):
    shutil.copy(min(audio.iterdir()), audio / "plain.wav")
    run("detect", model, audio, "-o", tmp_path / "out.csv", "--recorder-timezone", "UTC-3")
    first, *_, last = rows(tmp_path / "out.csv")
    offset = np.datetime64(first["clock_time"][:-6]) - np.datetime64("2024-05-01T00:59:59")
    assert offset / np.timedelta64(1, "s") == pytest.approx(float(first["onset"]), abs=1e-3)
    assert (first["clock_time"][-6:], last["clock_time"]) == ("-03:00", "")
    run("detect", model, audio, "-o", tmp_path / "all.selections.txt")
    run("detect", model, audio, "-o", tmp_path / "each", "--format", "raven")
    for name in ("all.selections.txt", "each/plain.Table.1.selections.txt"):
        assert rows(tmp_path / name, "\t")[-1]["Begin Path"] == str(audio / "plain.wav")
    starts = {"plain.wav": datetime(2024, 5, 1)}
    outputs = [tmp_path / name for name in ("out.csv", "all.selections.txt", "each")]
    plain, *others = (summarize(path, audio, start_times=starts) for path in outputs)
    for summary in others:
        pd.testing.assert_frame_equal(summary, plain)
    shutil.move(audio / "plain.wav", audio / "5E90A4D4.WAV")
    assert "no time zone" in run("detect", model, audio, "-o", tmp_path / "mixed.csv").stderr


def test_thresholds(model, audio, tmp_path, write):
    run("detect", model, audio, "-o", tmp_path / "all.csv")
    everything = rows(tmp_path / "all.csv")
    best = max(float(row["score"]) for row in everything if row["event_label"] == "bird")
    table = write(
        f"Mine\nLabel;Threshold;n\nBird;{best!r};4\nalarm;;2\nfox;0,5;1\n".replace(".", ",")
    )
    notes = run("detect", model, audio, "-o", tmp_path / "out.csv", "--thresholds", table).stderr
    kept = [
        r | {"detected_with": r["detected_with"] + " left_out=1"}
        for r in everything
        if r["event_label"] == "engine" or (r["event_label"], float(r["score"])) == ("bird", best)
    ]
    assert rows(tmp_path / "out.csv") == kept != everything
    for remark in ("not reachable for alarm", "no row for engine", "doesn't detect fox"):
        assert remark in notes
    for text, cause in [("bird,80", "0 to 1"), ("bird,0,8", "more cells"), ("fox,1", "none of")]:
        options = ["-o", tmp_path / "x.csv", "--thresholds", write(f"label,threshold\n{text}")]
        assert cause in run("detect", model, audio, *options, status=1).stderr


def test_clips_share_batches_and_a_broken_one_is_named(model, wav, tmp_path, monkeypatch):
    paths = [wav(f"in/{index:02}.wav", 0.2, 16_000) for index in range(40)]
    soundfile.write(paths[5], np.full(3200, np.nan), 16_000, "FLOAT")
    sizes, predict = [], Pipeline.predict
    monkeypatch.setattr(Pipeline, "predict", lambda m, X: sizes.append(len(X)) or predict(m, X))
    result = run("detect", model, tmp_path / "in", "-o", tmp_path / "out.csv", status=3)
    assert "05.wav has NaN" in result.stderr
    assert len(read_event_table(tmp_path / "out.csv")) == 39
    assert max(sizes) > len(sizes)


@given(st.lists(st.floats(0, 4000), max_size=200))
def test_batches_hold_each_file_once_and_little_audio(lengths):
    batches = _workers.make_batches(dict(enumerate(lengths)))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all(len(batch) == 1 or sum(lengths[i] for i in batch) < 601 for batch in batches)


def test_only_large_jobs_start_workers(monkeypatch):
    monkeypatch.setattr(_workers, "count_cores", lambda: 3)
    assert _workers.count_workers(None, 20, 600) == 1
    assert _workers.count_workers(None, 20, 36_000) == 3
    assert _workers.count_workers(None, 1, 36_000) == 1


# Stands in for the model in a worker process, so that none has to load torch.
_FAKE_MODEL = """
import os, sys, types
class Model:
    classes_, localizes = ["x"], False
    def predict(self, paths):
        from sklearn_sed import Events
        for path in paths:
            marker = path.with_suffix(".killed")
            if path.stem == "deadly" or (path.stem == "once" and not marker.exists()):
                marker.touch()
                os._exit(9)
        return [Events([(0, 0.1, path.stem)]) for path in paths]
models = types.SimpleNamespace(load_for_prediction=lambda *_: Model())
sys.modules["sklearn_sed.cli._models"] = models
"""


def test_a_dying_worker_costs_only_its_file(wav, write, tmp_path, monkeypatch):
    for name in ["a", "b", "c", "d", "deadly", "once"]:
        wav(f"in/{name}.wav", 0.2)
    site = write(_FAKE_MODEL, "site/sitecustomize.py").parent
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    out = tmp_path / "out.csv"
    result = run("detect", write("x", "model"), tmp_path / "in", "-o", out, "-j", 2, status=3)
    assert "deadly.wav ended its worker" in result.stderr
    assert [row["event_label"] for row in rows(out)] == ["a", "b", "c", "d", "once"]


def test_detect_itself_needs_no_heavy_library(audio, write, tmp_path):
    code = _FAKE_MODEL + "from sklearn_sed.cli import app\napp(standalone_mode=False)\n"
    code += 'sys.exit(len({"torch", "sklearn", "scipy", "pandas", "joblib"} & set(sys.modules)))'
    options = ["-o", tmp_path / "out.csv", "--thresholds", write("label,threshold\nx,0\n")]
    command = [sys.executable, "-c", code, "detect", write("x", "model"), audio, *options]
    subprocess.run(command, check=True)
    assert len(rows(tmp_path / "out.csv")) == 3


def test_a_cluster_loses_nothing_when_a_worker_dies(wav, write, tmp_path, monkeypatch):
    from distributed import LocalCluster

    names = [wav(f"in/{name}.wav", 0.2).name for name in ("a", "once", "z")]
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=1, threads_per_worker=1, preload=[_FAKE_MODEL], **options) as far:
        monkeypatch.chdir(tmp_path)
        run("detect", write("x", "m"), "in", "-o", "out.csv", "--scheduler", far.scheduler_address)
    assert (tmp_path / "in/once.killed").exists()
    assert read_event_table("out.csv") == {name: Events([(0, 0.1, name[:-4])]) for name in names}
