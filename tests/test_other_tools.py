"""The export options of ELAN, Label Studio, OpenSoundscape, Kaleidoscope and BirdNET."""

import csv
import io
import json
import math
from itertools import product

import pytest
from hypothesis import given, settings, strategies as st

from sklearn_sed import Event, Events
from sklearn_sed.datasets import load_folder, make_soundscapes
from sklearn_sed.exceptions import AnnotationError
from sklearn_sed.io import detect_format, read_event_table, read_events


def table(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def triples(events):
    return [(event.onset, event.offset, event.label) for event in events]


# ELAN

FORMS = {
    "hh:mm:ss.ms": lambda ms: f"00:{ms // 60000:02}:{ms % 60000 / 1000:06.3f}",
    "ss.msec": lambda ms: str(ms / 1000),
    "msec": str,
    "PAL": lambda ms: f"00:{ms // 60000:02}:{ms // 1000 % 60:02}:{ms % 1000 // 40:02}",
}
FORM_SETS = [
    [form for form, is_on in zip(FORMS, ticks, strict=True) if is_on]
    for ticks in product([0, 1], repeat=4)
    if any(ticks[:3])
]
CALLS = st.lists(
    st.tuples(
        st.integers(0, 10**6), st.integers(100, 9000), st.sampled_from(["wren", "a b", "#1"])
    ),
    min_size=1,
    max_size=3,
)


def elan_times(begin, length, forms, has_duration):
    return [
        FORMS[f](ms) for ms in [begin, begin + length, length][: 2 + has_duration] for f in forms
    ]


def in_seconds(calls):
    return [(begin / 1000, (begin + length) / 1000, label) for begin, length, label in calls]


@settings(max_examples=300)
@given(
    CALLS,
    st.sampled_from([[], ["calls"], ["#calls", ""], ["calls", "Ann"], ["calls", "1"], ["2", "07"]]),
    st.sampled_from(FORM_SETS),
    st.booleans(),
    st.sampled_from([[], ["a small bird"], ["a.eaf"], ["a small bird", "a.eaf", "/d/a.eaf"]]),
    st.sampled_from(["", '"#file:///d/a.wav -- offset: 0, duration: 00:00:04.000 / 4.0"\n\n']),
    st.sampled_from("\t,"),
)
def test_elan_rows(write, calls, names, forms, has_duration, ending, media, separator):
    rows = [[*names, *elan_times(a, n, forms, has_duration), x, *ending] for a, n, x in calls]
    events = read_events(write(media + table(rows, separator)), "elan")
    assert triples(events) == in_seconds(calls)


@settings(max_examples=60)
@given(CALLS, st.sampled_from(FORM_SETS), st.booleans(), st.booleans(), st.sampled_from("\t,"))
def test_elan_columns(write, calls, forms, has_duration, has_description, separator):
    times = ["Begin Time", "End Time", "Duration"][: 2 + has_duration]
    rows = [[*(f"{time} - {form}" for time in times for form in forms), "calls", "Description"]]
    rows += [[*elan_times(a, n, forms, has_duration), x, "a bird"] for a, n, x in calls]
    text = table([row if has_description else row[:-1] for row in rows], separator)
    assert triples(read_events(write(text))) == in_seconds(calls)


@pytest.mark.parametrize(
    "text",
    [
        "calls\tP1\t1500\t2500\twren\n",
        "calls\t1500\t2500\twren\n",
        "1.5\t2.5\t1.0\twren\n",
        '"#file:///a.wav -- offset: 0"\n\ncalls\t1.5\t2.5\twren\n',
        "Begin Time - msec\tDuration - msec\tcalls\n1500\t1000\twren\n",
    ],
)
def test_elan_is_detected(write, text):
    assert detect_format(write(text)) == "elan"
    assert read_events(write(text)) == [Event(1.5, 2.5, "wren")]


def test_lists_in_whole_seconds_are_not_elan(write):
    assert read_event_table(write("rec1\t1500\t1503\twren\n"))["rec1"][0].onset == 1500
    assert read_events(write("1500\t2500\twren\n"))[0].onset == 1500


@pytest.mark.parametrize(
    ("header", "block"),
    [
        ("", '"#{n}.eaf"\ncalls\t\t1.5\t2.5\t{n}\n\n'),
        ("", '"#{n}.eaf"\n"#/d/{n}.eaf"\n"#file:///d/{n}.wav -- offset: 0"\nc\t1.5\t2.5\t{n}\n'),
        ("", '"#file:///d/{n}.wav -- offset: 0"\ncalls\t\t1.5\t2.5\t{n}\n\n'),
        ("", '"#unused.eaf"\n"#{n}.eaf"\ncalls\t\t1.5\t2.5\t{n}\n'),
        ("", "calls\t\t1.5\t2.5\t{n}\tits description\t{n}.eaf\tC:\\d\\{n}.eaf\n"),
        (
            "Begin Time - msec\tEnd Time - msec\tc\tFile\tFile Path\n",
            "\n{n}.eaf\n1500\t2500\t{n}\n",
        ),
        (
            "Begin Time - msec\tEnd Time - msec\tc\tFile\tFile Path\n",
            "1500\t2500\t{n}\t{n}.eaf\n\n",
        ),
    ],
)
def test_elan_exports_of_several_files(tmp_path, wav, write, header, block):
    wav("a.wav"), wav("b.wav"), write(header + block.format(n="a") + block.format(n="b"))
    assert list(load_folder(tmp_path).target) == [[Event(1.5, 2.5, n)] for n in "ab"]


def test_elan_paths_tell_sites_apart(tmp_path, wav, write):
    wav("n/a.wav"), wav("s/a.wav")
    write("".join(f"calls\t\t1.5\t2.5\t{site}\ta.eaf\t/d/{site}/a.eaf\n" for site in "sn"))
    assert [events.labels for events in load_folder(tmp_path).target] == [["n"], ["s"]]


def test_elan_annotations_without_text(write):
    path = write("wren\t\t1.5\t2.5\t1.0\t\n")
    assert read_events(path, label_column="tier") == [Event(1.5, 2.5, "wren")]
    assert read_events(write("calls\t\t1.5\t2.5\t1\n")) == [Event(1.5, 2.5, "1")]


def test_an_elan_tier_called_description_is_kept(write):
    header = "Begin Time - msec\tEnd Time - msec\tcalls\tDescription\n"
    assert read_events(write(header + "0\t900\twren\n1000\t2000\t\train\n")).labels == [
        "rain",
        "wren",
    ]
    assert read_events(write(header + "0\t9\twren\tx\n"), label_column="Description").labels == [
        "x"
    ]


@pytest.mark.parametrize(
    "text",
    [
        "calls\t\t00:00:01:12\t00:00:02:12\twren\n",
        "Begin Time - PAL\tEnd Time - PAL\tcalls\n00:00:01:12\t00:00:02:12\twren\n",
    ],
)
def test_elan_time_code_alone_is_refused(write, text):
    with pytest.raises(AnnotationError, match="SMPTE"):
        read_events(write(text))


@pytest.mark.parametrize(
    "text",
    [
        "calls\t\t1500.0\t2500.0\t1000.0\twren\n",
        "calls\tP1\t1500.0\t2500.0\twren\n",
        "calls;;1500,00;1580,00;wren\n",
        "calls\t\t1,500.0\t2,500.0\twren\n",
        "calls\t\t1500\t2.5E+03\twren\n",
        "calls\t\t250\t750\twren\ncalls\t\t1,500\t2,500\twren\n",
        "calls\t\t1500.0\t00:00:01:12\t2500.0\t00:00:02:12\twren\n",
    ],
)
def test_elan_milliseconds_with_decimals_are_not_taken_for_seconds(write, text):
    with pytest.raises(AnnotationError, match="seconds or milliseconds"):
        read_events(write(text))


@pytest.mark.parametrize(
    ("text", "onset"),
    [
        ("tier\tonset_ms\toffset_ms\tlabel\ncalls\t1500.0\t2500.0\twren\n", 1.5),
        ("calls\t\t3,250\t4,100\t850\twren\n", 3.25),
        ("calls\t\t1500.0\t1503.0\twren\n", 1500),
        ("calls\t\t1500.0\t2500.5\twren\n", 1500),
        ("calls\t\t1500.0\t1500000\t2500.0\t2500000\twren\n", 1500),
        ("calls\t\t150\t150000\t250\t250000\twren\n", 150),
    ],
)
def test_whole_elan_times_whose_unit_shows(write, text, onset):
    assert read_events(write(text))[0].onset == onset


def test_a_stray_line_does_not_make_elan_milliseconds_seconds(write):
    with pytest.raises(AnnotationError, match="row 2"):
        read_events(write("calls\t\t1500\t2500\t1000\twren\nmore\ncalls\t\t0\t900\t900\towl\n"))


def test_a_column_added_to_an_elan_export_is_no_tier(write):
    text = "Begin Time - msec\tEnd Time - msec\tcalls\tFile\tstatus\n0\t900\twren\ta.eaf\tchecked\n"
    assert read_events(write(text)).labels == ["wren"]


def test_a_damaged_first_elan_row_is_no_title(write):
    header = "Begin Time - msec\tEnd Time - msec\tcalls\n"
    with pytest.raises(AnnotationError, match="row 2"):
        read_events(write(header + "#DIV/0!\t900\twren\n1000\t2000\towl\n"))


# Label Studio

REGION = {"start": 1.5, "end": 2.5, "labels": ["wren"]}


def label_studio(kind, tasks, data=()):
    """Export tasks given as ``{name: {control: [values]}}``, with None for an unopened one."""
    records = []
    for number, (name, controls) in enumerate(tasks.items(), start=1):
        record = {"audio": f"/data/upload/1/0123abcd-{name}", **dict(data)}
        if kind == "json":
            results = [{"from_name": c, "value": v} for c in controls or () for v in controls[c]]
            done = [] if controls is None else [{"result": results}]
            records.append({"id": number, "data": record, "annotations": done})
            continue
        record["id"] = number
        for control, values in (controls or {}).items():
            short = [v["choices"][0] if len(v.get("choices", ())) == 1 else v for v in values]
            is_one = len(short) == 1 and "choices" in values[0]
            record[control] = short[0] if is_one else short
        record |= dict.fromkeys(["annotator", "annotation_id"], None if controls is None else 1)
        records.append(record)
    if kind != "csv":
        return json.dumps(records)
    header = sorted({name for record in records for name in record})
    cells = [[record.get(name) for name in header] for record in records]
    return table(
        [header, *([json.dumps(c) if isinstance(c, list | dict) else c for c in r] for r in cells)]
    )


@pytest.mark.parametrize("kind", ["json", "min", "csv"])
class TestLabelStudio:
    @pytest.mark.parametrize("control", ["topic", "Vogelart"])
    @pytest.mark.parametrize("data", [{}, {"site": "north"}, {"habitat": "marsh"}])
    def test_choices_are_tags(self, write, kind, control, data):
        tasks = {"a.wav": {control: [{"choices": ["wren"]}]}, "b.wav": {}, "c.wav": None}
        expected = {"a.wav": Events(tags=["wren"]), "b.wav": Events()}
        assert read_event_table(write(label_studio(kind, tasks, data))) == expected

    def test_regions_and_several_choices(self, write, kind):
        tasks = {
            "a.wav": {"x": [REGION], "y": [{"choices": ["rain"]}]},
            "b.wav": {"y": [{"choices": ["rain", "wind"]}]},
            "c.wav": {"z": [{"taxonomy": [["bird", "owl"]]}]},
        }
        assert read_event_table(write(label_studio(kind, tasks))) == {
            "a.wav": Events([(1.5, 2.5, "wren")], tags=["rain"]),
            "b.wav": Events(tags=["rain", "wind"]),
            "c.wav": Events(tags=["owl"]),
        }

    def test_a_regions_attribute_is_no_class(self, write, kind):
        regions = [REGION, {**REGION, "start": 0.5}]
        sexes = [{"start": r["start"], "end": r["end"], "choices": ["male"]} for r in regions]
        path = write(label_studio(kind, {"a.wav": {"label": regions, "sex": sexes}}))
        assert read_events(path).labels == ["wren"]

    def test_a_folder_pairs_tags_and_groups(self, tmp_path, wav, write, kind):
        wav("a.wav"), wav("b.wav")
        tasks = {"a.wav": {"topic": [{"choices": ["wren"]}]}, "b.wav": None}
        write(label_studio(kind, tasks, {"site": "north"}), "export.json")
        data = load_folder(tmp_path, unlabelled="unknown")
        assert list(data.target) == [Events(tags=["wren"]), Events(reviewed=[])]
        assert list(load_folder(tmp_path, unlabelled="skip", groups="site").groups) == ["north"]

    def test_an_unopened_task_alone_is_no_background(self, wav, write, kind):
        with pytest.raises(AnnotationError, match="none of its tasks"):
            load_folder(wav("a.wav"), write(label_studio(kind, {"a.wav": None})))


def test_label_studio_regions_with_only_choices(write):
    drawn = {"start": 1.5, "end": 2.5}
    tasks = {"a.wav": {"x": [{**drawn, "labels": []}], "y": [{**drawn, "choices": ["owl"]}]}}
    assert read_events(write(label_studio("json", tasks))) == [Event(1.5, 2.5, "owl")]


def test_doubtful_label_studio_columns(write):
    tasks = {"a.wav": {"Art": [{"choices": ["wren"]}]}}
    path = write(label_studio("csv", tasks, {"habitat": "marsh"}))
    with pytest.raises(AnnotationError, match="could hold choices"):
        read_events(path)
    assert read_events(path, label_column="art") == Events(tags=["wren"])
    path = write(label_studio("csv", {"a.wav": {"label": [REGION]}}, {"habitat": "marsh"}))
    with pytest.warns(UserWarning, match="habitat"):
        assert read_events(path) == [Event(1.5, 2.5, "wren")]


# OpenSoundscape

CLIP = "file,start_time,end_time"


@settings(max_examples=60)
@given(
    st.dictionaries(st.integers(0, 9), st.tuples(*[st.sampled_from([0, 1, None])] * 2), min_size=1),
    st.sampled_from([("0", "1"), ("0.0", "1.0"), ("False", "True")]),
)
def test_a_clip_table_says_what_its_cells_do(write, clips, words):
    clips = {10: (1, 0), **clips}
    rows = [
        ["a.wav", 2 * i, 2 * i + 2, *("" if m is None else words[m] for m in clips[i])]
        for i in clips
    ]
    events = read_events(write(f"{CLIP},frog,toad\n" + table(rows)))
    for (column, label), i in product(enumerate(["frog", "toad"]), range(12)):
        is_known = any(start < 2 * i + 1 < stop for start, stop in events.known(label))
        found = int((2 * i, 2 * i + 2, label) in triples(events)) if is_known else None
        assert found == clips.get(i, (None, None))[column]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (f"{CLIP},frog\na.wav,0,2,1\na.wav,2,4,0\n", {}),
        (f",{CLIP},frog,site\n0,a.wav,0,2,1,north\n1,a.wav,2,4,0,north\n", {}),
        (f"{CLIP},present\na.wav,0,2,1\na.wav,2,4,0\n", {"default_label": "frog"}),
        (f"{CLIP},frog,toad\na.wav,0,2,1,1\na.wav,2,4,0,1\n", {"label_column": "Frog"}),
        (f"{CLIP},frog,pond\na.wav,0,2,1,x\na.wav,2,4,0,x\n", {"format": "opensoundscape"}),
        ("start;end;frog\n0;1;0,0\n0;2;1,0\n2;4;0,0\n2;4;0,0\n", {}),
    ],
)
def test_a_table_of_one_class_says_nothing_of_others(write, text, options):
    expected = Events([(0, 2, "frog")], reviewed=[(0, 4, "frog")])
    assert read_events(write(text), **options) == expected


def test_clips_with_lists_of_labels(write):
    text = f"{CLIP},labels\na.wav,0,2,\"['frog', 'toad']\"\na.wav,2,4,[]\nb.wav,0,2,[]\n"
    assert read_event_table(write(text)) == {
        "a.wav": Events([(0, 2, "frog"), (0, 2, "toad")], reviewed=[(0, 4)]),
        "b.wav": Events(reviewed=[(0, 2)]),
    }


@pytest.mark.parametrize(
    ("text", "options", "labels"),
    [
        (f"{CLIP},label\na.wav,0,2,1\na.wav,2,4,0\n", {}, ["0", "1"]),
        (f"{CLIP},species,checked\na.wav,0,2,owl,1\na.wav,2,4,jay,0\n", {}, ["jay", "owl"]),
        (
            "onset,offset,Art,checked\n0,1,owl,1\n2,4,jay,0\n",
            {"label_column": "Art"},
            ["jay", "owl"],
        ),
        ("onset,offset,loud\n0,1,0\n2,4,0\n", {"default_label": "owl"}, ["owl"]),
        (f"{CLIP},snr\na.wav,0,2,7.5\n", {"default_label": "owl"}, ["owl"]),
        ("onset,offset,owl,jay\n0,1,1,0\n2,4,0,1\n", {}, ["jay", "owl"]),
    ],
)
def test_tables_of_events_are_no_clips(write, text, options, labels):
    events = read_events(write(text), **options)
    assert (events.labels, events.is_complete) == (labels, True)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (f"{CLIP},frog,toad\na.wav,0,2,1,0\na.wav,2,4,0,11\n", {}, "row 3: .*'toad'"),
        (f"{CLIP},frog,toad\na.wav,0,2,-3.2,0.7\n", {}, "threshold"),
        (f"{CLIP},frog\na.wav,0,2,0.02\n", {"default_label": "frog"}, "threshold"),
        (f"{CLIP},frog,pond\na.wav,0,2,1,x\n", {}, "'pond'.*'frog'"),
        ("file,owl,jay\na.wav,1,0\nb.wav,0,0\nc.wav,1,x\n", {"format": "tags"}, "row 4: .*'jay'"),
    ],
)
def test_doubtful_clip_tables_are_refused(write, text, options, message):
    with pytest.raises(AnnotationError, match=message):
        read_events(write(text), **options)


@pytest.mark.parametrize("format", ["tags", "opensoundscape"])
def test_a_row_of_1_and_0_for_each_file(write, format):
    path = write(",wren,owl\na.wav,1.0,0.0\nb.wav,True,True\n")
    assert [e.tags for e in read_event_table(path, format).values()] == [("wren",), ("owl", "wren")]
    one = read_event_table(path, format, label_column="owl")
    assert [events.tags for events in one.values()] == [(), ("owl",)]


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("freq_min,freq_max", "500,2000"),
        ("Freq min (kHz),Freq max (kHz)", "0.5,2"),
        ("frequency_min_hz,frequency_max_hz", "500,2000"),
        ("f_min,f_max", "500,2000"),
        ("min_freq,max_freq", "500,2000"),
        ("low_f,high_f", "500,2000"),
        ("Low Freq (Hz),Max Freq (Hz),High Freq (Hz)", "500,900,2000"),
    ],
)
def test_frequency_bounds(write, names, cells):
    events = read_events(write(f"start_min,end_min,label,{names}\n1,2,owl,{cells}\n"))
    assert events == [Event(60, 120, "owl", low_frequency=500, high_frequency=2000)]


def test_thousands_in_frequencies_are_no_decimals(write):
    with pytest.raises(AnnotationError, match="'1,500' is ambiguous"):
        read_events(write('start,end,label,freq_min,freq_max\n0.5,2,owl,"1,500","8,000"\n'))


def test_a_lone_max_freq_is_no_bound(write):
    assert read_events(write("start,end,label,Max Freq\n1,2,owl,900\n")) == [Event(1, 2, "owl")]


# Kaleidoscope and BirdNET

KALEIDOSCOPE = "INDIR,FOLDER,IN FILE,OFFSET,DURATION,TOP1MATCH,TOP1DIST\n"


def test_kaleidoscope_paths_tell_sites_apart(tmp_path, wav, write):
    wav("audio/north/0501/a.wav"), wav("audio/south/0501/a.wav")
    rows = "D:\\old\\south,0501,a.wav,0,3,owl,0.8\nD:\\old\\north,0501,a.wav,0,3,jay,0.9\n"
    path = write(KALEIDOSCOPE + rows)
    expected = [[Event(0, 3, "jay", score=0.9)], [Event(0, 3, "owl", score=0.8)]]
    for folder in (tmp_path, tmp_path / "audio"):
        assert list(load_folder(folder, path).target) == expected
    with pytest.raises(AnnotationError, match="two recordings"):
        load_folder(tmp_path / "audio/north", path)
    with pytest.raises(AnnotationError, match="no recording"):
        load_folder(tmp_path, write(KALEIDOSCOPE + "/old/west,0501,a.wav,0,3,owl,0.8\n"))


def folder_labels(tmp_path, wav, folders, **options):
    for folder in folders:
        wav(f"{folder}/a.wav", seconds=0.1)
    data = load_folder(tmp_path, "subfolder", **options)
    return {name[:-6]: events for name, events in zip(data.filenames, data.target, strict=True)}


def test_birdnet_training_folders(tmp_path, wav):
    expected = {
        "wren": Events(tags=["wren"]),
        "wren,owl": Events(tags=["owl", "wren"]),
        "owl, jay": Events(tags=["jay", "owl"]),
        "owl,-wren": Events(tags=["owl"]),
        "wren,Noise": Events(tags=["wren"]),
        "-wren": Events(reviewed=[(0, math.inf, "wren")]),
        "-wren,-owl": Events(reviewed=[(0, math.inf, "wren"), (0, math.inf, "owl")]),
        "Chirp, tweet": Events(tags=["Chirp, tweet"]),
        "-6dB": Events(tags=["-6dB"]),
        "noise": Events(),
    }
    assert folder_labels(tmp_path, wav, expected) == expected
    marked = folder_labels(tmp_path, wav, [], only_marked=True)
    assert marked["owl,-wren"] == Events(tags=["owl"], reviewed=[(0, math.inf, "wren")])
    assert marked["noise"] == Events()


def test_listed_classes_are_taken_as_they_are(tmp_path, wav):
    names = ["noise", "-ing", "a,b"]
    found = folder_labels(tmp_path, wav, names, classes=names)
    assert found == {name: Events(tags=[name]) for name in names}
    with pytest.warns(UserWarning, match="not 'ing'"):
        assert load_folder(tmp_path, "subfolder").classes == ["a", "b"]


def test_scenes_use_only_clips_of_one_class(tmp_path, wav):
    for folder in ("wren", "-wren", "wren,owl"):
        wav(f"{folder}/a.wav", seconds=0.3)
    with pytest.warns(UserWarning, match="Left out"):
        scenes = make_soundscapes(2, duration=4, n_groups=1, sources=tmp_path, rooms=False)
    assert scenes.classes == ["wren"]


# Every reader

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\t"
TEXTGRID = (
    'File type = "ooTextFile"\nObject class = "TextGrid"\n0\n4\n<exists>\n1\n"IntervalTier"\n'
)
TEMPLATES = {
    "csv": "filename,onset,offset,label\na.wav,1,2,LABEL\n",
    "csv label first": "species,onset,offset\nLABEL,1,2\n",
    "raven": RAVEN + "Annotation\n1\tSpectrogram 1\t1\t1\t2\tLABEL\n",
    "raven birdnet": RAVEN + "Common Name\tConfidence\n1\tSpectrogram 1\t1\t1\t2\tLABEL\t0.8\n",
    "audacity": "1\t2\tLABEL\n",
    "kaleidoscope": KALEIDOSCOPE + "/d,s,a.wav,1,1,LABEL,0.5\n",
    "praat": TEXTGRID + '"c"\n0\n4\n2\n0\n1\n""\n1\n2\n"LABEL"\n',
    "praat table": "tmin\ttier\ttext\ttmax\n1\tc\tLABEL\t2\n",
    "elan": "calls\t\t1.0\t2.0\t1.0\tLABEL\n",
    "elan columns": "Begin Time - msec\tEnd Time - msec\tcalls\n1000\t2000\tLABEL\n",
    "label_studio": label_studio("json", {"a.wav": {"x": [{**REGION, "labels": ["LABEL"]}]}}),
    "label_studio min": label_studio("min", {"a.wav": {"x": [{"choices": ["LABEL"]}]}}),
    "label_studio csv": label_studio("csv", {"a.wav": {"x": [{"choices": ["LABEL"]}]}}),
    "das": "name,start_seconds,stop_seconds\nLABEL,1,2\n",
    "few_shot": "Audiofilename,Starttime,Endtime,LABEL,other\na.wav,1,2,POS,NEG\n",
    "opensoundscape": f"{CLIP},LABEL,other\na.wav,1,2,1,0\n",
    "opensoundscape lists": f'{CLIP},labels\na.wav,1,2,"[""LABEL""]"\n',
    "tags": "filename,species\na.wav,LABEL\n",
    "tags bare": "a.wav,LABEL\n",
    "tags columns": "file,LABEL,other\na.wav,1,0\n",
    "tut": "a.wav\t1\t2\tLABEL\n",
    "sonic_visualiser": "1,1,LABEL\n",
    "dcase_2019": "sound_event_recording,start_time,end_time,ele,azi\nLABEL,1,2,0,0\n",
}
LABELS = "NA N/A None nan null noise nocall Total 0 1 -1 # #1 - -wren ? 'I'iwi Sound Track Site"


@pytest.mark.filterwarnings("ignore:.*is read as a class")
@pytest.mark.parametrize("name", TEMPLATES)
def test_no_label_is_dropped_for_its_text(tmp_path, wav, write, name):
    wav("a.wav")
    format = name.split()[0]
    for label in LABELS.split():
        path = write(TEMPLATES[name].replace("LABEL", label), "a.txt")
        assert read_events(path, format).labels == [label]
        assert load_folder(tmp_path, format=format).classes == [label]


def test_a_tag_like_a_missing_value_is_pointed_out(write):
    with pytest.warns(UserWarning, match="'NA' is read as a class"):
        assert read_events(write("filename,species\na.wav,NA\n")).tags == ("NA",)


def test_a_table_of_signed_labels_is_not_passed_over(tmp_path, wav, write):
    wav("a.wav"), write("filename,onset,offset,label\na.wav,1,2,-1\n")
    assert load_folder(tmp_path).classes == ["-1"]


@pytest.mark.parametrize(
    "cell", ["\"['owl', 'wren']\"", "['owl', 'wren']", '"[owl, wren]"', "owl|wren"]
)
def test_lists_of_tags(write, cell):
    assert read_events(write(f"filename,tags\na.wav,{cell}\n")).tags == ("owl", "wren")
