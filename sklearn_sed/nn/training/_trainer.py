"""Training a network for any task."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from skorch.callbacks import LRScheduler
from torch import nn

from ..._utils import progress
from ...exceptions import TrainingError
from .._devices import reduced_precision
from ..networks import Dropout, Network, move
from ..tasks import Task
from ._batches import Batch
from ._muon import Muon
from ._net import Diverged, Net, StopEarly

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
        """Return the one-cycle learning rate."""
        done = (step + 0.5) / (self.epochs * self.steps_per_epoch)
        return self.learning_rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))


def train(
    network: nn.Module,
    task: Task,
    next_batch: Callable[[], Batch],
    schedule: Schedule,
    *,
    seed: int,
    device: torch.device,
    validation: Iterable[Batch] | None = None,
    callbacks: Any = None,
    verbose: int = 0,
    name: str = "training",
) -> list[dict[str, Any]]:
    """Train `network` in place, leave it on the CPU, and return one record an epoch."""
    total = schedule.epochs * schedule.steps_per_epoch
    net = build_net(network, task, schedule, device, callbacks, verbose)
    if validation is not None:
        net.train_split = lambda batches: (batches, _Epoch(lambda: validation))
    batches = _Epoch(
        lambda: (next_batch() for _ in range(schedule.steps_per_epoch)), schedule.steps_per_epoch
    )
    _lend_generator(network, torch.Generator(device).manual_seed(seed))
    try:
        with progress(None, name, total=total, show=verbose == 1) as net.bar, torch.enable_grad():
            # Not net.fit, which swallows Ctrl-C and returns a half-trained network.
            net.notify("on_train_begin", X=batches, y=None)
            with suppress(StopEarly):
                net.fit_loop(batches)
            net.notify("on_train_end", X=batches, y=None)
    except Diverged as error:
        raise _diverged(schedule, *error.args) from None
    finally:
        _lend_generator(network, None)
        network.zero_grad()
        move(network, torch.device("cpu")).eval()
    history = [
        {key: _plain(value) for key, value in epoch.items() if np.isscalar(value)}
        for epoch in net.history
    ]
    # Normalization can keep a ruined network's loss finite.
    is_finite = all(value.isfinite().all() for value in network.parameters())
    is_finite &= not any(value.isnan().any() for value in network.buffers())
    if history and not (is_finite and history[-1]["train_loss"] < task.ruinous_loss(net.steps)):
        raise _diverged(schedule, history[-1]["train_loss"])
    return history


def build_net(
    network: nn.Module,
    task: Task,
    schedule: Schedule,
    device: torch.device,
    callbacks: Any,
    verbose: int,
) -> Net:
    """Wrap the network. No ``module__`` argument: skorch would then reset the weights."""
    # A user's layers may lack kernels, or precision to spare, in fewer bits.
    precision = reduced_precision(device) if isinstance(network, Network) else None
    net = Net(
        move(network, device),
        criterion=nn.Identity,  # the task has the loss
        optimizer=Muon if schedule.optimizer == "muon" else torch.optim.AdamW,
        optimizer__weight_decay=0.0 if schedule.optimizer == "adam" else WEIGHT_DECAY,
        # Orthogonal steps would tie the labels' heads to each other.
        optimizer__param_groups=[("head*", {"orthogonal": False})],
        # The scaler leaves an overflowed float16 step to a fused optimizer, and Muon would take it.
        optimizer__fused=device.type != "mps" and precision != torch.float16,
        lr=schedule.learning_rate,
        max_epochs=schedule.epochs,
        train_split=None,
        callbacks=copy.deepcopy(list(callbacks) if isinstance(callbacks, tuple) else callbacks),
        use_caching=False,
        device=device,
        verbose=verbose > 1,
    ).initialize()
    has_scheduler = any(isinstance(callback, LRScheduler) for _, callback in net.callbacks_)
    is_ours = schedule.lr_schedule == "one_cycle" and not has_scheduler
    net.task, net.precision, net.rate_at = task, precision, schedule.rate_at if is_ours else None
    net.scaler = torch.amp.GradScaler(enabled=precision == torch.float16)
    return net


class _Epoch(torch.utils.data.IterableDataset):
    """Ready batches, as tensors."""

    def __init__(self, batches: Callable[[], Iterable[Batch]], count: int | None = None) -> None:
        self.batches, self.count = batches, count

    def __len__(self) -> int:
        return sum(1 for _ in self.batches()) if self.count is None else self.count

    def __iter__(self) -> Iterator[Any]:
        for inputs, target in self.batches():
            tensors = {key: torch.from_numpy(value) for key, value in target.items()}
            yield [torch.from_numpy(stream) for stream in inputs], tensors


def _lend_generator(network: nn.Module, generator: torch.Generator | None) -> None:
    for module in network.modules():
        if isinstance(module, Dropout):
            module.generator = generator


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _diverged(schedule: Schedule, loss: float) -> TrainingError:
    return TrainingError(
        f"Training diverged: the loss reached {loss:.3g}. Lower learning_rate, which is "
        f"{schedule.learning_rate:g}."
    )
