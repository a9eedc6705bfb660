"""The confusion matrix of events, and the table of errors."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from sklearn_sed import Event, Events, FrameScores
from sklearn_sed.exceptions import InputError
from sklearn_sed.metrics import class_report, error_table, event_confusion_matrix
from sklearn_sed.plot import EventConfusionDisplay

TRUTH = [(1, 2, "owl"), (3, 4, "owl"), (5, 6, "wren"), (7, 7.5, "wren"), (9, 11, "wren")]
FOUND = [
    Event(1, 2, "owl", score=0.9),
    Event(1, 2, "wren", score=0.95),  # on a hit of another class
    Event(3.1, 4, "wren", score=0.7),
    Event(5.5, 6.5, "wren", score=0.99),
    Event(12, 13, "owl", score=0.6),
    Event(14, 15, "owl", score=0.8),
]


def rows(table, *columns):
    return list(table[list(columns)].astype(object).fillna("-").itertuples(False, None))


def test_the_matrix_has_a_row_of_false_and_a_column_of_missed_events():
    matrix = event_confusion_matrix([TRUTH], [FOUND])
    assert matrix.to_dict("index") == {
        "owl": {"owl": 1, "wren": 1, "(missed)": 0},
        "wren": {"owl": 0, "wren": 0, "(missed)": 3},
        "(false)": {"owl": 2, "wren": 2, "(missed)": 0},
    }
    by_row = event_confusion_matrix([TRUTH], [FOUND], normalize="true")
    assert by_row.loc["owl"].tolist() == [0.5, 0.5, 0]
    by_column = event_confusion_matrix([TRUTH], [FOUND], labels=["owl", "bat"], normalize="pred")
    assert by_column.to_numpy() == pytest.approx(np.array([[1 / 3, 0, 1], [0] * 3, [2 / 3, 0, 0]]))


def test_the_worst_errors_come_first():
    table = error_table({"quiet.wav": [], "a.wav": TRUTH}, {"a.wav": FOUND})
    assert set(table["recording"]) == {"a.wav"}
    assert rows(table, "onset", "kind", "source", "label", "other_label", "score") == [
        (14, "false alarm", "detection", "owl", "-", 0.8),
        (3.1, "confused", "detection", "wren", "owl", 0.7),
        (3, "confused", "reference", "owl", "wren", "-"),
        (12, "false alarm", "detection", "owl", "-", 0.6),
        (1, "false alarm", "detection", "wren", "owl", 0.95),
        (9, "missed", "reference", "wren", "-", "-"),
        (7, "missed", "reference", "wren", "-", "-"),
        (5, "timing", "reference", "wren", "-", "-"),
        (5.5, "timing", "detection", "wren", "-", 0.99),
    ]


def test_frame_scores_rank_the_missed_events():
    values = np.zeros((150, 1))
    values[72], values[100] = 0.125, 0.25
    scores = [FrameScores(values, 10, ["wren"])]
    table = error_table(iter([[*TRUTH[3:], (0, 9, "bat")]]), [[]], scores=scores)
    assert rows(table, "recording", "onset", "peak_score") == [
        (0, 7, 0.125),
        (0, 9, 0.25),
        (0, 0, "-"),
    ]
    with pytest.raises(InputError, match="predict_proba"):
        error_table([TRUTH], [FOUND], scores=[FOUND])


@pytest.mark.parametrize("gone", range(5))
def test_in_a_train_of_brief_calls_the_unlabelled_one_is_listed(gone):
    calls = [(0.15 * k, 0.15 * k + 0.1, "tit") for k in range(5)]
    labelled = calls[:gone] + calls[gone + 1 :]
    assert rows(error_table([labelled], [calls]), "onset", "kind") == [(0.15 * gone, "false alarm")]
    assert rows(error_table([calls], [labelled]), "onset", "kind") == [(0.15 * gone, "missed")]


def test_a_long_sound_is_confused_even_with_poor_edges_but_not_with_a_brief_one():
    table = error_table([[(0, 4, "dog"), (10, 14, "dog")]], [[(1, 4, "cat"), (11, 11.2, "cat")]])
    assert table["kind"].tolist() == ["confused", "confused", "false alarm", "missed"]


def test_nothing_is_an_error_where_the_reference_is_unknown():
    truth = [Events([(1, 2, "owl")], reviewed=[(10, 20)]), None, Events([], tags=["wren"])]
    found = [(1, 2, "wren"), (5, 6, "owl"), (19, 25, "wren")]
    assert rows(error_table(truth, [found] * 3), "recording", "onset", "offset", "kind") == [
        (0, 19, 20, "false alarm"),
        (2, 5, 6, "false alarm"),
        (0, 1, 2, "missed"),
    ]


def test_with_tags_alone_a_recording_is_one_event():
    truth = [Events(tags=["owl"]), Events(tags=["owl", "bat"]), Events(tags=["wren"])]
    found = [Event(1, 2, "wren", score=0.5), Event(3, 4, "wren", score=0.75)]
    assert rows(error_table(truth, [found] * 3), "recording", "onset", "kind") == [
        (0, 3, "confused"),
        (0, "-", "confused"),
        (1, 3, "false alarm"),
        (1, "-", "missed"),
        (1, "-", "missed"),
    ]
    assert event_confusion_matrix(truth, [found] * 3)["wren"].tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize("events", [[], [[]], [TRUTH]])
def test_without_errors_the_table_is_empty(events):
    assert error_table(events, events).shape == (0, 11)
    matrix = event_confusion_matrix(events, events).to_numpy()
    assert matrix.sum() == matrix.trace() == sum(map(len, events))


LABELS = st.sampled_from("abc")
SPANS = st.tuples(st.integers(0, 20), st.integers(0, 8)).map(lambda s: (s[0] / 10, sum(s) / 10))
EVENTS = st.lists(st.builds(lambda span, label: (*span, label), SPANS, LABELS), max_size=12)
REFERENCES = st.builds(
    Events,
    EVENTS | st.just([]),
    reviewed=st.none() | st.lists(SPANS, max_size=3) | EVENTS,
    tags=st.lists(LABELS, max_size=1),
)


@settings(max_examples=60)
@given(st.lists(st.tuples(REFERENCES, EVENTS), min_size=1, max_size=3), st.sampled_from([0, 0.2]))
def test_the_counts_are_those_of_the_event_scores(recordings, collar):
    y = list(zip(*recordings, strict=True))
    options = {"labels": list("abc"), "collar": collar}
    report, table = class_report(*y, **options), error_table(*y, **options)
    matrix = event_confusion_matrix(*y, **options).to_numpy()
    is_tagged = "recordings" in report and not report["events"].any()
    events = report["recordings" if is_tagged else "events"]
    hits = (events * report["event_recall"]).round()
    assert matrix.diagonal().tolist() == [*hits, 0]
    for source, totals, axis in (("reference", events, 1), ("detection", report["detections"], 0)):
        assert matrix.sum(axis)[:-1].tolist() == totals.tolist()
        listed = table[table["source"] == source]
        assert [(listed["label"] == c).sum() for c in "abc"] == (totals - hits).tolist()
        assert (listed["kind"] == "confused").sum() == matrix[:3, :3].sum() - hits.sum()
    if all(reference.is_complete for reference in y[0]) and not is_tagged:
        is_alarm = (table["source"] == "detection") & (table["kind"] != "timing")
        assert is_alarm.sum() <= report["false_alarms"].sum()


def test_the_display_shows_the_counts_and_labels_as_text():
    display = EventConfusionDisplay.from_predictions([[*TRUTH, (20, 21, r"$\x$")]], [FOUND])
    display.figure_.canvas.draw()
    cells = {text.get_position(): text.get_text() for text in display.ax_.texts}
    assert cells == {(3, 0): "1", (1, 1): "1", (2, 1): "1", (3, 2): "3", (1, 3): "2", (2, 3): "2"}
    assert display.ax_.get_xticklabels()[-1].get_text() == "(missed)"
    plt.close(display.figure_)
