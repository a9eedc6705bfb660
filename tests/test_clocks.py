"""When a recording began: names, headers, and what to do where they disagree."""

from datetime import datetime

import pytest
from hypothesis import given, strategies as st

from sklearn_sed.exceptions import InputError
from sklearn_sed.survey import start_time, summarize

AT_FIVE = "Recorded at 05:00:00 01/05/2024 (UTC+2) by AudioMoth 24F3"


def hours(folder, **options):
    """Return the recorded seconds by time of day."""
    table = summarize({}, folder, **options).query("recorded_seconds > 0")
    return dict(zip(table["hour"].dt.strftime("%H%z"), table["recorded_seconds"], strict=True))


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
        ("20240501T053000+1000_REC [19.2 152.8].flac", "2024-05-01T05:30:00+10:00"),
        ("12_20240501T053000-0330_dawn.wav", "2024-05-01T05:30:00-03:30"),
        ("S20240501T053000.25+1000_E20240501T063000+1000.wav", "2024-05-01T05:30:00.250000+10:00"),
        ("SwiftOne_20240501_053000_-0400.wav", "2024-05-01T05:30:00-04:00"),
        ("SwiftOne_20240501_053000_+0000.wav", "2024-05-01T05:30:00+00:00"),
        ("POND_20240501_053000Z_a.wav", "2024-05-01T05:30:00+00:00"),
        ("POND_20240501_053000_UTC+2.wav", "2024-05-01T05:30:00+02:00"),
        ("20240501_053000_Zoo.wav", "2024-05-01T05:30:00"),
        ("20240501_053000-0001.wav", "2024-05-01T05:30:00"),
        ("20240501_053000-063000.wav", "2024-05-01T05:30:00"),
        ("20240501_053000_-0300.5+14.2.wav", "2024-05-01T05:30:00"),
        ("20240501_053000.5AFCD4F4.WAV", "2024-05-01T05:30:00"),
        ("67416022.230917124805.wav", "2023-09-17T12:48:05"),
        ("SB01_1678032935_181112190000.wav", "2018-11-12T19:00:00"),
        ("SEA2_230917-124805.wav", "2023-09-17T12:48:05"),
        ("2023-09-17-birdnet-12:48:05.wav", "2023-09-17T12:48:05"),
        ("2023-09-17-birdnet-RTSP_1-12_48_05.wav", "2023-09-17T12:48:05"),
        ("55063_2024-11-27_T16-47-33.wav", "2024-11-27T16:47:33"),
        ("Wav0123_2008_07_04__22_58_14.wav", "2008-07-04T22:58:14"),
        ("2024-05-01 05.30.00 PM.wav", "2024-05-01T17:30:00"),
        ("20070415051314.wav", "2007-04-15T05:13:14"),
        ("201105010530.wav", None),
        ("240501_0001.WAV", None),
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
        ({"bext": "2024-05-0105:30:00"}, ""),
        ({"bext": "2024:05:0105-30-00"}, ""),
        ({"guano": "Note: Timestamp: none\nTimestamp: 2024-05-01T05:30:00"}, ""),
    ],
)
def test_times_in_headers(metadata, zone, record):
    assert iso(start_time(record("a.wav", **metadata))) == f"2024-05-01T05:30:00{zone}"


@given(
    st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)),
    st.sampled_from(["%d-%m-%Y_%H%M", "%d%m%y_%H%M", "%Y.%j.%H.%M", "%b %d %Y (%I.%M%p)"]),
    st.sampled_from(["{}.wav", "site 12_{}_7.flac", "{}a.WAV"]),
)
def test_any_name_through_a_pattern(time, pattern, name):
    found = start_time(name.format(time.strftime(pattern)), time_format=pattern)
    assert found == time.replace(second=0, microsecond=0)


def test_patterns(record, tmp_path):
    found = start_time("oak/2024-05-01/5h30+0200.wav", time_format="%Y-%m-%d/%Hh%M%z")
    assert iso(found) == "2024-05-01T05:30:00+02:00"
    record("ELM 1.5.2024 0530.wav"), record("OAK_20240501_060000.wav")
    table = summarize({}, tmp_path, time_format="%d.%m.%Y %H%M")
    assert list(zip(table["site"], table["hour"].dt.hour, strict=True)) == [("ELM", 5), ("OAK", 6)]
    for pattern in ("%H%M%S", "yyyyMMdd", "%Y%M%d_%H%M", "%Y%m%d_%I%M", "%Y%m%d%H%Q", 3):
        with pytest.raises(InputError, match="time_format needs"):
            start_time("a.wav", time_format=pattern)


@pytest.mark.parametrize(
    ("name", "metadata", "expected"),
    [
        ("20240501_050000", {"comment": AT_FIVE}, "05:00:00+02:00"),
        ("20240501_050002", {"comment": AT_FIVE}, "05:00:00+02:00"),
        ("20240501_050000_250", {"comment": AT_FIVE}, "05:00:00.250000+02:00"),
        ("20240501_030000", {"comment": AT_FIVE}, "05:00:00+02:00"),
        ("20240501T130000+1000", {"comment": AT_FIVE}, "05:00:00+02:00"),
        ("20240501T050000+1000", {"guano": "Timestamp: 2024-05-01T05:00:00"}, "05:00:00+10:00"),
        ("20240501_050000", {"bext": "2025-01-0112:00:00"}, "05:00:00"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_header_and_name_each_give_what_they_know(name, metadata, expected, record):
    assert iso(start_time(record(f"{name}.wav", **metadata))) == f"2024-05-01T{expected}"


def test_a_disagreement_is_refused_until_the_user_decides(record):
    path = record("20240501_090000.wav", comment=AT_FIVE)
    with pytest.warns(UserWarning, match="by its header"):
        assert start_time(path).hour == 5
    with pytest.raises(InputError, match=r"05:00:00\+02:00 by its header.*09:00:00 by its name"):
        hours(path)
    assert hours(path, clock="header") == {"05+0200": 60}
    assert hours(path, clock="name") == {"09+0200": 60}
    assert hours(path, recorder_timezone="UTC+6") == {"05+0200": 60}


@pytest.mark.parametrize(
    ("names", "comment"),
    [
        (["20240501_050000", "20240501_060000", "20240501_070000"], AT_FIVE),
        (["20240501_050000_000", "20240501_050000_001", "20240501_050000_002"], None),
        (["20240501_050000_part1", "20240501_050000_part2", "20240501_050000_part3"], None),
        (["night-001", "night-002", "night-003"], AT_FIVE),
    ],
)
def test_pieces_of_one_recording_follow_each_other(names, comment, record, tmp_path):
    for name in names:
        record(f"{name}.wav", 3600, comment=comment)
    assert hours(tmp_path, recorder_timezone="UTC+2") == {f"0{h}+0200": 3600 for h in (5, 6, 7)}


@pytest.mark.parametrize("numbers", [("001", "002"), ("000", "002")])
def test_numbers_that_may_not_be_pieces_are_refused(numbers, record, tmp_path):
    for number in numbers:
        record(f"20240501_050000_{number}.wav")
    with pytest.raises(InputError, match="begin in the same second"):
        hours(tmp_path)
    assert hours(tmp_path, clock="name") == {"05": 120}


def test_channels_and_milliseconds_are_not_pieces(record, tmp_path):
    record("bat/20240501_050000_100.wav", 0.5), record("bat/20240501_050000_700.wav", 0.5)
    assert hours(tmp_path / "bat") == {"05": 1}
    record("two/20240501_050000_1.wav", 3600), record("two/20240501_050000_2.wav", 3600)
    with pytest.warns(UserWarning, match="simultaneous"):
        assert hours(tmp_path / "two") == {"05": 7200}


def test_six_digit_dates_that_begin_with_the_day(record, tmp_path):
    record("170923_050000.wav"), record("180923_050000.wav")
    with pytest.raises(InputError, match="may begin with the day"):
        hours(tmp_path)
    table = summarize({}, tmp_path, by="day", time_format="%d%m%y_%H%M%S")
    assert table["day"].tolist() == [datetime(2023, 9, 17), datetime(2023, 9, 18)]
