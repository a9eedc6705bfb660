"""Label Studio's exports of audio regions and choices: JSON, JSON-MIN, CSV and TSV."""

from __future__ import annotations

import re

from ...exceptions import AnnotationError, InputError
from .._event_rows import has_header, no_table, to_entry
from .._grid import Row, TextFile, at_row
from .._header import NAMES, find_column
from .._table import AnnotationTable, ReadOptions, TableEntry
from ._label_studio_tasks import COLUMNS, JsonObject, annotated_tasks, as_list, recording_of

_MARK = re.compile(r'"(annotation_id|annotations|completions|annotator|labels)"\s*:')


def recognizes(source: TextFile) -> bool:
    if source.is_json:
        return bool(_MARK.search(source.text))
    return has_header(source, COLUMNS) and not has_header(source, COLUMNS, NAMES["onset"])


def read(source: TextFile, options: ReadOptions) -> AnnotationTable:
    tasks = annotated_tasks(source, options.label_column)
    if not tasks:
        raise AnnotationError(f"{source.path}: none of its tasks has been annotated yet.")
    header = list(dict.fromkeys(name for task in tasks for name in task.data))
    # label_column may name one of several controls that draw regions.
    drawn = list(
        dict.fromkeys(n for task in tasks for n, value in task.results if "start" in value)
    )
    chosen = find_column(drawn, options.label_column or "") if options.label_column else None
    entries: list[TableEntry] = []
    seen = set()
    for task in tasks:
        cells = [task.data.get(column) for column in header]
        row = Row(task.row.number, [str(c) if isinstance(c, str | int) else "" for c in cells])
        with at_row(source.path, row):
            if (name := recording_of(task.data)) is None:
                raise no_table(source)
            if name in seen:
                raise InputError(
                    f"{name} was annotated more than once. Keep one annotation of each task, or "
                    "mark one as the ground truth."
                )
            seen.add(name)
            values = [v for n, v in task.results if chosen is None or n == drawn[chosen]]
            tags = [label for value in values if "start" not in value for label in _choices(value)]
            entries.append(TableEntry(row, name, tags=tuple(tags)))
            entries += _regions(row, name, [v for v in values if "start" in v], options)
    is_timed = bool(drawn) or not any(entry.tags for entry in entries)
    return AnnotationTable(entries, header, names_files=True, is_timed=is_timed)


def _choices(value: JsonObject) -> list[str]:
    """Return the answers of a Choices control, or the most specific terms of a Taxonomy."""
    leaves = [term for path in as_list(value.get("taxonomy")) for term in as_list(path)[-1:]]
    labels = (str(label).strip() for label in [*as_list(value.get("choices")), *leaves])
    return [label for label in labels if label]


def _regions(
    row: Row, name: str, values: list[JsonObject], options: ReadOptions
) -> list[TableEntry]:
    """Return the events. A region's choices are its label only if it has no other."""
    times = [{"onset": str(value["start"]), "offset": str(value.get("end"))} for value in values]
    labelled = [when for when, value in zip(times, values, strict=True) if value.get("labels")]
    chosen = [when for when, value in zip(times, values, strict=True) if _choices(value)]
    entries = []
    for when, value in zip(times, values, strict=True):
        labels = [str(label).strip() for label in as_list(value.get("labels"))]
        if choices := _choices(value):
            labels = labels or ([] if when in labelled else choices)
        elif "labels" in value and not labels and when not in chosen:
            labels = [""]  # needs default_label
        entries += [to_entry(row, {**when, "filename": name, "label": n}, options) for n in labels]
    return entries
