"""From an estimator to a JSON tree and tensors."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from torch import nn

from ..detectors import NetworkDetector
from ..exceptions import ModelFileError
from ..features import Embedding, Featurizer
from ..nn import weights_of
from ._outside import describe_source
from ._registry import ESTIMATORS, LOCAL_PARAMETERS, NETWORKS, OWN_ESTIMATORS, RECORDS, STORED_NAMES
from ._trusted import code_name, describe_module


def encode(value: Any, tensors: dict[str, np.ndarray]) -> Any:
    """Return JSON in which every object is ``{"type": ..., ...}``; arrays go to `tensors`."""

    def each(mapping: Mapping[str, Any]) -> dict[str, Any]:
        return {key: encode(item, tensors) for key, item in mapping.items()}

    name = STORED_NAMES.get(type(value))
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        key = str(len(tensors))
        tensors[key] = np.array(value, order="C")
        return {"type": "tensor", "name": key}
    if name in ESTIMATORS or isinstance(value, Featurizer):
        params = _parameters(value)
        fitted = {k: v for k, v in vars(value).items() if k.endswith("_") and k[0] != "_"}
        node: dict[str, Any] = (
            {"type": name} if name else {"type": "user.featurizer", "name": code_name(type(value))}
        )
        if isinstance(value, NetworkDetector):
            node["module"] = _user_module(
                params.pop("module"), fitted.pop("module_", None), value, each
            )
        if isinstance(value, Embedding):
            params.pop(value.source_parameter, None)
            node["source"] = describe_source(value)
        return node | {"params": each(params), "fitted": each(fitted)}
    if name in NETWORKS:
        return {"type": name, "config": _config(value.config), "weights": each(weights_of(value))}
    if name in RECORDS:
        return {"type": name, "fields": each(_fields(value))}
    if isinstance(value, list):
        return [encode(item, tensors) for item in value]
    if isinstance(value, Mapping):
        return {"type": "dict", "items": encode([list(pair) for pair in value.items()], tensors)}
    if isinstance(value, np.ndarray | tuple):
        kind = "tuple" if isinstance(value, tuple) else "objects"
        return {"type": kind, "items": encode(list(value), tensors)}
    if isinstance(value, set | frozenset):
        return {"type": "set", "items": encode(sorted(value), tensors)}
    if inspect.isfunction(value):
        return {"type": "user.function", "name": code_name(value)}
    raise ModelFileError(
        f"save_model can't store {value!r:.80}. It takes {', '.join(ESTIMATORS)}, and "
        "subclasses of Featurizer. For anything else use joblib.dump, whose files run code when "
        "they are loaded."
    )


def _fields(record: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    return record._asdict()


def _config(value: Any) -> Any:
    """A network's settings are plain JSON, but for its task."""
    if isinstance(value, dict):
        return {key: _config(item) for key, item in value.items()}
    return (
        [_config(item) for item in value] if isinstance(value, list | tuple) else encode(value, {})
    )


def _user_module(given: Any, trained: Any, detector: Any, each: Any) -> dict[str, Any]:
    """Describe a `NetworkDetector`'s parameter, and the module that it trained."""
    is_partial = isinstance(given, partial) and not given.args
    node = {"name": code_name(given.func if is_partial else given)}
    if is_partial:
        node["keywords"] = each(given.keywords)
    if isinstance(given, nn.Module) and not any(map(nn.parameter.is_lazy, given.parameters())):
        node["start"] = each(weights_of(given))
    return node if trained is None else node | {"trained": each(describe_module(trained, detector))}


def _parameters(estimator: Any) -> dict[str, Any]:
    is_own = STORED_NAMES.get(type(estimator)) in (None, *OWN_ESTIMATORS)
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
