"""Loading the user's data, and checking the paths of output files."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from statistics import median
from typing import TYPE_CHECKING

from .._core import Events, Label, sorted_labels
from .._utils import object_array, progress
from ..exceptions import InputError
from ..io import ReadArguments, name_key, read_text, respell
from ._console import counted, say, table

if TYPE_CHECKING:
    from sklearn.utils import Bunch


def reading(
    format: str | None,
    label_column: str | None,
    default_label: str | None,
    classes: Path | None,
    distance_unit: str | None = None,
) -> ReadArguments:
    """Return the annotation readers' options."""
    return {
        "format": full_format(format),
        "label_column": label_column,
        "default_label": default_label,
        "classes": read_classes(classes),
        "distance_unit": distance_unit and distance_unit.lower(),
    }


def full_format(format: str | None) -> str | None:
    name = format and format.lower()
    return {"dcase": "dcase_polar", "auto": None}.get(name, name) if name else None


def read_classes(path: Path | None) -> list[str] | None:
    if path is None:
        return None
    classes = [name for line in read_text(path).splitlines() if (name := line.strip())]
    uses = Counter(map(name_key, classes))
    if repeated := [name for name in classes if uses[name_key(name)] > 1]:
        raise InputError(f"{path} lists a class twice: {repeated}. Give each class one line.")
    return classes


def load(
    audio: Path,
    annotations: list[Path] | None,
    groups: str | None,
    unlabelled: str | None,
    options: ReadArguments,
    *,
    only_marked: bool = False,
    background: list[Path] | None = None,
    to_stderr: bool,
) -> Bunch:
    """Load a folder, and show what it holds."""
    from ..datasets import load_folder

    data = load_folder(
        audio,
        annotations or None,
        groups=groups,
        unlabelled=unlabelled and unlabelled.lower(),
        only_marked=only_marked,
        background=background or (),
        format=options["format"],
        label_column=options["label_column"],
        default_label=options["default_label"],
        classes=options["classes"],
        distance_unit=options["distance_unit"],
    )
    for line in _overview(data):
        say(line, to_stderr=to_stderr)
    table(*_by_class(data), to_stderr=to_stderr)
    return data


def find_durations(audio: Path) -> dict[str, float]:
    """Return the length of each recording, by its path below a folder."""
    from .._audio import find_audio, open_audio

    root, paths = (audio.parent, [audio]) if audio.is_file() else (audio, find_audio(audio))
    if not paths:
        raise InputError(f"{audio} holds no audio files.")
    return {
        path.relative_to(root).as_posix(): open_audio(path).duration
        for path in progress(paths, "reading headers")
    }


def spelled_like(data: Bunch, classes: Sequence[Label]) -> Bunch:
    """Return a data set whose labels are spelled as a model's classes are."""
    target = respell(data.target, classes)
    labels = sorted_labels(label for events in target for label in events.labels)
    return type(data)(**{**data, "target": object_array(target), "classes": labels})


def _overview(data: Bunch) -> Iterator[str]:
    n_tags = sum(len(events.tags) for events in data.target)
    found = counted(sum(map(len, data.target)), "event")
    found += f" and {counted(n_tags, 'tag')}" if n_tags else ""
    yield (
        f"Found {counted(len(data.data), 'recording')}, {sum(data.durations) / 60:.1f} minutes, "
        f"with {found} of {counted(len(data.classes), 'class')}."
    )
    if n_partial := sum(events.reviewed is not None for events in data.target):
        yield f"{n_partial} of them are not wholly reviewed; the rest of their audio is unknown."
    if data.copies:
        first, second = data.copies[0][:2]
        yield (
            f"{sum(map(len, data.copies))} recordings have an identical copy, such as {first} and "
            f"{second}. Copies share a group."
        )


def _by_class(data: Bunch) -> tuple[list[str], list[list[object]]]:
    lengths = defaultdict(list)
    for event in (event for events in data.target for event in events):
        lengths[event.label].append(event.duration)
    n_recordings = Counter(label for events in data.target for label in events.labels)
    tags = Counter(label for events in data.target for label in events.tags)
    columns: dict[str, Sequence[object]] = {
        "class": data.classes,
        "events": [len(lengths[c]) for c in data.classes],
        **({"tags": [tags[c] for c in data.classes]} if tags else {}),
        "recordings": [n_recordings[c] for c in data.classes],
        "median length (s)": [
            f"{median(lengths[c]):.2f}" if lengths[c] else "-" for c in data.classes
        ],
    }
    if not all(events.is_complete for events in data.target):
        seconds = [
            sum(map(partial(_reviewed, c), data.target, data.durations)) for c in data.classes
        ]
        columns["reviewed"] = [f"{part / sum(data.durations):.1%}" for part in seconds]
    return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]


def _reviewed(label: Label, events: Events, duration: float) -> float:
    start, stop = events.reviewed_for(label).clip(0, duration).T
    return float((stop - start).sum())


def refuse_overwrite(paths: Iterable[Path], overwrite: bool) -> None:
    """Refuse paths that exist or can't be written, before any work is done."""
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
