"""Pairing the files of references and predictions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from .._core import Events, FrameScores, Label
from .._utils import check_choice, check_number
from ..exceptions import AnnotationError, InputError
from ..io import (
    NameIndex,
    ReadArguments,
    holds_score_tables,
    name_key,
    pair_annotations,
    read_annotations,
    read_durations,
    read_score_tables,
    respell,
)
from ..runtime import Decoding, decode
from ._console import counted, note
from ._data import find_durations, full_format


class Sides(NamedTuple):
    """A reference and predictions, in one order and one spelling of the classes."""

    y_true: list[Events]
    y_pred: list[Events]
    durations: list[float] | None
    frame_scores: list[FrameScores] | None  # if the predictions are tables of those


class _EventFiles:
    """Predictions that list events."""

    def __init__(self, path: Path, options: ReadArguments) -> None:
        self.path, self.options = path, options

    def names(self) -> list[str]:
        return list(read_annotations(self.path, **self.options))

    def pair(self, names: list[str]) -> dict[str, Events]:
        paired = pair_annotations(names, self.path, **self.options)
        return {names[index]: annotation.events for index, annotation in paired.items()}


class _ScoreTables:
    """Predictions that list frame scores. Their events are the runs above a threshold."""

    def __init__(self, path: Path, threshold: float) -> None:
        self.path, self.tables = path, read_score_tables(path)
        self.decoding = Decoding(check_number(threshold, "--threshold", 0, 1), 0, 0, 0)
        self.paired: dict[str, FrameScores] = {}

    def names(self) -> list[str]:
        return list(self.tables)

    def pair(self, names: list[str]) -> dict[str, Events]:
        index = NameIndex(names)
        for name, table in self.tables.items():
            if (position := index.find(name, str(self.path))) is None:
                raise AnnotationError(f"{self.path} has scores for {name}, an unknown recording.")
            if self.paired.setdefault(names[position], table) is not table:
                raise AnnotationError(f"{self.path} has two tables for {names[position]}.")
        return {
            name: decode(table, dict.fromkeys(table.classes, self.decoding))
            for name, table in self.paired.items()
        }

    def frame_scores(self, names: list[str], classes: list[Label]) -> list[FrameScores]:
        """Return the recordings' scores, with their classes spelled as in `classes`."""
        if missing := [name for name in names if name not in self.paired]:
            raise AnnotationError(
                f"{self.path} has no table of scores for {counted(len(missing), 'recording')}, "
                f"such as {missing[0]}."
            )
        spelling = {name_key(label): label for label in classes}
        columns = set(map(name_key, self.paired[names[0]].classes))
        if lacking := [str(label) for key, label in spelling.items() if key not in columns]:
            note(f"{self.path} has no column for {', '.join(lacking)}; their events are missed.")
        return [
            replace(table, classes=tuple(spelling.get(name_key(c), c) for c in table.classes))
            for table in map(self.paired.__getitem__, names)
        ]


def read_sides(
    reference: Path,
    predictions: Path,
    options: ReadArguments,
    *,
    prediction_format: str | None,
    threshold: float | None,
    audio: Path | None,
    lengths: str | None,
    background: list[Path],
    unlabelled: str | None,
    only_marked: bool,
) -> Sides:
    """Read both sides. A recording without predicted events counts as empty.

    `lengths` is a table of the recordings' seconds, or one number for all.
    """
    unlabelled = (unlabelled or ("unknown" if only_marked else "error")).lower()
    check_choice(unlabelled, "--unlabelled", ["error", "background", "unknown", "skip"])
    if audio and lengths:
        raise InputError("--audio and --durations both give the recordings' lengths. Use one.")
    durations = find_durations(audio) if audio else None
    length = _seconds(lengths) if lengths else None
    if lengths and length is None:
        durations = read_durations(lengths)
    predicted = _open_predictions(predictions, options, prediction_format, threshold)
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
        for name, duration in _background_durations(folder, audio).items():
            truth.setdefault(name, Events())
            if durations is not None:
                durations[name] = duration
    names = list(dict.fromkeys([*names, *truth]))
    if durations is None and unlabelled != "error":
        names += _unlisted(names, predicted)
    if unlabelled == "error":
        _refuse_unlabelled([name for name in names if name not in truth], reference)
    try:
        found = predicted.pair(names)
    except AnnotationError:
        if durations is None:
            _refuse_unlabelled(_unlisted(names, predicted), reference)
        raise
    names = [name for name in names if name in truth or unlabelled != "skip"]
    if not names:
        raise InputError(f"{reference} annotates none of the recordings.")
    if predictions.is_dir() and not found:
        raise AnnotationError(f"{predictions} has no file for recordings like {names[0]}.")
    otherwise = Events(reviewed=[] if unlabelled == "unknown" else None)
    y_true = respell([truth.get(name, otherwise) for name in names], options["classes"])
    classes = scored_labels(options["classes"] or [], y_true)
    y_pred = respell([found.get(name, Events()) for name in names], classes)
    seconds = [durations[name] for name in names] if durations else None
    seconds = [length] * len(names) if length else seconds
    if isinstance(predicted, _ScoreTables):
        scores = predicted.frame_scores(names, classes)
        return Sides(y_true, y_pred, seconds or [item.duration for item in scores], scores)
    if absent := sum(name not in found for name in names):
        note(f"{predictions} lacks {absent} of the {len(names)} recordings; they count as empty.")
    return Sides(y_true, y_pred, seconds, None)


def _open_predictions(
    path: Path, options: ReadArguments, format: str | None, threshold: float | None
) -> _EventFiles | _ScoreTables:
    named = full_format(format)
    if named == "scores" or (named is None and path.exists() and holds_score_tables(path)):
        return _ScoreTables(path, 0.5 if threshold is None else threshold)
    if threshold is not None:
        raise InputError(f"--threshold is for tables of frame scores, and {path} has events.")
    options = options.copy()
    # The label column was named for the reference, and a system's output need not have it.
    options["needs_label_column"] = False
    options["format"] = full_format(format or options["format"])
    return _EventFiles(path, options)


def _seconds(text: str) -> float | None:
    """Return the number that --durations was given, or None for a file's name."""
    try:
        seconds = float(text)
    except ValueError:
        return None
    return check_number(seconds, "--durations", above=True)


def _background_durations(folder: Path, audio: Path | None) -> dict[str, float]:
    """Name a folder's recordings as part of `audio` if they lie in it, or else by the folder."""
    root = folder.resolve().parent if folder.is_file() else folder.resolve()
    is_inside = audio is not None and root.is_relative_to(audio.resolve())
    prefix = root.relative_to(audio.resolve()) if audio and is_inside else Path(root.name)
    return {(prefix / name).as_posix(): s for name, s in find_durations(folder).items()}


def _unlisted(listed: list[str], predicted: _EventFiles | _ScoreTables) -> list[str]:
    """Return the recordings that have predictions, and that the reference doesn't mention."""
    index, names = NameIndex(listed), predicted.names()
    # Two files of one recording each belong together, whatever they are called.
    if len(listed) == len(names) == 1 and predicted.path.name.startswith(names[0]):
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
