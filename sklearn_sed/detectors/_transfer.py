"""Finding a transfer source, and copying its weights."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from torch import nn

from .._core import Label
from .._utils import final_detector
from ..exceptions import InputError


def fitted_source(transfer_from: Any, family: type, accepted: str) -> Any:
    """Return the fitted detector behind `transfer_from`, or None."""
    if transfer_from is None:
        return None
    source = final_detector(transfer_from)
    if not isinstance(source, family):
        raise InputError(f"transfer_from must be None or {accepted}; got {source!r:.80}.")
    if not hasattr(source, "classes_"):
        raise InputError(
            "transfer_from is not fitted. clone, cross-validation and searches strip a bare "
            "source: fit it, then pass sklearn.frozen.FrozenEstimator(source)."
        )
    return source


def chosen_modules(transfer_modules: Any, available: Sequence[str]) -> list[str]:
    if transfer_modules is None:
        return list(available)
    is_many = isinstance(transfer_modules, Iterable) and not isinstance(transfer_modules, str)
    names = list(transfer_modules) if is_many else [transfer_modules]
    if not all(name in available for name in names):
        raise InputError(
            f"transfer_modules must be among {tuple(available)}, got {transfer_modules!r}."
        )
    return [name for name in available if name in names]


def shared_labels(source: Iterable[Label], target: Iterable[Label]) -> tuple[list[int], list[int]]:
    """Return the positions, in the source and in the target, of the labels that both have."""
    known = {label: index for index, label in enumerate(source)}
    pairs = [(known[label], index) for index, label in enumerate(target) if label in known]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def copy_module(
    name: str, source: nn.Module, target: nn.Module, rows: tuple[list[int], list[int]] | None = None
) -> None:
    """Copy one submodule; with `rows`, only those entries of each tensor's first axis."""
    given = source.get_submodule(name).state_dict()
    wanted = target.get_submodule(name).state_dict()
    skip = 0 if rows is None else 1
    for key in dict.fromkeys([*wanted, *given]):
        shapes = [
            tuple(side[key].shape[skip:]) if key in side else None for side in (given, wanted)
        ]
        check_shapes(name, key, *shapes)
    for key, tensor in wanted.items():
        if rows is None:
            tensor.copy_(given[key])
        else:
            tensor[rows[1]] = given[key][rows[0]]


def check_shapes(module: str, part: str, given: Any, wanted: Any) -> None:
    if not np.array_equal(given, wanted):
        raise InputError(
            f"Can't transfer {module!r}: {part} has the shape {given} in the source and {wanted} "
            "here. Use the source's featurizers and sizes, or leave it out of transfer_modules."
        )
