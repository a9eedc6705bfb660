"""A published classifier, such as YAMNet, given to a command in place of a trained model."""

from __future__ import annotations

import os
import re
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..exceptions import InputError
from ..runtime import is_foreign_onnx
from ._settings import apply_settings

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

    from ..detectors import PretrainedDetector


class Published(NamedTuple):
    """The names of the chosen classes and of all outputs, so that workers need only the weights."""

    classes: tuple[str, ...] | None
    labels: tuple[str, ...]

    def load(self, path: Path, settings: list[str] | None) -> Pipeline:
        from sklearn.pipeline import Pipeline

        return Pipeline([("detector", _detector(path, self.classes, self.labels, settings))])


def find_published(
    model: Path,
    classes: str | None,
    labels: Path | None,
    settings: list[str] | None = None,
    weights: list[str] | None = None,
) -> tuple[Path, Published | None]:
    """Return a published model's file or folder and its checked classes; any other model as is."""
    if not _is_published(model):
        if labels is not None:
            raise InputError(f"--labels is for a published model such as BirdNET, not for {model}.")
        return model, None
    if find_spec("torch") is None:
        raise InputError(f"{model} is no file from sklearn-sed export, so it needs torch.")
    from ..features import model_path

    if weights:
        raise InputError("--weights is for a trained model. Give a published one's file as MODEL.")
    detector = _detector(model, classes, labels, settings)
    params = detector.portable_params()
    chosen = None if classes is None else tuple(map(str, params["classes"] or ()))
    return model_path(str(params["model"].model)), Published(chosen, tuple(params["labels"]))


def _detector(
    model: Path,
    classes: str | tuple[str, ...] | None,
    labels: Path | tuple[str, ...] | None,
    settings: list[str] | None,
) -> PretrainedDetector:
    from ..detectors import PretrainedDetector
    from ..features import window_embedding

    # As an embedding, so that --set reaches sample_rate, window_duration and output.
    detector = PretrainedDetector(window_embedding(model.as_posix()), classes, labels=labels)
    apply_settings(detector, settings)
    return detector.fit()


def find_published_to_run(
    model: Path,
    classes: str | None,
    labels: Path | None,
    settings: list[str] | None,
    weights: list[str] | None,
) -> tuple[Path, Published | None]:
    """The same, for a command whose ``--classes`` means nothing for a trained model."""
    path, published = find_published(model, classes, labels, settings, weights)
    if classes is not None and not published:
        raise InputError(f"--classes is for a published model such as yamnet, not for {path}.")
    return path, published


def _is_published(model: Path) -> bool:
    if model.is_dir():
        return (
            (model / "config.json").is_file()
            or any(model.glob("yamnet*.tflite"))
            or (str(model).lower() == "yamnet")
        )
    if model.is_file():
        if model.suffix.lower() == ".onnx":
            return is_foreign_onnx(model)
        with open(model, "rb") as file:
            return file.read(8)[4:] == b"TFL3" or model.suffix.lower() == ".tflite"
    # A mistyped path must not be looked up on Hugging Face.
    is_hub_name = len(model.parts) == 2 and not model.anchor and not os.path.exists(model.parent)
    is_file_name = re.fullmatch(r"\.[a-z][a-z0-9]*", model.suffix, re.IGNORECASE)
    return str(model).lower() == "yamnet" or (is_hub_name and not is_file_name)
