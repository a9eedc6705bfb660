"""From a JSON tree and tensors back to an estimator."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from .._utils import object_array
from ..detectors import PretrainedDetector, with_shortcuts
from ..features import Embedding, Featurizer
from ..nn import ModuleEnsemble, Network, load_weights
from ._migrations import Node
from ._outside import check_callable, check_names_no_file
from ._registry import (
    ESTIMATORS,
    LOCAL_PARAMETERS,
    NETWORKS,
    PACKAGE_ESTIMATORS,
    RECORDS,
    TORCH_CLASSES,
)
from ._user_code import MissingCode, Trusted, UntrustedError, rebuild_module

_CONTAINERS: dict[str, Callable[[list[Any]], object]] = {
    "dict": dict,
    "tuple": tuple,
    "set": frozenset,
    "objects": object_array,
}


@dataclass
class ModelDecoder:
    tensors: dict[str, np.ndarray]
    trusted: Trusted
    # The embeddings whose weights are still to be found, each with the weights' name.
    embeddings: list[tuple[Embedding, str | None]] = field(default_factory=list)

    def __call__(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "type" not in node:
            return self._each(node)  # a network's settings
        kind = node["type"]
        if kind == "tensor":
            return self.tensors[node["name"]]
        if kind in _CONTAINERS:
            return _CONTAINERS[kind](self(node["items"]))
        if kind in RECORDS:
            return RECORDS[kind](**self._each(node["fields"]))
        if kind in NETWORKS:
            return _network(NETWORKS[kind], self(node["config"]), self._each(node["weights"]))
        if kind in ESTIMATORS:
            return self._estimator(ESTIMATORS[kind], node)
        if kind == "torch.tensor":
            return torch.tensor(self(node["array"]))
        if kind == "torch.class":
            return TORCH_CLASSES[node["name"]]
        if kind == "user.optional":
            try:
                return self(node["code"])
            except UntrustedError:
                return MissingCode(node["code"]["name"])
        if kind == "user.object":
            return self._user_object(node)
        if kind == "user.featurizer":
            cls = self.trusted[node["name"]]
            if isinstance(cls, type) and issubclass(cls, Featurizer):
                return self._estimator(cls, node)
        if kind == "user.function":
            return self.trusted[node["name"]]
        raise ValueError(f"unknown type {kind!r}")

    def _each(self, mapping: Node) -> Node:
        return {key: self(item) for key, item in mapping.items()}

    def _estimator(self, cls: type[BaseEstimator], node: Node) -> BaseEstimator:
        params, fitted = self._each(node["params"]), self._each(node["fitted"])
        if "module" in node:
            self._user_module(node["module"], params, fitted)
        if issubclass(cls, Embedding):
            code = node["source"].get("callable")
            params[cls.source_parameter] = self.trusted[code] if code else None
        if cls is PretrainedDetector:
            check_names_no_file(params)
        names = params.keys() - LOCAL_PARAMETERS
        if node["type"] in ESTIMATORS.keys() - PACKAGE_ESTIMATORS:
            names &= inspect.signature(cls).parameters.keys()
        if not all(name.endswith("_") and not name.startswith("_") for name in fitted):
            raise ValueError(f"{cls.__name__} has attributes that aren't fitted ones")
        estimator = cls(**{name: params[name] for name in names})
        vars(estimator).update(fitted)
        if cls is Pipeline:
            return with_shortcuts(estimator)
        if isinstance(estimator, Embedding) and code:
            check_callable(estimator, node["source"]["response"])
        elif isinstance(estimator, Embedding):
            self.embeddings.append((estimator, node["source"]["name"]))
        return estimator

    def _user_object(self, node: Node) -> object:
        given = self.trusted[node["name"]]
        if "keywords" in node and callable(given):
            return partial(given, **self._each(node["keywords"]))
        if not isinstance(given, type):
            return given
        if "state" not in node:
            raise UntrustedError(f"it needs a built {given.__name__}, and not the class.")
        built: object = object.__new__(given)
        vars(built).update(self._each(node["state"]))
        return built

    def _user_module(self, node: Node, params: Node, fitted: Node) -> None:
        """Fill in a `NetworkDetector`'s ``module`` and, if it was trained, its ``module_``."""
        given: Any = self.trusted[node["name"]]
        if "keywords" in node and not isinstance(given, torch.nn.Module):
            given = partial(given, **self._each(node["keywords"]))
        settings = {k.removeprefix("module__"): params[k] for k in params if "module__" in k}
        members = [
            rebuild_module(given, settings, **self._each(m)) for m in node.get("trained", [])
        ]
        if members and "start" in node:
            given = copy.deepcopy(members[0])
            load_weights(given, self._each(node["start"]))
        params["module"] = given
        if members:
            average = fitted["task_"].average
            fitted["module_"] = ModuleEnsemble(members, average) if members[1:] else members[0]


def _network(cls: type[Network], config: Node, weights: dict[str, np.ndarray]) -> Network:
    if sum(part.get("n_layers", 1) for part in config.get("members", [config])) > min(
        1000, len(weights)
    ):
        raise ValueError("more layers than weights")
    # Shapes are compared before any memory is taken, so a file can't ask for more than it holds.
    network = cls.empty(config)
    expected = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
    if expected != {name: array.shape for name, array in weights.items()}:
        raise ValueError("the weights don't fit the network")
    load_weights(network.to_empty(device=torch.device("cpu")), weights)
    return network.laid_out_for(torch.device("cpu")).eval()
