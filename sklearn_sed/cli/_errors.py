"""The files behind ``evaluate --errors`` and ``--confusion``."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .. import metrics
from .._audio import find_audio
from .._core import Events
from .._utils import check_choice
from ..exceptions import InputError
from ..io import write_rows
from ..review import check_errors_path, write_errors
from ._console import counted, note
from ._data import refuse_overwrite
from ._pictures import IMAGE_SUFFIXES, check_image, draw_confusion
from ._report import Scoring

if TYPE_CHECKING:
    from ._evaluate import Evaluation

OptionValue = str | float | Path | Sequence[str | Path] | None
_TABLE_SUFFIXES = (".csv", ".tsv")


def check_outputs(
    errors: Path | None, confusion: Path | None, sources: Sequence[Path], overwrite: bool
) -> None:
    """Refuse a bad name before the training. `sources` are where the labels are read."""
    if errors:
        check_errors_path(errors)
    if confusion:
        suffix = confusion.suffix.lower()
        check_choice(suffix, "The extension of --confusion", [*_TABLE_SUFFIXES, *IMAGE_SUFFIXES])
        if suffix in IMAGE_SUFFIXES:
            check_image(confusion)
    paths = [path for path in (errors, confusion) if path]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("--errors and --confusion need a file each.")
    for path in (path for path in paths if path.suffix.lower() in _TABLE_SUFFIXES):
        for source in sources:
            if path.resolve().is_relative_to(source.resolve()):
                raise InputError(
                    f"{path} would be mistaken for labels in {source}. Choose another place."
                )
    refuse_overwrite(paths, overwrite)


def save_confusion(evaluation: Evaluation, scoring: Scoring, path: Path) -> None:
    matrix = metrics.event_confusion_matrix(
        *evaluation.by_name(), collar=scoring.collar, offset_ratio=scoring.offset_ratio
    )
    if (suffix := path.suffix.lower()) in IMAGE_SUFFIXES:
        draw_confusion(matrix, path)
    else:
        write_rows([["labelled as", *matrix.columns], *matrix.itertuples()], path, suffix[1:])
    note(f"Wrote the confusion matrix to {path}.")


def save_errors(
    evaluation: Evaluation,
    scoring: Scoring,
    path: Path,
    audio: Path,
    train_options: Mapping[str, OptionValue],
) -> None:
    """`train_options` are the options, by name, that ``train`` needs for the same labels."""
    data, (y_true, y_pred) = evaluation.data, evaluation.by_name()
    scores = {data.filenames[index]: frames for index, frames in evaluation.scores.items()}
    errors = metrics.error_table(
        y_true, y_pred, collar=scoring.collar, offset_ratio=scoring.offset_ratio, scores=scores
    )
    inside = set(find_audio(audio)) if audio.is_dir() else {audio}
    names = [n for n, file in zip(data.filenames, data.data, strict=True) if Path(file) in inside]
    if n_outside := (is_outside := ~errors["recording"].isin(names)).sum():
        note(f"Leaving out {counted(n_outside, 'error')} in --background, outside {audio}.")
        errors = errors[~is_outside]
    background = []
    if str(train_options["unlabelled"]).lower() == "background":
        background = [name for name, events in y_true.items() if events == Events()]
    write_errors(errors, path, train_options=list(_words(train_options)), background=background)
    kinds = ", ".join(f"{kind} {n:,}" for kind, n in errors["kind"].value_counts().items())
    note(f"Wrote {counted(len(errors), 'error')} to {path}" + (f": {kinds}." if kinds else "."))
    if errors["onset"].notna().any():
        command = shlex.join(["sklearn-sed", "review", str(path), str(audio)])
        note(f"Some may be errors of the labels. To check and mend them: {command}")


def _words(options: Mapping[str, OptionValue]) -> Iterator[str]:
    """Spell options as they would be typed, with paths that hold in any working directory."""
    for name, given in options.items():
        if isinstance(given, bool):
            yield from [f"--{name}"] * given
        elif given is not None:
            for value in [given] if isinstance(given, str | int | float | Path) else given:
                may_be_path = isinstance(value, Path) or name in ("pretrained", "weights")
                is_path = may_be_path and os.path.exists(str(value))  # unlike subfolder or yamnet
                yield f"--{name}"
                yield os.path.abspath(str(value)) if is_path else str(value)
