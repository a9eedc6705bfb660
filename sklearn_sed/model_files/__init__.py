"""Saved models: one safetensors file, whose metadata describes the estimator in JSON."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from .._utils import PathLike, atomic_path, final_detector
from .._version import __version__
from ..exceptions import InputError, MissingFileError, ModelFileError
from ..features import WeightsFinder
from ._decode import ModelDecoder
from ._encode import ModelEncoder
from ._migrations import FORMAT, migrate
from ._user_code import Code, Trusted, UntrustedError

__all__ = ["load_model", "save_model"]

_KIND = "sklearn_sed model"


def save_model(model: BaseEstimator, path: PathLike) -> None:
    """Save a fitted detector or pipeline, replacing the file only once it is complete.

    Settings that belong to one computer or process (``memory``, ``n_jobs``, ``device``,
    ``callbacks``, and a tuner's scorer or splitter objects) are saved as their defaults.
    Pretrained weights are not copied: the file has their name and checksum, but no path.

    Parameters
    ----------
    model : estimator
        A detector, a pipeline of this package's estimators, or a search, of which the best
        estimator is saved.
    path : path
    """
    if not isinstance(model, BaseEstimator):
        raise ModelFileError(f"The model comes first, then the path; got the model {model!r:.60}.")
    if hasattr(model, "cv_results_") and hasattr(model, "best_estimator_"):
        model = model.best_estimator_
    detector = final_detector(model)
    if get_tags(detector).requires_fit and not any(name.endswith("_") for name in vars(detector)):
        raise ModelFileError("The model is not fitted. Call fit before save_model.")
    encode = ModelEncoder()
    tree, tensors = json.dumps(encode(model)), encode.tensors
    metadata = {
        "kind": _KIND,
        "format": str(FORMAT),
        "version": __version__,
        "model": tree,
        "sha256": _checksum(tree, tensors),
    }
    with atomic_path(path) as temporary:
        temporary.write_bytes(save(tensors, metadata))


def load_model(
    path: PathLike,
    *,
    trusted: Code | Iterable[Code] = (),
    weights: PathLike | Iterable[PathLike] | None = None,
) -> BaseEstimator:
    """Load a model that :func:`save_model` wrote. No code from the file is run.

    Parameters
    ----------
    path : path
    trusted : list, optional
        Your own featurizer classes, functions and torch module classes, which the file only
        names. For a module that isn't built from ``(shapes, n_classes)``, give a built one. A
        criterion, optimizer or task that only changes training is needed only to fit again.
    weights : path, str or list of them, optional
        Where the model's pretrained weights are, if they aren't beside the file, in the place that
        ``SKLEARN_SED_WEIGHTS`` names, or in the working directory. Only ``"yamnet"`` or a
        Hugging Face name given here downloads anything. Weights with another checksum are refused.

    Returns
    -------
    estimator
        Fitted, with its weights on the CPU.
    """
    if not os.path.isfile(path):
        raise MissingFileError(f"{path} is not a file. Check the path.")
    try:
        with safe_open(path, "np") as file:
            metadata = file.metadata() or {}
            _check_format(path, metadata)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, TypeError) as error:
        raise ModelFileError(
            f"{path} is damaged, or not a file from save_model ({error}). Copy it again."
        ) from None
    tree = metadata.get("model", "")
    if metadata.get("sha256") != _checksum(tree, tensors):
        raise ModelFileError(f"{path} is damaged: its checksum doesn't match. Copy it again.")
    decode = ModelDecoder(tensors, Trusted(trusted))
    try:
        model = decode(migrate(json.loads(tree), int(metadata["format"])))
    except UntrustedError as error:
        raise ModelFileError(f"{path} can't be loaded: {error}") from None
    except Exception as error:  # whatever a malformed description leads to, the file is at fault
        raise ModelFileError(f"{path} doesn't describe a valid model: {error!r:.200}") from error
    if not isinstance(model, BaseEstimator):
        raise ModelFileError(f"{path} doesn't describe a valid model: it holds no estimator.")
    try:
        WeightsFinder(weights, Path(path).parent).attach(decode.embeddings)
    except InputError as error:
        raise ModelFileError(f"{path} can't be loaded: {error}") from None
    return model


def _check_format(path: PathLike, metadata: dict[str, str]) -> None:
    number = metadata.get("format", "")
    if metadata.get("kind") != _KIND or not (
        number.isdecimal() and len(number) < 9 and int(number)
    ):
        raise ModelFileError(f"{path} is damaged, or not a file from save_model.")
    if int(number) > FORMAT:
        raise ModelFileError(
            f"{path} has format {number}, from the newer sklearn_sed {metadata.get('version')}. "
            f"This is {__version__}, which reads up to format {FORMAT}: upgrade it."
        )


def _checksum(tree: str, tensors: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(tree.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tensor.shape}".encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()
