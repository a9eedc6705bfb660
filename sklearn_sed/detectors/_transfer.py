"""Finding a transfer source, and copying its weights."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeVar

from torch import nn

from .._core import Label
from .._utils import final_detector
from ..exceptions import InputError

Source = TypeVar("Source")
ModuleNames = str | Iterable[str] | None


def fitted_source(transfer_from: object, family: type[Source], accepted: str) -> Source | None:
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


def chosen_modules(transfer_modules: ModuleNames, available: Sequence[str]) -> list[str]:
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


def copy_submodules(
    names: ModuleNames, source: nn.Module, target: nn.Module, same_classes: bool
) -> None:
    """Copy submodules of a user's network by name; by default all that don't depend on classes."""
    given, wanted = dict(source.named_modules()), dict(target.named_modules())
    shared = [name for name in wanted if name and name in given]
    if names is not None or same_classes:
        for name in [""] if names is None else chosen_modules(names, shared):
            copy_module(name, source, target)
        return
    layers = [name for name, module in wanted.items() if list(module.parameters(recurse=False))]
    alike = [
        name
        for name in layers[:-1]
        if name in given and _shapes(given[name]) == _shapes(wanted[name])
    ]
    if not alike:
        raise InputError("transfer_from has no layer with the name and shape of one of module's.")
    for name in alike:
        copy_module(name, source, target)


def _shapes(module: nn.Module) -> dict[str, tuple[int, ...]]:
    return {key: tensor.shape for key, tensor in module.state_dict().items()}


def check_shapes(module: str, part: str, given: object, wanted: object) -> None:
    if given != wanted:
        raise InputError(
            f"Can't transfer {module or 'the module'!r}: {part} has the shape {given} in the "
            f"source and {wanted} here. Use the source's featurizers and sizes, or leave it out of "
            "transfer_modules."
        )
