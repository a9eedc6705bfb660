"""From an estimator to a JSON tree and tensors."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..exceptions import ModelFileError
from ._registry import ESTIMATORS, LOCAL_PARAMETERS, NETWORKS, OWN_ESTIMATORS, RECORDS


def encode(value: Any, tensors: dict[str, np.ndarray]) -> Any:
    """Return JSON in which every object is ``{"type": ..., ...}``; arrays go to `tensors`."""

    def each(mapping: Mapping[str, Any]) -> dict[str, Any]:
        return {key: encode(item, tensors) for key, item in mapping.items()}

    cls, name = type(value), type(value).__name__
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        key = str(len(tensors))
        tensors[key] = np.array(value, order="C")
        return {"type": "tensor", "name": key}
    if ESTIMATORS.get(name) is cls:
        fitted = {k: v for k, v in vars(value).items() if k.endswith("_") and k[0] != "_"}
        return {"type": name, "params": each(_parameters(value)), "fitted": each(fitted)}
    if NETWORKS.get(name) is cls:
        return {"type": name, "config": value.config, "weights": each(value.weights())}
    if RECORDS.get(name) is cls:
        fields = value._asdict() if hasattr(value, "_asdict") else vars(value)
        return {"type": name, "fields": each(fields)}
    if isinstance(value, list):
        return [encode(item, tensors) for item in value]
    if isinstance(value, Mapping):
        return {"type": "dict", "items": encode([list(pair) for pair in value.items()], tensors)}
    if isinstance(value, np.ndarray | tuple):
        kind = "tuple" if isinstance(value, tuple) else "objects"
        return {"type": kind, "items": encode(list(value), tensors)}
    if isinstance(value, set | frozenset):
        return {"type": "set", "items": encode(sorted(value), tensors)}
    raise ModelFileError(
        f"save_model can't store {value!r:.80}. It takes {', '.join(ESTIMATORS)}. For anything "
        "else use joblib.dump, whose files run code when they are loaded."
    )


def _parameters(estimator: Any) -> dict[str, Any]:
    is_own = type(estimator).__name__ in OWN_ESTIMATORS
    kept = {}
    for name, parameter in inspect.signature(type(estimator)).parameters.items():
        value = getattr(estimator, name)
        is_plain = value is None or isinstance(value, bool | int | float | str | np.generic)
        if name in LOCAL_PARAMETERS or (name in ("random_state", "cv", "scoring") and not is_plain):
            continue
        if name == "transfer_from" and hasattr(value, "cv_results_"):
            value = value.best_estimator_
        # scikit-learn renames and retires parameters, so only those that were set are kept.
        if is_own or not (is_plain and value == parameter.default):
            kept[name] = value
    return kept
