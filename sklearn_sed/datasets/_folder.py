"""A user's own folder of recordings."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sklearn.utils import Bunch

from .._audio import find_audio, open_audio
from .._core import Events, Label, check_within
from .._utils import PathLike, check_choice
from ..exceptions import AnnotationError, InputError
from ..io._pairing import pair_annotations
from ._bunch import dataset
from ._groups import find_groups


def load_folder(
    audio: PathLike,
    annotations: PathLike | None = None,
    *,
    groups: Any = None,
    unlabelled: str = "error",
    format: str | None = None,
    label_column: str | None = None,
    default_label: Label | None = None,
    classes: Sequence[Label] | None = None,
) -> Bunch:
    """Pair the recordings in and below a folder with their labels.

    Parameters
    ----------
    audio : path
        A folder, or one recording.
    annotations : path, optional
        One table with a filename column, or a folder of files named after their recordings,
        such as ``a.txt`` or ``a.Table.1.selections.txt`` for ``a.wav``. By default either is
        looked for in `audio`.
    groups : str, pattern or path, optional
        ``"subfolder"``; the name of a column in the annotations; a regular expression whose
        first group is taken from each file name; or a table of filename and group. By default
        each recording is its own group.
    unlabelled : {"error", "background", "skip"}, default="error"
        What to do with a recording that no annotation mentions: refuse, take it to have no
        events, or leave it out.
    format, label_column, default_label, classes
        As in :func:`~sklearn_sed.io.read_events`.

    Returns
    -------
    Bunch
        ``data`` (paths), ``target``, ``groups``, ``classes``, ``filenames`` (within `audio`) and
        ``durations`` (seconds).
    """
    check_choice(unlabelled, "unlabelled", ["error", "background", "skip"])
    if not isinstance(annotations, str | os.PathLike | None):
        raise InputError(f"annotations must be a path, got a {type(annotations).__name__}.")
    root = Path(audio).expanduser()
    root, paths = (root.parent, [root]) if root.is_file() else (root, find_audio(root))
    if not paths:
        raise InputError(f"{audio} holds no audio files (WAV, FLAC, OGG, MP3 or AIFF).")
    if annotations is None and Path(audio).is_file():
        raise InputError(f"{audio} is a single recording; give its annotation file too.")
    names = [path.relative_to(root).as_posix() for path in paths]
    source = root if annotations is None else Path(annotations).expanduser()
    found = pair_annotations(
        names,
        source,
        format=format,
        label_column=label_column,
        default_label=default_label,
        classes=classes,
    )
    missing = [name for position, name in enumerate(names) if position not in found]
    if not found and unlabelled != "background":
        raise AnnotationError(
            f"{source} has no annotations for recordings such as {names[0]}. To look elsewhere, "
            "set annotations to their table or folder."
        )
    if missing and unlabelled == "error":
        raise AnnotationError(
            f"{len(missing)} recording(s), such as {missing[0]}, have no annotation in {source}. "
            "If nothing happens in them, set unlabelled to 'background'; if they just aren't "
            "labelled yet, to 'skip'."
        )
    kept = sorted(found) if unlabelled == "skip" else range(len(names))
    own = {new: found[old] for new, old in enumerate(kept) if old in found}
    data, names = [str(paths[i]) for i in kept], [names[i] for i in kept]
    target = [own[i].events if i in own else Events() for i in range(len(data))]
    durations = [open_audio(path).duration for path in data]
    for path, events, duration in zip(data, target, durations, strict=True):
        check_within(events, duration, path)
    return dataset(
        data, target, find_groups(groups, names, own), filenames=names, durations=durations
    )
