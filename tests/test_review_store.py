"""Verdicts, their file and the queues, without a server."""

import csv
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st

from sklearn_sed import Event, Events
from sklearn_sed.exceptions import InputError
from sklearn_sed.io import read_event_table
from sklearn_sed.review import (
    ORDERS,
    Detection,
    Verdict,
    VerdictFile,
    order_queue,
    verdicts_to_events,
)
from sklearn_sed.review._session import Session


def found(onset, label="wren", name="a.wav", score=0.75):
    return Detection(name, Event(onset, onset + 0.5, label, score=score))


def one_of_each():
    return [
        Verdict.accept(found(1.123456789)),
        Verdict.reject(found(2)),
        Verdict.accept(found(3), onset=3.25, low_frequency=2000, high_frequency=4000),
        Verdict.skip(found(4, name="b.wav")),
        Verdict.missed("a.wav", (6, 7, "owl")),
        Verdict.accept(found(5), label="robin"),
    ]


@pytest.fixture
def path(tmp_path):
    with VerdictFile(tmp_path / "verdicts.csv") as store:
        for verdict in one_of_each():
            store.add(verdict)
    return store.path


def resave(path, change=lambda rows: rows, separator=",", end="\r\n"):
    with open(path, newline="") as file:
        rows = change(list(csv.reader(file)))
    path.write_bytes(end.join(separator.join(row) for row in rows).encode("utf-8-sig"))


def test_each_kind_of_verdict_teaches_what_it_should(path):
    adjusted = Event(3.25, 3.5, "wren", low_frequency=2000, high_frequency=4000)
    events = [(1.123456789, 1.623456789, "wren"), adjusted, (6, 7, "owl"), (5, 5.5, "robin")]
    spans = [(2, 2.5, "wren"), (3, 3.5, "wren"), (5, 5.5, "wren")]
    expected = {"a.wav": Events(events, reviewed=spans), "b.wav": Events(reviewed=[])}
    assert read_event_table(path) == verdicts_to_events(one_of_each()) == expected
    with VerdictFile(path) as store:
        assert list(store) == one_of_each()
        kinds = [verdict.kind for verdict in store]
    assert kinds == ["accepted", "rejected", "adjusted", "skipped", "added", "relabelled"]


def test_verdicts_join_earlier_labels():
    known = {"a.wav": Events([(8, 9, "wren")], reviewed=[]), "b.wav": [], "c.wav": None}
    verdicts = [Verdict.reject(found(1)), Verdict.reject(found(1, name="b.wav"))]
    assert verdicts_to_events(verdicts, known) == {
        "a.wav": Events([(8, 9, "wren")], reviewed=[(1, 1.5, "wren")]),
        "b.wav": Events(),
        "c.wav": Events(reviewed=[]),
    }
    tagged = verdicts_to_events([Verdict.accept(found(1))], {"a.wav": Events(tags=["wren"])})
    assert tagged["a.wav"].known("wren").tolist() == [[1, 1.5]]


LABELS = ["wren", "=1+1", "'=x", 'a,"b"', "x;y", "mésange", "<b>", "NA", "007", "a\tb"]
STEP = st.tuples(st.integers(0, 6), st.integers(0, 3), st.sampled_from(LABELS))


@given(st.lists(STEP, max_size=12))
def test_the_file_always_teaches_what_the_standing_verdicts_do(steps):
    with tempfile.TemporaryDirectory() as folder:
        store, history = VerdictFile(Path(folder, "v.csv")), [{}]
        for number, (action, index, label) in enumerate(steps):
            item = found(index / 3, LABELS[index], f"-{index % 2} é.wav" if index else "a.wav")
            if action == 6:
                store.close()
                store, history = VerdictFile(store.path), history[-1:]
            elif action == 5 and len(history) > 1:
                store.undo(
                    next(v for v in store if v.id not in {w.id for w in history[-2].values()})
                )
                history.pop()
            elif action < 5:
                verdict = [
                    Verdict.accept(item, label=label),
                    Verdict.accept(item, offset=9),
                    Verdict.reject(item),
                    Verdict.skip(item),
                    Verdict.missed(item.filename, (20 + number, 40, label)),
                ][action]
                store.add(verdict)
                history.append(history[-1] | {index if action < 4 else verdict.id: verdict})
            assert set(store) == set(history[-1].values())
            table = read_event_table(store.path)
            assert table == verdicts_to_events(store, dict.fromkeys(table))
        store.close()


def test_a_verdict_and_its_undoing_touch_only_the_end_of_the_file(path, monkeypatch):
    before, synced = path.read_bytes(), []
    with VerdictFile(path) as store:
        monkeypatch.setattr(os, "fsync", synced.append)
        monkeypatch.delattr(os, "replace")
        store.add(Verdict.accept(found(9)))
        assert len(synced) == 1 and path.read_bytes().startswith(before)
        store.undo()
    assert len(synced) == 2 and path.read_bytes() == before


def test_undo_brings_back_each_earlier_verdict_after_reopening(path):
    changes = [Verdict.accept(found(2), label="owl"), Verdict.accept(found(2), offset=2.25)]
    for verdict in changes:
        with VerdictFile(path) as store:
            store.add(verdict)
    for expected in (changes[0], Verdict.reject(found(2))):
        with VerdictFile(path) as store:
            assert store.undo() == expected
    with VerdictFile(path) as store:
        assert set(store) == set(one_of_each())


def test_a_changed_band_is_an_adjustment_also_after_reopening(tmp_path):
    items = [
        Detection("a.wav", Event(t, t + 1, "wren", low_frequency=1000, high_frequency=2000))
        for t in (1, 3)
    ]
    verdicts = [Verdict.accept(items[0]), Verdict.accept(items[1], high_frequency=3000)]
    with VerdictFile(tmp_path / "v.csv") as store:
        for verdict in verdicts:
            store.add(verdict)
    with VerdictFile(store.path) as store:
        assert [v.kind for v in store] == [v.kind for v in verdicts] == ["accepted", "adjusted"]


def test_a_failed_write_changes_nothing(path, monkeypatch):
    def fail(_):
        raise OSError("No space left on device")

    before = path.read_bytes()
    with VerdictFile(path) as store:
        monkeypatch.setattr(os, "fsync", fail)
        with pytest.raises(OSError, match="No space"):
            store.add(Verdict.accept(found(9)))
        assert list(store) == one_of_each() and path.read_bytes() == before


@pytest.mark.filterwarnings("ignore:Dropped the unfinished")
def test_a_file_cut_anywhere_keeps_its_whole_verdicts(path):
    data = path.read_bytes()
    *_, before, event_end, _ = (i for i, byte in enumerate(data) if byte == ord("\n"))
    for size in [*range(before, len(data), 7), event_end - 1, event_end, len(data) - 1]:
        path.write_bytes(data[:size])
        expected = one_of_each()[: 5 + (size >= event_end)]
        with VerdictFile(path) as store:
            assert list(store) == expected
        assert read_event_table(path) == verdicts_to_events(expected)


def test_a_spreadsheet_may_sort_round_and_annotate(path):
    def edit(rows):
        def local(cell):
            is_number = cell.replace(".", "").isdigit()
            return f"{float(cell):.2f}".replace(".", ",") if is_number else cell

        body = sorted(([*map(local, row), "faint"] for row in rows[1:]), key=lambda row: row[1])
        return [[*rows[0], "My notes"], *body[::-1]]

    resave(path, edit, ";")
    detections = {"a.wav": [found(t).event for t in (1.123456789, 1.14, 2, 3, 5, 8)]}
    with VerdictFile(path) as store:
        session = Session(detections, store)
        kinds = {index: verdict.kind for index, verdict in session.verdict_of.items()}
        assert kinds == {0: "accepted", 2: "rejected", 3: "adjusted", 4: "relabelled"}
        session.record(Verdict.reject(session.items[0]))
        assert len(store) == 6
    assert path.read_text().count("faint") == 9
    assert read_event_table(path)["a.wav"].labels == ["owl", "robin", "wren"]


def test_r_may_fill_the_empty_cells(path):
    resave(path, lambda rows: [[cell or "NA" for cell in row] for row in rows], end="\n")
    with VerdictFile(path) as store:
        assert list(store) == one_of_each()
    assert read_event_table(path) == verdicts_to_events(one_of_each())


def test_a_stale_copy_saved_during_a_review_loses_nothing(path):
    stale = path.read_bytes()
    with VerdictFile(path) as store:
        store.undo()
        store.add(Verdict.accept(found(8)))
        path.write_bytes(stale.replace(b"owl", b"barn owl"))
        with pytest.warns(UserWarning, match="without 1 verdict"):
            store.add(Verdict.reject(found(9)))
    events = read_event_table(path)["a.wav"]
    assert events.labels == ["barn owl", "wren"] and events[-1].onset == 8
    assert events.reviewed[-1] == (9, 9.5, "wren")


def test_deleted_listings_come_back(path):
    resave(path, lambda rows: [row for row in rows if row[-1] in ("verdict", "accepted")])
    VerdictFile(path).close()
    assert read_event_table(path)["a.wav"].reviewed == ()


def test_an_edited_verdict_is_taken_over(path):
    path.write_bytes(path.read_bytes().replace(b"accepted", b"rejected"))
    with pytest.warns(UserWarning, match="row 3, the verdict differs"), VerdictFile(path) as store:
        assert next(iter(store)) == Verdict.reject(found(1.123456789))


def test_other_tables_are_left_alone(write):
    text = "filename,onset,offset,event_label\na.wav,1,2,wren"
    with pytest.raises(InputError, match="not a file of verdicts"):
        VerdictFile(labels := write(text, "labels.csv"))
    assert labels.read_text() == text


def test_one_process_owns_the_file_until_it_dies(path):
    code = (
        "import sys; from sklearn_sed.review import *; store = VerdictFile(sys.argv[1]); "
        "store.add(Verdict.missed('c.wav', (1, 2, 'owl'))); "
        "print({'torch', 'flask', 'librosa'} & set(sys.modules), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, path], text=True, **pipes) as other:
        assert other.stdout.readline() == "set()\n"
        with pytest.raises(InputError, match="Another review"):
            VerdictFile(path)
        other.kill()
    with VerdictFile(path) as store:
        assert len(store) == 7


def test_verdicts_follow_their_detections_into_a_changed_table(path):
    same, shifted, other = found(2, score=0.1), found(1.2), found(3, "robin")
    detections = {"c.wav": [same.event], "a.wav": [other.event, same.event, shifted.event] * 2}
    with VerdictFile(path) as store:
        session = Session(detections, store)
        assert [session.items[index] for index in session.verdict_of] == [same]
        assert len(session.items) == 4 and len(store) == 6


def test_queues():
    scores = [0.6, None, 0.9, 0.45, 0.7]
    table = {"a.wav": [found(i, "ab"[i % 2], score=s).event for i, s in enumerate(scores)][::-1]}

    def onsets(*order, **label):
        return [item.event.onset for item in order_queue(table, *order, **label)]

    assert onsets() == [2, 4, 0, 3, 1]
    assert onsets("uncertain") == [3, 0, 4, 2, 1]
    assert onsets("time") == [0, 1, 2, 3, 4]
    assert onsets(label="b") == [3, 1]


@given(st.integers(0, 300), st.sampled_from(ORDERS))
def test_a_queue_holds_each_detection_once(count, order):
    table = {"a.wav": [found(i, score=i * 37 % 11).event for i in range(count)]}
    assert sorted(item.event.onset for item in order_queue(table, order)) == list(range(count))


def test_any_start_of_the_spread_queue_covers_the_scores():
    table = {"a.wav": [found(i, score=i / 1000).event for i in range(1000)]}
    scores = [item.event.score for item in order_queue(table, "spread")]
    for count in (5, 10, 37, 100):
        assert np.diff([0, *sorted(scores[:count]), 1]).max() < 2 / count
