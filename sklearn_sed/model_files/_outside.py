"""Embeddings, whose weights or code a model file only names."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..features import Embedding, ModelEmbedding, portable_name
from ._user_code import UntrustedError, code_name


def describe_source(embedding: Embedding) -> dict[str, object]:
    """Return what a model file stores in place of an embedding's path or callable."""
    source = embedding.source
    if not callable(source):
        return {"name": portable_name(source)}
    response = _response(embedding)
    return {
        "callable": code_name(source),
        "response": None if response is None else response.tolist(),
    }


def check_callable(embedding: Embedding, saved: list[float]) -> None:
    """Refuse a callable whose output for a fixed noise isn't the `saved` one."""
    name = code_name(embedding.source)
    if isinstance(embedding.source, type) and hasattr(embedding, "recipe_"):
        raise UntrustedError(f"it needs a built {name}, with its weights, and not the class.")
    if (given := _response(embedding)) is None:
        return
    if len(given) != len(saved) or np.abs(given - saved).max() > 0.01 * np.abs(saved).max():
        raise UntrustedError(
            f"{name} now computes something else. Give its code and weights as at training."
        )


def check_names_no_file(params: Mapping[str, object]) -> None:
    """Refuse a `PretrainedDetector` that would read a file, or download one, by its name."""
    classes = params["classes"]
    groups = classes.values() if isinstance(classes, Mapping) else [classes or []]
    are_lists = all(isinstance(names, list) for names in [params["labels"], *groups])
    if not (are_lists and hasattr(params["model"], "recipe_")):
        raise ValueError("a pretrained detector names a file")


def _response(embedding: Embedding) -> np.ndarray | None:
    """Return the output for a fixed noise, or None if the embedding isn't fitted."""
    if isinstance(embedding, ModelEmbedding) and hasattr(embedding, "recipe_"):
        return embedding.response()
    return None
