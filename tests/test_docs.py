"""The README, the manual and the examples run as written; only the training is cut short."""

import re
import runpy
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
import soundfile
from helpers import ROOT
from typer.testing import CliRunner

import sklearn_sed
from sklearn_sed.cli import app
from sklearn_sed.datasets import make_soundscapes
from sklearn_sed.detectors.neural._trainer import Trainer
from sklearn_sed.io import read_event_table, write_event_table, write_events

# The speed page needs other computers; test_cluster.py runs its like on this one.
PAGES = [ROOT / "README.md", *sorted(p for p in ROOT.glob("docs/*.md") if p.stem != "speed")]
pytestmark = pytest.mark.filterwarnings("ignore:.*non-interactive")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture(autouse=True)
def users_folder(corpus, scenes, yamnet_with_classes, tmp_path, monkeypatch):
    def one_step(self, job, corpus, name, seed, plan=None, key=None, train=Trainer.train):
        brief = replace(plan or self.plan, max_epochs=1, steps_per_epoch=1)
        train(self, job, corpus, name, seed, brief, key)

    monkeypatch.setattr(Trainer, "train", one_step)
    monkeypatch.setenv("SKLEARN_SED_WEIGHTS", str(yamnet_with_classes))
    monkeypatch.chdir(tmp_path)
    table = dict(list(read_event_table(corpus / "events.tsv").items())[:4])
    write_event_table(table, "labels.csv")
    for folder in ("recordings", "new", "noise", "clips/a", "clips/b"):
        (tmp_path / folder).mkdir(parents=True)
    for name, folder in zip(table, ["clips/a", "clips/b"] * 2, strict=True):
        shutil.copy(corpus / name, "recordings")
        shutil.copy(corpus / name, folder)
    soundfile.write("new/dawn.wav", scenes.data[15].samples, 16_000)
    soundfile.write("noise/wind.wav", np.random.default_rng(0).normal(0, 0.01, 48_000), 16_000)
    yield
    plt.close("all")


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.stem)
def test_python_blocks(page):
    names = {}
    for code in blocks(page, "python"):
        exec(code, names)
    assert any(getattr(v, "__module__", "").startswith("sklearn_sed") for v in names.values())


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_commands(page, monkeypatch):
    def review(address):
        raise KeyboardInterrupt

    monkeypatch.setattr("webbrowser.open", review)
    for folder in ("metadata_dev", "outputs"):
        write_events([(0, 1, 3, 10, 0)], f"{folder}/a.csv", "dcase_polar")
    write_event_table({"20240501_053000.wav": [(0, 1, "bird")]}, "reference.csv")
    Path("new/dawn.wav").rename("new/20240501_053000.wav")
    lines = "".join(blocks(ROOT / page, "sh")).splitlines()
    commands = [shlex.split(line, comments=True) for line in lines if "sklearn-sed " in line]
    for command in commands:
        if command[1] != "demo":
            result = CliRunner().invoke(app, command[1:])
            assert result.exit_code == 0, (command, result.output)
    assert [*read_event_table("detections.csv")] == [path.name for path in Path("new").iterdir()]


def run_example(name, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    runpy.run_path(str(ROOT / "examples" / f"plot_{name}.py"), run_name="__main__")


@pytest.mark.parametrize("name", sorted(path.stem[5:] for path in ROOT.glob("examples/*.py")))
def test_examples_say_that_their_data_are_synthetic(name, monkeypatch, capsys):
    def fewer(count=None, **options):
        return make_soundscapes(4, duration=4, **options)

    monkeypatch.setattr("sklearn_sed.datasets.make_soundscapes", fewer)
    run_example(name, monkeypatch)
    assert "synthetic" in capsys.readouterr().out.lower()


def test_examples_take_real_layouts(tmp_path, monkeypatch, capsys):
    scenes = make_soundscapes(2, duration=4, mic_positions="tetrahedral")
    for fold, recording, events in zip((1, 3), scenes.data, scenes.target, strict=True):
        tut = [f"audio/{scene}/{fold}.wav" for scene in ("home", "residential_area")]
        for name in [*tut, f"mic_dev/fold{fold}_a.wav"]:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(name, recording.samples.T, recording.sample_rate)
        write_events(
            events, f"metadata_dev/fold{fold}_a.csv", "dcase_polar", classes=scenes.classes
        )
        for name in tut:
            scene = name.split("/")[1]
            write_events(events, f"meta/{scene}/{fold}.ann")
            write_event_table({name: []}, f"evaluation_setup/{scene}_fold{fold}_test.txt", "tut")
    shutil.copy("labels.csv", "recordings")
    run_example("quick_start", monkeypatch, "recordings")
    run_example("gmm_against_lstm", monkeypatch, ".")
    run_example("seld_transfer", monkeypatch, ".")
    output = capsys.readouterr().out
    assert "synthetic" not in output.lower()
    assert output.count("residential_area") == 2 and "SEL to SED (BGRU)" in output


def test_the_reference_lists_every_public_name():
    listed = (ROOT / "docs" / "api.rst").read_text().split()
    names = {name for name in sklearn_sed.__all__ if name != "__version__"}
    for module in ("datasets", "io", "metrics", "nn", "plot"):
        names |= {f"{module}.{name}" for name in getattr(sklearn_sed, module).__all__}
    assert names - set(listed) == {"metrics.Interval", "metrics.SELDScores", "nn.Augmentation"}
