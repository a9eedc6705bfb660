"""From a JSON tree and tensors back to an estimator."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np
import torch

from .._utils import object_array
from ._registry import ESTIMATORS, LOCAL_PARAMETERS, NETWORKS, OWN_ESTIMATORS, RECORDS

_CONTAINERS: dict[str, Any] = {
    "dict": dict,
    "tuple": tuple,
    "set": frozenset,
    "objects": object_array,
}
_MAX_LAYERS = 1000


def decode(node: Any, tensors: dict[str, np.ndarray]) -> Any:
    def each(mapping: dict[str, Any]) -> dict[str, Any]:
        return {key: decode(item, tensors) for key, item in mapping.items()}

    if isinstance(node, list):
        return [decode(item, tensors) for item in node]
    if not isinstance(node, dict):
        return node
    kind = node["type"]
    if kind == "tensor":
        return tensors[node["name"]]
    if kind in _CONTAINERS:
        return _CONTAINERS[kind](decode(node["items"], tensors))
    if kind in RECORDS:
        return RECORDS[kind](**each(node["fields"]))
    if kind in NETWORKS:
        return _network(NETWORKS[kind], node["config"], each(node["weights"]))
    if kind in ESTIMATORS:
        return _estimator(ESTIMATORS[kind], each(node["params"]), each(node["fitted"]))
    raise ValueError(f"unknown type {kind!r}")


def _estimator(cls: Any, params: dict[str, Any], fitted: dict[str, Any]) -> Any:
    names = params.keys() - LOCAL_PARAMETERS
    if cls.__name__ not in OWN_ESTIMATORS:
        names &= inspect.signature(cls).parameters.keys()
    if not all(name.endswith("_") and not name.startswith("_") for name in fitted):
        raise ValueError(f"{cls.__name__} has attributes that aren't fitted ones")
    estimator = cls(**{name: params[name] for name in names})
    vars(estimator).update(fitted)
    return estimator


def _network(cls: Any, config: dict[str, Any], weights: dict[str, np.ndarray]) -> Any:
    if config.get("n_layers", 1) > min(_MAX_LAYERS, len(weights)):
        raise ValueError("more layers than weights")
    # Shapes are compared before any memory is taken, so a file can't ask for more than it holds.
    network = cls.empty(config)
    expected = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
    if expected != {name: array.shape for name, array in weights.items()}:
        raise ValueError("the weights don't fit the network")
    network.to_empty(device=torch.device("cpu")).load_weights(weights)
    return network.eval()
