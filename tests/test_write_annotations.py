import csv
import os
from dataclasses import replace

import pytest
from hypothesis import given, strategies as st

from sklearn_sed import Event, Events
from sklearn_sed.exceptions import AnnotationError
from sklearn_sed.io import read_event_table, read_events, write_event_table, write_events

letters = st.text(st.sampled_from("a0 ,;|\"'=+-@\\.ü警:"), min_size=1, max_size=6)
labels = (letters | st.sampled_from(["NA", "007", "onset", "a.wav"])).map(str.strip).filter(bool)
times = st.floats(0, 1e5)
angles = st.tuples(st.floats(-180, 180), st.floats(-90, 90))


@st.composite
def events(draw, *, full=False, when=times):
    rows = []
    for _ in range(draw(st.integers(0, 4))):
        event = Event(*sorted([draw(when), draw(when)]), draw(labels))
        if full and draw(st.booleans()):
            path = [(event.onset, *draw(angles)), (event.offset, *draw(angles))]
            event = replace(event, trajectory=path, score=draw(st.floats(0, 1)), track=1)
        rows.append(event)
    return Events(rows)


@pytest.mark.parametrize("format", ["csv", "tsv", "raven"])
@given(events(full=True))
def test_every_field_reads_back(tmp_path, format, original):
    write_events(original, tmp_path / "out", format)
    assert read_events(tmp_path / "out") == original


@pytest.mark.parametrize("format", ["audacity", "tut", "sonic_visualiser"])
@given(events(when=st.integers(0, 10**9).map(lambda microseconds: microseconds / 1e6)))
def test_times_and_labels_read_back(tmp_path, format, original):
    write_events(original, tmp_path / "out", format)
    assert read_events(tmp_path / "out", format) == original


@pytest.mark.parametrize("format", ["csv", "tsv", "tut", "raven"])
@given(st.dictionaries(labels.map(lambda name: f"{name}.wav"), events(), min_size=1, max_size=3))
def test_tables_read_back(tmp_path, format, table):
    write_event_table(table, tmp_path / "out", format)
    expected = {name: e for name, e in table.items() if e or format != "raven"}
    assert read_event_table(tmp_path / "out") == expected


@pytest.mark.parametrize("format", ["dcase_polar", "dcase_cartesian", "dcase_2019"])
@given(
    st.lists(st.tuples(st.integers(0, 99), st.integers(1, 9), st.integers(-179, 179)), max_size=5)
)
def test_dcase_files_read_back(tmp_path, format, sources):
    original = [
        Event(start / 10, (start + length) / 10, "ab"[track % 2], azimuth, 20, track=track)
        for track, (start, length, azimuth) in enumerate(sources)
    ]
    write_events(original, tmp_path / "out.csv", format, classes=["a", "b"])
    again = read_events(tmp_path / "out.csv", format, classes=["a", "b"])
    rows = [
        sorted(
            (e.onset, e.offset, e.label, round(e.azimuth, 6), round(e.elevation, 6)) for e in side
        )
        for side in (again, original)
    ]
    assert rows[0] == rows[1]


def test_submission_format(tmp_path):
    moving = Event(0.1, 0.3, 4, trajectory=[(0.1, 10, -5), (0.2, 12.5, -5)])
    write_events([moving], tmp_path / "out.csv", "dcase_polar")
    assert (tmp_path / "out.csv").read_text() == "1,4,0,10,-5\n2,4,0,12.5,-5\n"
    with pytest.raises(AnnotationError, match="classes"):
        write_events([(0, 1, "dog", 0, 0)], tmp_path / "out.csv", "dcase_polar")


def test_raven_numbers_selections_and_runs_times_through_the_files(tmp_path):
    table, path = {"a.wav": [(1, 2, "x")], "b.wav": [(0.5, 1, "y")]}, tmp_path / "t.selections.txt"
    write_event_table(table, path, durations={"a.wav": 60, "b.wav": 60}, max_frequency=8000)
    assert path.read_text().splitlines() == [
        "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
        "\tAnnotation\tBegin File\tFile Offset (s)",
        "1\tSpectrogram 1\t1\t1.0\t2.0\t0.0\t8000.0\tx\ta.wav\t1.0",
        "2\tSpectrogram 1\t1\t60.5\t61.0\t0.0\t8000.0\ty\tb.wav\t0.5",
    ]
    assert read_event_table(path)["b.wav"] == [
        Event(0.5, 1, "y", low_frequency=0, high_frequency=8000)
    ]


@pytest.mark.parametrize("format", ["csv", "tsv", "raven", "tut"])
def test_formulas_stay_text(tmp_path, format):
    write_event_table({"=x.wav": [(0, 1, "=1+1"), (1, 2, "@a")]}, tmp_path / "out", format)
    lines = (tmp_path / "out").read_text().splitlines()
    cells = {
        c for row in csv.reader(lines, delimiter="," if format == "csv" else "\t") for c in row
    }
    assert {"'=x.wav", "'=1+1", "'@a"} <= cells


def test_a_failed_write_leaves_the_old_file(write, tmp_path, monkeypatch):
    path = write("precious")
    with pytest.raises(AnnotationError, match="tab"):
        write_events([(0, 1, "a\tb")], path)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_events([(0, 1, "a")], path)
    assert path.read_text() == "precious"
    assert list(tmp_path.iterdir()) == [path]


def test_our_table_keeps_all_that_is_known(tmp_path):
    moving = Event(0, 2, "a", trajectory=[(0, 10, None, 1.5), (1, 20, None, 2)])
    boxed = Event(3, 4, "b", 30, low_frequency=100, high_frequency=900, peak_score=0.9, distance=2)
    spans = [(0, 30), (40, 50, "b"), (60, float("inf"))]
    table = {
        "a.wav": Events([moving, boxed], reviewed=spans, tags=["c"]),
        "b.wav": Events([Event(0, 1, "a", trajectory=[(0, 5), (0.5, 9)])], reviewed=[]),
        "c.wav": Events(tags=["a", "b"]),
        "d.wav": Events(),
    }
    path = tmp_path / "a.csv"
    write_event_table(table, path, columns={"clock": lambda name, e: f"{name} at {e.onset:g}"})
    assert read_event_table(path) == table
    assert "a.wav at 3" in path.read_text()
    write_events(table["a.wav"], path)
    assert read_events(path) == table["a.wav"]
