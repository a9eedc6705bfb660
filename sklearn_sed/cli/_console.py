"""Results on standard output; progress, warnings and errors on standard error."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import typer

from ..exceptions import InputError, TrainingError

# Parameters that the command line sets only through --set.
_THROUGH_SET = frozenset(["sample_rate", "fmax", "mic_positions", "max_delay"])


def as_option(parameter: str) -> str:
    return f"--set {parameter}" if parameter in _THROUGH_SET else f"--{parameter.replace('_', '-')}"


@contextmanager
def user_errors() -> Iterator[None]:
    """Print warnings, and errors that the user can fix, as one line without a traceback."""
    from .._utils import spelling  # imported late, so that --help needs no numpy

    with warnings.catch_warnings(), spelling(as_option):
        warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
        try:
            yield
        except (InputError, TrainingError, OSError) as error:
            note(f"Error: {error}")
            raise typer.Exit(1) from None
        except KeyboardInterrupt:
            note("Interrupted.")
            raise typer.Exit(130) from None


def note(message: str) -> None:
    from tqdm import tqdm

    tqdm.write(printable(message), file=sys.stderr)


def printable(value: object, encoding: str | None = None) -> str:
    """Escape control characters, so that the terminal shows a label or file name as text."""
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))
    return text.encode(encoding, "backslashreplace").decode(encoding) if encoding else text


def say(message: str, *, to_stderr: bool = False) -> None:
    stream = sys.stderr if to_stderr else sys.stdout
    print(printable(message, stream.encoding), file=stream, flush=True)


def table(
    header: Sequence[str], rows: Iterable[Sequence[object]], *, to_stderr: bool = False
) -> None:
    """Print a table whose first column is text and whose others are numbers."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(stderr=to_stderr, emoji=False, markup=False)
    if not console.is_terminal:
        console.width = 1000
    grid = Table(box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)
    for index, name in enumerate(header):
        grid.add_column(name, justify="right" if index else "left", overflow="fold")
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row)
        grid.add_row(*(Text(printable(cell, console.encoding)) for cell in cells))
    console.print(grid)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")
