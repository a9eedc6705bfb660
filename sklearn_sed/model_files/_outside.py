"""Embeddings, whose weights or code a model file only names."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..features import portable_name
from ._user_code import UntrustedError, code_name


def describe_source(embedding: Any) -> dict[str, Any]:
    """Return what stands in the file for the parameter that holds a path or a callable."""
    if not callable(embedding.source):
        return {"name": portable_name(embedding.source)}
    response = embedding.response().tolist() if hasattr(embedding, "recipe_") else None
    return {"callable": code_name(embedding.source), "response": response}


def check_callable(embedding: Any, saved: Any) -> None:
    if not hasattr(embedding, "recipe_"):
        return
    name = code_name(embedding.source)
    if isinstance(embedding.source, type):
        raise UntrustedError(f"it needs a built {name}, with its weights, and not the class.")
    given = embedding.response()
    if len(given) != len(saved) or np.abs(given - saved).max() > 0.01 * np.abs(saved).max():
        raise UntrustedError(
            f"{name} now computes something else. Give its code and weights as at training."
        )
