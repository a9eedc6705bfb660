"""Cache keys that notice when a user edits their class."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from types import CodeType
from typing import Any


def code_digest(cls: type, *state: Any) -> str | None:
    """Return a hash of a class's methods and some state; None if that can't be pickled."""
    import joblib

    members = [member for base in cls.__mro__ for member in vars(base).values()]
    code = [part for m in members if hasattr(m, "__code__") for part in _parts(m.__code__)]
    try:
        return joblib.hash([repr([cls.__qualname__, code]), *state], "sha1")
    except (pickle.PicklingError, TypeError):
        return None  # such as a lambda, which may do anything


def _parts(code: CodeType) -> Iterator[Any]:
    yield code.co_code, code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _parts(constant)
        else:  # the order of a set differs between processes
            yield sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant
