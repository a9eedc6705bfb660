"""Pairing the files of references and predictions."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from .._core import Events
from .._utils import find_files
from ..exceptions import AnnotationError
from ..io._grid import NoTableError
from ..io._pairing import ANNOTATION_SUFFIXES, pair_annotations
from ..io._read import by_filename, read_annotation
from ._console import note
from ._data import full_format

_TOOL_SUFFIX = re.compile(r"(\.Table\.\d+)?(\.selections|\.audacity)?\.\w+$", re.IGNORECASE)


def read_pair(
    reference: Path, predictions: Path, options: dict[str, Any], prediction_format: str | None
) -> tuple[list[Events], list[Events]]:
    """Return both sides in one order. A recording without predictions counts as empty."""
    truth = _references(reference, options)
    if not truth:
        raise AnnotationError(f"{reference} holds no annotations.")
    options = {**options, "format": full_format(prediction_format or options["format"])}
    try:
        found = pair_annotations(list(truth), predictions, **options)
    except AnnotationError:
        if options["label_column"] is None:
            raise
        # The column was named for the reference, and a system's output need not have it.
        found = pair_annotations(list(truth), predictions, **{**options, "label_column": None})
    if predictions.is_dir() and not found:
        raise AnnotationError(f"{predictions} has no file for recordings like {next(iter(truth))}.")
    if absent := len(truth) - len(found):
        note(f"{predictions} lacks {absent} of the {len(truth)} recordings; they count as empty.")
    return list(truth.values()), [
        found[i].events if i in found else Events() for i in range(len(truth))
    ]


def _references(source: Path, options: dict[str, Any]) -> dict[str, Events]:
    truth: dict[str, Events] = {}
    for path in find_files(source, ANNOTATION_SUFFIXES) if source.is_dir() else [source]:
        try:
            entries, columns = read_annotation(path, **options)
        except NoTableError:
            if path == source:
                raise
            continue
        own_name = path.name if path == source else path.relative_to(source).as_posix()
        table = by_filename(entries)
        if "filename" not in columns.roles or (not entries and path != source):
            table = {_TOOL_SUFFIX.sub("", own_name): table.get("", Events())}
        if repeated := truth.keys() & table.keys():
            raise AnnotationError(f"{path} and another file both annotate {min(repeated)}.")
        truth |= table
    return truth
