"""``sklearn-sed summarize``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .._console import user_errors
from .._options import Overwrite, RecorderTimezone, TimeFormat, TrustedClock


def summarize(
    detections: Annotated[
        Path, Argument(metavar="DETECTIONS", help="The table or folder that detect wrote.")
    ],
    recordings: Annotated[
        list[Path], Argument(metavar="RECORDINGS...", help="What was given to detect.")
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv or .tsv file for the full table.")
    ] = None,
    by: Annotated[str, Option(help="hour, day, or hour_of_day, which pools the days.")] = "hour",
    sites: Annotated[
        str | None,
        Option(
            metavar="PATTERN",
            help="Finds the site in a name, such as '^(.+?)_'. [default: subfolder or recorder]",
        ),
    ] = None,
    classes: Annotated[
        Path | None, Option(help="Text file whose lines name classes to list even if not heard.")
    ] = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="Count in this zone, such as Europe/Oslo.")
    ] = None,
    recorder_timezone: RecorderTimezone = None,
    time_format: TimeFormat = None,
    clock: TrustedClock = None,
    unlisted: Annotated[
        str | None,
        Option(help="Recordings that DETECTIONS lacks were skipped (default), or silent."),
    ] = None,
    verdicts: Annotated[
        Path | None, Option(help="A file from review, for the true share of each count.")
    ] = None,
    plot: Annotated[Path | None, Option(help="A .png, .pdf or .svg of daily activity.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Count detections by class, site and hour or day, beside the time that was recorded."""
    with user_errors():
        from .._data import read_classes
        from .._summarize import run

        run(
            detections,
            recordings,
            output,
            plot,
            by=by.lower().replace("-", "_"),
            classes=read_classes(classes) or [],
            verdicts=verdicts,
            overwrite=overwrite,
            sites=sites,
            timezone=timezone,
            recorder_timezone=recorder_timezone,
            time_format=time_format,
            clock=clock and clock.lower(),
            unlisted=unlisted and unlisted.lower(),
        )
