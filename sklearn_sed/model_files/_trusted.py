"""A user's own classes in a model file: stored by name, and supplied again by whoever loads it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from torch import nn

from ..exceptions import ModelFileError
from ..nn import build_module, load_weights, probe, seeded_torch, weights_of


class UntrustedError(ModelFileError):
    """The file is sound, but what it needs was not supplied."""


def code_name(code: Any) -> str:
    """Return the bare name of a class, function or built module. Its import path may change."""
    return getattr(code, "__name__", type(code).__name__)


class Trusted:
    def __init__(self, items: Any) -> None:
        is_many = isinstance(items, Iterable) and not isinstance(items, str | nn.Module)
        items = list(items) if is_many else [items]
        if not all(map(callable, items)):
            raise ModelFileError(
                f"trusted takes the classes themselves, as in trusted=[Mine]; got {items!r:.80}."
            )
        self.by_name = {code_name(item): item for item in items}

    def __getitem__(self, name: str) -> Any:
        if name not in self.by_name:
            raise UntrustedError(
                f"it uses {name!r:.80}, and a model file holds no code. Define or import that, and "
                f"load the file in Python with load_model(path, trusted=[{name:.80}])."
            )
        return self.by_name[name]


def describe_module(module: nn.Module, detector: Any) -> dict[str, Any]:
    """Return what rebuilds a user's module, given its class, and what shows that it's the same."""
    sizes = detector.layout_.shapes, len(detector.classes_), detector.block_frames_
    with seeded_torch(0):
        copy = build_module(module, *sizes[:2])
        output = probe(copy, *sizes).float().numpy()
    return {"sizes": list(sizes), "weights": weights_of(copy), "output": output}


def rebuild_module(factory: Any, sizes: Any, weights: Any, output: np.ndarray) -> nn.Module:
    name = code_name(getattr(factory, "func", factory))
    advice = "Give the code as it was at training or, if it takes arguments, a built module."
    with seeded_torch(0):
        try:
            module = build_module(factory, *sizes[:2])
            load_weights(module, weights)
        except (RuntimeError, TypeError) as error:
            raise UntrustedError(
                f"its weights don't fit {name} ({error!s:.300}). {advice}"
            ) from None
    with seeded_torch(0):
        given = probe(module, *sizes).float().numpy()
    if given.shape != output.shape or not np.allclose(given, output, rtol=0.01, atol=0.01):
        raise UntrustedError(f"{name} now computes something else from the same weights. {advice}")
    return module
