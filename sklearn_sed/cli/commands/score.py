"""``sklearn-sed score``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
    OnlyMarked,
    Segment,
    SeldVersion,
    Unlabelled,
)


def score(
    reference: Annotated[Path, Argument(metavar="REFERENCE", help="A file, or a folder of them.")],
    predictions: Annotated[Path, Argument(metavar="PREDICTIONS", help="A file or a folder.")],
    audio: Annotated[
        Path | None, Option(help="Folder of the recordings, for false alarms an hour.")
    ] = None,
    background: Annotated[
        list[Path] | None,
        Option(help="A folder of recordings without any event, also in PREDICTIONS. Repeatable."),
    ] = None,
    unlabelled: Unlabelled = None,
    only_marked: OnlyMarked = False,
    format: Format = None,
    prediction_format: Annotated[
        str | None, Option(help="If it differs from --format; auto goes by the content.")
    ] = None,
    label_column: LabelColumn = None,
    default_label: DefaultLabel = None,
    classes: Classes = None,
    distance_unit: DistanceUnit = None,
    segment: Segment = 1.0,
    collar: Collar = 0.2,
    average: Average = "micro",
    version: SeldVersion = "2022",
    max_angle: MaxAngle = 20.0,
    as_json: Json = False,
) -> None:
    """Score any system's output against reference labels."""
    with user_errors():
        from .._data import reading
        from .._report import Scoring, print_report
        from .._score import read_sides, scored_labels

        scoring = Scoring(segment, collar, average, version, max_angle)
        options = reading(format, label_column, default_label, classes, distance_unit)
        y_true, y_pred, durations = read_sides(
            reference,
            predictions,
            options,
            prediction_format=prediction_format,
            audio=audio,
            background=background or [],
            unlabelled=unlabelled,
            only_marked=only_marked,
        )
        labels = options["classes"] and scored_labels(options["classes"], [*y_true, *y_pred])
        report = scoring.report(y_true, y_pred, labels=labels or None, durations=durations)
        print_report(report, as_json)
        if audio is None and any("false_alarms" in row for row in report["classes"]):
            note("For false alarms an hour, give the folder of recordings with --audio.")
