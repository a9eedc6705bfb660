"""Trained weights on disk, keyed by everything that training depends on."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from torch import nn

from ..._corpus import Corpus
from ..._utils import atomic_path, code_digest
from ..._version import __version__
from ..networks import load_weights, weights_of

History = list[dict[str, float | str]]


def train_once(
    folder: str | None,
    network: nn.Module,
    corpora: Sequence[Corpus],
    settings: object,
    train: Callable[[], History],
) -> History:
    """Call `train`, unless its result is cached; then load that into `network` instead."""
    key = None if folder is None else _key(network, corpora, settings)
    if folder is None or key is None:
        return train()
    path = Path(folder, f"{key}.safetensors")
    with suppress(FileNotFoundError, SafetensorError), safe_open(path, "np") as file:
        load_weights(network, {name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
        network.eval()
        return json.loads(file.metadata()["history"])
    history = train()
    try:
        with atomic_path(path) as temporary:  # not save_file, which ignores the umask
            temporary.write_bytes(save(weights_of(network), {"history": json.dumps(history)}))
    except PermissionError:
        if not path.exists():  # else another worker wrote it, and on Windows still has it open
            raise
    return history


def _key(network: nn.Module, corpora: Sequence[Corpus], settings: object) -> str | None:
    # The key uses text and bytes, since pickles of equal objects can differ. The initial weights
    # account for the seed and for transferred modules.
    described: list[object] = [__version__, network, getattr(network, "config", None)]
    described += [
        [code_digest(type(m)) for m in network.modules()],
        [w.requires_grad for w in network.parameters()],
    ]
    arrays = list(weights_of(network).values())
    for corpus in corpora:
        described += [[stream.digest() for stream in row] for row in corpus.rows]
        for stream in corpus.layout.streams:
            described += [stream.recipe, stream.frame_rate, stream.normalization, stream.lowest]
            arrays += [stream.mean, stream.scale]
        for labels in corpus.supervision:
            described.append(labels.reviewed is None)
            arrays += [labels.places, labels.tags]
            arrays += [
                a
                for spans in (labels.events, labels.reviewed)
                if spans
                for a in vars(spans).values()
            ]
    return code_digest(
        type(network), repr(described), [array.tobytes() for array in arrays], settings
    )
