"""Label Studio's four kinds of export, as one list of annotated tasks.

The full JSON keeps a task's data apart from its results. JSON-MIN, CSV and TSV are flat: each
labelling control has a column of its name, beside the columns of the task's data.
"""

from __future__ import annotations

import json
import re
import warnings
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias
from urllib.parse import parse_qs, unquote

from ..._utils import spelled
from ...exceptions import AnnotationError, InputError
from .._cells import is_absent
from .._event_rows import split_header
from .._grid import Row, TextFile, at_row
from .._header import LABEL_NAMES, METADATA, find_column, key
from .._names import is_audio_name

COLUMNS = "annotationid leadtime"
# Anything else is a plain file name, in which # and ? are ordinary characters.
_URL = re.compile(r"(\w+://[^/]*|(?=/?data/|/tasks/))(?P<path>[^?#]*)(\?(?P<query>[^#]*))?")
_UPLOAD = re.compile(r"/?data/upload/(\d+/)?([0-9a-f]{8}-)?")  # the prefix of an uploaded file
_BOOKKEEPING = re.compile(
    "id|annotator|annotationid|(created|updated)at|leadtime|agreement|history|wascancelled"
)
# The names of the Choices controls in Label Studio's audio templates, and of label columns.
_CONTROLS = " ".join(["choice choices labels topic intent sentiment", *LABEL_NAMES]).split()
JsonObject: TypeAlias = Mapping[str, object]


class AnnotatedTask(NamedTuple):
    """One annotation of one task. `results` pairs each value with the name of its control."""

    row: Row
    data: JsonObject
    results: list[tuple[str, JsonObject]]


def annotated_tasks(source: TextFile, label_column: str | None) -> list[AnnotatedTask]:
    """Return the tasks, without those that nobody opened or that were skipped."""
    records = _from_json(source) if source.is_json else _from_table(source)
    nested = [(row, task) for row, task in records if isinstance(task.get("data"), dict)]
    if nested:
        return [found for row, task in nested for found in _annotations(row, task)]
    opened = [(row, task) for row, task in records if _is_annotated(task)]
    choices = _choice_columns(source, [task for _, task in records], label_column)
    return [AnnotatedTask(row, task, _flat_results(task, choices)) for row, task in opened]


def recording_of(data: JsonObject) -> str | None:
    """Return the name of a task's audio, without the URL around it."""
    for value in data.values():
        if isinstance(value, str):
            name = value
            if url := _URL.match(value):  # local files come as ?d=
                name = parse_qs(url["query"] or "").get("d", [unquote(url["path"])])[0]
            if is_audio_name(name):
                return _UPLOAD.sub("", name, count=1)
    return None


def as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _objects(value: object) -> list[JsonObject]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the JSON is damaged ({error}). Export it again.") from None


def _from_json(source: TextFile) -> list[tuple[Row, JsonObject]]:
    with at_row(source.path, Row(1, [])):
        tasks = _objects(_parsed(source.text))
    return [(Row(number, []), task) for number, task in enumerate(tasks, start=1)]


def _from_table(source: TextFile) -> list[tuple[Row, JsonObject]]:
    header, body = split_header(source, COLUMNS)
    records: list[tuple[Row, JsonObject]] = []
    for row in body:
        cells = map(row.get, range(len(header.cells)))
        with at_row(source.path, row):
            values = [_parsed(c) if c.startswith(("[{", '{"', '["')) else c for c in cells]
        records.append((row, dict(zip(header.cells, values, strict=True))))
    return records


def _annotations(row: Row, task: JsonObject) -> list[AnnotatedTask]:
    """Return the annotations of a task in the full JSON; only its ground truth, if it has one."""
    listed = _objects(task.get("annotations", task.get("completions")))
    done = [a for a in listed if not (a.get("was_cancelled") or a.get("skipped"))]
    found = []
    for annotation in [a for a in done if a.get("ground_truth")] or done:
        results = [
            (str(result.get("from_name", "")), value)
            for result in _objects(annotation.get("result"))
            for value in _objects(result.get("value"))
        ]
        found.append(AnnotatedTask(row, _objects(task["data"])[0], results))
    return found


def _is_annotated(task: JsonObject) -> bool:
    """A flat export lists a task that nobody opened with an empty annotation_id."""
    cells = {key(name): str(value) for name, value in task.items()}
    is_skipped = cells.get("wascancelled", "").lower() == "true"
    return not (is_skipped or is_absent(cells.get("annotationid", "1")))


def _flat_results(task: JsonObject, choices: list[str]) -> list[tuple[str, JsonObject]]:
    results: list[tuple[str, JsonObject]] = []
    for name, value in task.items():
        if not _BOOKKEEPING.fullmatch(key(name)):
            results += [(name, result) for result in _objects(value)]
        if name in choices:
            results.append((name, {"choices": _texts(value)}))
    return results


def _texts(value: object) -> list[str]:
    return [item for item in as_list(value) if isinstance(item, str) and item]


def _regions(task: JsonObject) -> list[JsonObject]:
    return [result for _, result in _flat_results(task, []) if "start" in result]


def _choice_columns(source: TextFile, tasks: list[JsonObject], chosen: str | None) -> list[str]:
    """Return the columns whose text is a choice. A single choice looks just like a task's data."""
    names = list(dict.fromkeys(name for task in tasks for name in task))
    if chosen is not None and (position := find_column(names, chosen)) is not None:
        return [names[position]]
    opened = [task for task in tasks if _is_annotated(task)]
    with_regions = [task for task in opened if _regions(task)]
    not_choices = {name for task in tasks if not _is_annotated(task) for name in _filled(task)}
    # A list of single choices is an attribute of each region, such as the caller's sex.
    not_choices |= {n for t in with_regions for n in _filled(t) if isinstance(t[n], list)}
    not_choices |= {n for t in opened for n in _filled(t) if recording_of({n: t[n]})}
    controls = {n for t in opened for n, result in _flat_results(t, []) if "choices" in result}
    for task in opened if source.is_json else ():
        # JSON-MIN has the data, the task's id, the controls and the annotator, in that order.
        order = list(task)
        if "id" in order[1:] and "annotator" in order[order.index("id") :]:
            not_choices.update(order[: order.index("id")])
            controls.update(n for n in order[order.index("id") :] if not METADATA.fullmatch(key(n)))
    filled = {name for task in opened for name in _filled(task)} - not_choices
    certain = [n for n in names if n in filled and (n in controls or key(n) in _CONTROLS)]
    unsure = [n for n in names if n in filled - {*certain} and not METADATA.fullmatch(key(n))]
    if len(unsure) == 1 and not (certain or with_regions):
        return unsure
    # Refuse only if a task would otherwise count as background.
    empty = [t for t in opened if not (_regions(t) or set(certain) & set(_filled(t)))]
    if at_risk := [name for name in unsure if any(name in _filled(task) for task in empty)]:
        raise AnnotationError(
            f"{source.path}: {at_risk} could hold choices, or just describe the task. Name the "
            f"control with the labels as {spelled('label_column')}, or export the full JSON."
        )
    if unsure:
        warnings.warn(
            f"{source.path}: {unsure} is taken to describe the tasks. If it holds choices, name "
            f"it as {spelled('label_column')}, or export the full JSON.",
            stacklevel=2,
        )
    return certain


def _filled(task: JsonObject) -> list[str]:
    """Return the names of the columns in which a task has text."""
    return [n for n, value in task.items() if _texts(value) and not _BOOKKEEPING.fullmatch(key(n))]
