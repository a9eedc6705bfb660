"""Pairing the files of references and predictions."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from .._core import Events, Label
from .._utils import check_choice
from ..exceptions import AnnotationError, InputError
from ..io import NameIndex, ReadArguments, pair_annotations, read_annotations, respell
from ._console import counted, note
from ._data import find_durations, full_format


class Sides(NamedTuple):
    """A reference and predictions, in one order and one spelling of the classes."""

    y_true: list[Events]
    y_pred: list[Events]
    durations: list[float] | None


def read_sides(
    reference: Path,
    predictions: Path,
    options: ReadArguments,
    *,
    prediction_format: str | None,
    audio: Path | None,
    background: list[Path],
    unlabelled: str | None,
    only_marked: bool,
) -> Sides:
    """Read both sides. A recording without predictions counts as empty."""
    unlabelled = (unlabelled or ("unknown" if only_marked else "error")).lower()
    check_choice(unlabelled, "--unlabelled", ["error", "background", "unknown", "skip"])
    predicted = options.copy()
    # The label column was named for the reference, and a system's output need not have it.
    predicted["needs_label_column"] = False
    predicted["format"] = full_format(prediction_format or options["format"])
    durations = find_durations(audio) if audio else None
    if durations is None:
        truth = read_annotations(reference, only_marked=only_marked, **options)
        if not truth and unlabelled != "background" and not background:
            raise AnnotationError(f"{reference} holds no annotations.")
        names = list(truth)
    else:
        names = list(durations)
        paired = pair_annotations(names, reference, **options)
        truth = {names[i]: a.marked if only_marked else a.events for i, a in paired.items()}
    for folder in background:
        for name, seconds in _background_durations(folder, audio).items():
            truth.setdefault(name, Events())
            if durations is not None:
                durations[name] = seconds
    names = list(dict.fromkeys([*names, *truth]))
    if durations is None and unlabelled != "error":
        names += _unlisted(names, predictions, predicted)
    if unlabelled == "error":
        _refuse_unlabelled([name for name in names if name not in truth], reference)
    try:
        paired = pair_annotations(names, predictions, **predicted)
    except AnnotationError:
        if durations is None:
            _refuse_unlabelled(_unlisted(names, predictions, predicted), reference)
        raise
    found = {names[index]: annotation.events for index, annotation in paired.items()}
    names = [name for name in names if name in truth or unlabelled != "skip"]
    if not names:
        raise InputError(f"{reference} annotates none of the recordings.")
    if predictions.is_dir() and not found:
        raise AnnotationError(f"{predictions} has no file for recordings like {names[0]}.")
    if absent := sum(name not in found for name in names):
        note(f"{predictions} lacks {absent} of the {len(names)} recordings; they count as empty.")
    otherwise = Events(reviewed=[] if unlabelled == "unknown" else None)
    y_true = respell([truth.get(name, otherwise) for name in names], options["classes"])
    y_pred = [found.get(name, Events()) for name in names]
    y_pred = respell(y_pred, scored_labels(options["classes"] or [], y_true))
    return Sides(y_true, y_pred, [durations[name] for name in names] if durations else None)


def _background_durations(folder: Path, audio: Path | None) -> dict[str, float]:
    """Name a folder's recordings as part of `audio` if they lie in it, or else by the folder."""
    root = folder.resolve().parent if folder.is_file() else folder.resolve()
    is_inside = audio is not None and root.is_relative_to(audio.resolve())
    prefix = root.relative_to(audio.resolve()) if audio and is_inside else Path(root.name)
    return {(prefix / name).as_posix(): s for name, s in find_durations(folder).items()}


def _unlisted(listed: list[str], predictions: Path, options: ReadArguments) -> list[str]:
    """Return the recordings that have predictions, and that the reference doesn't mention."""
    index = NameIndex(listed)
    names = list(read_annotations(predictions, **options))
    # Two files of one recording each belong together, whatever they are called.
    if len(listed) == len(names) == 1 and predictions.name.startswith(names[0]):
        return []
    return [name for name in names if index.find_owner(f"{name}.txt") is None]


def _refuse_unlabelled(names: list[str], reference: Path) -> None:
    if names:
        raise AnnotationError(
            f"{reference} has no annotation for {counted(len(names), 'recording')}, such as "
            f"{names[0]}. If nothing happens in them, set --unlabelled to background; if they "
            "just aren't labelled yet, to unknown or skip."
        )


def scored_labels(classes: Iterable[Label], targets: Iterable[Events]) -> list[Label]:
    """Return the classes that were listed, whether or not they occur, and any others that do."""
    return list(dict.fromkeys([*classes, *(name for events in targets for name in events.labels)]))
