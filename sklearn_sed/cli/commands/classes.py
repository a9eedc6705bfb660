"""``sklearn-sed classes``."""

from typing import Annotated

from typer import Argument

from .._console import say, user_errors
from .._options import Labels, Model, Weights


def classes(
    model: Model,
    text: Annotated[
        str, Argument(metavar="[TEXT]", help="List only the names that hold this.")
    ] = "",
    labels: Labels = None,
    weights: Weights = None,
) -> None:
    """List the classes that a model detects, one on each line.

    The lines of a published model, saved in a file, are a list that --classes takes.
    """
    with user_errors():
        from ..._utils import final_detector
        from ...exceptions import InputError
        from .._loading import load_runnable
        from .._published import find_published

        path, published = find_published(model, None, labels, None, weights)
        if published:
            names = list(published.labels)
        else:
            names = list(map(str, final_detector(load_runnable(path, None, weights)).classes_))
        if not (chosen := [name for name in names if text.casefold() in name.casefold()]):
            raise InputError(f"None of the {len(names)} classes of {model} holds {text!r}.")
        for name in chosen:
            say(name)
