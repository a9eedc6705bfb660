"""OpenSoundscape's clip tables: a row for each clip, with its classes as 1 and 0 or as a list."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace

from ..._core import Event, Span, merge_spans
from ..._utils import spelled
from ...exceptions import InputError
from .._cells import is_time, split_labels, unescape
from .._class_columns import binary_columns, has_label_column, is_present
from .._columns import NEVER_LABELS, Columns, listed, unlabelled_columns
from .._event_rows import has_header, read_headed, split_header, to_table
from .._grid import Row, TextFile, at_row
from .._header import METADATA, find_header, key, keys, matching, named
from .._names import is_audio_name
from .._table import AnnotationTable, ReadOptions, TableEntry
from . import tags

_HEADER = {"file", "starttime", "endtime"}
_CLIP_ROLES = ("filename", "onset", "offset", "duration")
Presence = dict[str | None, bool | None]  # by class; the key None stands for all other classes


def recognizes(source: TextFile) -> bool:
    def has_classes(rows: list[Row]) -> bool:
        if (index := find_header(rows)) is None:
            return False
        header, body = rows[index], rows[index + 1 :]
        if _list_column(header, body) is not None:
            return True
        others = _other_columns(header, body)
        binary = binary_columns(body, others)
        has_scores = _has_standard_header(header) and _numeric(body, others)
        return bool(binary or has_scores) and not has_label_column(header, body, binary)

    return source.shows(has_classes)


def read(source: TextFile, options: ReadOptions) -> AnnotationTable:
    if not has_header(source):
        return tags.read(source, options)  # a row for each whole file
    header, body = split_header(source)
    with at_row(source.path, header):
        columns = unlabelled_columns(header, body, options)
    roles = {role: i for role, i in columns.roles.items() if role in _CLIP_ROLES}
    columns = Columns(roles, header.cells, columns.units, columns.width)
    table = to_table(source, body, columns, replace(options, default_label="clip"))
    is_clips = _is_clips(table.entries, header)
    lists = _list_column(header, body)
    with at_row(source.path, header):
        classes = {} if lists is not None else _classes(header, body, is_clips, options)
    if lists is None and not classes:
        return read_headed(source, options)

    presences: list[Presence] = []
    for row in body:
        with at_row(source.path, row):
            found: Presence = {name: is_present(row.get(i), name) for i, name in classes.items()}
        found |= dict.fromkeys(split_labels(row.get(lists)), True)
        # A list, or a full row of several classes, describes the clip completely.
        if row.get(lists) or (len(classes) > 1 and None not in found.values()):
            found[None] = False
        presences.append(found)
    entries = _events(table.entries, presences)
    if is_clips:
        entries += _reviewed(table.entries, presences)
    return replace(table, entries=entries)


def _has_standard_header(header: Row) -> bool:
    return set(keys(header)) >= _HEADER


def _list_column(header: Row, body: list[Row]) -> int | None:
    """Return the column of lists such as ``['frog', 'toad']``, if there is one."""
    for i in named(header, "labels"):
        cells = [cell for row in body if (cell := row.get(i))]
        if 2 * sum(cell.startswith("[") for cell in cells) >= max(len(cells), 1):
            return i
    return None


def _other_columns(header: Row, body: list[Row]) -> list[int]:
    """Return the filled columns that could be a class or the label."""
    names = keys(header)
    filled = [i for i, name in enumerate(header.cells) if name and any(r.get(i) for r in body)]
    # Among OpenSoundscape's columns of 1 and 0, a class may even be called Track or Site.
    filled = [i for i in filled if names[i] not in _HEADER]
    binary = binary_columns(body, filled) if _has_standard_header(header) else []
    certain = binary if len(binary) > 1 else []
    taken = matching(header, *_CLIP_ROLES, "score", "track", "azimuth", "elevation", "distance")
    taken += matching(header, "peak_score", "low_frequency", "high_frequency", "row_type")
    return [
        i
        for i in filled
        if i in certain
        or not (
            i in taken
            or NEVER_LABELS.fullmatch(names[i])
            or METADATA.fullmatch(names[i])
            or is_audio_name(body[0].get(i))
        )
    ]


def _numeric(body: list[Row], columns: list[int]) -> list[int]:
    return [i for i in columns if 2 * sum(is_time(row.get(i) or "0") for row in body) > len(body)]


def _is_clips(entries: list[TableEntry], header: Row) -> bool:
    """Whether the rows are clips of one length. If not, they are events."""
    lengths = Counter(round(entry.event.duration, 3) for entry in entries if entry.event)
    most = max(lengths.values(), default=0)
    # The last clip of each recording may be shorter.
    return 2 * most >= lengths.total() and (most >= 3 or _has_standard_header(header))


def _classes(header: Row, body: list[Row], is_clips: bool, options: ReadOptions) -> dict[int, str]:
    """Return the class of each class column, or {} if this is an ordinary table of events."""
    others = _other_columns(header, body)
    binary = binary_columns(body, others)
    numeric = _numeric(body, [i for i in others if i not in binary])
    names = {i: unescape(cell) for i, cell in enumerate(header.cells)}
    if (chosen := options.chosen(header.cells)) is not None:
        is_class = chosen in binary_columns(body, [chosen]) and (is_clips or len(binary) > 1)
        return {chosen: names[chosen]} if is_class else {}

    default = options.default_label
    names_a_column = default is not None and any(key(str(default)) == key(names[i]) for i in others)
    text = [i for i in others if i not in binary + numeric]
    if not (is_clips or names_a_column) and (text or default is not None):
        return {}
    if not binary and (text or (default is not None and not names_a_column)):
        return {}
    if text and options.format != "opensoundscape" and not names_a_column:
        raise InputError(
            f"the label could be in {listed(header, text)}, or the classes be "
            f"{listed(header, binary)}, of 1 and 0. Choose one with {spelled('label_column')}, or "
            f"for the latter set {spelled('format')} to 'opensoundscape'."
        )
    if len(binary) == 1 and default is not None and not names_a_column:
        return {binary[0]: str(default)}  # a column such as "present"
    # Other numbers are included, so that a slip or a score is reported with its row.
    return {i: names[i] for i in others if i not in text}


def _events(clips: list[TableEntry], presences: list[Presence]) -> list[TableEntry]:
    """Return an event for each class in each clip. A clip without any still lists its file."""
    entries = []
    for clip, presence in zip(clips, presences, strict=True):
        labels = [label for label, is_there in presence.items() if label and is_there]
        if clip.event and labels:
            onset, offset = clip.event.onset, clip.event.offset
            entries += [replace(clip, event=Event(onset, offset, label)) for label in labels]
        else:
            entries.append(replace(clip, event=None))
    return entries


def _reviewed(clips: list[TableEntry], presences: list[Presence]) -> list[TableEntry]:
    """Return each recording's reviewed spans. Audio outside the listed clips is unknown."""
    first: dict[str | None, TableEntry] = {}
    times: dict[tuple[str | None, str | None], list[tuple[float, float]]] = defaultdict(list)
    for clip, presence in zip(clips, presences, strict=True):
        if clip.event:
            first.setdefault(clip.filename, clip)
            known = (
                [None] if None in presence else [k for k, v in presence.items() if v is not None]
            )
            for label in known:
                times[clip.filename, label].append((clip.event.onset, clip.event.offset))
    spans: dict[str | None, list[Span]] = defaultdict(list)
    for (name, label), rows in times.items():
        suffix = () if label is None else (label,)
        spans[name] += [(start, stop, *suffix) for start, stop in merge_spans(rows).tolist()]
    return [replace(clip, event=None, reviewed=tuple(spans[name])) for name, clip in first.items()]
