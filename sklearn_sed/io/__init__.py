"""Reading and writing annotations and models."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._read import read_event_table, read_events
from ._write import write_event_table, write_events

if TYPE_CHECKING:
    from ..model_files import load_model, save_model

__all__ = [
    "load_model",
    "read_event_table",
    "read_events",
    "save_model",
    "write_event_table",
    "write_events",
]


def __getattr__(name: str) -> Any:
    # Model files need the estimators, and so torch; annotations must load without it.
    if name in ("load_model", "save_model"):
        from importlib import import_module

        return getattr(import_module("sklearn_sed.model_files"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
