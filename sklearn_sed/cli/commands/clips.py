"""``sklearn-sed clips``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from .._console import counted, say, table, user_errors
from .._options import Classes, DefaultLabel, Format, LabelColumn


def clips(
    detections: Annotated[
        Path,
        Argument(metavar="DETECTIONS", help="A table, a folder of files, or a file of verdicts."),
    ],
    recordings: Annotated[Path, Argument(metavar="RECORDINGS", help="Folder of recordings.")],
    output: Annotated[Path, Option("--output", "-o", help="A new or empty folder.")],
    context: Annotated[float, Option(help="Seconds to keep before and after each event.")] = 1.0,
    label: Annotated[list[str] | None, Option(help="Save only this class. Repeatable.")] = None,
    verdict: Annotated[
        list[str] | None, Option(help="Save only confirmed, rejected or skipped. Repeatable.")
    ] = None,
    min_score: Annotated[float | None, Option(help="Save only scores of at least this.")] = None,
    limit: Annotated[int | None, Option(help="The most clips in one class's folder.")] = None,
    order: Annotated[
        str, Option(help="Which clips --limit keeps: best, uncertain, spread or time.")
    ] = "best",
    format: Format = None,
    label_column: LabelColumn = None,
    default_label: DefaultLabel = None,
    classes: Classes = None,
) -> None:
    """Save detections or verdicts as audio files, in a folder for each class.

    The clips keep their recording's sample rate and channels, and index.csv lists them.
    """
    with user_errors():
        from ...review import save_clips
        from .._data import reading

        index = save_clips(
            detections,
            recordings,
            output,
            context=context,
            labels=label or None,
            verdicts=[word.lower() for word in verdict] if verdict else None,
            min_score=min_score,
            limit=limit,
            order=order.lower(),
            **reading(format, label_column, default_label, classes),
        )
        saved = index["clip"].dropna()
        counts = saved.map(lambda name: name.rpartition("/")[0]).value_counts().sort_index()
        table(["folder", "clips"], counts.items())
        say(f"Saved {counted(len(saved), 'clip')} in {output}; index.csv there lists them.")
    if len(saved) < len(index):
        raise Exit(1)
