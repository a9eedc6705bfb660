"""Reading the labels of a folder's recordings from one or more sources."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from .._core import Events, sorted_labels
from .._utils import PathLike
from ..exceptions import InputError
from ..io import Annotation, ReadArguments, Verdict, merge_sources, pair_annotations, respell
from ._subfolders import subfolder_labels


def to_sources(annotations: PathLike | Sequence[PathLike]) -> list[Path]:
    listed = annotations if isinstance(annotations, list | tuple) else [annotations]
    paths = [source for source in listed if isinstance(source, str | os.PathLike)]
    if not paths or len(paths) < len(listed):
        raise InputError(f"annotations must be a path or a list of them, got {annotations!r:.80}.")
    return [Path(source).expanduser() for source in paths]


def read_labels(
    names: list[str], sources: list[Path], only_marked: bool, **arguments: Unpack[ReadArguments]
) -> tuple[dict[int, Events], dict[int, list[Annotation]]]:
    """Return the labels of each annotated recording, and the rows that they came from."""
    found: list[tuple[int, Events]] = []
    verdicts: dict[int, list[Verdict]] = {}  # of the reviews, by position in `found`
    rows: dict[int, list[Annotation]] = {}
    preferred = arguments.get("classes")
    for source in sources:
        if source == Path("subfolder") and not source.exists():
            found += subfolder_labels(names, only_marked, () if preferred is None else preferred)
            continue
        for position, annotation in pair_annotations(names, source, **arguments).items():
            if annotation.table.has_verdicts:
                verdicts[len(found)] = annotation.verdicts
            found.append((position, annotation.marked if only_marked else annotation.events))
            rows.setdefault(position, []).append(annotation)
    respelled = respell([events for _, events in found], preferred)
    classes = sorted_labels(label for events in respelled for label in events.labels)
    by_recording: dict[int, tuple[list[Events], list[tuple[Events, list[Verdict]]]]] = {}
    for index, ((position, _), events) in enumerate(zip(found, respelled, strict=True)):
        labels, reviews = by_recording.setdefault(position, ([], []))
        if index in verdicts:
            reviews.append((events, verdicts[index]))
        else:
            labels.append(events)
    merged = {i: merge_sources(a, classes, reviews=b) for i, (a, b) in by_recording.items()}
    return merged, rows
