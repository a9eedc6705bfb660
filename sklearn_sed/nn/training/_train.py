"""Training one network, for any task."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

import numpy as np
import torch
from skorch.callbacks import LRScheduler
from torch import nn

from ..._corpus import Corpus
from ..._utils import progress
from ...exceptions import TrainingError
from .._devices import reduced_precision
from ..networks import Dropout, Network, move
from ..tasks import Task
from ._batches import TrainingBatches, ValidationBatches
from ._cache import History
from ._callbacks import Callbacks
from ._muon import Muon
from ._net import BatchDataset, Diverged, Net, Predictor, StopEarly
from ._plan import TrainingPlan

OPTIMIZERS = {"muon": Muon, "adamw": torch.optim.AdamW, "adam": torch.optim.Adam}
WARM_UP = 0.1  # the share of the steps in which the learning rate rises


def train(
    network: nn.Module,
    task: Task,
    plan: TrainingPlan,
    corpus: Corpus,
    validation: Corpus | None = None,
    *,
    name: str,
    seed: int,
    device: torch.device,
    callbacks: Callbacks,
    predictor: Predictor,
    verbose: int,
) -> History:
    """Train `network` in place, leave it on the CPU, and return one record an epoch."""
    net = _build_net(network, plan, device, callbacks, verbose)
    net.name, net.task, net.predictor = name, task, predictor

    @torch.no_grad()
    def score(streams: list[np.ndarray]) -> np.ndarray:
        tensors = [torch.from_numpy(stream).to(device) for stream in streams]
        return task.read(network.eval(), tensors, plan.block_frames)["values"].cpu().numpy()

    batches = BatchDataset(TrainingBatches(corpus, network, task, plan, seed, score))
    if validation is not None:
        held_out = BatchDataset(ValidationBatches(validation, network, task, plan))
        net.train_split = lambda _: (batches, held_out)
    _set_dropout_generator(network, torch.Generator(device).manual_seed(seed))
    net.bar = progress(None, f"training {name}", total=plan.n_steps, show=verbose == 1)
    try:
        with net.bar, torch.enable_grad():
            # Not net.fit, which swallows Ctrl-C and returns a half-trained network.
            task.on_train_begin(network)
            net.notify("on_train_begin", X=batches, y=None)
            with suppress(StopEarly):
                net.fit_loop(batches)
            net.notify("on_train_end", X=batches, y=None)
            task.on_train_end(network)
    except Diverged as error:
        raise _divergence_error(plan, *error.args) from None
    finally:
        _set_dropout_generator(network, None)
        network.zero_grad()
        move(network, torch.device("cpu")).eval()
    history = [
        {key: np.asarray(value).item() for key, value in epoch.items() if np.isscalar(value)}
        for epoch in net.history
    ]
    # Batch normalization can keep the loss of a diverged network finite.
    is_finite = all(value.isfinite().all() for value in network.parameters())
    is_finite &= not any(value.isnan().any() for value in network.buffers())
    limit = task.divergence_threshold(net.steps)
    if history and not (is_finite and history[-1]["train_loss"] < limit):
        raise _divergence_error(plan, history[-1]["train_loss"])
    return history


def _build_net(
    network: nn.Module, plan: TrainingPlan, device: torch.device, callbacks: Callbacks, verbose: int
) -> Net:
    # A user's layers may lack kernels for 16 bits, or need more precision.
    precision = reduced_precision(device) if isinstance(network, Network) else None
    optimizer, settings = plan.optimizer, dict[str, object]()
    if plan.weight_decay is not None:
        settings["weight_decay"] = plan.weight_decay
    if isinstance(optimizer, str):
        optimizer = OPTIMIZERS[optimizer]
        # Muon's orthogonal steps would tie the classes' output weights to each other.
        settings["param_groups"] = [("head*", {"orthogonal": False})]
        # In float16, the scaler expects a fused optimizer to skip overflowed steps. Muon doesn't.
        settings["fused"] = device.type != "mps" and precision != torch.float16
    net = Net(
        move(network, device),  # with no module__ argument, skorch keeps its weights
        criterion=nn.Identity,  # the task has the loss
        optimizer=optimizer,
        **{
            f"optimizer__{k}": value for k, value in {**settings, **plan.optimizer_settings}.items()
        },
        lr=plan.learning_rate,
        max_epochs=plan.max_epochs,
        train_split=None,
        callbacks=list(callbacks) if isinstance(callbacks, tuple) else callbacks,
        use_caching=False,
        device=device,
        verbose=verbose > 1,
    ).initialize()
    has_scheduler = any(isinstance(callback, LRScheduler) for _, callback in net.callbacks_)
    is_one_cycle = plan.lr_schedule == "one_cycle" and not has_scheduler
    net.precision, net.rate_at = precision, partial(_one_cycle, plan) if is_one_cycle else None
    net.scaler = torch.amp.GradScaler(enabled=precision == torch.float16)
    return net


def _one_cycle(plan: TrainingPlan, step: int) -> float:
    """Return a learning rate that rises linearly to its peak, and then falls to zero."""
    done = (step + 0.5) / plan.n_steps
    return plan.learning_rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))


def _set_dropout_generator(network: nn.Module, generator: torch.Generator | None) -> None:
    for module in network.modules():
        if isinstance(module, Dropout):
            module.generator = generator


def _divergence_error(plan: TrainingPlan, loss: float) -> TrainingError:
    return TrainingError(
        f"Training diverged: the loss reached {loss:.3g}. Lower learning_rate, which is "
        f"{plan.learning_rate:g}."
    )
