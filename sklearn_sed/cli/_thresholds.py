"""The files and the table of ``sklearn-sed thresholds``."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np

from .._core import Events, sorted_labels
from ..exceptions import AnnotationError, InputError
from ..io import NameIndex, ReadArguments, read_annotations, respell, write_rows
from ._console import say, table
from ._data import refuse_overwrite
from ._pictures import check_image

Recordings = dict[str, Events]


def check_outputs(
    inputs: list[Path], tables: list[Path | None], plot: Path | None, overwrite: bool
) -> None:
    outputs = [path for path in (*tables, plot) if path]
    taken = {os.path.realpath(path) for path in inputs}
    for path in outputs:
        if os.path.realpath(path) in taken:
            raise InputError(f"{path} is named twice. Give each output a file of its own.")
        taken.add(os.path.realpath(path))
    refuse_overwrite(outputs, overwrite)
    if plot:
        check_image(plot)


def read_both(
    reference: Path, detections: Path, options: ReadArguments
) -> tuple[Recordings, Recordings]:
    """Return both sides by the detections' names. Verdicts need not mention every recording."""
    found = read_annotations(detections)
    index, truth = NameIndex(list(found)), Recordings()
    for name, events in read_annotations(reference, **options).items():
        position = index.find(name, str(reference))
        own = name if position is None else index.names[position]
        if own in truth:
            raise AnnotationError(f"{reference} names {own} in two ways, one of them {name!r}.")
        truth[own] = events
    if not truth.keys() & found.keys():
        raise AnnotationError(f"{detections} and {reference} have no recording in common.")
    # The model's spelling of a class is the one that detect will look for.
    classes = sorted_labels(label for events in found.values() for label in events.labels)
    truth = dict.fromkeys(found, Events(reviewed=[])) | truth
    sides = [dict(zip(s, respell(list(s.values()), classes), strict=True)) for s in (truth, found)]
    return sides[0], sides[1]


def print_thresholds(chosen: Any, truth: Recordings) -> None:
    def estimate(row: Any, name: str) -> str:
        values = [row[name + end] for end in ("", "_low", "_high")]
        return "" if np.isnan(values[0]) else "{:.2f} ({:.2f} to {:.2f})".format(*values)

    def cells(row: Any) -> list[Any]:
        if row["status"] != "reached":
            return ["not reachable"]
        shares = estimate(row, "precision"), estimate(row, "recall")
        return [row["threshold"], *shares, row["detections"], row["judged"]]

    rows = [[label, *cells(row)] for label, row in chosen.iterrows()]
    table(["label", "threshold", "precision (95%)", "recall (95%)", "kept", "judged"], rows)
    for label, status in chosen["status"].items():
        if status != "reached":
            say(f"{label}: {status}.")
    if unknown := sum(events == Events(reviewed=[]) for events in truth.values()):
        say(f"The reference says nothing of {unknown} of the {len(truth)} recordings.")
    if not all(events.is_complete for events in truth.values()):
        say("Recall leaves out the calls that were neither detected nor marked.")


def write_table(frame: Any, path: Path) -> None:
    """Round the estimates but not the threshold, which must keep its own detection."""
    frame = frame.round({name: 4 for name in frame.columns if name != "threshold"})
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    write_rows([list(frame.columns), *rows], path)
