"""``sklearn-sed score``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...exceptions import InputError
from .._console import note, user_errors
from .._options import (
    Average,
    Classes,
    Collar,
    DefaultLabel,
    DistanceUnit,
    Format,
    Json,
    LabelColumn,
    MaxAngle,
    OffsetRatio,
    OnlyMarked,
    Segment,
    SeldVersion,
    Unlabelled,
)


def score(
    reference: Annotated[Path, Argument(metavar="REFERENCE", help="A file, or a folder of them.")],
    predictions: Annotated[
        Path,
        Argument(
            metavar="PREDICTIONS",
            help="Events, in a file or a folder; or the frame scores from detect --scores.",
        ),
    ],
    audio: Annotated[
        Path | None, Option(help="Folder of the recordings, for false alarms an hour.")
    ] = None,
    durations: Annotated[
        str | None,
        Option(
            metavar="TABLE|SECONDS",
            help="In place of --audio: a table of filename and duration, or one length for all.",
        ),
    ] = None,
    background: Annotated[
        list[Path] | None,
        Option(help="A folder of recordings without any event, also in PREDICTIONS. Repeatable."),
    ] = None,
    unlabelled: Unlabelled = None,
    only_marked: OnlyMarked = False,
    format: Format = None,
    prediction_format: Annotated[
        str | None,
        Option(
            help="If it differs from --format; auto goes by the content, and scores is for "
            "frame scores."
        ),
    ] = None,
    label_column: LabelColumn = None,
    default_label: DefaultLabel = None,
    classes: Classes = None,
    distance_unit: DistanceUnit = None,
    segment: Segment = 1.0,
    collar: Collar = 0.2,
    offset_ratio: OffsetRatio = 0.5,
    average: Average = "micro",
    version: SeldVersion = "2022",
    max_angle: MaxAngle = 20.0,
    psds: Annotated[
        bool,
        Option(
            "--psds",
            help="Add DCASE Task 4's two PSDS scenarios. It needs --audio or --durations. "
            "Frame scores always get them.",
        ),
    ] = False,
    threshold: Annotated[
        float | None,
        Option(help="Above which frame scores are events, for all but PSDS. [default: 0.5]"),
    ] = None,
    as_json: Json = False,
) -> None:
    """Score any system's output against reference labels."""
    with user_errors():
        from .._data import reading
        from .._report import Scoring, print_report
        from .._score import read_sides, scored_labels

        scoring = Scoring(segment, collar, average, version, max_angle, offset_ratio)
        options = reading(format, label_column, default_label, classes, distance_unit)
        y_true, y_pred, seconds, frame_scores = read_sides(
            reference,
            predictions,
            options,
            prediction_format=prediction_format,
            threshold=threshold,
            audio=audio,
            lengths=durations,
            background=background or [],
            unlabelled=unlabelled,
            only_marked=only_marked,
        )
        labels = options["classes"] and scored_labels(options["classes"], [*y_true, *y_pred])
        if psds and seconds is None:
            raise InputError("PSDS counts false positives an hour. Add --audio or --durations.")
        ranked = frame_scores or (y_pred if psds else None)
        report = scoring.report(y_true, y_pred, None, labels or None, seconds, ranked)
        print_report(report, as_json)
        if psds and not frame_scores and all(e.score is None for found in y_pred for e in found):
            note(
                "These events have no scores, so their PSDS is that of one threshold. Frame "
                "scores, or scored events from a low threshold, give the whole curve."
            )
        if seconds is None and any("false_alarms" in row for row in report["classes"]):
            note("For false alarms an hour, give the folder of recordings with --audio.")
