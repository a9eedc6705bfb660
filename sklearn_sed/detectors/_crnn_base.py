"""What the CRNN detectors share: parameters, network layout and transfer between them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._utils import check_count
from ..exceptions import InputError
from ..nn import CRNN
from ..nn._network import Network
from ._corpus import Corpus
from ._layout import Layout
from ._neural import NeuralDetector
from ._transfer import chosen_modules, copy_module, fitted_source


class CRNNBase(NeuralDetector):
    def __init__(
        self,
        *,
        filters: Sequence[int] = (16, 32, 64, 64),
        hidden_size: int = 64,
        n_layers: int = 1,
        time_pool: int | None = None,
        block_frames: int | None = None,
        max_epochs: int | None = None,
        learning_rate: float = 5e-3,
        batch_size: int = 8,
        optimizer: str = "muon",
        lr_schedule: str = "one_cycle",
        augment: bool = True,
        transfer_from: Any = None,
        transfer_modules: Any = None,
        threshold: Any = None,
        smoothing: Any = None,
        min_duration: Any = None,
        min_gap: Any = None,
        device: Any = "auto",
        memory: Any = None,
        callbacks: Any = None,
        random_state: Any = None,
        verbose: int = 1,
    ) -> None:
        self.filters = filters
        self.hidden_size = hidden_size
        self.n_layers = n_layers
        self.time_pool = time_pool
        self.block_frames = block_frames
        self.max_epochs = max_epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.optimizer = optimizer
        self.lr_schedule = lr_schedule
        self.augment = augment
        self.transfer_from = transfer_from
        self.transfer_modules = transfer_modules
        self.threshold = threshold
        self.smoothing = smoothing
        self.min_duration = min_duration
        self.min_gap = min_gap
        self.device = device
        self.memory = memory
        self.callbacks = callbacks
        self.random_state = random_state
        self.verbose = verbose

    def _source(self) -> Any:
        return fitted_source(self.transfer_from, CRNNBase, "a fitted CRNN detector or pipeline")

    def _network_for(self, output: str) -> Network:
        """The fitted network that gives this output, or else the only one."""
        networks = [getattr(self, name) for name in self._networks]
        return next((n for n in networks if n.config["output"] == output), networks[0])

    def _start(
        self, corpus: Corpus, output: str, seed: int, source: Network | None = None
    ) -> Network:
        """Build a network, with the chosen modules from `source` or from `transfer_from`."""
        if not isinstance(self.filters, list | tuple) or not self.filters:
            raise InputError(f"filters must be a tuple of counts, got {self.filters!r}.")
        config = {
            "streams": _describe_streams(corpus.layout),
            "n_classes": len(corpus.classes),
            "output": output,
            "filters": [check_count(count, "filters") for count in self.filters],
            "hidden_size": check_count(self.hidden_size, "hidden_size"),
            "n_layers": check_count(self.n_layers, "n_layers"),
            "time_pool": self._time_pool(corpus),
        }
        network = self._new_network(CRNN, config, corpus, seed)
        modules = chosen_modules(self.transfer_modules, ("cnn", "bgru"))
        if detector := self._source():
            source = detector._network_for(output)
        if source is not None:
            for name in modules:
                copy_module(name, source, network)
        return network


def _describe_streams(layout: Layout) -> list[dict[str, Any]]:
    kinds = [recipe.kind if recipe else "own" for recipe in layout.recipes]
    only_levels = set(kinds) <= {"mel", "mfcc"}  # which are then all there is to localize by
    return [
        {
            "bins": bins,
            "channels": channels,
            "banded": kind in ("mel", "intensity", "salsa"),
            "levels": 0
            if only_levels
            else {"mel": channels, "salsa": channels // 2 + 1}.get(kind, 0),
            "spatial": only_levels or kind not in ("mel", "mfcc"),
        }
        for (bins, channels), kind in zip(layout.shapes, kinds, strict=True)
    ]
