"""The ``sklearn-sed`` command. Heavy imports happen inside the commands, so help is instant."""

from typing import Annotated

import typer

from .._version import __version__
from .commands.classes import classes
from .commands.clips import clips
from .commands.demo import demo
from .commands.detect import detect
from .commands.evaluate import evaluate
from .commands.export import export
from .commands.listen import listen
from .commands.review import review
from .commands.score import score
from .commands.search import search
from .commands.summarize import summarize
from .commands.thresholds import thresholds
from .commands.train import train

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"sklearn-sed {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find which sounds happen when, and from where."""


app.command()(train)
app.command()(detect)
app.command()(search)
app.command()(review)
app.command()(clips)
app.command()(evaluate)
app.command()(score)
app.command()(thresholds)
app.command()(summarize)
app.command()(listen)
app.command()(classes)
app.command()(export)
app.command()(demo)
