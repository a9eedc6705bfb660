"""``sklearn-sed search``."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .._console import user_errors
from .._options import Overwrite


def search(
    example: Annotated[
        Path, Argument(metavar="EXAMPLE", help="A clip of the sound, or a recording that holds it.")
    ],
    recordings: Annotated[Path, Argument(metavar="RECORDINGS", help="Folder of recordings.")],
    output: Annotated[
        Path, Option("--output", "-o", help="A .csv or .tsv table, the best match first.")
    ] = Path("matches.csv"),
    start: Annotated[
        str | None, Option(metavar="TIME", help="Where the sound begins, such as 83.5 or 1:23.5.")
    ] = None,
    end: Annotated[str | None, Option(metavar="TIME", help="Where it ends.")] = None,
    annotations: Annotated[
        Path | None,
        Option("--annotations", "-a", help="Marked examples in EXAMPLE, which may be a folder."),
    ] = None,
    label: Annotated[
        str | None, Option(help="What to call the sound. [default: the example's name]")
    ] = None,
    pretrained: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="Compare embeddings: yamnet, an ONNX or TFLite file, or a Hugging Face name. "
            "[default: match spectrograms]",
        ),
    ] = None,
    verdicts: Annotated[
        Path | None,
        Option(help="From review: accepted matches become examples; rejected ones count against."),
    ] = None,
    top: Annotated[int, Option(min=1, help="How many matches to list for each class.")] = 200,
    cache: Annotated[
        Path | None,
        Option(help="Folder that keeps features. [default: your cache folder, for embeddings]"),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Such as fmax=2000. Repeatable."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the sounds that are most like an example, and write them as a table for review.

    Nothing is trained. A broken recording is reported and skipped, and the exit status is then 3.
    """
    with user_errors():
        from .._search import Query, SearchOptions, run

        query = Query(example, start, end, annotations, label, verdicts)
        options = SearchOptions(pretrained, top, cache, settings, overwrite)
        if not run(query, recordings, output, options):
            raise typer.Exit(3)
