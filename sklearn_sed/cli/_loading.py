"""Loading a model for prediction. An ONNX file needs no torch, scikit-learn or scipy."""

from __future__ import annotations

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from .._core import Label
from .._utils import array_localizer, final_detector
from ..exceptions import InputError
from ..runtime import LocatedModel, OnnxModel, array_geometry, check_finds_no_directions, load_onnx
from ._published import Published
from ._settings import apply_settings, parse_value
from ._threshold_table import read_thresholds

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from sklearn.pipeline import Pipeline

Runnable: TypeAlias = "Pipeline | OnnxModel | LocatedModel"


def is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


def load_runnable(
    path: Path,
    settings: list[str] | None,
    weights: list[str] | None = None,
    threads: int | None = None,
    published: Published | None = None,
) -> Runnable:
    """Return a model with `predict`, with its ``--set`` options applied and checked."""
    if is_onnx(path) and not published:
        exported = load_onnx(path, n_threads=threads)
        apply_settings(exported, settings)
        exported.decoding_  # noqa: B018 (checks the values)
        return exported
    if find_spec("torch") is None:
        raise InputError(
            f"Without torch, a model must be an .onnx file, and {path} isn't. Make one with "
            "sklearn-sed export on the computer that trained it."
        )
    from ._models import load_for_prediction

    if published:
        model = published.load(path, settings)
    else:
        model = load_for_prediction(path, settings, weights)
    if threads and "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(threads)
    return model


def with_array(model: Runnable, array: str | None) -> Runnable:
    """Apply ``--array``, which also replaces the positions of a saved localizer."""
    if array is None:
        return model
    check_finds_no_directions(model)
    localizer = array_localizer(model)
    return LocatedModel(localizer.detection_model if localizer else model, parse_array(array))


def parse_array(text: str) -> ArrayLike | str:
    """Read and check the value of ``--array``."""
    positions = parse_value(text.strip())
    # Text that isn't rows of numbers is shown in the error as it was typed.
    if not isinstance(positions, list | tuple) or any(isinstance(row, str) for row in positions):
        positions = text
    array_geometry(positions)
    return positions


def load_with_thresholds(
    path: Path,
    settings: list[str] | None,
    weights: list[str] | None,
    thresholds: Path | None,
    published: Published | None = None,
) -> tuple[Runnable, dict[Label, float]]:
    """Return a model with the settings that a table of thresholds needs, and its lowest scores."""
    if thresholds is None:
        return load_runnable(path, settings, weights, None, published), {}
    table = read_thresholds(thresholds)
    model = load_runnable(path, table.settings_for(path, settings), weights, None, published)
    return model, table.min_scores(final_detector(model).classes_)
