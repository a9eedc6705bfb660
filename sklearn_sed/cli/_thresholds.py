"""The files and the printed table of ``sklearn-sed thresholds``."""

from __future__ import annotations

import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._core import Events, sorted_labels
from .._utils import check_choice
from ..exceptions import AnnotationError, InputError
from ..io import (
    NameIndex,
    ReadArguments,
    pair_annotations,
    read_annotations,
    read_verdicts,
    respell,
    write_rows,
)
from ._console import counted, say, table
from ._data import find_durations, refuse_overwrite
from ._pictures import check_image
from ._threshold_table import DETECTED_WITH, common_origin

if TYPE_CHECKING:
    import pandas as pd

_EXACT_COLUMNS = ("threshold", "review_from")  # not rounded: they are detections' exact scores


class CheckedDetections(NamedTuple):
    """A reference and detections, by the detections' names and in their spelling."""

    truth: dict[str, Events]
    found: dict[str, Events]
    durations: dict[str, float] | None
    detected_with: str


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


def read_checked(
    detections: Path,
    reference: Path,
    options: ReadArguments,
    *,
    audio: Path | None,
    unlabelled: str,
    only_marked: bool,
) -> CheckedDetections:
    """Read both sides. The reference need not mention every recording."""
    check_choice(unlabelled, "--unlabelled", ["unknown", "background"])
    found = read_annotations(detections)
    index, truth = NameIndex(list(found)), dict[str, Events]()
    for name, events in read_annotations(reference, only_marked, **options).items():
        position = index.find(name, str(reference))
        spelling = name if position is None else index.names[position]
        if spelling in truth:
            raise AnnotationError(
                f"{reference} names {spelling} in two ways, one of them {name!r}."
            )
        truth[spelling] = events
    if not truth.keys() & found.keys() and unlabelled != "background":
        raise AnnotationError(f"{detections} and {reference} have no recording in common.")
    truth = dict.fromkeys(found, Events(reviewed=[] if unlabelled == "unknown" else None)) | truth
    # The model's spelling of a class is the one that detect will look for.
    classes = sorted_labels(label for events in found.values() for label in events.labels)
    truth, found = (
        dict(zip(side, respell(list(side.values()), classes), strict=True))
        for side in (truth, found)
    )
    durations = _durations(audio, truth, found) if audio else None
    rows = pair_annotations(list(found), detections).values()
    origins = {cell for annotation in rows for cell in annotation.column(DETECTED_WITH) or ()}
    return CheckedDetections(truth, found, durations, common_origin(origins, detections))


def _durations(audio: Path, truth: dict[str, Events], found: dict[str, Events]) -> dict[str, float]:
    """Return each recording's length, or 0 if the detections don't show that it was analysed."""
    lengths = find_durations(audio)
    index, durations = NameIndex(list(lengths)), dict.fromkeys(truth, 0.0)
    for name in found:
        if (position := index.find(name, str(audio))) is None:
            raise InputError(f"{audio} has no recording {name!r}. Give what detect was given.")
        durations[name] = lengths[index.names[position]]
    return durations


def print_thresholds(chosen: pd.DataFrame, truth: dict[str, Events]) -> None:
    titles = {"precision": "precision", "recall": "recall", "false_alarms_per_hour": "FA an hour"}
    titles = {name: title for name, title in titles.items() if name in chosen}

    def estimate(row: pd.Series, name: str) -> str:
        values = [row[name + end] for end in ("", "_low", "_high")]
        return "" if np.isnan(values[0]) else "{:.2f} ({:.2f} to {:.2f})".format(*values)

    def cells(row: pd.Series) -> list[object]:
        if row["status"] != "reached":
            return ["none"]
        estimates = [estimate(row, name) for name in titles]
        return [row["threshold"], *estimates, row["detections"], row["judged"]]

    header = ["label", "threshold", *(f"{title} (90%)" for title in titles.values())]
    table([*header, "kept", "judged"], [[label, *cells(row)] for label, row in chosen.iterrows()])
    for label, status in chosen["status"].items():
        if status != "reached":
            say(f"{label}: {status}.")
    if unknown := sum(events == Events(reviewed=[]) for events in truth.values()):
        say(f"The reference says nothing of {unknown} of the {len(truth)} recordings.")
    if chosen["recall"].notna().any() and not all(e.is_complete for e in truth.values()):
        say("Recall leaves out the calls that were neither detected nor marked.")


def print_next_review(
    chosen: pd.DataFrame, detections: Path, reference: Path, audio: Path | None, output: Path | None
) -> None:
    """Give the command that queues the verdicts which are still needed."""
    if not (needed := int(chosen["more_verdicts"].sum())):
        return
    with suppress(AnnotationError, OSError):
        read_verdicts(reference)  # labels can't be added to
        words = [detections, audio or "RECORDINGS", "-o", reference, "--thresholds", output]
        command = shlex.join(["sklearn-sed", "review", *map(str, words)])
        how = f": {command}" if output else ", save the table with -o, for review --thresholds."
        say(f"To queue the {counted(needed, 'detection')} to judge{how}")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    frame = frame.round({name: 4 for name in frame.columns if name not in _EXACT_COLUMNS})
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    write_rows([list(frame.columns), *rows], path)
