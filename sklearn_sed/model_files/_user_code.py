"""A user's code in a model file: stored by name, and supplied again by whoever loads it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NoReturn

import numpy as np
import torch
from torch import nn

from ..detectors import NetworkDetector
from ..exceptions import InputError, ModelFileError
from ..nn import ModuleLike, Task, build_module, load_weights, probe, seeded_torch, weights_of

Code = Callable[..., object] | Task
Sizes = tuple[Sequence[tuple[int, ...]], int, int]  # the streams' shapes, classes, and frames


class UntrustedError(ModelFileError):
    """The file is intact, but the code that it names was not supplied."""


def code_name(code: object) -> str:
    """Return the bare name of a class, function or object. Its import path may change."""
    code = getattr(code, "func", code)
    return getattr(code, "__name__", type(code).__name__)


class Trusted:
    """The ``trusted`` argument of `load_model`, by name."""

    def __init__(self, items: Code | Iterable[Code]) -> None:
        is_many = isinstance(items, Iterable) and not isinstance(items, str | nn.Module)
        given = list(items) if is_many and isinstance(items, Iterable) else [items]
        if not all(callable(item) or isinstance(item, Task) for item in given):
            raise ModelFileError(
                f"trusted takes the classes themselves, as in trusted=[Mine]; got {given!r:.80}."
            )
        self.by_name: dict[str, Code] = {code_name(item): item for item in given}  # type: ignore[misc]

    def __getitem__(self, name: str) -> Code:
        if name not in self.by_name:
            raise UntrustedError(
                f"it uses {name!r:.80}, and a model file holds no code. Define or import that, and "
                f"load the file in Python with load_model(path, trusted=[{name:.80}])."
            )
        return self.by_name[name]


class MissingCode:
    """Stands in for a loss, optimizer or task that wasn't supplied. Only `fit` would need it."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __repr__(self) -> str:
        return f"<{self.__name__}, which load_model was not given in trusted>"

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        raise InputError(f"This model can predict, but fitting it again needs {self!r}.")


def changes_prediction(task: Task) -> bool:
    """Whether a user's task is needed to predict, and not only to train."""
    return any(
        getattr(type(task), n) is not getattr(Task, n) for n in ("read", "logits", "average")
    )


def describe_module(module: nn.Module, detector: NetworkDetector) -> dict[str, object]:
    """Return what rebuilds a user's module from its class, and an output to check the class by."""
    sizes = detector.layout_.shapes, len(detector.classes_), detector.block_frames_
    with seeded_torch(0):
        copy = build_module(module, *sizes[:2])
        return {"sizes": list(sizes), "weights": weights_of(copy), "output": _output(copy, sizes)}


def rebuild_module(
    factory: ModuleLike,
    settings: Mapping[str, object],
    sizes: Sizes,
    weights: dict[str, np.ndarray],
    output: np.ndarray,
) -> nn.Module:
    name = code_name(factory)
    advice = "Give the code as it was at training or, if it takes arguments, a built module."
    with seeded_torch(0):
        try:
            module = build_module(factory, *sizes[:2], **settings)
            load_weights(module, weights)
        except (RuntimeError, TypeError) as error:
            raise UntrustedError(
                f"its weights don't fit {name} ({error!s:.300}). {advice}"
            ) from None
    with seeded_torch(0):
        found = _output(module, sizes)
    if found.shape != output.shape or not np.allclose(found, output, rtol=0.01, atol=0.01):
        raise UntrustedError(f"{name} now computes something else from the same weights. {advice}")
    return module


def _output(module: nn.Module, sizes: Sizes) -> np.ndarray:
    return torch.as_tensor(probe(module, sizes[0], sizes[2])[0]).float().numpy()
