"""``sklearn-sed detect``."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .._console import user_errors
from .._options import (
    Classes,
    Overwrite,
    Plot,
)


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
        from .._data import read_classes
        from .._detect import run

        names = read_classes(classes)
        if not run(model, audio, output, format, settings, names, plot, resume, overwrite):
            raise typer.Exit(3)
