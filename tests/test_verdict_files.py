"""A verdict file means the same to every reader, also after a spreadsheet has had it."""

import pandas as pd
import pytest

from sklearn_sed import Event, Events
from sklearn_sed.datasets import load_folder
from sklearn_sed.exceptions import InputError
from sklearn_sed.io import read_event_table
from sklearn_sed.review import Detection, Verdict, VerdictFile, verdicts_to_events

pytestmark = pytest.mark.filterwarnings("ignore:.*The verdict column decides")


def found(onset, offset=None, label="wren", score=0.5, **band):
    return Detection("a.wav", Event(onset, offset or onset + 1, label, score=score, **band))


def save(path, verdicts):
    with VerdictFile(path) as file:
        for verdict in verdicts:
            file.add(verdict)
    return path


@pytest.fixture
def table(tmp_path):
    verdicts = [
        Verdict.accept(found(1)),
        Verdict.reject(found(3)),
        Verdict.accept(found(5), onset=5.5),
        Verdict.accept(found(7), label="owl"),
        Verdict.skip(found(9)),
        Verdict.missed("a.wav", (11, 12, "wren")),
    ]
    return pd.read_csv(save(tmp_path / "verdicts.csv", verdicts))


@pytest.fixture
def meaning(tmp_path):
    """Return the labels of an edited table, on which training and reviewing must agree."""

    def meaning(table):
        table.to_csv(path := tmp_path / "edited.csv", index=False)
        labels = read_event_table(path)
        with VerdictFile(path) as file:
            assert verdicts_to_events(file, dict.fromkeys(labels)) == labels
        assert read_event_table(path) == labels
        return labels["a.wav"]

    return meaning


def test_any_filter_teaches_nothing_false(table, meaning, rng):
    whole = meaning(table)
    for _ in range(30):
        part = table.sample(rng.integers(1, len(table)), random_state=rng)
        labels = meaning(part)
        assert set(labels) <= set(whole)
        assert set(labels.reviewed) <= set(whole.reviewed)
        assert (5, 6, "wren") not in labels.reviewed or Event(5.5, 6, "wren") in labels


@pytest.mark.parametrize(
    ("old", "new", "events", "spans"),
    [
        ("accepted", "rejected", [], [(1, 2, "wren")]),
        ("accepted", "Skip", [], []),
        ("rejected", "ACCEPTED", [(3, 4, "wren")], []),
        ("adjusted", "accepted", [(5, 6, "wren")], []),
        ("relabelled", "reject", [], [(7, 8, "wren")]),
        ("skipped", "accepted", [(9, 10, "wren")], []),
        ("skipped", "rejected", [], [(9, 10, "wren")]),
        ("added", "rejected", [], [(11, 12, "wren")]),
    ],
)
def test_the_verdict_column_decides(old, new, events, spans, table, meaning):
    edited = table[table["verdict"] == old].assign(verdict=new)
    assert meaning(edited) == Events(events, reviewed=spans)


def test_edited_cells_and_copied_rows(table, meaning):
    accepted, rejected = (table[table["verdict"] == word] for word in ("accepted", "rejected"))
    owl = Events([(1, 2, "owl")], reviewed=[(1, 2, "wren")])
    assert meaning(accepted.assign(event_label="owl")) == owl
    assert list(meaning(rejected.assign(event_label="owl", verdict="relabelled"))) == [
        Event(3, 4, "owl")
    ]
    assert len(meaning(pd.concat([accepted, accepted.assign(onset=20, offset=21)]))) == 2
    assert meaning(
        pd.concat([table, table.assign(verdict_id=table["verdict_id"] + "2")[:-1]])
    ) == meaning(table)
    for edited, cause in [
        (accepted.assign(verdict="wrong"), "a verdict is one of"),
        (rejected.assign(offset=9), "times and label of its detection"),
        (
            pd.concat([accepted, accepted.assign(verdict="rejected", verdict_id="v2")]),
            "two verdicts",
        ),
    ]:
        with pytest.raises(InputError, match=cause):
            meaning(edited)


def test_a_class_may_be_renamed_in_one_column(table, meaning):
    everywhere = meaning(table.replace("wren", "Winter Wren"))
    assert meaning(table.replace({"event_label": {"wren": "Winter Wren"}})) == everywhere


def test_deleted_columns(table, meaning, tmp_path):
    whole, path = meaning(table), tmp_path / "cut.csv"
    for column in ("row_type", "verdict", "verdict_id", "detected_score"):
        table.drop(columns=column).to_csv(path, index=False)
        assert read_event_table(path)["a.wav"] == whole, column
    basic = table[["filename", "onset", "offset", "event_label", "verdict"]]
    basic[basic["verdict"].isin(["accepted", "rejected", "skipped"])].to_csv(path, index=False)
    assert read_event_table(path)["a.wav"] == Events([(1, 2, "wren")], reviewed=[(3, 4, "wren")])
    basic.to_csv(path, index=False)
    with pytest.raises(InputError, match="Put the columns back"):
        read_event_table(path)


def test_a_call_that_was_marked_and_accepted_is_one_event(tmp_path, wav, write):
    wav("audio/a.wav", seconds=30)
    marks = [(1.02, 1.98, "wren"), (5.5, 5.5, "wren"), (10, 20, "wren"), (22.8, 24, "wren")]
    labels = write(
        "filename,onset,offset,label\n" + "".join(f"a.wav,{a},{b},{c}\n" for a, b, c in marks)
    )
    same = [found(1), found(5), found(11), found(15)]
    others = [found(1, label="owl"), found(22)]
    verdicts = list(map(Verdict.accept, same + others))
    expected = Events([*marks, (1, 2, "owl"), (22, 23, "wren")], reviewed=[])
    sources = [labels, save(tmp_path / "verdicts.csv", verdicts)]
    for order in (sources, sources[::-1]):
        assert load_folder(tmp_path / "audio", order, only_marked=True).target[0] == expected
    assert verdicts_to_events(verdicts, {"a.wav": Events(marks, reviewed=[])})["a.wav"] == expected


def test_a_call_that_was_accepted_in_two_rounds_is_one_event(tmp_path):
    low, high = ({"low_frequency": f, "high_frequency": f + 500} for f in (1000, 4000))
    verdicts = [
        Verdict.accept(found(1, score=0.6)),
        Verdict.accept(found(1.1, 2, score=0.9)),
        Verdict.accept(found(5)),
        Verdict.missed("a.wav", (5.2, 5.9, "wren")),
        Verdict.accept(found(8, **low)),
        Verdict.accept(found(8.1, **high)),
    ]
    for order in (verdicts, verdicts[::-1]):
        assert sorted(e.onset for e in verdicts_to_events(order)["a.wav"]) == [1.1, 5.2, 8, 8.1]
    assert read_event_table(save(tmp_path / "v.csv", verdicts)) == verdicts_to_events(verdicts)
