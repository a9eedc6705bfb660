"""Pairing the files of references and predictions."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .._core import Events, Label
from ..exceptions import AnnotationError
from ..io import pair_annotations, read_annotations, respell
from ._console import note
from ._data import full_format


def read_pair(
    reference: Path, predictions: Path, options: dict[str, Any], prediction_format: str | None
) -> tuple[list[Events], list[Events]]:
    """Return both sides in one order and one spelling.

    A recording without predictions counts as empty.
    """
    truth = read_annotations(reference, **options)
    if not truth:
        raise AnnotationError(f"{reference} holds no annotations.")
    options = {**options, "format": full_format(prediction_format or options["format"])}
    # The label column was named for the reference, and a system's output need not have it.
    found = pair_annotations(list(truth), predictions, **options, needs_label_column=False)
    if predictions.is_dir() and not found:
        raise AnnotationError(f"{predictions} has no file for recordings like {next(iter(truth))}.")
    if absent := len(truth) - len(found):
        note(f"{predictions} lacks {absent} of the {len(truth)} recordings; they count as empty.")
    y_true = respell(list(truth.values()), options["classes"])
    y_pred = [found[i].events if i in found else Events() for i in range(len(truth))]
    return y_true, respell(y_pred, scored_labels(options["classes"] or [], y_true))


def scored_labels(classes: list[str], targets: Any) -> list[Label]:
    """Return the classes that were listed, whether or not they occur, and any others that do."""
    return list(dict.fromkeys([*classes, *(name for events in targets for name in events.labels)]))
