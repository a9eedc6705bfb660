import json
import shutil

import pytest
import soundfile
from helpers import DATA, run
from sklearn.pipeline import Pipeline

from sklearn_sed import CRNNSELD, CRNNDetector
from sklearn_sed._core import merge_spans
from sklearn_sed.datasets import load_folder
from sklearn_sed.io import load_model, read_event_table, read_events, save_model, write_events

QUICK = ["--set", "max_epochs=1", "--set", "filters=4,4", "--set", "batch_size=2"]


@pytest.fixture
def audio(corpus, tmp_path):
    """Three recordings that a test may change."""
    (tmp_path / "audio/deep").mkdir(parents=True)
    for source, name in zip(sorted(corpus.glob("*.wav")), ["a", "b", "deep/a"], strict=False):
        shutil.copy(source, tmp_path / f"audio/{name}.wav")
    return tmp_path / "audio"


def test_train_shows_the_data_and_can_transfer(corpus, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    result = run(
        "train", corpus, "-a", corpus / "events.tsv", "-o", first, *QUICK, "--set", "n_mels=16"
    )
    assert "16 recordings, 1.6 minutes" in result.stdout
    assert "engine" in result.stdout
    assert isinstance(load_model(first)[-1], CRNNDetector)
    run("train", corpus, "-o", second, "--transfer-from", first, "--set", "max_epochs=0")
    assert (load_model(second)[0].n_mels, load_model(second)[-1].filters) == (16, (4, 4))
    assert "--overwrite" in run("train", corpus, "-o", first, status=1).stderr


def test_directions_choose_the_localizer(array_scenes, tmp_path, write):
    classes = write("\n".join(array_scenes.classes), "classes")
    (tmp_path / "in").mkdir()
    for index in range(2):
        soundfile.write(tmp_path / f"in/{index}.wav", array_scenes.data[index].samples.T, 16_000)
        path = tmp_path / f"in/{index}.csv"
        write_events(array_scenes.target[index], path, "dcase_polar", classes=array_scenes.classes)
    model, out, dcase = (
        tmp_path / "model",
        tmp_path / "out",
        ["--format", "dcase", "--classes", classes],
    )
    run("train", tmp_path / "in", "-o", model, "--array", "tetrahedral", *dcase, *QUICK)
    assert isinstance(load_model(model)[-1], CRNNSELD)
    run(
        "detect",
        model,
        tmp_path / "in",
        "-o",
        out,
        *dcase,
        "--set",
        "threshold=0",
        "--plot",
        out / "p.png",
    )
    written = read_events(out / "1.csv", "dcase_polar")
    # With no threshold, both classes are active throughout, from one source or more.
    assert [
        merge_spans([(e.onset, e.offset) for e in written if e.label == k]).tolist() for k in (0, 1)
    ] == [[[0, 6]]] * 2
    report = json.loads(run("score", tmp_path / "in", out, *dcase, "--json").stdout)
    assert report["scores"]["localization_recall"]["value"] > 0.5


def test_detect_to_a_table_and_to_raven(model, gmm, audio, tmp_path):
    names = ["a.wav", "b.wav", "deep/a.wav"]
    expected = dict(zip(names, gmm.predict([audio / name for name in names]), strict=True))
    run("detect", model, audio, "-o", tmp_path / "all.csv")
    assert read_event_table(tmp_path / "all.csv") == expected
    run(
        "detect",
        model,
        audio,
        "-o",
        tmp_path / "raven",
        "--format",
        "raven",
        "--plot",
        tmp_path / "png",
    )
    assert list(load_folder(audio, tmp_path / "raven").target) == list(expected.values())
    assert (tmp_path / "png/deep/a.png").read_bytes().startswith(b"\x89PNG")
    assert not list(tmp_path.glob(".*"))


def test_detect_never_overwrites_unasked(model, audio):
    (audio / "b.txt").write_text("mine")
    assert (
        "b.txt exists"
        in run("detect", model, audio, "-o", audio, "--format", "audacity", status=1).stderr
    )
    assert (audio / "b.txt").read_text() == "mine"
    assert not (audio / "a.txt").exists()
    run("detect", model, audio, "-o", audio, "--format", "audacity", "--overwrite")
    assert len(read_events(audio / "b.txt")) > 0


def test_a_broken_file_is_skipped_and_can_be_retried(model, audio, tmp_path):
    out = tmp_path / "out.tsv"
    (audio / "broken.wav").write_text("not audio")
    assert "broken.wav" in run("detect", model, audio, "-o", out, status=3).stderr
    assert len(read_event_table(out)) == 3
    assert "3 of 4" in run("detect", model, audio, "-o", out, status=3).stderr
    shutil.copy(audio / "a.wav", audio / "broken.wav")
    text = out.read_text()
    out.write_text(text + "edited")
    run("detect", model, audio, "-o", out, status=1)
    out.write_text(text)
    run("detect", model, audio, "-o", out)
    assert len(read_event_table(out)) == 4


def test_an_interrupted_run_resumes(model, audio, tmp_path, monkeypatch):
    calls, predict = [], Pipeline.predict

    def interrupted_once(self, X):
        calls.append(X)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return predict(self, X)

    monkeypatch.setattr(Pipeline, "predict", interrupted_once)
    run("detect", model, audio, "-o", tmp_path / "out.tsv", status=130)
    assert not (tmp_path / "out.tsv").exists()
    run("detect", model, audio, "-o", tmp_path / "out.tsv")
    assert len(calls) == 4
    run("detect", model, audio, "-o", tmp_path / "whole.tsv")
    assert (tmp_path / "out.tsv").read_text() == (tmp_path / "whole.tsv").read_text()


def test_evaluate_cross_validates(corpus, tmp_path):
    options = ["--model", "gmm", "--set", "n_components=2", "--groups", r"site(\d)", "--folds", 2]
    result = run("evaluate", corpus, *options, "--json", "--plot", tmp_path / "busiest.svg")
    report = json.loads(result.stdout)
    f1 = report["scores"]["segment_f1"]
    assert 0.7 < f1["low"] < f1["value"] < f1["high"] <= 1
    assert [row["label"] for row in report["classes"]] == ["alarm", "bird", "engine"]
    assert (tmp_path / "busiest.svg").stat().st_size > 0


def test_evaluate_leaves_out_what_a_saved_model_has_seen(corpus, gmm, tmp_path):
    data = load_folder(corpus)
    for count, tested, held_out in [(12, 4, True), (16, 16, False)]:
        model = Pipeline([(name, type(step)()) for name, step in gmm.steps])
        save_model(model.fit(data.data[:count], data.target[:count]), tmp_path / "model")
        report = json.loads(run("evaluate", corpus, "--model", tmp_path / "model", "--json").stdout)
        assert (report["recordings"], report["held_out"]) == (tested, held_out)


@pytest.mark.parametrize("version", ["2020", "2022"])
def test_score_matches_the_organisers(version):
    folder = DATA / "seld_scores"
    options = ["--format", "dcase_polar", "--version", version, "--json"]
    scores = json.loads(run("score", folder / "reference", folder / "system", *options).stdout)[
        "scores"
    ]
    expected = json.loads((folder / "expected.json").read_text())["all"]
    f1 = expected["2020" if version == "2020" else "2022 micro"]["f1"]
    assert scores["seld_f1"]["value"] == pytest.approx(f1, abs=1e-4)


def test_score_tables_and_single_files(write):
    reference = write("a.wav\thome\t0\t2\t[red]x\x1b\nb.wav\thome\t0\t2\ty\n", "ref.txt")
    output = run("score", reference, write("audio/a.wav\t0\t1\t[red]x\x1b\n", "est.txt")).stdout
    assert "0.750" in output
    assert "[red]x\\x1b" in output
    single = run("score", write("0\t2\tx\n", "ref.ann"), write("0\t1\tx\n", "est.txt"), "--json")
    assert json.loads(single.stdout)["scores"]["segment_error_rate"]["value"] == 0.5
    assert "z.wav" in run("score", reference, write("z.wav\t0\t1\tx\n"), status=1).stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train missing -o {out}", "missing is not a folder"),
        ("train {corpus} -o {out} --model svm", "--model must be one of"),
        ("train {corpus} -o {out} --set max_epoch=3", "Did you mean max_epochs?"),
        ("train {corpus} -o {out} --set max_epochs=many", "max_epochs must be"),
        ("train {corpus} -o {out} --model seld", "mono"),
        ("detect {corpus}/events.tsv {corpus} -o {out}.csv", "not a file from save_model"),
        ("detect {model} {corpus} -o {out}", "--format raven"),
        ("detect {model} {corpus} -o {out} --format dcase", "finds none"),
        ("detect {model} {corpus} -o {out}.csv --set n_mels=3", "can't change n_mels"),
        ("evaluate {corpus} --segment 0", "segment must be"),
    ],
)
def test_user_errors_are_one_line(command, message, corpus, model, tmp_path):
    args = [
        part.format(corpus=corpus, model=model, out=tmp_path / "out") for part in command.split()
    ]
    last = run(*args, status=1).stderr.splitlines()[-1]
    assert last.startswith("Error: ")
    assert message in last


def test_demo():
    output = run("demo", "--epochs", 1).stdout
    assert "mel + CRNN" in output
    assert "from SEL: cnn + bgru" in output


def test_low_scores_are_explained(corpus, write):
    partial = write(
        "filename,onset,offset,label\nsite0_00.wav,0,1,rare\nsite1_01.wav,0,1,x", "p.csv"
    )
    assert "lacks 14 of the 16" in run("score", corpus / "events.tsv", partial).stderr
    result = run("evaluate", corpus, "-a", partial, "--unlabelled", "skip", "--model", "gmm")
    assert "in one group only will score 0: rare, x." in result.stderr
