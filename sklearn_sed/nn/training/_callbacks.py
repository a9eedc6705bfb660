"""skorch's callbacks: checking them before training, and naming what they log."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Literal, TypeAlias

from skorch import NeuralNet, callbacks as skorch_callbacks
from skorch.callbacks import BatchScoring, Callback, EpochScoring
from skorch.callbacks.logging import filter_log_keys
from skorch.history import History

from ...exceptions import InputError

CallbackLike: TypeAlias = Callback | type[Callback] | tuple[str, Callback | type[Callback]]
Callbacks: TypeAlias = Sequence[CallbackLike] | Literal["disable"] | None
_LOGGER_NAMES = ("TensorBoard", "MlflowLogger", "WandbLogger", "NeptuneLogger", "SacredLogger")
LOGGERS = tuple(cls for name, cls in vars(skorch_callbacks).items() if name in _LOGGER_NAMES)


def instances(callbacks: Callbacks) -> list[Callback]:
    """Return the callback objects of a ``callbacks`` parameter, in any of skorch's forms."""
    if callbacks is None or callbacks == "disable":
        return []
    if not isinstance(callbacks, list | tuple):
        raise InputError(f"callbacks must be a list of skorch callbacks, got {callbacks!r:.80}.")
    items = [item[1] if isinstance(item, list | tuple) else item for item in callbacks]
    return [item() if isinstance(item, type) else item for item in items]


def check_callbacks(callbacks: Callbacks, *, validates: bool) -> None:
    for callback in instances(callbacks):
        if not isinstance(callback, Callback):
            raise InputError(f"callbacks must be skorch callbacks, got {callback!r:.80}.")
        name, monitor = type(callback).__name__, getattr(callback, "monitor", None)
        is_scoring = isinstance(callback, EpochScoring | BatchScoring)
        if is_scoring and isinstance(callback.scoring, str | dict):
            raise InputError(
                f"{name} can't score events by {callback.scoring!r:.80}. Give EpochScoring one of "
                "this package's scorers, such as sed_scorers()['f1'], or monitor 'valid_f1'."
            )
        needs_validation = (
            not callback.on_train if is_scoring else str(monitor).startswith("valid_")
        )
        if needs_validation and not validates:
            raise InputError(
                f"{name} watches {monitor or 'a score'} on validation data, and there is none. Set "
                "validation_fraction, give fit X_val and y_val, or watch the training data."
            )


def share_callbacks(callbacks: Callbacks) -> Callbacks:
    """Return callbacks for a clone: separate objects that report to the same writer or trial."""
    if not isinstance(callbacks, list | tuple):
        return callbacks
    return type(callbacks)(
        (item[0], copy.copy(item[1])) if isinstance(item, list | tuple) else copy.copy(item)
        for item in callbacks
    )


def describe_callbacks(callbacks: Callbacks) -> list[object]:
    """Return their classes and settings for the cache key, without the state of an earlier fit."""
    return [(type(callback), callback.get_params(deep=False)) for callback in instances(callbacks)]


class LoggerView:
    """The net as a logger sees it: a metric such as ``train_loss`` is ``sed 2/train_loss``."""

    def __init__(self, net: NeuralNet, logger: Callback) -> None:
        self._net, self._ignored = net, {"network", *logger.keys_ignored_}

    def __getattr__(self, name: str) -> object:
        return getattr(self._net, name)

    @property
    def history(self) -> History:
        # Loggers read only the latest epoch and its latest batch.
        *earlier, epoch = self._net.history
        batches = epoch["batches"][:-1] + [self._renamed(row) for row in epoch["batches"][-1:]]
        return History([*earlier, self._renamed(epoch) | {"batches": batches}])

    def _renamed(self, row: dict[str, object]) -> dict[str, object]:
        metrics = set(filter_log_keys(row, self._ignored | {"batches"}))
        renamed = {f"{self._net.name}/{k}" if k in metrics else k: v for k, v in row.items()}
        return {key: value for key, value in renamed.items() if key != "network"}
