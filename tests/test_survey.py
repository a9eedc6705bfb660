"""Summaries: periods, sites, effort and the activity plot."""

import csv
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
import soundfile
from helpers import run
from hypothesis import given, settings, strategies as st
from matplotlib import pyplot as plt
from typer.testing import CliRunner

from sklearn_sed import Events
from sklearn_sed.cli import app
from sklearn_sed.exceptions import InputError
from sklearn_sed.io import write_event_table, write_events
from sklearn_sed.plot import ActivityDisplay
from sklearn_sed.survey import summarize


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


@pytest.mark.parametrize(
    ("name", "site"),
    [
        ("SwiftOne_2024-05-{0}/SwiftOne_202405{0}_053000_-0400.wav", "SwiftOne"),
        ("north/SwiftOne_2024-05-{0}/SwiftOne_202405{0}_053000.wav", "north"),
        ("202405{0}_STUDY [-19.20{0} 152.8719]/202405{0}T053000+1000_REC.wav", "STUDY"),
        ("202405{0}_Dawn{0}/202405{0}T053000+1000_Dawn{0}_-18.26+144.55.wav", "card"),
        ("2024/05/{0}/202405{0}_053000.wav", "card"),
        ("2024-05/{0}.05.2024/oak/202405{0}_053000.wav", "oak"),
        ("2405{0}/5783.2405{0}053000.wav", "5783"),
        ("May-2024/{0}-Friday/2024-05-{0}-birdnet-RTSP_2-05:30:00.wav", "RTSP_2"),
        ("05/202405{0}_053000.wav", "05"),
        ("1987/202405{0}_053000.wav", "1987"),
    ],
)
def test_day_folders_are_not_sites(name, site, record, tmp_path):
    for day in ("01", "02"):
        record("card/" + name.format(day).replace(":", "-"))
    assert summarize({}, tmp_path / "card", by="day")["site"].tolist() == [site, site]


def test_a_day_folder_given_alone_is_not_the_site(record):
    folder = record("oak/20240501/20240501_050000.wav").parent
    assert summarize({}, folder)["site"].tolist() == ["oak"]


def test_system_folders_are_skipped(record, tmp_path):
    for folder in ("$RECYCLE.BIN/S-1", "System Volume Information", "a/@eaDir", "__MACOSX", "a"):
        record(f"{folder}/20240501_050000.wav")
    record("recycled/20240501_050000.wav")
    table = summarize({}, tmp_path)
    assert table[["site", "recorded_seconds"]].to_numpy().tolist() == [["a", 60], ["recycled", 60]]


def test_detections_never_go_to_another_site(record, tmp_path):
    name, events = "20240501_050000.WAV", [(1, 2, "owl")]
    north = record(f"survey/north/Data/{name}").parents[1]
    for place in ("north/Data", "survey/North/Data", r"D:\old\north\Data", "Data"):
        assert summarize({f"{place}/{name}": events}, north)["count"].tolist() == [1]
    for place in ("south/Data", r"D:\survey\south\Data", "/survey/south/Data"):
        with pytest.raises(InputError, match="not among the recordings"):
            summarize({f"{place}/{name}": events}, north)
    write_events(events, tmp_path / "out/south/Data/20240501_050000.txt")
    with pytest.raises(InputError, match=r"south.*holds detections"):
        summarize(tmp_path / "out", north)


def test_a_file_of_detections_is_never_dropped(record, write, tmp_path):
    folder = record("in/20240501_050000.wav").parent
    write_events([(1, 2, "owl")], folder / "20240501_050000.txt")
    write("Device ID : 24F319055FDF2F5B\nGain : Medium\n", "in/CONFIG.TXT")
    run("summarize", folder, folder, "-o", folder / "hours.csv")
    assert summarize(folder, folder)["count"].tolist() == [1]
    write_events([(1, 2, "owl")], folder / "20240501_060000.txt")
    with pytest.raises(InputError, match=r"060000\.txt holds detections"):
        summarize(folder, folder)


@pytest.mark.parametrize("flat", [[0], [900], [-1, 0, 1]])
def test_a_dead_microphone_is_not_recorded(flat, rng, tmp_path):
    alive, dead = rng.normal(0, 300, 18_000), rng.choice(flat, 18_000)
    for hour, halves in {5: (alive, dead), 6: (dead, dead), 7: (alive, alive)}.items():
        samples = np.concatenate(halves).astype(np.int16)
        soundfile.write(tmp_path / f"20240501_0{hour}0000.wav", samples, 10)
    with pytest.warns(UserWarning, match="2 of the recordings.*dead microphone"):
        found = {"20240501_050000.wav": [(1790, 1900, "owl")]}
        table = summarize(found, tmp_path, unlisted="silent")
    assert table["status"].tolist() == ["heard", "not recorded", "nothing heard"]
    assert table["recorded_seconds"].tolist() == [1800, 0, 3600]
    assert table.loc[0, ["count", "seconds", "count_per_hour"]].tolist() == [1, 10, 2]


def test_quiet_or_triggered_audio_is_not_dead(rng, tmp_path):
    soundfile.write(tmp_path / "20240501_050000.wav", rng.normal(0, 3e-6, 600), 10, "PCM_24")
    soundfile.write(tmp_path / "20240501_060000.wav", np.zeros((600, 2)), 10)
    one_channel = np.c_[np.zeros(600), rng.normal(0, 0.1, 600)]
    soundfile.write(tmp_path / "20240501_070000.wav", one_channel, 10)
    with soundfile.SoundFile(tmp_path / "20240501_080000.wav", "w", 10, 1) as expanded:
        expanded.comment = "Amplitude threshold was 512."
        expanded.write(np.zeros(600))
    table = summarize({"20240501_060000.wav": [(1, 2, "owl")]}, tmp_path, unlisted="silent")
    assert table["analysed_seconds"].tolist() == [60] * 4
    assert table["count"].tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize("by", ["hour", "day"])
@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("Australia/Lord_Howe", (2024, 4, 5)),  # back by half an hour
        ("Australia/Lord_Howe", (2024, 10, 4)),
        ("America/Santiago", (2024, 9, 7)),  # no midnight
        ("America/Havana", (2024, 11, 2)),  # two midnights
        ("Pacific/Apia", (2011, 12, 29)),  # no 30 December
        ("Pacific/Chatham", (2024, 4, 5)),  # changes at a quarter to
    ],
)
def test_periods_follow_the_local_clock(zone, day, by, record):
    path, start = record("x.wav", 60 * 3600), datetime(*day, tzinfo=UTC)
    onsets = range(0, 60 * 3600, 600)
    found = {path: [(onset, onset + 1, "owl") for onset in onsets]}
    table = summarize(found, path, by=by, timezone=zone, start_times={"x.wav": start})

    def period(time):
        return (time.date(), time.hour, time.utcoffset()) if by == "hour" else time.date()

    local = [(start + timedelta(0, onset)).astimezone(ZoneInfo(zone)) for onset in onsets]
    expected = Counter(map(period, local))
    assert list(zip(map(period, table[by]), table["count"], strict=True)) == list(expected.items())


def test_recorders_that_follow_summer_time_need_no_second_zone(record, tmp_path):
    record("20240330_050000.wav"), record("20240401_050000.wav")
    table = summarize({}, tmp_path, by="day", recorder_timezone="Europe/Oslo")
    assert [day.isoformat()[8:] for day in table["day"]] == [
        "30T00:00:00+01:00",
        "31T00:00:00+01:00",
        "01T00:00:00+02:00",
    ]
