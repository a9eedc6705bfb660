"""From an estimator to a JSON tree and tensors."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import cast

import numpy as np
import torch
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from torch import nn

from ..detectors import NetworkDetector, PretrainedDetector, PruningPipeline, pruned
from ..exceptions import ModelFileError
from ..features import Embedding, Featurizer
from ..nn import Activity, Network, Task, members_of, weights_of
from ._outside import describe_source
from ._registry import (
    ESTIMATORS,
    LOCAL_PARAMETERS,
    PACKAGE_ESTIMATORS,
    RECORDS,
    STORED_NAMES,
    TORCH_CLASSES,
)
from ._user_code import MissingCode, changes_prediction, code_name, describe_module

Node = dict[str, object]
_TRAINING_CODE = ("criterion", "optimizer", "task")  # prediction works without these


class ModelEncoder:
    """Returns JSON in which every object is ``{"type": ..., ...}``; arrays go to `tensors`."""

    def __init__(self) -> None:
        self.tensors: dict[str, np.ndarray] = {}

    def __call__(self, value: object) -> object:
        if type(value) in (
            Pipeline,
            PruningPipeline,
        ):  # so that the file needs no weights that it ignores
            value = pruned(value)
        name = STORED_NAMES.get(type(value))
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            key = str(len(self.tensors))
            self.tensors[key] = np.array(value, order="C")
            return {"type": "tensor", "name": key}
        if name in ESTIMATORS or isinstance(value, Featurizer):
            return self._estimator(value, name)
        if name and isinstance(value, Network):
            weights = self._each(weights_of(value))
            return {"type": name, "config": self._config(value.config), "weights": weights}
        if name in RECORDS:
            return {"type": name, "fields": self._each(_fields(value))}
        if isinstance(value, list):
            return [self(item) for item in value]
        if isinstance(value, Mapping):
            return {"type": "dict", "items": self([list(pair) for pair in value.items()])}
        if isinstance(value, np.ndarray | tuple):
            kind = "tuple" if isinstance(value, tuple) else "objects"
            return {"type": kind, "items": self(list(value))}
        if isinstance(value, set | frozenset):
            return {"type": "set", "items": self(sorted(value))}
        if isinstance(value, torch.Tensor):
            return {"type": "torch.tensor", "array": self(value.detach().cpu().numpy())}
        if TORCH_CLASSES.get(code_name(value)) is value:
            return {"type": "torch.class", "name": code_name(value)}
        if inspect.isfunction(value) or inspect.isclass(value):
            return {"type": "user.function", "name": code_name(value)}
        if isinstance(value, Task):
            return self._user_object(value)
        raise ModelFileError(
            f"save_model can't store {value!r:.80}. It takes {', '.join(ESTIMATORS)}, and "
            "subclasses of Featurizer. For anything else use joblib.dump, whose files run code "
            "when they are loaded."
        )

    def _each(self, mapping: Mapping[str, object]) -> Node:
        return {
            key: self._training_code(item) if key in _TRAINING_CODE else self(item)
            for key, item in mapping.items()
        }

    def _estimator(self, estimator: BaseEstimator, name: str | None) -> Node:
        params = _parameters(estimator)
        fitted = {k: v for k, v in vars(estimator).items() if k.endswith("_") and k[0] != "_"}
        node: Node = {"type": name or "user.featurizer"}
        if name is None:
            node["name"] = code_name(type(estimator))
        if isinstance(estimator, NetworkDetector):
            del params["module"]
            node["module"] = self._user_module(estimator, fitted.pop("module_", None))
            if "task_" in fitted and not changes_prediction(estimator.task_):
                fitted["task_"] = Activity(len(estimator.classes_))
        if isinstance(estimator, PretrainedDetector):
            params |= estimator.portable_params()
        if isinstance(estimator, Embedding):
            params.pop(estimator.source_parameter, None)
            node["source"] = describe_source(estimator)
        return node | {"params": self._each(params), "fitted": self._each(fitted)}

    def _config(self, value: object) -> object:
        """A network's settings are plain JSON, but for its task."""
        if isinstance(value, dict):
            return {key: self._config(item) for key, item in value.items()}
        return list(map(self._config, value)) if isinstance(value, list | tuple) else self(value)

    def _user_module(self, detector: NetworkDetector, trained: nn.Module | None) -> Node:
        """Describe the `module` parameter, and the networks that were trained from it."""
        given = detector.module
        node: Node = {"name": code_name(given)}
        if isinstance(given, partial) and not given.args:
            node["keywords"] = self._each(given.keywords)
        if isinstance(given, nn.Module) and not any(map(nn.parameter.is_lazy, given.parameters())):
            node["start"] = self._each(weights_of(given))
        if trained is not None:
            node["trained"] = [
                self._each(describe_module(m, detector)) for m in members_of(trained)
            ]
        return node

    def _training_code(self, code: object) -> object:
        """Describe a parameter such as a criterion, so that the file also opens without it."""
        is_function = inspect.isfunction(code) or inspect.isclass(code)
        if isinstance(code, MissingCode):
            return {"type": "user.optional", "code": {"type": "user.object", "name": code.__name__}}
        if is_function and code not in TORCH_CLASSES.values():
            return {"type": "user.optional", "code": self(code)}
        if not is_function and (callable(code) or isinstance(code, Task)):
            return {"type": "user.optional", "code": self._user_object(code)}
        return self(code)

    def _user_object(self, value: object) -> Node:
        """Name an object's class, and keep its attributes if they are plain."""
        node: Node = {"type": "user.object", "name": code_name(value)}
        with suppress(ModelFileError):
            if isinstance(value, partial):
                node["keywords"] = self._each(value.keywords)
            elif not isinstance(value, nn.Module):
                node["state"] = self._each(vars(value))
        return node


def _fields(record: object) -> Node:
    if dataclasses.is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    return cast(Node, record._asdict())  # type: ignore[attr-defined]


def _parameters(estimator: BaseEstimator) -> Node:
    is_ours = STORED_NAMES.get(type(estimator)) in (None, *PACKAGE_ESTIMATORS)
    signature, kept = inspect.signature(type(estimator)).parameters, {}
    for name, value in estimator.get_params(deep=False).items():
        is_plain = value is None or isinstance(value, bool | int | float | str | np.generic)
        if name in LOCAL_PARAMETERS or (name in ("random_state", "cv", "scoring") and not is_plain):
            continue
        if name == "transfer_from" and hasattr(value, "cv_results_"):
            value = value.best_estimator_
        # scikit-learn renames and retires parameters, so only those that were set are kept.
        if is_ours or not (is_plain and value == signature[name].default):
            kept[name] = value
    return kept
