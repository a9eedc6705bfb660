"""Other tools' exports, as they lay them out."""

import json
import re
import subprocess
import sys

import pytest
from helpers import ROOT

from sklearn_sed import Event, Events
from sklearn_sed.exceptions import AnnotationError
from sklearn_sed.io import (
    FORMATS,
    detect_format,
    read_event_table,
    read_events,
    write_event_table,
    write_events,
)
from sklearn_sed.io.formats._label_studio_tasks import recording_of

CALLS = [(0.5, 1.25, "wren"), (2.5, 3.1, "robin")]
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
BIRDNET = f"{RAVEN}\tCommon Name\tSpecies Code\tConfidence\tBegin Path\tFile Offset (s)\n"
REGIONS = [{"start": a, "end": b, "labels": [label]} for a, b, label in CALLS]
UPLOAD = "/data/upload/1/0a1b2c3d-a.wav"


def rows(header, row):
    cells = [{"a": a, "b": b, "d": round(b - a, 3), "x": x} for a, b, x in CALLS]
    return header + "".join(row.format(i=i, **c) + "\n" for i, c in enumerate(cells, start=1))


def quoted(value):
    return '"' + json.dumps(value).replace('"', '""') + '"'


TEXTGRID = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n'
EXPORTS = {
    "raven birdnet": rows(
        BIRDNET, "{i}\tSpectrogram 1\t1\t{a}\t{b}\t0\t9\t{x}\tx1\t.8\t/a.wav\t{a}"
    ),
    "csv birdnet": rows(
        "Start (s),End (s),Scientific name,Common name,Confidence,File\n",
        "{a},{b},T t,{x},.8,a.wav",
    ),
    "audacity birdnet": rows("", "{a}\t{b}\t{x}\t0.8141"),
    "kaleidoscope": "INDIR,FOLDER,IN FILE,CHANNEL,OFFSET,DURATION,AUTO ID*,MANUAL ID\n"
    "C:,s,a.wav,0,0.5,0.75,owl,wren\nC:,s,a.wav,0,2.5,0.6,robin,\n",
    "kaleidoscope birdnet": rows(
        "INDIR,FOLDER,IN FILE,OFFSET,DURATION,scientific_name,common_name,confidence,lat\n",
        "/d,s,a.wav,{a},{d},T t,{x},0.8,-1",
    ),
    "praat table": rows("line\ttmin\ttier\ttext\ttmax\n9\t0\tc\t?\t.5\n", "{i}\t{a}\tc\t{x}\t{b}"),
    "praat long": rows(
        TEXTGRID + "xmin = 0\nxmax = 4\ntiers? <exists>\nsize = 1\nitem []:\n item [1]:\n class = "
        '"IntervalTier"\n name = "c"\n xmin = 0\n xmax = 4\n intervals: size = 3\n intervals [1]:\n'
        ' xmin = 0\n xmax = 0.5\n text = ""\n',
        ' intervals [{i}]:\n xmin = {a} \n xmax = {b} \n text = "{x}" ',
    ),
    "praat short": rows(
        TEXTGRID + '0\n4\n<exists>\n1\n"IntervalTier"\n"c"\n0\n4\n2\n', '{a}\n{b}\n"{x}"'
    ),
    "elan": rows("", "calls\t\t{a}\t{b}\t{d}\t{x}"),
    "elan without durations": rows("", "calls\t\t{a}\t{b}\t{x}"),
    "elan without participants": rows("", "calls\t{a}\t{b}\t{d}\t{x}"),
    "elan two forms": rows(
        '"#file:///a.wav -- offset: 0, duration: 00:00:04.000 / 4.000 / 4000"\n\n',
        "calls\tAnn\t00:00:0{a}\t{a}\t00:00:0{b}\t{b}\t00:00:0{d}\t{d}\t{x}",
    ),
    "elan milliseconds": "calls\t\t500\t1250\t750\twren\ncalls\t\t2500\t3100\t600\trobin\n",
    "elan tier columns": rows(
        "Begin Time - hh:mm:ss.ms\tBegin Time - ss.msec\tEnd Time - hh:mm:ss.ms\t"
        "End Time - ss.msec\tDuration - ss.msec\tcalls\n",
        "00:00:0{a}\t{a}\t00:00:0{b}\t{b}\t{d}\t{x}",
    ),
    "label_studio csv": f"annotation_id,audio,id,label\n1,{UPLOAD},1,{quoted(REGIONS)}\n",
    "label_studio min": json.dumps([{"audio": UPLOAD, "label": REGIONS, "annotator": 1}], indent=1),
    "label_studio json": json.dumps(
        [
            {
                "data": {"audio": UPLOAD},
                "annotations": [{"result": [{"value": r} for r in REGIONS]}],
            },
            {"data": {"audio": "not_done_yet.wav"}, "annotations": []},
        ]
    ),
    "csv crowsetta": rows(
        "label,onset_s,offset_s,onset_sample,offset_sample,notated_path,annot_path,sequence,"
        "annotation\n",
        "{x},{a},{b},1,2,a.wav,a.wav.csv,0,0",
    ),
    "das": rows("name,start_seconds,stop_seconds,channel\nowl,,,-1\n", "{x},{a},{b},-1"),
    "few_shot": "Audiofilename,Starttime,Endtime,wren,robin\n"
    "a.wav,0.5,1.25,POS,NEG\na.wav,2.5,3.1,NEG,POS\n",
    "csv unknown file column": rows("Datei,start,end,Art\n", "a.wav,{a},{b},{x}"),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exports_hold_the_same_calls(write, name):
    path = write(EXPORTS[name])
    assert detect_format(path) == name.split()[0]
    assert [(e.onset, e.offset, e.label) for e in read_events(path)] == CALLS


@pytest.mark.parametrize("name", ["label_studio json", "kaleidoscope", "csv unknown file column"])
def test_exports_name_their_recording(write, name):
    assert list(read_event_table(write(EXPORTS[name]))) == ["a.wav"]


def test_birdnets_nocall_is_a_recording_without_events(write):
    row = "1\tSpectrogram 1\t1\t0\t3\t0\t15000\tnocall\tnocall\t1.0\t/d/a.wav\t0\n"
    assert read_event_table(write(BIRDNET + row)) == {"/d/a.wav": Events()}


def test_a_tier_can_be_chosen_or_be_the_label(write):
    path = write("calls\t\t0.5\t1.5\t1.0\twren\nnotes\t\t2.0\t3.0\t1.0\twindy\n")
    assert read_events(path, label_column="Calls").labels == ["wren"]
    assert read_events(path, label_column="tier").labels == ["calls", "notes"]
    with pytest.raises(AnnotationError, match="no tier 'songs'"):
        read_events(path, label_column="songs")


def test_unk_rows_are_neither_events_nor_background(write):
    header = "Audiofilename,Starttime,Endtime,wren,owl\n"
    events = read_events(write(header + "a.wav,1,2,POS,NEG\na.wav,3,4,UNK,NEG\n"))
    assert list(events) == [Event(1, 2, "wren")]
    assert events.reviewed_for("wren").tolist() == [[0, 3], [4, float("inf")]]
    assert events.reviewed_for("owl").tolist() == [[0, float("inf")]]
    query = write("Audiofilename,Starttime,Endtime,Q\na.wav,1,2,POS\n")
    assert read_events(query, default_label="call") == [Event(1, 2, "call")]
    assert read_events(write("onset,offset,label\n1,2,POS\n2,3,NEG\n")).labels == ["NEG", "POS"]


def test_an_unknown_sex_is_no_mark(write):
    for header in ("species", "Art"):
        path = write(f"onset,offset,{header},sex\n1,2,wren,UNK\n")
        assert read_events(path, label_column=header) == [Event(1, 2, "wren")]


@pytest.mark.parametrize(
    "text",
    [
        "calls\t\t0.5\t1.2\t0.9\twren\n",
        "name,start_seconds,stop_seconds\nwren,,1.5\n",
        "Audiofilename,Starttime,Endtime,a,b\nx.wav,1,2,POS,NEG\nx.wav,2,NEG,POS\n",
        "Audiofilename,Starttime,Endtime,a,b\nx.wav,1,2,POS,NEG\nx.wav,2,3,POS,PSO\n",
    ],
)
def test_damaged_exports_are_refused(write, text):
    with pytest.raises(AnnotationError, match="row"):
        read_events(write(text))


def test_deseds_list_of_unlabelled_files_is_no_background(write):
    assert read_event_table(write("filename\na.wav\n")) == {"a.wav": Events(reviewed=[])}


@pytest.mark.parametrize(
    "text",
    [
        "filename\tevent_labels\na.wav\towl,wren\nb.wav\t\n",
        'File,site,Species\na.wav,north,"Owl; wren; owl; owl"\nb.wav,south,\n',
        "Aufnahme;species\na.wav;owl;wren\nb.wav;\n",
        "a.wav,owl,wren\nb.wav\n",
    ],
)
def test_tag_tables(write, text):
    expected = {"a.wav": Events(tags=["owl", "wren"]), "b.wav": Events()}
    table = read_event_table(write(text))
    assert {n: Events(tags=[t.lower() for t in e.tags]) for n, e in table.items()} == expected
    assert len(table["a.wav"].tags) == 2


def test_a_column_of_ticks_for_each_class(write):
    table = read_event_table(write("file,wren,owl\na.wav,1,0\nb.wav,0,0\n"), "tags")
    assert table == {"a.wav": Events(tags=["wren"]), "b.wav": Events()}


def test_ticks_leave_out_metadata_and_never_guess(write):
    table = read_event_table(write("file,site,wren,owl\na.wav,1,1,\nb.wav,1,0,1\n"), "tags")
    assert table == {"a.wav": Events(tags=["wren"]), "b.wav": Events(tags=["owl"])}
    for row, cause in [("b.wav,NA,1", "'wren' is unknown"), (",0,1", "name is missing")]:
        with pytest.raises(AnnotationError, match=f"row 3.*{cause}"):
            read_event_table(write(f"file,wren,owl\na.wav,1,0\n{row}\n"), "tags")


def test_a_clock_time_is_never_taken_for_the_label(write):
    path = write("filename,onset,offset,clock_time\na.wav,1,2,2024-05-01T05:30:01\n")
    assert read_event_table(path, default_label="call")["a.wav"].labels == ["call"]
    with pytest.raises(AnnotationError, match="label"):
        read_event_table(path)


@pytest.mark.parametrize(
    ("value", "name"),
    [
        ("bird #1.wav", "bird #1.wav"),
        ("rec10:30.wav", "rec10:30.wav"),
        ("/data/upload/1/0a1b2c3d-a%20b.wav", "a b.wav"),
        ("/data/local-files/?d=site/a.wav", "site/a.wav"),
        ("https://example.org/a.wav?key=1", "/a.wav"),
        ("https://example.org]", None),
    ],
)
def test_label_studio_names_are_urls_or_plain(value, name):
    assert recording_of({"audio": value}) == name


def test_case_and_spacing_make_no_rivals_but_single_letters_do(write):
    labels = ["Wren", "wren", "wren", "great tit", "great  tit", "Great\u00a0tit", "a", "A"]
    path = write("".join(f"0\t1\t{label}\n" for label in labels))
    assert read_events(path).labels == ["A", "a", "great tit", "wren"]


@pytest.mark.parametrize("column", ["End File", "End Path"])
def test_raven_selections_that_cross_files_are_split(write, column):
    folder = "/d/" if column == "End Path" else ""
    text = f"{RAVEN}\tBegin Path\t{column}\tFile Offset (s)\tAnnotation\n"
    text += f"1\ts\t1\t58\t63\t0\t9\t/d/a.wav\t{folder}b.wav\t58\towl\n"
    text += f"2\ts\t1\t70\t71\t0\t9\t/d/b.wav\t{folder}b.wav\t10\towl\n"
    table = read_event_table(write(text))
    assert {name: [(e.onset, e.offset) for e in events] for name, events in table.items()} == {
        "/d/a.wav": [(58, 60)],
        "/d/b.wav": [(0, 3), (10, 11)],
    }


def test_raven_gets_paths_in_begin_path(tmp_path):
    table, path = {"/d/a.wav": Events([(1, 2, "owl")])}, tmp_path / "t.selections.txt"
    write_event_table(table, path)
    assert "Begin Path" in path.read_text()
    assert read_event_table(path) == table


@pytest.mark.parametrize("format", ["raven", "audacity"])
def test_frequency_bounds_read_back(tmp_path, format):
    events = [Event(0, 1, "a", low_frequency=0, high_frequency=900.5), Event(1, 2, "b")]
    write_events(events, tmp_path / "out", format)
    assert read_events(tmp_path / "out") == events


@pytest.mark.parametrize(
    "format", [n for n, f in FORMATS.items() if f.writes and not f.keeps_unknown]
)
@pytest.mark.parametrize("known", [{"reviewed": [(0, 5)]}, {"tags": ["b"]}])
def test_unknown_audio_is_never_written_as_background(tmp_path, format, known):
    with pytest.raises(AnnotationError, match="partly known"):
        write_events(Events([(0, 1, 0, 10, 0)], **known), tmp_path / "out", format)


@pytest.mark.parametrize(
    ("format", "row", "unit", "metres"),
    [
        ("dcase_2024", "30,10,250", None, 2.5),
        ("dcase_2024", "30,10,2.5", None, 2.5),
        ("dcase_2024", "0,1,0,3", None, 3),
        ("dcase_2024", "30,10,3", "m", 3),
        ("dcase_2024", "30,10,250.5", "cm", 2.505),
        ("dcase_2024", "30,10,0", None, None),
        ("dcase_2025", "30,250,1", None, 2.5),
        ("dcase_polar", "30,10,3", None, None),
    ],
)
def test_distances_become_metres(write, format, row, unit, metres):
    assert read_events(write(f"1,0,0,{row}\n"), format, distance_unit=unit)[0].distance == metres


@pytest.mark.parametrize(
    ("format", "row", "message"),
    [
        ("dcase_2024", "30,10,3", "distance_unit"),
        ("dcase_2024", "30,10,250.5", "distance_unit"),
        ("dcase_2024", "0,1,0,250", "distance_unit"),
        ("dcase_2025", "30,2.5,0", "distance_unit"),
        ("dcase_polar", "30,80,1", "dcase_2025"),
        ("dcase_2024", "30,250,0", "dcase_2025"),
        ("dcase_2025", "30,10,250", "dcase_2024"),
    ],
)
def test_doubtful_frame_lists_are_refused(write, format, row, message):
    with pytest.raises(AnnotationError, match=message):
        read_events(write(f"1,0,0,{row}\n"), format)


def test_the_rows_that_the_organisers_read(tmp_path):
    path = tmp_path / "out.csv"
    both = [Event(0.1, 0.2, 4, 0, distance=2.5), Event(0.1, 0.2, 4, 180, distance=1)]
    write_events(both, path, "dcase_2024")
    cells = [[round(float(c), 9) for c in line.split(",")] for line in path.read_text().split()]
    assert cells == [[1, 4, 0, 1, 0, 0, 2.5], [1, 4, 1, -1, 0, 0, 1]]
    write_events(both, path, "dcase_2025")
    header = "frame,class,source,azimuth,distance,onscreen"
    assert path.read_text().split() == [header, "1,4,0,0,250,0", "1,4,1,180,100,0"]
    for format in (None, "dcase_polar"):
        assert read_events(path, format)[1] == Event(0.1, 0.2, 4, 180, track=1, distance=1)
    with pytest.raises(AnnotationError, match="needs distances"):
        write_events([(0, 1, 0, 10, 0)], path, "dcase_2024")


def test_the_manual_lists_the_formats_as_the_table_does():
    text = (ROOT / "docs/annotations.md").read_text("utf-8")
    listed = re.findall(r"^\| `(\w+)` \| (content|name) \| (yes|no) \|", text, re.MULTILINE)
    assert {name: (known == "content", writes == "yes") for name, known, writes in listed} == {
        name: (format.by_content, bool(format.writes)) for name, format in FORMATS.items()
    }
    for format in FORMATS.values():
        assert hasattr(format.code, "recognizes") == format.by_content
        assert hasattr(format.code, "write") == bool(format.writes)


def test_tables_need_only_numpy(tmp_path):
    code = (
        "import sys; from sklearn_sed import io\n"
        "for name in ('t.csv', 't.selections.txt'):\n"
        "    io.write_event_table({'a.wav': [(0, 1, 'x')]}, name); io.read_event_table(name)\n"
        "print({'pandas', 'scipy', 'sklearn', 'soundfile'} & set(sys.modules))"
    )
    run = f"import os; import sklearn_sed; os.chdir({str(tmp_path)!r})\n{code}"
    assert subprocess.check_output([sys.executable, "-c", run], text=True).strip() == "set()"


def test_the_help_lists_the_formats_without_numpy():
    code = (
        "import sys; from sklearn_sed.cli import app\n"
        "app(['score', '--help'], standalone_mode=False); print('numpy' in sys.modules)"
    )
    words = re.findall(r"\w+", subprocess.check_output([sys.executable, "-c", code], text=True))
    assert set(FORMATS) <= set(words)
    assert words[-1] == "False"
