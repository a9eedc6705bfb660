"""``sklearn-sed review``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .._console import say, user_errors
from .._options import Classes, DefaultLabel, Format, LabelColumn


def review(
    detections: Annotated[
        Path,
        Argument(metavar="DETECTIONS", help="A table, a folder of files, or evaluate's --errors."),
    ],
    recordings: Annotated[Path, Argument(metavar="RECORDINGS", help="Folder of recordings.")],
    output: Annotated[
        Path, Option("--output", "-o", help="The .csv file of verdicts; resumed if it exists.")
    ] = Path("verdicts.csv"),
    thresholds: Annotated[
        Path | None, Option(help="Queue only the verdicts that this table still needs.")
    ] = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="[default: 8737, or else any free one]")
    ] = None,
    browser: Annotated[bool, Option(help="Open the page in a web browser.")] = True,
    format: Format = None,
    label_column: LabelColumn = None,
    default_label: DefaultLabel = None,
    classes: Classes = None,
) -> None:
    """Look at and listen to detections on a local web page, and accept or reject them.

    Each verdict is saved at once, and the same command resumes. To learn from the verdicts, give
    their file to train as --annotations.
    """
    with user_errors():
        from ...review import serve
        from .._data import reading
        from .._threshold_table import read_thresholds

        options = reading(format, label_column, default_label, classes)
        needed = read_thresholds(thresholds).to_dataframe() if thresholds else None
        serve(
            detections,
            recordings,
            output,
            thresholds=needed,
            port=port,
            browser=browser,
            report=say,
            **options,
        )
