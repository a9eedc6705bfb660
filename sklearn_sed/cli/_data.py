"""Loading the user's data, and guarding their files."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from statistics import median
from typing import Any

from ..exceptions import InputError
from ..io._grid import read_text
from ._console import counted, say, table


def reading(
    format: str | None, label_column: str | None, default_label: str | None, classes: Path | None
) -> dict[str, Any]:
    """Return the annotation readers' options."""
    return {
        "format": full_format(format),
        "label_column": label_column,
        "default_label": default_label,
        "classes": read_classes(classes),
    }


def full_format(format: str | None) -> str | None:
    name = format and format.lower()
    return {"dcase": "dcase_polar", "auto": None}.get(name, name) if name else None


def read_classes(path: Path | None) -> list[str] | None:
    if path is None:
        return None
    return [name for line in read_text(path).splitlines() if (name := line.strip())]


def load(
    audio: Path,
    annotations: Path | None,
    groups: str | None,
    unlabelled: str,
    options: dict[str, Any],
    *,
    to_stderr: bool,
) -> Any:
    """Load a folder, and show what it holds."""
    from ..datasets import load_folder

    data = load_folder(audio, annotations, groups=groups, unlabelled=unlabelled, **options)
    lengths, places = defaultdict(list), defaultdict(set)
    for index, events in enumerate(data.target):
        for event in events:
            lengths[event.label].append(event.duration)
            places[event.label].add(index)
    say(
        f"Found {counted(len(data.data), 'recording')}, {sum(data.durations) / 60:.1f} minutes, "
        f"with {counted(sum(map(len, data.target)), 'event')} of {counted(len(lengths), 'class')}.",
        to_stderr=to_stderr,
    )
    rows = [(c, len(lengths[c]), len(places[c]), f"{median(lengths[c]):.2f}") for c in data.classes]
    table(["class", "events", "recordings", "median length (s)"], rows, to_stderr=to_stderr)
    return data


def refuse_overwrite(paths: Iterable[Path], overwrite: bool) -> None:
    """Fail before the work, not after it."""
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a folder; give the name of a file.")
        if os.path.lexists(path) and not overwrite:
            raise InputError(
                f"{path} exists. Choose another name, or add --overwrite to replace it."
            )
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(f"Can't write {path}: {folder} is not a folder that you may write to.")


def files_for(names: Sequence[str], folder: Path, suffix: str) -> dict[str, Path]:
    """Name one file for each recording; ``a.wav`` and ``a.flac`` keep their extensions."""
    stems = {name: str(PurePosixPath(name).with_suffix("")) for name in names}
    uses = Counter(stem.casefold() for stem in stems.values())
    return {
        name: folder / f"{stem if uses[stem.casefold()] == 1 else name}{suffix}"
        for name, stem in stems.items()
    }
