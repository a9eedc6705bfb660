from dataclasses import replace

import pytest
from helpers import SHARED, needs_shared
from hypothesis import given, settings, strategies as st
from test_formats import EXPORTS

from sklearn_sed import Event, Events
from sklearn_sed.exceptions import AnnotationError
from sklearn_sed.io import FORMATS, _text, read_event_table, read_events

EXPECTED = Events([(0.5, 2, "dog"), (61.25, 63, "Tür")])
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
SAME = {
    "plain": "onset,offset,label\n0.5,2,dog\n61.25,63,Tür\n",
    "reordered": "event_label\tnote\toffset\tonset\ndog\tx\t2\t0.5\nTür\t\t63\t61.25",
    "german excel": "\ufeffOnset;OFFSET;Label\r\n0,5;2;dog\r\n;;\r\n61,25;63;Tür\r\n;;\r\n",
    "quoted commas": 'onset,offset,label\n"0,5",2,dog\n"61,25",63,"Tür"\n',
    "spaces": " onset , offset , label \n\n 0.5 , 2 , dog \n   \n61.25,63,Tür,\n",
    "title": "Survey, spring; site 4\n\nonset,offset,label\n0.5,2,dog\n61.25,63,Tür\n",
    "excel hint": "sep=;\nonset;offset;label\n0.5;2;dog\n61.25;63;Tür\n",
    "clock": "start,end,class\n00:00.5,0:02,dog\n1:01.25,00:01:03,Tür\n",
    "milliseconds": "Start (ms),end_ms,species\n500,2000,dog\n61250,63000,Tür\n",
    "duration": "onset,duration,label\n0.5,1.5,dog\n61.25,1.75,Tür\n",
    "mac": "onset,offset,label\r0.5,2,dog\r61.25,63,Tu\u0308r\r",
    "pasted": "onset,offset,label\n0.5,2,dog\nonset,offset,label\n6.125e1,63,Tür\n",
    "quoted tabs": '"onset"\t"offset"\t"label"\n"0.5"\t"2"\t"dog"\n"61.25"\t"63"\t"Tür"\n',
    "audacity": "0.500000\t2.000000\tdog\n61.250000\t63.000000\tTür\n",
    "audacity bands": "0,5\t2,0\tdog\n\\\t100,5\t900,0\n61,25\t63,0\tTür\n\\\t-1,0\t-1,0\n",
    "titled audacity": "My labels\n0.5\t2\tdog\n61.25\t63\tTür\n",
    "spaced": "0.5 2 dog\n61.25 63 Tür\n",
    "tut": "a.wav\thome\t0.5\t2\tdog\tmixture\ta\na.wav\thome\t61.25\t63\tTür\tmixture\ta\n",
    "raven": f"{RAVEN}\tBird\tPeak Freq (Hz)\n"
    "1\tWaveform 1\t1\t0.5\t2\t0\t9\tdog\t\n1\tSpectrogram 1\t1\t0.5\t2\t0\t9\tdog\t5\n"
    "2\tWaveform 1\t1\t61.25\t63\t0\t9\tTür\t\n2\tSpectrogram 1\t1\t61.25\t63\t0\t9\tTür\t5\n",
}


def without_bands(events):
    return [replace(event, low_frequency=None, high_frequency=None) for event in events]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_as_windows_saves_it(write, encoding):
    assert read_events(write(SAME["plain"].encode(encoding))) == EXPECTED


@pytest.mark.parametrize("form", SAME)
@pytest.mark.parametrize("name", ["a.csv", "a.TXT", "a"])
def test_forms_of_the_same_events(write, form, name):
    assert without_bands(read_events(write(SAME[form], name))) == EXPECTED


@pytest.mark.parametrize(
    "label", ["NA", "007", "1.50", "警報", "Air horn, truck horn", "a;b", "=1", "x,start,end"]
)
def test_labels_stay_text(write, label):
    for text in (f'onset,offset,label\n0,1,"{label}"\n', f"0\t1\t{label}\n"):
        assert read_events(write(text))[0].label == label


def test_a_bare_quote_in_a_label_track_swallows_nothing(write):
    events = read_events(write('0\t1\t"open\n1\t2\tb\n2\t3\t5" nail"\n'))
    assert [event.label for event in events] == ['"open', "b", '5" nail"']


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("onset,offset,label\n0,1,a\n\nsoon,2,b\n", "row 4: onset .* 'soon'"),
        ("onset,offset,label\n3,1,a\n", "row 2: offset 1 is before"),
        ("onset,offset,label\n0,1e12,a\n", "row 2: .* limit"),
        ("onset,offset,label\n0,,a\n", "row 2: offset"),
        ("onset,offset,label\n0,1,\n", "row 2: .* no label"),
        ("onset,offset,label\n0,5,1,5,dog\n", "row 2: 5 cells"),
        ("onset,offset,label\n0,1,Air horn, truck horn\n", "row 2: 4 cells"),
        ('onset,offset,label\n0,1,"a\n1,2,b\n', "row 2: .*quotation"),
        ('onset,offset,label\n0,1,"a\n1,2,b"\n', "row 2: .*quotation"),
        ("onset;offset;label\n12.5;1,234;a\n", "row 2: '1,234' is ambiguous"),
        ("onset,offset,species,tag\n0,1,a,b\n", "row 1: .*label_column"),
        ("onset (samples),offset (samples),label\n0,1,a\n", "row 1: .*unit"),
        ("Anfang;Dauer;Art\n1;2;a\n", "row 1: .*Name the columns"),
        ("0.1,0.5,a\n2.0,0.3,b\n", "row 2: .*sonic_visualiser"),
        ("1,8,0,2,-22\n", "row 1: .*dcase_polar"),
        (b"onset,offset,label\n0,1,\x81\0\n", "UTF-8"),
        ("onset,offset,label,row_type\n0,1,a,maybe\n", "row 2: row_type"),
        ("onset,offset,label,row_type\n0,1,a,tag\n", "row 2: .*no times"),
        ("clip,source,onset,offset,label\n,b.wav,0,1,x\nc,b.wav,0,1,x", "row 2: .*name is empty"),
        ("one,two,onset,offset,label\na.wav,b.wav,0,1,x\n", "row 1: .*each be the recording"),
        ("Datei,start,end\na.wav,0,1\n", "row 2: .*no label"),
        ("file,von,bis,species\na.wav,1,2,wren\n", "row 1: .*Name the columns"),
        ("filename,onset,offset,label\na.wav,,,dog\n", "row 2: onset"),
        ("a.wav\t0\t1\tx\nb.wav\t0\t1\tx\n", "read_event_table"),
        ("," * 2000, "limits"),
    ],
)
def test_faults_name_file_row_and_cause(write, text, message):
    with pytest.raises(AnnotationError, match=rf"labels\.txt.*{message}"):
        read_events(write(text))


def test_a_huge_file_is_refused(write, monkeypatch):
    monkeypatch.setattr(_text, "MAX_TABLE_BYTES", 10)
    with pytest.raises(AnnotationError, match="limit"):
        read_events(write(SAME["plain"]))


def test_options(write):
    path = write("onset,offset,species,tag\n0,1,a,\n1,2,b,c\n")
    events = read_events(path, label_column="Tag", default_label="x")
    assert [event.label for event in events] == ["x", "c"]
    assert read_events(write("2.0,0.5,a\n"), "sonic_visualiser") == [Event(2, 2.5, "a")]
    assert read_events(write("2.0,440,0.5,a\n"), "sonic_visualiser") == [Event(2, 2.5, "a")]
    assert read_events(write("onset;offset;label\n1.234,5;1.300,0;a"))[0].onset == 1234.5


def test_no_events(write):
    assert read_events(write("")) == read_events(write(RAVEN + "\tSpecies")) == Events()
    desed = "filename\tonset\toffset\tevent_label\na.wav\t\t\t\nb.wav\t0\t1\tx\nc.wav\tNA\tNA\tNA\n"
    expected = {"a.wav": Events(), "b.wav": Events([(0, 1, "x")]), "c.wav": Events()}
    assert read_event_table(write(desed)) == expected
    assert read_event_table(write("a.wav\thome\nb.wav\thome\t0\t1\tx\nc.wav\thome\n")) == expected
    assert read_event_table(write("audio/a.wav\tstreet\r\n")) == {"audio/a.wav": Events()}


def test_raven_tables_that_span_files(write):
    rows = ["1\ts\t1\t1\t2\t0\t9\tx\ta.wav\t1\ta.wav", "2\ts\t1\t59\t62\t0\t9\ty\ta.wav\t59\tb.wav"]
    rows += ["3\ts\t1\t65\t66.5\t0\t9\tz\tb.wav\t5\tb.wav"]
    header = f"{RAVEN}\tAnnotation\tBegin File\tFile Offset (s)\tEnd File"
    table = read_event_table(write("\n".join([header, *rows])))
    assert {name: without_bands(events) for name, events in table.items()} == {
        "a.wav": Events([(1, 2, "x"), (59, 60, "y")]),
        "b.wav": Events([(0, 2, "y"), (5, 6.5, "z")]),
    }
    without_offsets = "\n".join("\t".join(row.split("\t")[:9]) for row in [header, *rows])
    with pytest.raises(AnnotationError, match="File Offset"):
        read_event_table(write(without_offsets))


@pytest.mark.parametrize(
    ("format", "place"),
    [
        ("dcase_polar", "90,0"),
        ("dcase_polar", "0,90,0"),
        ("dcase_polar", "0,90,0,250"),
        ("dcase_cartesian", "0,0.5,0"),
        ("dcase_cartesian", "0,0,0.5,0"),
        ("dcase_cartesian", "0,0,0.5,0,2.5"),
    ],
)
def test_dcase_layouts(write, format, place):
    path = write("".join(f"{frame},1,{place}\n" for frame in (3, 4, 7)))
    events = read_events(path, format, classes=["a", "b"])
    assert [(e.onset, e.offset, e.label, e.azimuth, e.elevation) for e in events] == [
        (0.3, 0.5, "b", 90, 0),
        (0.7, 0.8, "b", 90, 0),
    ]
    assert read_events(path, format)[0].label == 1


def test_dcase_rows_on_one_track_are_separate_sources(write):
    text = "0,2,-1,10,0\n0,2,-1,100,0\n1,2,-1,98,0\n2,2,-1,96,0\n1,2,-1,10,0\n"
    still, moving = read_events(write(text), "dcase_polar")
    assert still == Event(0, 0.2, 2, 10, 0, track=-1)
    assert moving.trajectory == ((0, 100, 0), (0.1, 98, 0), (0.2, 96, 0))


def test_dcase_2019_lists_elevation_first(write):
    text = "sound_event_recording,start_time,end_time,ele,azi,dist\ncough,1,2,-10,100,2\n"
    assert read_events(write(text)) == [Event(1, 2, "cough", 100, -10, distance=2)]


@needs_shared
@pytest.mark.parametrize(
    ("name", "format", "count"),
    [
        ("raven/Recording_1_Segment_01.Table.1.selections.txt", None, 0),
        ("raven/Recording_1_Segment_03.Table.1.selections.txt", None, 44),
        ("audacity/spinetail.txt", None, 18),
        ("tut/office_snr0_high_v2.txt", None, 68),
        ("tut/TUT-sound-events-2017-development/meta/street/a001.ann", None, 3),
        ("sonic_visualiser/annotation_train001.csv", "sonic_visualiser", 9),
        ("seld/2019_reference.csv", None, 54),
    ],
)
def test_real_files(name, format, count):
    assert len(read_events(SHARED / "annotations" / name, format)) == count


PIECES = [
    *'\t;,"\n\r \\:.-|=\0é',
    "0",
    "1",
    "1e999",
    "a.wav",
    "onset",
    "offset",
    "Selection",
    "nan",
]
SEEDS = [
    *SAME.values(),
    *EXPORTS.values(),
    "1,2,0,30,10\n2,2,0,31,10\n",
    "filename,onset,offset,label\na.wav,0,1,x\n",
]


@settings(max_examples=400)
@given(
    st.sampled_from(SEEDS),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), st.sampled_from(PIECES)), max_size=5),
    st.sampled_from([None, None, None, *FORMATS]),
)
def test_damaged_files_raise_only_our_errors(write, text, edits, format):
    for position, cut, piece in edits:
        at = int(position * len(text))
        text = text[:at] + piece + text[at + cut :]
    try:
        assert isinstance(read_events(write(text), format), Events)
    except AnnotationError as error:
        assert "labels.txt" in str(error)


def test_rulers_are_no_recordings(write):
    path = write("```\nfilename,onset,offset,label\n---,---,---,---\na.wav,1,2,---\n```\n")
    assert read_event_table(path) == {"a.wav": Events([(1, 2, "---")])}


@pytest.mark.parametrize("frame", ["", "NaN", "#DIV/0!"])
def test_a_damaged_first_frame_is_no_title(write, frame):
    with pytest.raises(AnnotationError, match="row 1"):
        read_events(write(f"{frame},1,0,-50,30\n11,1,0,-50,30\n"), "dcase_polar")


def test_vectors_are_not_read_as_angles(write):
    with pytest.raises(AnnotationError, match="dcase_cartesian"):
        read_events(write("1,0,0,0.6,-0.8,0\n"), "dcase_polar")
    assert read_events(write("1,0,0,1,0,1.5\n"), "dcase_polar")[0].azimuth == 1


def test_a_label_like_a_file_name_beside_a_semicolon(write):
    path = write('filename,onset,offset,label\n0.wav,0,1,";"\n0.wav,0,1,a.wav\n')
    assert [event.label for event in read_event_table(path)["0.wav"]] == [";", "a.wav"]
