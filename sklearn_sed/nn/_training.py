"""Training a network with skorch."""

from __future__ import annotations

import copy
import math
import sys
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from skorch import NeuralNet
from skorch.callbacks import EarlyStopping

from .._utils import progress
from ..exceptions import TrainingError
from ._devices import reduced_precision
from ._losses import FrameLoss, ruinous_loss
from ._muon import Muon
from ._network import Dropout, Network, Tensors

Batch = tuple[list[np.ndarray], dict[str, np.ndarray]]
WEIGHT_DECAY = 0.05
WARM_UP = 0.1


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train."""

    epochs: int
    steps_per_epoch: int
    learning_rate: float
    optimizer: str  # "muon", "adamw" or "adam"
    lr_schedule: str  # "one_cycle" or "constant"

    def rate_at(self, step: int) -> float:
        if self.lr_schedule == "constant":
            return self.learning_rate
        done = (step + 0.5) / (self.epochs * self.steps_per_epoch)
        return self.learning_rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))


def train(
    network: Network,
    next_batch: Callable[[], Batch],
    schedule: Schedule,
    *,
    seed: int,
    device: torch.device,
    callbacks: Any = None,
    verbose: int = 0,
    name: str = "training",
) -> list[dict[str, Any]]:
    """Train `network` in place, leave it on the CPU, and return one record an epoch."""
    total = schedule.epochs * schedule.steps_per_epoch
    net = build_net(network, schedule, device, callbacks, verbose)
    _lend_generator(network, torch.Generator(device).manual_seed(seed))
    batches = _Batches(next_batch, schedule.steps_per_epoch)
    try:
        with progress(None, name, total=total, show=verbose == 1) as net.bar, torch.enable_grad():
            # Not net.fit, which swallows Ctrl-C and returns a half-trained network.
            net.notify("on_train_begin", X=batches, y=None)
            try:
                net.fit_loop(batches)
            except KeyboardInterrupt:
                if not _is_early_stop():
                    raise
            net.notify("on_train_end", X=batches, y=None)
    finally:
        _lend_generator(network, None)
        network.zero_grad()
        network.to("cpu", memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    history = [
        {key: _plain(value) for key, value in epoch.items() if np.isscalar(value)}
        for epoch in net.history
    ]
    # Normalization can keep a ruined network's loss finite.
    is_finite = all(value.isfinite().all() for value in network.state_dict().values())
    limit = ruinous_loss(network.config.get("output", "activity"), net.steps)
    if history and not (is_finite and history[-1]["train_loss"] < limit):
        raise _diverged(schedule, history[-1]["train_loss"])
    return history


def build_net(
    network: Network, schedule: Schedule, device: torch.device, callbacks: Any, verbose: int
) -> _Net:
    """Wrap the network. No ``module__`` argument: skorch would then reset the weights."""
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    precision = reduced_precision(device)
    net = _Net(
        network,
        criterion=FrameLoss,
        optimizer=Muon if schedule.optimizer == "muon" else torch.optim.AdamW,
        optimizer__weight_decay=0.0 if schedule.optimizer == "adam" else WEIGHT_DECAY,
        # Orthogonal steps would tie the labels' heads to each other.
        optimizer__param_groups=[("head*", {"orthogonal": False})],
        # The scaler leaves an overflowed float16 step to a fused optimizer, and Muon would take it.
        optimizer__fused=device.type != "mps" and precision != torch.float16,
        lr=schedule.learning_rate,
        max_epochs=schedule.epochs,
        train_split=None,
        callbacks=copy.deepcopy(callbacks),
        device=device,
        verbose=verbose > 1,
    ).initialize()
    net.schedule, net.precision = schedule, precision
    net.scaler = torch.amp.GradScaler(enabled=precision == torch.float16)
    return net


class _Batches(torch.utils.data.IterableDataset):
    """One epoch of ready batches. A DataLoader would draw from torch's global generator."""

    def __init__(self, next_batch: Callable[[], Batch], count: int) -> None:
        self.next_batch, self.count = next_batch, count

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Any]:
        for _ in range(self.count):
            inputs, target = self.next_batch()
            tensors = {key: torch.from_numpy(value) for key, value in target.items()}
            yield [torch.from_numpy(stream) for stream in inputs], tensors


class _Net(NeuralNet):
    """Adds mixed precision, the learning-rate schedule, and a check for divergence."""

    schedule: Schedule
    precision: torch.dtype | None
    scaler: Any
    bar: Any = None
    steps = 0

    def get_iterator(self, dataset: Any, training: bool = False) -> Any:
        return dataset

    def _paired(self, batch: Any) -> tuple[Tensors, Tensors]:
        streams = [stream.to(self.device) for stream in batch[0]]
        target = {key: value.to(self.device) for key, value in batch[1].items()}
        if self.precision is None:
            return self.module_.paired(streams, target)
        with torch.autocast(self.device.type, self.precision):
            return self.module_.paired(streams, target)

    def train_step(self, batch: Any, **fit_params: Any) -> dict[str, Any]:
        # A constant rate is left alone, so that an LRScheduler callback can take over.
        if self.schedule.lr_schedule != "constant":
            for group in self.optimizer_.param_groups:
                group["lr"] = self.schedule.rate_at(self.steps)
        self.module_.train()
        self.optimizer_.zero_grad()
        output, target = self._paired(batch)
        loss = self.get_loss(output, target, training=True)
        if not math.isfinite(value := loss.item()):
            raise _diverged(self.schedule, value)
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimizer_)
        self.notify("on_grad_computed", named_parameters=list(self.module_.named_parameters()))
        torch.nn.utils.clip_grad_norm_(self.module_.parameters(), 1.0)
        self.scaler.step(self.optimizer_)
        self.scaler.update()
        self.steps += 1
        if self.bar is not None:
            self.bar.update()
        return {"loss": loss, "y_pred": output}


def _lend_generator(network: Network, generator: torch.Generator | None) -> None:
    for module in network.modules():
        if isinstance(module, Dropout):
            module.generator = generator


def _is_early_stop() -> bool:
    """skorch's EarlyStopping ends training by raising KeyboardInterrupt itself."""
    *_, (frame, _) = traceback.walk_tb(sys.exc_info()[2])
    return isinstance(frame.f_locals.get("self"), EarlyStopping)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _diverged(schedule: Schedule, loss: float) -> TrainingError:
    return TrainingError(
        f"Training diverged: the loss reached {loss:.3g}. Lower learning_rate, which is "
        f"{schedule.learning_rate:g}."
    )
