"""Reading the rows of a verdict file, as written or as filtered and edited in a spreadsheet.

The review page and the annotation readers both use this, so a file means the same to all.
"""

from __future__ import annotations

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from .._core import Event
from .._utils import TIME_ROUNDING, PathLike
from ..exceptions import AnnotationError, InputError
from ._cells import check_one_decimal_mark, is_absent, to_seconds, unescape
from ._grid import Row, at_row
from ._header import LABEL_NAMES, matching, named
from ._verdicts import KINDS, Verdict, new_id

Cells: TypeAlias = dict[str, str | float]  # by column; empty cells are left out
EVENT = ("onset", "offset", "event_label")
DETECTED = ("detected_onset", "detected_offset", "detected_label")
BAND = ("low_frequency", "high_frequency")
# The last cell is always one of a few words, which tells a whole line from a cut-off one.
VERDICT_COLUMNS = (
    *("filename", *EVENT, "row_type", *BAND, *DETECTED),
    *("detected_score", "audio_id", "verdict_id", "verdict"),
)
_NUMBERS = (*EVENT[:2], *DETECTED[:2], *BAND, "detected_score")
_WORDS = {word: word for word in (*KINDS, "listed")} | {
    "accept": "accepted",
    "reject": "rejected",
    "skip": "skipped",
    "relabeled": "relabelled",
}


class VerdictRows(NamedTuple):
    """The rows of one verdict, or one row without a verdict."""

    rows: list[Row]
    cells: list[Cells]
    verdict: Verdict | None


def column_names(header: Row) -> list[str]:
    """Return a unique name for each column: ours in our spelling, and the user's as they are."""
    keys = [re.sub(r"[\s-]+", "_", cell.lower()) for cell in header.cells]
    names = [
        k if k in VERDICT_COLUMNS else unescape(c) for k, c in zip(keys, header.cells, strict=True)
    ]
    if {"verdict_id", DETECTED[0]} & set(names):  # certainly ours, so perhaps with renamed columns
        renamed = {role: matching(header, role) for role in ("filename", "onset", "offset")}
        for name, found in (
            renamed | {"event_label": named(header, " ".join(LABEL_NAMES))}
        ).items():
            if found and name not in names:
                names[found[0]] = name
    return [n if n and n not in names[:i] else f"column_{i + 1}" for i, n in enumerate(names)]


def holds_verdicts(header: Row, body: Sequence[Row]) -> bool:
    """Whether a table is a verdict file, even if some of its columns were deleted."""
    names = column_names(header)
    if not {"filename", *EVENT} <= set(names):
        return False
    if {"verdict_id", DETECTED[0]} & set(names):
        return True
    column = names.index("verdict") if "verdict" in names else None
    return any(row.get(column).lower() in _WORDS for row in body)


def parse_verdicts(path: PathLike, header: Row, body: Sequence[Row]) -> list[VerdictRows]:
    """Return the verdicts and other rows, in the order of the file."""
    names = column_names(header)
    times = [names.index(name) for name in (*EVENT[:2], *DETECTED[:2]) if name in names]
    check_one_decimal_mark(path, ((row, row.get(column)) for row in body for column in times))
    groups: dict[object, VerdictRows] = defaultdict(lambda: VerdictRows([], [], None))
    table = []
    for row in body:
        with at_row(path, row):
            table.append(_to_cells(row, names))
    _follow_renaming(table)
    for row, cells in zip(body, table, strict=True):
        about = tuple(cells.get(name) for name in ("verdict_id", *DETECTED))
        group = groups[(cells["filename"], about) if any(about) else row.number]
        group.rows.append(row)
        group.cells.append(cells)

    parsed: list[VerdictRows] = []
    for group in groups.values():
        with at_row(path, group.rows[0]):
            parsed += _to_verdicts(group)
    edited = [group.rows[0].number for group in parsed if _overrules_rows(group)]
    if edited:
        warnings.warn(
            f"{path}: in {len(edited)} row(s), such as row {edited[0]}, the verdict differs from "
            "what the other cells say. The verdict column decides.",
            stacklevel=2,
        )
    return _without_repeats(path, parsed)


def _to_cells(row: Row, names: list[str]) -> Cells:
    if len(row.cells) > len(names):
        raise InputError(f"{len(row.cells)} cells under {len(names)} headings. Name every column.")
    text = {name: unescape(cell) for name, cell in zip(names, row.cells, strict=False) if cell}
    # R writes NA into empty cells. Beside times, it is a label like any other.
    optional = [*_NUMBERS, "audio_id", "verdict_id", "verdict", "row_type"]
    optional += [group[2] for group in (EVENT, DETECTED) if is_absent(text.get(group[0], ""))]
    text = {name: cell for name, cell in text.items() if not (name in optional and is_absent(cell))}
    if "filename" not in text:
        raise InputError("the file name is empty. Repeat it on every row.")
    if "row_type" in text:
        text["row_type"] = text["row_type"].lower()
    if word := text.get("verdict"):
        if word.lower() not in _WORDS:
            raise InputError(f"a verdict is one of {', '.join(KINDS)}, got {word!r:.60}.")
        text["verdict"] = _WORDS[word.lower()]
    return {n: to_seconds(cell, n) if n in _NUMBERS else cell for n, cell in text.items()}


def _follow_renaming(table: list[Cells]) -> None:
    """Rename a detected class too, if it was renamed throughout the column event_label."""
    new_names: dict[str | float, set[str | float]] = defaultdict(set)
    verdicts: dict[str | float, set[str | float]] = defaultdict(set)
    for cells in table:
        word = cells.get("verdict", "")
        if word in ("accepted", "rejected") and {"event_label", "detected_label"} <= cells.keys():
            new_names[cells["detected_label"]].add(cells["event_label"])
            verdicts[cells["detected_label"]].add(word)
    for cells in table:
        old = cells.get("detected_label", "")
        # A new label on only one kind of row may instead say what was really there.
        if len(new_names[old]) == 1 and len(verdicts[old]) == 2:
            (cells["detected_label"],) = new_names[old]


def _to_verdicts(group: VerdictRows) -> Iterator[VerdictRows]:
    """Yield a group's verdict, and another for each further call in a copy of its row."""
    first = group.cells[0]
    is_judged = _words(group) or "verdict_id" in first
    if not (first.keys() & DETECTED or (is_judged and "onset" in first)):
        yield group
        return
    main, copies = VerdictRows([], [], None), []
    events: list[Event] = []
    for row, cells in zip(group.rows, group.cells, strict=True):
        event = _event(cells) if _is_event(cells) else None
        if event and events and event not in events:
            verdict = Verdict.missed(str(first["filename"]), event)
            copies.append(VerdictRows([row], [cells], verdict))
        else:
            main.rows.append(row)
            main.cells.append(cells)
        events += [event] if event else []
    yield main._replace(verdict=_to_verdict(main, events[0] if events else None))
    yield from copies


def _to_verdict(group: VerdictRows, event: Event | None) -> Verdict:
    """Read one verdict. Its word decides whether there is a call, and the cells say which."""
    first, words = group.cells[0], _words(group)
    span = next((_event(c) for c in group.cells if "onset" in c and not _is_event(c)), None)
    detected = _detection(group, span or event)
    if {"rejected", "skipped"} <= words:
        raise InputError("its rows say both rejected and skipped. Give them the same verdict.")
    if "skipped" in words or not (words or event or span):
        event, is_skip = None, True
    elif "rejected" in words:
        event, is_skip = None, False
    elif event is not None:
        # Only an adjusted or relabelled call has two rows, so this was changed back.
        event, is_skip = (detected if span and "accepted" in words else event), False
    elif words & {"accepted", "added"} or (words and span and _differs(span, detected)):
        event, is_skip, span = span or detected, False, None
    else:  # the row of the call was filtered out
        is_skip = "adjusted" in words or span is None
    if span and _differs(span, detected):
        raise InputError(
            "a rejection has the times and label of its detection. To rule out other audio, add "
            "a reviewed row with no verdict, verdict_id or detected_ cells."
        )
    if event and detected and "adjusted" not in words:
        # The file has no columns for the detected band. Unless adjusted, it is the event's band.
        detected = replace(
            detected, low_frequency=event.low_frequency, high_frequency=event.high_frequency
        )
    key = str(first.get("verdict_id") or new_id())
    return Verdict(
        str(first["filename"]), detected, event and replace(event, score=None), is_skip, key
    )


def _detection(group: VerdictRows, listed: Event | None) -> Event | None:
    """Return what was judged. Without the detected_ columns, that is what the row lists."""
    first, words = group.cells[0], _words(group)
    if first.keys() & DETECTED:
        return replace(_event(first, DETECTED), score=_number(first, "detected_score"))
    if words & {"adjusted", "relabelled"} and not all("row_type" in c for c in group.cells):
        raise InputError(
            f"without the columns row_type and {DETECTED[0]}, the two rows of a changed call "
            "can't be told apart. Put the columns back."
        )
    is_call = all(map(_is_event, group.cells)) and not words & {"accepted", "rejected", "skipped"}
    return None if is_call else listed


def _words(group: VerdictRows) -> set[str]:
    return {str(cells["verdict"]) for cells in group.cells if cells.get("verdict") in KINDS}


def _is_event(cells: Cells) -> bool:
    if "row_type" in cells:
        return cells["row_type"] == "event"
    # Without that column, a changed call's reviewed span is the row that repeats the detection.
    repeats = all(cells.get(a) == cells.get(b) for a, b in zip(EVENT, DETECTED, strict=True))
    is_span = repeats and cells.get("verdict") in ("adjusted", "relabelled")
    return "onset" in cells and not (is_span and not cells.keys() & BAND)


def _event(cells: Cells, names: tuple[str, str, str] = EVENT) -> Event:
    if missing := [name for name in names if name not in cells]:
        raise InputError(f"{missing[0]} is empty. Fill it in, or delete the row.")
    low, high = (_number(cells, name) if names == EVENT else None for name in BAND)
    onset, offset, label = (cells[name] for name in names)
    return Event(float(onset), float(offset), str(label), low_frequency=low, high_frequency=high)


def _number(cells: Cells, name: str) -> float | None:
    return float(cells[name]) if name in cells else None


def _differs(a: Event, b: Event | None) -> bool:
    if b is None or str(a.label).casefold() != str(b.label).casefold():
        return True
    return max(abs(a.onset - b.onset), abs(a.offset - b.offset)) > TIME_ROUNDING


def _overrules_rows(group: VerdictRows) -> bool:
    """Whether the verdict's word contradicts a row_type, so that one of them was edited."""
    if group.verdict is None or not all("row_type" in cells for cells in group.cells):
        return False
    return any(map(_is_event, group.cells)) != (group.verdict.event is not None)


def _without_repeats(path: PathLike, parsed: list[VerdictRows]) -> list[VerdictRows]:
    """Keep one verdict on each detection, as files that were pasted together may have several."""
    kept: dict[object, VerdictRows] = {}
    ids: set[str] = set()
    for index, group in enumerate(parsed):
        if (verdict := group.verdict) is None:
            kept[index] = group
            continue
        if verdict.id in ids:  # a copied row
            verdict = replace(verdict, id=new_id())
        ids.add(verdict.id)
        earlier = kept.get(verdict.subject)
        if earlier is None or earlier.verdict is None or earlier.verdict.is_skip:
            kept[verdict.subject] = group._replace(verdict=verdict)
        elif not verdict.is_skip and verdict.event != earlier.verdict.event:
            raise AnnotationError(
                f"{path}, rows {earlier.rows[0].number} and {group.rows[0].number}: one detection "
                f"has two verdicts, {earlier.verdict.kind} and {verdict.kind}. Delete one of them."
            )
    return list(kept.values())
