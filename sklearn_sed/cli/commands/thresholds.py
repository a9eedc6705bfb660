"""``sklearn-sed thresholds``."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...exceptions import InputError
from .._console import user_errors
from .._options import DefaultLabel, Format, LabelColumn, OnlyMarked, Overwrite


def thresholds(
    detections: Annotated[
        Path, Argument(metavar="DETECTIONS", help="All that detect found, with scores.")
    ],
    reference: Annotated[
        Path, Argument(metavar="REFERENCE", help="Verdicts from review, or labels.")
    ],
    precision: Annotated[
        float | None, Option(help="The share of kept detections that should be right, such as 0.9.")
    ] = None,
    recall: Annotated[float | None, Option(help="Instead, the share of calls to keep.")] = None,
    false_alarms: Annotated[
        float | None, Option(help="Instead, the most false alarms an hour for each class.")
    ] = None,
    audio: Annotated[
        Path | None, Option(help="Folder of the recordings, for false alarms an hour.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv file for detect, listen and export.")
    ] = None,
    curve: Annotated[
        Path | None, Option(help="A .csv file for precision and recall at every threshold.")
    ] = None,
    plot: Annotated[Path | None, Option(help="A .png, .pdf or .svg file of the curves.")] = None,
    cautious: Annotated[
        bool, Option(help="The whole 90% interval must meet the goal, not just the estimate.")
    ] = True,
    min_overlap: Annotated[
        float, Option(help="Least intersection over union of a detection and its call.")
    ] = 0.3,
    unlabelled: Annotated[
        str, Option(help="Recordings that REFERENCE lacks: unknown, or background (no events).")
    ] = "unknown",
    only_marked: OnlyMarked = False,
    format: Format = None,
    label_column: LabelColumn = None,
    default_label: DefaultLabel = None,
    overwrite: Overwrite = False,
) -> None:
    """Find each class's threshold for a wanted precision, recall or rate of false alarms."""
    with user_errors():
        from ...metrics import choose_thresholds, precision_recall_curves
        from .._data import reading
        from .._pictures import draw_curves
        from .._threshold_table import DETECTED_WITH
        from .._thresholds import (
            check_outputs,
            print_next_review,
            print_thresholds,
            read_checked,
            write_table,
        )

        check_outputs([detections, reference], [output, curve], plot, overwrite)
        if false_alarms is not None and audio is None:
            raise InputError("--false-alarms needs --audio, the folder that detect was given.")
        choose = partial(
            choose_thresholds,
            precision=precision,
            recall=recall,
            false_alarms=false_alarms,
            cautious=cautious,
            min_overlap=min_overlap,
        )
        choose([], [], durations=[])  # checks the options before the reading
        truth, found, durations, detected_with = read_checked(
            detections,
            reference,
            reading(format, label_column, default_label, None),
            audio=audio,
            unlabelled=unlabelled.lower(),
            only_marked=only_marked,
        )
        chosen = choose(truth, found, durations=durations)
        print_thresholds(chosen, truth)
        if output:
            write_table(
                chosen.reset_index().assign(**{DETECTED_WITH: detected_with or None}), output
            )
        print_next_review(chosen, detections, reference, audio, output)
        if curve or plot:
            curves = precision_recall_curves(
                truth, found, durations=durations, min_overlap=min_overlap, confidence=0.9
            )
            if curve:
                write_table(curves, curve)
            if plot:
                draw_curves(curves, chosen, plot)
