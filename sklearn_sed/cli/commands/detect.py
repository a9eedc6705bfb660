"""``sklearn-sed detect``."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ...io import WRITTEN
from .._console import user_errors
from .._options import (
    Labels,
    LocatingArray,
    Model,
    Overwrite,
    Plot,
    RecorderTimezone,
    Thresholds,
    TimeFormat,
    TrustedClock,
    Weights,
)


def detect(
    model: Model,
    audio: Annotated[list[Path], Argument(metavar="AUDIO...", help="Recordings or folders.")],
    output: Annotated[
        Path,
        Option(
            "--output", "-o", help="One .csv, .tsv or .txt file, or a folder for one file each."
        ),
    ],
    format: Annotated[
        str | None,
        Option(help=f"{', '.join(WRITTEN)}. [default: by name]"),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="NAME=VALUE",
            help="Change device, threshold, smoothing, median_filter, min_duration, min_gap or "
            "edge_level.",
        ),
    ] = None,
    thresholds: Thresholds = None,
    weights: Weights = None,
    channel: Annotated[
        str | None,
        Option(metavar="N", help="Use only this channel, counted from 0, or each by itself: each."),
    ] = None,
    array: LocatingArray = None,
    classes: Annotated[
        str | None,
        Option(
            help="A published model's classes to detect: names with commas, or a file that lists "
            "them. For --format dcase, a file whose lines name the class numbers 0, 1, ..."
        ),
    ] = None,
    labels: Labels = None,
    recorder_timezone: RecorderTimezone = None,
    time_format: TimeFormat = None,
    clock: TrustedClock = None,
    plot: Plot = None,
    scores: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            help="Also write each recording's frame scores after post-processing, as the table "
            "that score and sed_scores_eval take for PSDS.",
        ),
    ] = None,
    raw_scores: Annotated[
        Path | None, Option(metavar="FOLDER", help="The same, before post-processing.")
    ] = None,
    jobs: Annotated[
        int | None, Option("--jobs", "-j", min=1, help="Cores to use. [default: all]")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
    ] = None,
    resume: Annotated[
        bool, Option("--resume/--restart", help="Keep what earlier runs have done.")
    ] = True,
    overwrite: Overwrite = False,
) -> None:
    """Find events in recordings.

    A broken recording is reported and skipped, and the exit status is then 3. Repeat the
    command to continue an interrupted run, or to add new recordings to a finished one.
    """
    with user_errors():
        from .._data import read_classes
        from .._detect import DetectOptions, run
        from .._published import find_published

        model, published = find_published(model, classes, labels, settings, weights)
        if published:  # DCASE's class numbers follow the order of the chosen classes
            numbered = list(published.classes) if published.classes else None
        else:
            numbered = read_classes(Path(classes) if classes else None)
        options = DetectOptions(
            format=format,
            settings=settings,
            weights=weights,
            channel=channel,
            array=array,
            classes=numbered,
            published=published,
            thresholds=thresholds,
            recorder_timezone=recorder_timezone,
            time_format=time_format,
            clock=clock and clock.lower(),
            plot=plot,
            scores=scores,
            raw_scores=raw_scores,
            jobs=jobs,
            scheduler=scheduler,
            resume=resume,
            overwrite=overwrite,
        )
        if not run(model, audio, output, options):
            raise typer.Exit(3)
