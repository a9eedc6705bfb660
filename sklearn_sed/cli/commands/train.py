"""``sklearn-sed train``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ...exceptions import InputError
from .._console import user_errors
from .._options import (
    Annotations,
    Array,
    AudioFolder,
    Background,
    Channel,
    Classes,
    DefaultLabel,
    DistanceUnit,
    Format,
    LabelColumn,
    Latency,
    OnlyMarked,
    Overwrite,
    Pretrained,
    Seed,
    Settings,
    TransferFrom,
    Unlabelled,
    Weights,
)


def train(
    audio: AudioFolder,
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    annotations: Annotations = None,
    model: Annotated[
        str | None,
        Option(
            help="best, crnn, lstm, gmm or seld. [default: best; seld if labels have directions]"
        ),
    ] = None,
    pretrained: Pretrained = None,
    latency: Latency = None,
    transfer_from: TransferFrom = None,
    warm_start: Annotated[
        Path | None,
        Option(
            metavar="MODEL",
            help="Train this model further, on all labels, in a quarter of the time.",
        ),
    ] = None,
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
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a model on labelled recordings, and save it."""
    with user_errors():
        from .._data import load, reading, refuse_overwrite

        refuse_overwrite([output], overwrite)
        chosen = (model, pretrained, latency, transfer_from, array, channel)
        if warm_start and any(option is not None for option in chosen):
            raise InputError(
                "--warm-start keeps the model's kind and features. Leave out --model, "
                "--pretrained, --latency, --transfer-from, --array and --channel."
            )
        options = reading(format, label_column, default_label, classes, distance_unit)
        data = load(
            audio,
            annotations,
            None,
            unlabelled,
            options,
            only_marked=only_marked,
            background=background,
            to_stderr=False,
        )

        from .._models import build, fit_and_save, load_for_training

        if warm_start:
            pipeline = load_for_training(warm_start, seed, settings, weights)
        else:
            pipeline = build(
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
            )
        fit_and_save(pipeline, data, output)
