"""Label Studio's exports of audio regions: JSON, JSON-MIN, CSV and TSV."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from ...exceptions import InputError
from .._event_rows import has_header, no_table, split_header, to_entry
from .._grid import Row, TextFile, at_row
from .._header import NAMES
from .._names import is_audio_name
from .._table import AnnotationTable, ReadOptions, TableEntry

_UPLOAD = re.compile(r"/?data/upload/(\d+/)?([0-9a-f]{8}-)?")  # what an upload's name gains
_MARK = re.compile(r'"(annotation_id|annotations|annotator|labels)"\s*:')
_COLUMNS = "annotationid leadtime"
Task = tuple[Row, list[Any], list[Any]]  # its data, and its results


def recognizes(source: TextFile) -> bool:
    if source.is_json:
        return bool(_MARK.search(source.text))
    return has_header(source, _COLUMNS) and not has_header(source, _COLUMNS, NAMES["onset"])


def read(source: TextFile, options: ReadOptions) -> AnnotationTable:
    entries: list[TableEntry] = []
    seen = set()
    for row, data, results in _from_json(source) if source.is_json else _from_table(source):
        with at_row(source.path, row):
            if (name := _recording(data)) is None:
                raise no_table(source)
            if name in seen:
                raise InputError(
                    f"{name} was annotated more than once. Keep one annotation of each task, or "
                    "mark one as the ground truth."
                )
            seen.add(name)
            entries.append(TableEntry(row, name))
            entries += [e for result in results for e in _entries(row, name, result, options)]
    return AnnotationTable(entries, names_files=True)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the JSON is damaged ({error}). Export it again.") from None


def _from_json(source: TextFile) -> Iterator[Task]:
    with at_row(source.path, Row(1, [])):
        tasks = _objects(_parsed(source.text))
    for number, task in enumerate(tasks, start=1):
        row = Row(number, [])
        if not isinstance(task.get("data"), dict):  # JSON-MIN
            yield row, list(task.values()), _results(task)
            continue
        done = [a for a in _objects(task.get("annotations")) if not a.get("was_cancelled")]
        for annotation in [a for a in done if a.get("ground_truth")] or done:
            values = [result.get("value") for result in _objects(annotation.get("result"))]
            yield row, list(task["data"].values()), _objects(values)


def _from_table(source: TextFile) -> Iterator[Task]:
    header, body = split_header(source, _COLUMNS)
    for row in body:
        with at_row(source.path, row):
            cells = [_parsed(cell) if cell.startswith(("[{", "{")) else cell for cell in row.cells]
        yield row, cells, _results(dict(zip(header.cells, cells, strict=False)))


def _results(task: dict[str, Any]) -> list[Any]:
    """Return the results of a task whose keys are the names of its labelling controls."""
    choices = [{"choices": [task[name]]} for name in ("label", "choice") if task.get(name)]
    regions = [result for value in task.values() for result in _objects(value)]
    return regions or [c for c in choices if isinstance(c["choices"][0], str)]


def _objects(value: Any) -> list[dict[str, Any]]:
    return [v for v in (value if isinstance(value, list) else [value]) if isinstance(v, dict)]


def _recording(data: list[Any]) -> str | None:
    for value in data:
        if isinstance(value, str) and not re.match(r"\w*:?//\[", value):
            url = urlsplit(value)
            name = parse_qs(url.query).get("d", [unquote(url.path)])[0]  # local files come as ?d=
            if is_audio_name(name):
                return _UPLOAD.sub("", name, count=1)
    return None


def _entries(row: Row, name: str, result: dict[str, Any], options: ReadOptions) -> list[TableEntry]:
    if "start" not in result:
        choices = result.get("choices")
        return (
            [TableEntry(row, name, tags=tuple(map(str, choices)))]
            if isinstance(choices, list)
            else []
        )
    if not isinstance(labels := result.get("labels"), list):
        return []  # a region's transcript or rating
    cells = {"filename": name, "onset": str(result["start"]), "offset": str(result.get("end"))}
    return [
        to_entry(row, {**cells, "label": str(label).strip()}, options) for label in labels or [""]
    ]
