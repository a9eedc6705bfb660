"""From a JSON tree and tensors back to an estimator."""

from __future__ import annotations

import copy
import inspect
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch

from .._utils import object_array
from ..features import Embedding, Featurizer
from ..nn import load_weights
from ._outside import check_callable
from ._registry import ESTIMATORS, LOCAL_PARAMETERS, NETWORKS, OWN_ESTIMATORS, RECORDS
from ._trusted import Trusted, rebuild_module

_CONTAINERS: dict[str, Any] = {
    "dict": dict,
    "tuple": tuple,
    "set": frozenset,
    "objects": object_array,
}


@dataclass
class Decoder:
    tensors: dict[str, np.ndarray]
    trusted: Trusted
    # Those that still need their weights, each with the name of these.
    embeddings: list[tuple[Embedding, Any]] = field(default_factory=list)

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
        if kind == "user.featurizer" and issubclass(cls := self.trusted[node["name"]], Featurizer):
            return self._estimator(cls, node)
        if kind == "user.function":
            return self.trusted[node["name"]]
        raise ValueError(f"unknown type {kind!r}")

    def _each(self, mapping: dict[str, Any]) -> dict[str, Any]:
        return {key: self(item) for key, item in mapping.items()}

    def _estimator(self, cls: Any, node: dict[str, Any]) -> Any:
        params, fitted = self._each(node["params"]), self._each(node["fitted"])
        if "module" in node:
            params["module"], trained = self._user_module(node["module"])
            fitted |= {} if trained is None else {"module_": trained}
        if issubclass(cls, Embedding):
            code = node["source"].get("callable")
            params[cls.source_parameter] = self.trusted[code] if code else None
        names = params.keys() - LOCAL_PARAMETERS
        if node["type"] in ESTIMATORS.keys() - OWN_ESTIMATORS:
            names &= inspect.signature(cls).parameters.keys()
        if not all(name.endswith("_") and not name.startswith("_") for name in fitted):
            raise ValueError(f"{cls.__name__} has attributes that aren't fitted ones")
        estimator = cls(**{name: params[name] for name in names})
        vars(estimator).update(fitted)
        if isinstance(estimator, Embedding) and code:
            check_callable(estimator, node["source"]["response"])
        elif isinstance(estimator, Embedding):
            self.embeddings.append((estimator, node["source"]["name"]))
        return estimator

    def _user_module(self, node: dict[str, Any]) -> tuple[Any, Any]:
        """Return a `NetworkDetector`'s parameter, and its trained module if it has one."""
        given = self.trusted[node["name"]]
        if "keywords" in node and not isinstance(given, torch.nn.Module):
            given = partial(given, **self._each(node["keywords"]))
        if "trained" not in node:
            return given, None
        trained = rebuild_module(given, **self._each(node["trained"]))
        if "start" in node:
            given = copy.deepcopy(trained)
            load_weights(given, self._each(node["start"]))
        return given, trained


def _network(cls: Any, config: dict[str, Any], weights: dict[str, np.ndarray]) -> Any:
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
