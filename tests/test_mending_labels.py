"""From evaluate's errors, through review, to the labels that train reads."""

import shlex
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from helpers import run
from test_review_page import answer, client_of

from sklearn_sed import Event, Events
from sklearn_sed.datasets import load_folder
from sklearn_sed.exceptions import InputError
from sklearn_sed.io import read_event_table, write_event_table
from sklearn_sed.metrics import error_table
from sklearn_sed.review import Detection, Verdict, VerdictFile, verdicts_to_events, write_errors

GMM = ["--model", "gmm", "--set", "n_components=4"]
LABELS = [Event(t, t + 0.5, "Wren", azimuth=10 * t) for t in (1, 2, 3, 4)]


def queue(client, order="best"):
    return client.get(f"/api/next?size=48&order={order}").json


def on(event):
    return Detection("a.wav", replace(event, azimuth=None, label=event.label.lower()))


def test_verdicts_on_the_errors_mend_the_labels(corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = dict(list(read_event_table(corpus / "events.tsv").items())[:8])
    (tmp_path / "audio").mkdir()
    for name in truth:
        shutil.copy(corpus / name, "audio")
    first, second, *_ = truth
    # The first recording was never labelled, and the second has a label on nothing.
    labels = {name: list(events) for name, events in truth.items() if name != first}
    labels[second].append(stray := Event(0, 0.05, truth[first][0].label))
    write_event_table(labels, "labels.csv")
    given = ["audio", "-a", "labels.csv", "--unlabelled", "background", *GMM, "--folds", "2"]
    run("evaluate", *given, "--errors", "errors.csv", "--confusion", "matrix.csv")

    errors, matrix = pd.read_csv("errors.csv"), pd.read_csv("matrix.csv", index_col=0).to_numpy()
    assert matrix[:-1].sum() == sum(map(len, labels.values()))
    assert (errors["source"] == "reference").sum() == matrix[:-1].sum() - matrix.trace()
    with client_of(*(tmp_path / name for name in ("errors.csv", "audio", "v.csv"))) as client:
        items = queue(client)
        assert [item["box"]["onset"] for item in items] == pytest.approx(list(errors["onset"]))
        for item in items:
            box = item["box"]
            is_real = any(
                e.label == box["label"] and e.onset < (box["onset"] + box["offset"]) / 2 < e.offset
                for e in truth[item["filename"]]
            )
            answer(client, "accept" if is_real else "reject", item["index"])
        command = shlex.split(client.get("/api/overview").json["train_command"])

    data = load_folder("audio", ["labels.csv", "v.csv"], unlabelled="background")
    mended = dict(zip(data.filenames, data.target, strict=True))
    assert stray not in mended[second] and set(truth[second]) <= set(mended[second])
    assert len(mended[first]) and all(events.is_complete for events in data.target)
    monkeypatch.chdir("audio")
    assert f"with {sum(map(len, data.target))} events" in run(*command[1:]).output
    assert (tmp_path / "better.sed").exists() and "gmm" in command


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--errors", "errors.xlsx"], ".csv"),
        (["--confusion", "matrix.doc"], ".png"),
        (["--errors", "audio/errors.csv"], "mistaken for labels"),
        (["--errors", "x.csv", "--confusion", "x.csv"], "a file each"),
        (["--errors", "old.csv"], "--overwrite"),
    ],
)
def test_bad_outputs_are_refused_before_the_training(
    options, message, wav, write, tmp_path, monkeypatch
):
    wav("audio/a.wav"), write("", "old.csv"), monkeypatch.chdir(tmp_path)
    assert message in run("evaluate", "audio", *options, status=1).output


def test_a_saved_model_with_tags_and_outside_background(model, gmm, corpus, tmp_path):
    for folder, name in (("audio", "site0_12.wav"), ("noise", "site1_13.wav")):
        (tmp_path / folder).mkdir()
        shutil.copy(corpus / name, tmp_path / folder)
    places = [tmp_path / name for name in ("errors.tsv", "audio", "v.csv")]
    write_event_table({"site0_12.wav": Events(tags=["=1+1"])}, tmp_path / "tags.csv")
    options = ["--model", model, "-a", tmp_path / "tags.csv", "--background", tmp_path / "noise"]
    outputs = ["--errors", places[0], "--confusion", tmp_path / "matrix.png"]
    assert "Leaving out" in run("evaluate", places[1], *options, *outputs).output
    assert (tmp_path / "matrix.png").exists() and "\t'=1+1\t" in places[0].read_text()
    with client_of(*places) as client:
        found = gmm.predict([corpus / "site0_12.wav"])[0]
        assert sorted(item["box"]["label"] for item in queue(client)) == found.labels


def test_the_page_tells_labels_from_detections(wav, tmp_path):
    wav("audio/a.wav", seconds=8)
    found = [Event(1, 1.5, "owl", score=0.6), Event(6, 7, "owl", score=0.9)]
    places = [tmp_path / name for name in ("errors.csv", "audio", "v.csv")]
    write_errors(error_table({"a.wav": LABELS[:2]}, {"a.wav": found}), places[0])
    with client_of(*places) as client:
        assert [(item["box"]["onset"], item["note"].split(".")[0]) for item in queue(client)] == [
            (6, "Detected, but not labelled"),
            (1, "Detected, but labelled Wren"),
            (1, "Labelled, but the model hears owl"),
            (2, "Labelled, but not detected"),
        ]
        assert [item["is_label"] for item in queue(client, "labels")] == [True, True, False, False]
        assert "-a YOUR_LABELS" in client.get("/api/overview").json["train_command"]
    places[0].write_text(places[0].read_text().replace("reference", "mine", 1))
    with pytest.raises(InputError, match="row 4: source"), client_of(*places):
        pass


def test_a_verdict_on_a_label_replaces_it(wav, tmp_path):
    wav("audio/a.wav", seconds=8)
    write_event_table({"a.wav": LABELS}, tmp_path / "labels.csv")
    verdicts = [
        Verdict.reject(on(LABELS[0])),
        Verdict.accept(on(LABELS[1]), label="owl"),
        Verdict.accept(Detection("a.wav", Event(2.1, 2.5, "owl", score=0.9))),
        Verdict.accept(on(LABELS[2]), offset=4.4),
        Verdict.reject(on(replace(LABELS[3], score=0.9))),  # a detection, and not the label
    ]
    with VerdictFile(tmp_path / "v.csv") as file:
        for verdict in verdicts:
            file.add(verdict)
    sources = [tmp_path / "v.csv", tmp_path / "labels.csv"]
    expected = [replace(LABELS[1], label="owl"), replace(LABELS[2], offset=4.4), LABELS[3]]
    assert load_folder(tmp_path / "audio", sources, classes=["Wren"]).target[0] == expected


def test_a_second_round_corrects_the_first():
    wren, added = Event(1, 2, "wren"), Event(5, 6, "wren")
    verdicts = [
        Verdict.accept(on(wren), offset=3),
        Verdict.accept(on(replace(wren, offset=3)), label="owl"),
        Verdict.missed("a.wav", added),
        Verdict.reject(on(added)),
    ]
    for order in (verdicts, verdicts[::-1]):
        assert verdicts_to_events(order, {"a.wav": [wren]})["a.wav"] == [Event(1, 3, "owl")]


def test_a_label_renamed_to_a_class_that_has_the_call_is_one_event():
    wren, owl = Event(1, 2, "wren"), Event(1.1, 2, "owl")
    verdicts = [Verdict.accept(on(wren), label="owl")]
    assert verdicts_to_events(verdicts, {"a.wav": [wren, owl]})["a.wav"] == [owl]


def test_the_format_of_the_labels_does_not_apply_to_the_verdicts(wav, write, tmp_path):
    wav("audio/a.wav"), write("1,0.5,wren\n2,0.5,wren\n", "labels/a.csv")
    with VerdictFile(tmp_path / "v.csv") as file:
        file.add(Verdict.reject(on(LABELS[0])))
    sources = [tmp_path / "labels", tmp_path / "v.csv"]
    data = load_folder(tmp_path / "audio", sources, format="sonic_visualiser")
    assert data.target[0] == [Event(2, 2.5, "wren")]
