"""``sklearn-sed evaluate``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ...exceptions import InputError
from .._console import user_errors
from .._options import (
    Annotations,
    Array,
    AudioFolder,
    Average,
    Background,
    Channel,
    Classes,
    Collar,
    DefaultLabel,
    DistanceUnit,
    Format,
    Json,
    LabelColumn,
    Latency,
    MaxAngle,
    OffsetRatio,
    OnlyMarked,
    Overwrite,
    Plot,
    Pretrained,
    Seed,
    Segment,
    SeldVersion,
    Settings,
    TransferFrom,
    Unlabelled,
    Weights,
)


def evaluate(
    audio: AudioFolder,
    annotations: Annotations = None,
    model: Annotated[
        str | None,
        Option(help="best, crnn, lstm, gmm or seld to cross-validate, or a saved model."),
    ] = None,
    groups: Annotated[
        str | None,
        Option(help="What stays in one fold: subfolder, a column, a pattern, or a table's path."),
    ] = None,
    folds: Annotated[int, Option(min=2, help="Folds of the cross-validation.")] = 4,
    pretrained: Pretrained = None,
    latency: Latency = None,
    transfer_from: TransferFrom = None,
    weights: Weights = None,
    settings: Settings = None,
    array: Array = None,
    channel: Channel = None,
    unlabelled: Unlabelled = None,
    only_marked: OnlyMarked = False,
    background: Background = None,
    format: Format = None,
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
    seed: Seed = 0,
    errors: Annotated[
        Path | None, Option(help="A .csv file for the errors, worst first, which review opens.")
    ] = None,
    confusion: Annotated[
        Path | None, Option(help="A .csv, .png, .pdf or .svg file for the confusion matrix.")
    ] = None,
    plot: Plot = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Cross-validate a model, or test a saved one."""
    with user_errors():
        from .._data import load, reading
        from .._errors import OptionValue, check_outputs, save_confusion, save_errors
        from .._report import Scoring, print_report

        scoring = Scoring(segment, collar, average, version, max_angle, offset_ratio)
        check_outputs(errors, confusion, annotations or [audio], overwrite)
        options = reading(format, label_column, default_label, classes, distance_unit)
        data = load(
            audio,
            annotations,
            groups,
            unlabelled,
            options,
            only_marked=only_marked,
            background=background,
            to_stderr=True,
        )

        from .._evaluate import cross_validate, held_out_test
        from .._models import MODELS, build
        from .._pictures import Pictures

        pictures = Pictures(plot, data.filenames, overwrite)
        train_options: dict[str, OptionValue] = {
            "annotations": annotations or [audio],
            "unlabelled": unlabelled,
            "only-marked": only_marked,
            "background": background,
            "format": format,
            "label-column": label_column,
            "default-label": default_label,
            "classes": classes,
            "distance-unit": distance_unit,
            "channel": channel,
        }
        if model is None or model in MODELS:
            train_options |= {
                "model": model,
                "pretrained": pretrained,
                "transfer-from": transfer_from,
                "weights": weights,
                "array": array,
                "latency": latency,
                "set": settings,
            }
            evaluation = cross_validate(
                build(
                    data,
                    model,
                    transfer_from,
                    array,
                    seed,
                    settings,
                    pretrained,
                    weights,
                    channel,
                    latency,
                ),
                data,
                folds,
            )
        elif pretrained is not None:
            raise InputError("A saved model keeps its features. For its weights, use --weights.")
        elif latency is not None:
            raise InputError("A saved model keeps its latency. Leave out --latency.")
        else:
            evaluation = held_out_test(Path(model), settings, data, weights, channel)
        report = evaluation.report(scoring)
        print_report(report, as_json, method=evaluation.method, held_out=evaluation.held_out)
        if errors:
            save_errors(evaluation, scoring, errors, audio, train_options)
        if confusion:
            save_confusion(evaluation, scoring, confusion)
        evaluation.draw(pictures)
