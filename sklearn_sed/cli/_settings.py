"""``--set NAME=VALUE``."""

from __future__ import annotations

import ast
import difflib
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from ..exceptions import InputError


class HasParams(Protocol):
    def get_params(self) -> Mapping[str, object]: ...

    @property
    def set_params(self) -> Callable[..., object]: ...


def apply_settings(pipeline: HasParams, settings: list[str] | None) -> None:
    """A name without a step's prefix is set on each of this package's steps that has it."""
    params = pipeline.get_params()
    keys = [
        key
        for key in params
        if "transfer_from__" not in key
        and _is_ours(params.get(key.replace("__augment__", "__").rpartition("__")[0], pipeline))
    ]
    for setting in settings or []:
        name, is_given, text = (part.strip() for part in setting.partition("="))
        if not is_given:
            raise InputError(f"--set takes NAME=VALUE, got {setting!r}.")
        name = name.replace("-", "_")
        chosen = [key for key in keys if f"__{key}".endswith(f"__{name}")]
        if not chosen:
            names = sorted({key.split("__")[-1] for key in keys})
            near = difflib.get_close_matches(name, names, 1)
            hint = f"Did you mean {near[0]}?" if near else f"It has {', '.join(names)}."
            raise InputError(f"This model has no parameter {name!r}. {hint}")
        pipeline.set_params(**dict.fromkeys(chosen, parse_value(text)))


def _is_ours(step: object) -> bool:
    return type(step).__module__.startswith("sklearn_sed.")


def parse_value(text: str) -> Any:
    """Read a Python literal, a word such as ``off``, a list with commas, or else plain text."""
    words = {"true": True, "false": False, "no": False, "off": False, "none": None}
    try:
        return words[text.lower()] if text.lower() in words else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return tuple(part.strip() for part in text.split(",")) if "," in text else text
