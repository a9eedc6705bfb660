"""What one or more sources of annotations say about each recording of a folder."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from .._core import Events, sorted_labels
from .._utils import spelled
from ..exceptions import AnnotationError, InputError
from ..io import Annotation, merge_sources, name_key, pair_annotations, respell

_NO_CLASS = ("background", "noise", "other", "silence")  # folders of recordings without calls


def to_sources(annotations: Any) -> list[Path]:
    listed = annotations if isinstance(annotations, list | tuple) else [annotations]
    if not listed or not all(isinstance(source, str | os.PathLike) for source in listed):
        raise InputError(f"annotations must be a path or a list of them, got {annotations!r:.80}.")
    return [Path(source).expanduser() for source in listed]


def read_labels(
    names: list[str], sources: list[Path], only_marked: bool, **options: Any
) -> tuple[dict[int, Events], dict[int, list[Annotation]]]:
    """Return what is known of each annotated recording, and the rows that say so."""
    said: list[tuple[int, Events]] = []
    rows: dict[int, list[Annotation]] = {}
    for source in sources:
        if source == Path("subfolder") and not source.exists():
            said += _folder_tags(names, only_marked)
            continue
        for position, annotation in pair_annotations(names, source, **options).items():
            said.append((position, annotation.marked if only_marked else annotation.events))
            rows.setdefault(position, []).append(annotation)
    parts = respell([events for _, events in said], options["classes"])
    classes = sorted_labels(label for events in parts for label in events.labels)
    by_recording: dict[int, list[Events]] = {}
    for (position, _), events in zip(said, parts, strict=True):
        by_recording.setdefault(position, []).append(events)
    return {position: merge_sources(own, classes) for position, own in by_recording.items()}, rows


def _folder_tags(names: list[str], only_marked: bool) -> list[tuple[int, Events]]:
    folders = {i: name.partition("/")[0] for i, name in enumerate(names) if "/" in name}
    if not folders:
        raise AnnotationError(
            f"With {spelled('annotations')} set to 'subfolder', each class needs a folder of its "
            f"own, but recordings such as {names[0]} lie in none."
        )
    return [
        (i, Events())
        if name_key(folder) in _NO_CLASS
        else (i, Events(tags=[folder.strip()], reviewed=[] if only_marked else None))
        for i, folder in folders.items()
    ]
