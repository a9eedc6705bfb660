"""Clock times, summaries and the activity plot."""

import csv
import struct
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from matplotlib import pyplot as plt
from typer.testing import CliRunner

from sklearn_sed import Events
from sklearn_sed.cli import app
from sklearn_sed.exceptions import InputError
from sklearn_sed.io import write_event_table, write_events
from sklearn_sed.plot import ActivityDisplay
from sklearn_sed.survey import start_time, summarize


@pytest.fixture
def record(wav):
    """Write a recording at a rate so low that hours cost nothing."""

    def record(name, seconds=60, guano=None, comment=None):
        path = wav(name, seconds, rate=2)
        chunks = {b"guan": guano and f"GUANO|Version: 1.0\n{guano}\n".encode()}
        if comment:
            chunks[b"LIST"] = b"INFOICMT" + struct.pack("<I", 384) + comment.encode().ljust(384)
        with open(path, "ab") as file:
            for key, body in chunks.items():
                if body:
                    file.write(key + struct.pack("<I", len(body)) + body + bytes(len(body) % 2))
        return path

    return record


def iso(time):
    return time and time.isoformat()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("20240501_053000.WAV", "2024-05-01T05:30:00"),
        ("24F319055FDF2F5B_20240501_053000.WAV", "2024-05-01T05:30:00"),
        ("5E90A4D4.WAV", "2020-04-10T16:54:44+00:00"),
        ("S4A01234_20240601_140505.wav", "2024-06-01T14:05:05"),
        ("POND-1_0+1_20161023$195550.flac", "2016-10-23T19:55:50"),
        ("S4U1_20240601_140505_250.wav", "2024-06-01T14:05:05.250000"),
        ("20240501T053000Z.wav", "2024-05-01T05:30:00+00:00"),
        ("20240501_053000T.WAV", None),
        ("19700101_000500.WAV", None),
        ("20241301_053000.wav", None),
        ("20240501.WAV", None),
        ("61234567.wav", None),
    ],
)
def test_times_in_names(name, expected):
    assert iso(start_time(name)) == expected


@pytest.mark.parametrize(
    ("metadata", "zone"),
    [
        ({"comment": "Recorded at 05:30:00 01/05/2024 (UTC) by AudioMoth 24F3"}, "+00:00"),
        ({"comment": "Recorded at 05:30:00 01/05/2024 (UTC-3:30) by AudioMoth"}, "-03:30"),
        ({"comment": "Recorded at 05:30:00 01/05/2024 (UTC+10) during deployment"}, "+10:00"),
        ({"comment": "Recorded at 05:30:00 01/05/2024 by AudioMoth"}, ""),
        ({"guano": "Timestamp:  2024-05-01T05:30:00+04:00"}, "+04:00"),
        ({"guano": "Timestamp:2024-05-01 05:30:00-4:00\r"}, "-04:00"),
        ({"guano": "Timestamp: 2024-05-01T05:30:00.125Z"}, ".125000+00:00"),
        ({"guano": "Note: Timestamp: none\nTimestamp: 2024-05-01T05:30:00"}, ""),
    ],
)
def test_metadata_comes_before_the_name(metadata, zone, record):
    assert (
        iso(start_time(record("20000101_000000.wav", **metadata))) == f"2024-05-01T05:30:00{zone}"
    )


def test_silence_gaps_and_skipped_audio_differ(record, tmp_path):
    record("a/20240501_055000.wav", 1200)
    record("a/20240501_080000.wav", 3600)
    record("a/20240501_090000.wav", 600)
    record("a/20240501_100000.wav").write_bytes(b"")
    found = {"a/20240501_055000.wav": [(590, 615, "wren"), (600, 601, "wren")]}
    table = summarize({**found, "a/20240501_080000.wav": []}, tmp_path).set_index("hour")
    assert list(table.index.hour) == [5, 6, 7, 8, 9, 10]
    assert table.index.tz is None
    assert table["count"].tolist() == [1, 1, pd.NA, 0, pd.NA, pd.NA]
    np.testing.assert_array_equal(table["seconds"], [10, 16, np.nan, 0, np.nan, np.nan])
    assert table["count_per_hour"].iloc[0] == 6
    assert table["recorded_seconds"].tolist() == [600, 600, 0, 3600, 600, 0]
    assert table["analysed_seconds"].tolist() == [600, 600, 0, 3600, 0, 0]
    assert table["skipped_recordings"].tolist() == [0, 0, 0, 0, 1, 1]
    expected = ["heard", "heard", "not recorded", "nothing heard", "not analysed", "not analysed"]
    assert table["status"].tolist() == expected
    assert summarize(found, tmp_path, by="day", unlisted="silent")["analysed_seconds"][0] == 5400


@settings(max_examples=15)
@given(
    st.integers(0, 3 * 86_400),
    st.lists(st.tuples(st.floats(0, 9000), st.floats(0, 4000), st.sampled_from(["a", 7]))),
    st.sampled_from(["hour", "day", "hour_of_day"]),
    st.sampled_from(["UTC", "Europe/Oslo", "Asia/Kathmandu"]),
)
def test_totals_hold_however_time_is_cut(record, delay, rows, by, zone):
    path, start = record("x.wav", 9000), datetime(2024, 10, 25, tzinfo=UTC) + timedelta(0, delay)
    events = Events((onset, min(onset + length, 9000), label) for onset, length, label in rows)
    options = {"by": by, "timezone": zone, "start_times": {"x.wav": start}, "classes": ["a"]}
    table = summarize({"x.wav": events}, path, **options)
    assert table["count"].sum() == len(events)
    assert table["seconds"].sum() == pytest.approx(sum(e.duration for e in events), abs=1e-3)
    assert table[table["label"] == "a"]["recorded_seconds"].sum() == 9000


def test_a_day_with_25_hours(record):
    path = record("20241026_220000.wav", 26 * 3600)
    zones = {"recorder_timezone": "utc", "timezone": "Europe/Oslo"}
    table = summarize({path: []}, path, by="day", **zones)
    assert table["recorded_seconds"].tolist() == [25 * 3600, 3600]
    assert table["day"][0].isoformat() == "2024-10-27T00:00:00+02:00"


def test_time_expansion(record):
    path = record("bat.wav", 100, guano="Timestamp: 2024-05-01T05:59:55\nTE: 10")
    table = summarize({path: [(40, 70, "bat")]}, path)
    assert table[["recorded_seconds", "seconds"]].to_numpy().tolist() == [[5, 1], [5, 2]]


def test_zones_are_never_mixed_unasked(record, tmp_path):
    paths = [
        record("a.wav", guano="Timestamp: 2024-05-01T05:00:00Z"),
        record("20240501_070000.wav"),
    ]
    found = {path.name: [(0, 1, "x")] for path in paths}
    with pytest.raises(InputError, match=r"070000\.wav is unknown, but a\.wav.*recorder_timezone"):
        summarize(found, tmp_path)
    with pytest.raises(InputError, match="is unknown"):
        summarize({}, paths[1], timezone="UTC")
    with pytest.raises(InputError, match="Choose the zone"):
        summarize(found, tmp_path, recorder_timezone="UTC+2")
    table = summarize(found, tmp_path, recorder_timezone="UTC+2", timezone="-03:00")
    assert (table["hour"][0].hour, table["count"].tolist()) == (2, [2])


def test_sites(record, tmp_path):
    for name in ("oak/20240501/", "Data/POND_0+1_", "ELM__0__", ""):
        record(f"may/{name}20240501_050000.wav")
    assert summarize({}, tmp_path / "may")["site"].tolist() == ["ELM", "POND", "may", "oak"]
    assert summarize({}, tmp_path / "may", sites=r"(2024)05")["recorded_seconds"].tolist() == [240]


def test_what_cant_be_counted_is_refused(record, tmp_path):
    names = [record(f"in/2024050{day}_050000.wav").name for day in (1, 2)]
    write_event_table({names[0]: [(0, 1, "x")], names[1]: []}, tmp_path / "raven.txt", "raven")
    cases = [
        ("not among the recordings", {"other.wav": []}, {}),
        ("partly labelled", {names[0]: Events(reviewed=[(0, 1)])}, {}),
        ("lasts 60 s", {names[0]: [(0, 500, "x")]}, {}),
        ("raven table", tmp_path / "raven.txt", {}),
        ("no site", {}, {"sites": "0501"}),
        ("must be like UTC", {}, {"timezone": "Mars/Gale"}),
        ("limit", {}, {"start_times": {names[0]: datetime(1990, 1, 1)}, "classes": range(20)}),
    ]
    for message, detections, options in cases:
        with pytest.raises(InputError, match=message):
            summarize(detections, tmp_path / "in", **options)
    with pytest.raises(InputError, match=r"plain\.wav has no clock time"):
        summarize({}, record("plain.wav"))


def test_the_command_keeps_text_as_text(record, tmp_path):
    record("in/@site/20240501_050000.wav")
    record("in/@site/20240503_050000.wav")
    write_events([(0, 2, r"=$\x$")], tmp_path / "out/@site/20240501_050000.txt")
    command = ["summarize", tmp_path / "out", tmp_path / "in", "--by", "day"]
    command += ["-o", tmp_path / "s.csv", "--plot", tmp_path / "s.svg"]
    result = CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)
    assert "zone is unknown" in result.stdout and "(h:m:s)" in result.stdout
    assert "20240503_050000.wav" in result.stderr
    rows = list(csv.reader((tmp_path / "s.csv").read_text(encoding="utf-8").splitlines()))
    assert rows[1][:6] == ["'@site", "2024-05-01", r"'=$\x$", "1", "2.0", "60.0"]
    assert [(row[3], row[-1]) for row in rows[2:]] == [("", "not recorded"), ("", "not analysed")]
    assert "--overwrite" in CliRunner().invoke(app, list(map(str, command))).stderr


def test_the_plot_divides_by_effort_and_leaves_gaps(record, tmp_path):
    first, second = record("20240501_050000.wav", 600), record("20240503_050000.wav", 1200)
    table = summarize({first: [(0, 1, "wren")] * 3, second: []}, tmp_path)
    display = ActivityDisplay.from_summary(table)
    by_site, by_date = display.axes_[0]
    np.testing.assert_array_equal(by_site.lines[0].get_ydata()[4:7], [np.nan, 6, np.nan])
    assert by_date.images[0].get_array()[:, 5].tolist() == [18, None, 0]
    plt.close(display.figure_)
