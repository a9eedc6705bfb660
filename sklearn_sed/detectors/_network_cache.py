"""Trained weights on disk, keyed by everything that training depends on."""

from __future__ import annotations

import json
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from .._utils import atomic_path
from .._version import __version__
from ..nn._network import Network
from ._corpus import Corpus

History = list[dict[str, Any]]


def train_once(
    folder: str | None,
    network: Network,
    corpus: Corpus,
    settings: Any,
    train: Callable[[], History],
) -> History:
    """Call `train`, unless its result is cached; then load that into `network` instead."""
    key = None if folder is None else _key(network, corpus, settings)
    if folder is None or key is None:
        return train()
    path = Path(folder, f"{key}.safetensors")
    try:
        with safe_open(path, "np") as file:
            network.load_weights({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
            network.eval()
            return json.loads(file.metadata()["history"])
    except (FileNotFoundError, SafetensorError):
        pass
    history = train()
    with atomic_path(path) as temporary:
        save_file(network.weights(), temporary, {"history": json.dumps(history)})
    return history


def _key(network: Network, corpus: Corpus, settings: Any) -> str | None:
    # Text and arrays only: pickles of equal objects can differ. The starting weights stand for
    # the seed and for whatever was transferred.
    digests = [[stream.digest() for stream in streams] for streams in corpus.rows]
    described = repr([__version__, network.config, corpus.layout.recipes, digests])
    labels = [[s.start, s.stop, s.column, s.direction] for s in corpus.spans]
    try:
        return joblib.hash([described, labels, list(network.weights().values()), settings], "sha1")
    except (pickle.PicklingError, TypeError):
        return None  # a callback such as a lambda, which may change training in any way
