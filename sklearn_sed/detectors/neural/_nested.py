"""Free-form parameters such as ``module__width``, which skorch's users know."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

PREFIXES = ("module__", "criterion__", "optimizer__")
Class = TypeVar("Class", bound=type)


def takes_nested_parameters(cls: Class) -> Class:
    """Let a dataclass's constructor store keywords that start with one of `PREFIXES`."""
    init: Callable[..., None] = vars(cls)["__init__"]

    @wraps(init)
    def __init__(self: object, *args: object, **params: object) -> None:
        nested = {name: params.pop(name) for name in list(params) if name.startswith(PREFIXES)}
        init(self, *args, **params)
        vars(self).update(nested)

    cls.__init__ = __init__  # type: ignore[misc]
    return cls


def nested_parameters(estimator: object, prefix: str = "") -> dict[str, object]:
    """Return the estimator's free-form parameters that have a prefix, without that prefix."""
    return {
        name.removeprefix(prefix): value
        for name, value in sorted(vars(estimator).items())
        if name.startswith(prefix or PREFIXES)
    }
