"""Cache keys that change when the code of a user's class changes."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from types import CodeType


def code_digest(cls: type, *state: object) -> str | None:
    """Hash a class's bytecode together with `state`. Return None if `state` can't be pickled."""
    import joblib

    members = [member for base in cls.__mro__ for member in vars(base).values()]
    code = [part for m in members if hasattr(m, "__code__") for part in _code_parts(m.__code__)]
    try:
        return joblib.hash([repr([cls.__qualname__, code]), *state], "sha1")
    except (pickle.PicklingError, TypeError):
        return None  # a lambda, for example: its results can't be cached safely


def _code_parts(code: CodeType) -> Iterator[object]:
    yield code.co_code, code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_parts(constant)
        else:  # the order of a set differs between processes
            yield sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant
