"""Checking skorch's callbacks before any time is spent on training."""

from __future__ import annotations

from typing import Any

from skorch.callbacks import BatchScoring, Callback, EpochScoring

from ...exceptions import InputError


def check_callbacks(callbacks: Any, *, validates: bool) -> None:
    if callbacks is None or callbacks == "disable":
        return
    if not isinstance(callbacks, list | tuple):
        raise InputError(f"callbacks must be a list of skorch callbacks, got {callbacks!r:.80}.")
    for item in callbacks:
        callback = item[1] if isinstance(item, list | tuple) else item
        callback = callback() if isinstance(callback, type) else callback
        if not isinstance(callback, Callback):
            raise InputError(f"callbacks must be skorch callbacks, got {callback!r:.80}.")
        name, monitor = type(callback).__name__, getattr(callback, "monitor", None)
        is_scoring = isinstance(callback, EpochScoring | BatchScoring)
        if is_scoring and not callable(callback.scoring):
            raise InputError(
                f"{name} can't score events by the name {callback.scoring!r}. Give it a function "
                "of (net, X, y), or monitor 'valid_f1'."
            )
        needs_validation = (
            not callback.on_train if is_scoring else str(monitor).startswith("valid_")
        )
        if needs_validation and not validates:
            raise InputError(
                f"{name} watches {monitor or 'a score'} on validation data, and there is none. Set "
                "validation_fraction, give fit X_val and y_val, or watch the training data."
            )
