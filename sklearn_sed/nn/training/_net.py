"""skorch's loop, with a task's loss, mixed precision and a learning-rate schedule."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from skorch import NeuralNet
from skorch.callbacks import EarlyStopping

from ..tasks import Loss, Task


class StopEarly(Exception):
    """A callback has seen enough."""


class Diverged(Exception):
    """The loss is no longer finite."""


class Net(NeuralNet):
    task: Task
    rate_at: Callable[[int], float] | None
    precision: torch.dtype | None
    scaler: Any
    bar: Any = None
    steps = 0

    def get_iterator(self, dataset: Any, training: bool = False) -> Any:
        return dataset  # it yields batches; a DataLoader would draw from torch's global generator

    def notify(self, method_name: str, **kwargs: Any) -> None:
        """skorch's EarlyStopping raises KeyboardInterrupt, which mustn't pass for Ctrl-C."""
        getattr(self, method_name)(self, **kwargs)
        for _, callback in self.callbacks_:
            try:
                getattr(callback, method_name)(self, **kwargs)
            except KeyboardInterrupt:
                if isinstance(callback, EarlyStopping):
                    raise StopEarly from None
                raise

    def train_step(self, batch: Any, **fit_params: Any) -> dict[str, Any]:
        if self.rate_at is not None:
            for group in self.optimizer_.param_groups:
                group["lr"] = self.rate_at(self.steps)
        if not self.module_.training:
            self.module_.train()
        self.optimizer_.zero_grad()
        loss = self._loss(batch).value
        if not math.isfinite(value := loss.item()):
            raise Diverged(value)
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimizer_)
        named = list(self.module_.named_parameters())
        self.notify("on_grad_computed", named_parameters=named, batch=batch)
        torch.nn.utils.clip_grad_norm_([weight for _, weight in named], 1.0)
        self.scaler.step(self.optimizer_)
        self.scaler.update()
        self.steps += 1
        if self.bar is not None:
            self.bar.update()
        return {"loss": loss, "y_pred": None}

    def validation_step(self, batch: Any, **fit_params: Any) -> dict[str, Any]:
        self.module_.eval()
        with torch.no_grad():
            loss = self._loss(batch)
        for name in ("weight", "correct", "counted"):
            self.history.record_batch(f"valid_{name}", float(getattr(loss, name)))
        return {"loss": loss.value, "y_pred": None}

    def run_single_epoch(
        self, iterator: Any, training: bool, prefix: str, step_fn: Any, **fit_params: Any
    ) -> None:
        super().run_single_epoch(iterator, training, prefix, step_fn, **fit_params)
        if training or iterator is None:
            return
        batches = [batch for batch in self.history[-1, "batches"] if "valid_loss" in batch]
        for batch in batches:  # skorch averages the loss with these weights
            batch["valid_batch_size"] = batch["valid_weight"]
        correct, counted = (
            sum(b[f"valid_{name}"] for b in batches) for name in ("correct", "counted")
        )
        f1, earlier = correct / max(1, counted), [epoch["valid_f1"] for epoch in self.history[:-1]]
        self.history.record("valid_f1", f1)
        self.history.record("valid_f1_best", f1 > max(earlier, default=-1))

    def _loss(self, batch: Any) -> Loss:
        streams = [stream.to(self.device) for stream in batch[0]]
        target = {key: value.to(self.device) for key, value in batch[1].items()}
        with torch.autocast(self.device.type, self.precision) if self.precision else nullcontext():
            return self.task.loss(self.module_, streams, target)
