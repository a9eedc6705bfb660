"""``sklearn-sed export``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...exceptions import InputError
from .._console import say, user_errors
from .._options import DecodingSettings, Labels, Overwrite, PublishedClasses, Thresholds, Weights


def export(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file from train, or yamnet.")],
    output: Annotated[
        Path | None, Option("--output", "-o", help="An .onnx file. [default: beside MODEL]")
    ] = None,
    settings: DecodingSettings = None,
    thresholds: Thresholds = None,
    weights: Weights = None,
    classes: PublishedClasses = None,
    labels: Labels = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a model as an ONNX file, which runs without torch.

    detect and listen take the file in place of the model.
    """
    with user_errors():
        from .._data import refuse_overwrite
        from .._loading import is_onnx, load_with_thresholds
        from .._published import find_published_to_run

        if is_onnx(model):
            raise InputError(f"{model} is exported already. MODEL is a file from train.")
        output = output or model.parent / f"{model.stem}.onnx"
        if not is_onnx(output):
            raise InputError(f"--output must end in .onnx, by which detect knows it; got {output}.")
        refuse_overwrite([output], overwrite)
        path, published = find_published_to_run(model, classes, labels, settings, weights)
        loaded, min_scores = load_with_thresholds(path, settings, weights, thresholds, published)
        from ...io import export_onnx

        export_onnx(loaded, output, min_scores=min_scores)
        say(f"Wrote {output}, which gave the model's scores on a test signal.")
