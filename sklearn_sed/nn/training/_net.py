"""skorch's training loop, with a task's loss, mixed precision and a learning-rate schedule."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from typing import Protocol

import numpy as np
import torch
from skorch import NeuralNet
from skorch.callbacks import EarlyStopping
from skorch.dataset import Dataset
from tqdm import tqdm

from ..._utils import object_array
from ..tasks import Loss, Task, Tensors
from ._batches import TrainingBatches, ValidationBatches
from ._callbacks import LOGGERS, LoggerView

TensorBatch = tuple[list[torch.Tensor], Tensors]
StepResult = dict[str, torch.Tensor | None]


class StopEarly(Exception):
    """An early-stopping callback has ended the training."""


class Diverged(Exception):
    """The loss is no longer finite."""


class Predictor(Protocol):
    """A detector around the network in training, for scorers."""

    classes_: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray: ...
    def predict_proba(self, X: np.ndarray) -> np.ndarray: ...
    def score(self, X: np.ndarray, y: np.ndarray) -> float: ...


class BatchDataset(Dataset):
    """Yields ready batches as tensors. `X` and `y` are the whole recordings, for scorers."""

    def __init__(self, batches: TrainingBatches | ValidationBatches) -> None:
        self.batches = batches
        self.X, self.y = object_array(batches.corpus.rows), object_array(batches.corpus.targets)

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[TensorBatch]:
        for streams, target in self.batches:
            tensors = {key: torch.from_numpy(value) for key, value in target.items()}
            yield [torch.from_numpy(stream) for stream in streams], tensors


class Net(NeuralNet):
    """What callbacks get as ``net``. `name` tells the networks of one fit apart."""

    name: str
    task: Task
    predictor: Predictor
    rate_at: Callable[[int], float] | None
    precision: torch.dtype | None
    scaler: torch.amp.GradScaler
    bar: tqdm
    steps = 0

    @property
    def classes_(self) -> np.ndarray:
        return self.predictor.classes_

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predictor.predict(X)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.predictor.predict_proba(X)

    def score(self, X: np.ndarray, y: np.ndarray) -> float:
        return self.predictor.score(X, y)

    def get_iterator(self, dataset: BatchDataset, training: bool = False) -> BatchDataset:
        return dataset  # it yields batches; a DataLoader would draw from torch's global generator

    def notify(self, method_name: str, **kwargs: object) -> None:
        getattr(self, method_name)(self, **kwargs)
        for _, callback in self.callbacks_:
            is_logging = isinstance(callback, LOGGERS) and self.history
            net = LoggerView(self, callback) if is_logging else self
            try:
                getattr(callback, method_name)(net, **kwargs)
            except KeyboardInterrupt:
                if isinstance(callback, EarlyStopping):  # it stops this way; Ctrl-C must not
                    raise StopEarly from None
                raise

    def on_epoch_begin(self, net: NeuralNet, **kwargs: object) -> None:
        super().on_epoch_begin(net, **kwargs)
        self.history.record("network", self.name)

    def train_step(self, batch: TensorBatch, **fit_params: object) -> StepResult:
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
        self.task.on_step_end(self.module_)
        self.steps += 1
        self.bar.update()
        return {"loss": loss, "y_pred": None}

    def validation_step(self, batch: TensorBatch, **fit_params: object) -> StepResult:
        self.module_.eval()
        with torch.no_grad():
            loss = self._loss(batch)
        for name in ("weight", "correct", "counted"):
            self.history.record_batch(f"valid_{name}", float(getattr(loss, name)))
        return {"loss": loss.value, "y_pred": None}

    def run_single_epoch(
        self,
        iterator: Iterable[TensorBatch] | None,
        training: bool,
        prefix: str,
        step_fn: Callable[[TensorBatch], StepResult],
        **fit_params: object,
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

    def _loss(self, batch: TensorBatch) -> Loss:
        streams = [stream.to(self.device) for stream in batch[0]]
        target = {key: value.to(self.device) for key, value in batch[1].items()}
        with torch.autocast(self.device.type, self.precision) if self.precision else nullcontext():
            loss = self.task.loss(self.module_, streams, target)
        return loss if isinstance(loss, Loss) else Loss(loss)
