"""The ``sklearn-sed`` command. Heavy imports happen inside the commands, so help is instant."""

import json
from pathlib import Path
from typing import Annotated

import typer

from .._version import __version__
from ._console import user_errors

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
Option, Argument = typer.Option, typer.Argument

AudioFolder = Annotated[Path, Argument(metavar="AUDIO", help="Folder of recordings.")]
Annotations = Annotated[
    Path | None,
    Option("--annotations", "-a", help="A table, or a folder of files. [default: look in AUDIO]"),
]
Format = Annotated[
    str | None,
    Option(help="Only for sonic_visualiser, dcase_polar or dcase_cartesian annotations."),
]
LabelColumn = Annotated[str | None, Option(help="The annotations' column that holds the label.")]
DefaultLabel = Annotated[str | None, Option(help="The label of events that have none.")]
Classes = Annotated[
    Path | None, Option(help="Text file whose lines name DCASE's class numbers 0, 1, ...")
]
Unlabelled = Annotated[
    str, Option(help="Recordings without annotations: error, background (no events) or skip.")
]
Array = Annotated[
    str | None,
    Option(help="For seld: tetrahedral, foa, or positions in metres like '[[0,.1,0],[0,-.1,0]]'."),
]
TransferFrom = Annotated[Path | None, Option(help="Start from this saved model.")]
Settings = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="NAME=VALUE", help="Set a parameter, such as max_epochs=50. Repeatable."
    ),
]
Seed = Annotated[int, Option(min=0, help="Random seed.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace existing files.")]
Plot = Annotated[
    Path | None,
    Option(help="Folder for a picture of each recording, or one .png/.pdf/.svg of the busiest."),
]
Segment = Annotated[float, Option(help="Segment length in seconds; use 0.1 for brief sounds.")]
Collar = Annotated[float, Option(help="Seconds by which an onset may be off, for event F1.")]
Average = Annotated[str, Option(help="micro pools the classes; macro averages them.")]
SeldVersion = Annotated[str, Option("--version", help="DCASE rules for directions: 2022 or 2020.")]
MaxAngle = Annotated[float, Option(help="Degrees within which a direction is correct.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"sklearn-sed {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find which sounds happen when, and from where."""


@app.command()
def train(
    audio: AudioFolder,
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    annotations: Annotations = None,
    model: Annotated[
        str | None,
        Option(
            help="crnn, lstm, gmm or seld. [default: seld if labels have directions, else crnn]"
        ),
    ] = None,
    transfer_from: TransferFrom = None,
    settings: Settings = None,
    array: Array = None,
    unlabelled: Unlabelled = "error",
    format: Format = None,
    label_column: LabelColumn = None,
    default_label: DefaultLabel = None,
    classes: Classes = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a model on labelled recordings, and save it."""
    with user_errors():
        from ._data import load, reading, refuse_overwrite

        refuse_overwrite([output], overwrite)
        options = reading(format, label_column, default_label, classes)
        data = load(audio, annotations, None, unlabelled, options, to_stderr=False)

        from ._models import build, fit_and_save

        fit_and_save(build(data, model, transfer_from, array, seed, settings), data, output)


@app.command()
def detect(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file from train.")],
    audio: Annotated[list[Path], Argument(metavar="AUDIO...", help="Recordings or folders.")],
    output: Annotated[
        Path,
        Option(
            "--output", "-o", help="One .csv, .tsv or .txt file, or a folder for one file each."
        ),
    ],
    format: Annotated[
        str | None,
        Option(help="csv, tsv, raven, audacity, tut, dcase or dcase_cartesian. [default: by name]"),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="NAME=VALUE",
            help="Change threshold, smoothing, min_duration, min_gap or device. Repeatable.",
        ),
    ] = None,
    classes: Classes = None,
    plot: Plot = None,
    resume: Annotated[
        bool, Option("--resume/--restart", help="Keep what an unfinished run has done.")
    ] = True,
    overwrite: Overwrite = False,
) -> None:
    """Find events in recordings.

    A broken recording is reported and skipped, and the exit status is then 3. To continue an
    interrupted run, repeat the command.
    """
    with user_errors():
        from ._data import read_classes
        from ._detect import run

        names = read_classes(classes)
        if not run(model, audio, output, format, settings, names, plot, resume, overwrite):
            raise typer.Exit(3)


@app.command()
def evaluate(
    audio: AudioFolder,
    annotations: Annotations = None,
    model: Annotated[
        str | None,
        Option(help="crnn, lstm, gmm or seld to cross-validate, or a saved model to test."),
    ] = None,
    groups: Annotated[
        str | None,
        Option(help="What stays in one fold: subfolder, a column, a pattern, or a table's path."),
    ] = None,
    folds: Annotated[int, Option(min=2, help="Folds of the cross-validation.")] = 4,
    transfer_from: TransferFrom = None,
    settings: Settings = None,
    array: Array = None,
    unlabelled: Unlabelled = "error",
    format: Format = None,
    label_column: LabelColumn = None,
    default_label: DefaultLabel = None,
    classes: Classes = None,
    segment: Segment = 1.0,
    collar: Collar = 0.2,
    average: Average = "micro",
    version: SeldVersion = "2022",
    max_angle: MaxAngle = 20.0,
    seed: Seed = 0,
    plot: Plot = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Cross-validate a model, or test a saved one."""
    with user_errors():
        from ._data import load, reading
        from ._report import Scoring

        scoring = Scoring(segment, collar, average, version, max_angle)
        options = reading(format, label_column, default_label, classes)
        data = load(audio, annotations, groups, unlabelled, options, to_stderr=True)

        from ._evaluate import cross_validate, held_out_test
        from ._models import MODELS, build
        from ._pictures import Pictures

        pictures = Pictures(plot, data.filenames, overwrite)
        if model is None or model in MODELS:
            outcome = cross_validate(
                build(data, model, transfer_from, array, seed, settings), data, folds
            )
        else:
            outcome = held_out_test(Path(model), settings, data)
        _print(outcome.report(scoring), as_json)
        outcome.draw(pictures)


@app.command()
def score(
    reference: Annotated[Path, Argument(metavar="REFERENCE", help="A file, or a folder of them.")],
    predictions: Annotated[Path, Argument(metavar="PREDICTIONS", help="A file or a folder.")],
    format: Format = None,
    prediction_format: Annotated[
        str | None, Option(help="If it differs from --format; auto goes by the content.")
    ] = None,
    label_column: LabelColumn = None,
    default_label: DefaultLabel = None,
    classes: Classes = None,
    segment: Segment = 1.0,
    collar: Collar = 0.2,
    average: Average = "micro",
    version: SeldVersion = "2022",
    max_angle: MaxAngle = 20.0,
    as_json: Json = False,
) -> None:
    """Score any system's output against reference labels."""
    with user_errors():
        from ._data import reading
        from ._report import Scoring
        from ._score import read_pair

        scoring = Scoring(segment, collar, average, version, max_angle)
        options = reading(format, label_column, default_label, classes)
        _print(
            scoring.report(*read_pair(reference, predictions, options, prediction_format)), as_json
        )


@app.command()
def demo(
    epochs: Annotated[int, Option(min=1, help="Training length of each network.")] = 12,
) -> None:
    """Cross-validate detectors and search transfer options on synthetic scenes."""
    with user_errors():
        from ._demo import run

        run(epochs)


def _print(report: dict, as_json: bool) -> None:
    from ._report import show

    if as_json:
        print(json.dumps(report, indent=2))
    else:
        show(report)
