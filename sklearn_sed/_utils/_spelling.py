"""Parameter names in messages, spelled for Python or for the command line."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_SPELL: ContextVar[Callable[[str], str]] = ContextVar("spell", default=str)


def spelled(parameter: str) -> str:
    """Return ``label_column`` in Python, and ``--label-column`` on the command line."""
    return _SPELL.get()(parameter)


@contextmanager
def spelling(spell: Callable[[str], str]) -> Iterator[None]:
    """Make :func:`spelled` use `spell` inside a ``with`` block."""
    token = _SPELL.set(spell)
    try:
        yield
    finally:
        _SPELL.reset(token)
