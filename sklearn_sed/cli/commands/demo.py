"""``sklearn-sed demo``."""

from typing import Annotated

from typer import Option

from .._console import user_errors


def demo(
    epochs: Annotated[int, Option(min=1, help="Training length of each network.")] = 12,
) -> None:
    """Cross-validate detectors and search transfer options on synthetic scenes."""
    with user_errors():
        from .._demo import run

        run(epochs)
