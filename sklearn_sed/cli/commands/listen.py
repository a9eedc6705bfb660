"""``sklearn-sed listen``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .._console import user_errors
from .._options import (
    DecodingSettings,
    Labels,
    LocatingArray,
    Model,
    PublishedClasses,
    Thresholds,
    Weights,
)


def listen(
    model: Model,
    source: Annotated[
        str | None,
        Argument(
            metavar="[-]",
            help="'-' reads raw samples from standard input, as does a pipe. "
            "[default: the microphone]",
        ),
    ] = None,
    device: Annotated[
        str | None, Option(help="The microphone's number, or part of its name.")
    ] = None,
    sample_rate: Annotated[
        int | None,
        Option(min=1, help="In Hz. Needed for standard input. [default: the microphone's]"),
    ] = None,
    channels: Annotated[
        int | None, Option(min=1, help="[default: as many as the model needs, or 1]")
    ] = None,
    dtype: Annotated[
        str, Option(help="Of little-endian samples on standard input: int16, int32 or float32.")
    ] = "int16",
    interval: Annotated[
        float | None, Option(help="Seconds of audio to collect before computing.")
    ] = None,
    starts: Annotated[
        bool, Option("--starts", help="Also print a line as soon as an event begins.")
    ] = False,
    updates: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            help="As --starts, and print each event in progress this often, with its current "
            "score and direction.",
        ),
    ] = None,
    clips: Annotated[
        Path | None, Option(metavar="FOLDER", help="Save each event's audio here, as a WAV file.")
    ] = None,
    context: Annotated[
        float, Option(help="Seconds to keep in a clip before and after its event.")
    ] = 1.0,
    array: LocatingArray = None,
    settings: DecodingSettings = None,
    thresholds: Thresholds = None,
    weights: Weights = None,
    classes: PublishedClasses = None,
    labels: Labels = None,
) -> None:
    """Print a line of JSON for each event in live audio, once it has ended or as it starts.

    It stops at the end of the input or on Ctrl-C, and then prints the events that were going on.
    """
    with user_errors():
        from .._listen import ListenOptions, run

        audio = source, device, sample_rate, channels, dtype
        options = ListenOptions(
            *audio, interval, settings, weights, thresholds, array, classes, labels
        )
        run(model, options._replace(starts=starts, updates=updates, clips=clips, context=context))
