"""A published classifier's probabilities, window by window."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax
from torch import Tensor

from ..._utils import MemoryLike, check_choice
from ...exceptions import InputError
from ._base import ModelSource
from ._encoder import Encoder
from ._model import ModelEmbedding
from ._traced_scores import TracedScores
from ._weights import model_path
from ._yamnet_file import class_map_path, is_yamnet

_ACTIVATIONS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], Callable[[Tensor], Tensor]]] = {
    "sigmoid": (expit, Tensor.sigmoid),
    "softmax": (lambda logits: softmax(logits, axis=-1), lambda logits: logits.softmax(dim=-1)),
    "none": (np.asarray, Tensor.float),
}


class ClassScores(ModelEmbedding):
    """Probabilities of shape ``(frames, classes, 1)``, from windows that overlap by half.

    With `columns`, each class is the maximum of some of the model's own. The other parameters are
    as in `ModelEmbedding` and `PretrainedDetector`.
    """

    _classifies = True

    def __init__(
        self,
        model: ModelSource,
        *,
        activation: str | None = None,
        columns: Sequence[Sequence[int]] | None = None,
        sample_rate: int | None = None,
        window_duration: float | None = None,
        hop_duration: float | None = None,
        output: str | int | None = None,
        absolute_levels: bool = False,
        channel: int | None = None,
        n_jobs: int | None = None,
        memory: MemoryLike = None,
    ) -> None:
        super().__init__(
            model,
            sample_rate=sample_rate,
            window_duration=window_duration,
            hop_duration=hop_duration,
            output=output,
            absolute_levels=absolute_levels,
            channel=channel,
            n_jobs=n_jobs,
            memory=memory,
        )
        self.activation = activation
        self.columns = columns

    def count_classes(self) -> int:
        return self._fitted_encoder()(np.zeros((1, self.recipe_.window), np.float32)).shape[-1]

    def traceable(self) -> TracedScores | None:
        """Return :meth:`compute` as a function of a tensor, for export; None if there is none."""
        encoder = self._fitted_encoder()
        if encoder.module is None:
            return None
        activate = _ACTIVATIONS[self.activation or encoder.activation][1]
        groups = self.columns or [[k] for k in range(self.count_classes())]
        return TracedScores(self.recipe_, encoder.module, activate, groups)

    def built_in_labels(self) -> tuple[str, ...] | Path | None:
        """Return the names that come with the model, or their file, if there are any."""
        if isinstance(self.model, str | os.PathLike) and is_yamnet(path := model_path(self.model)):
            return class_map_path(path)
        return self._fitted_encoder().labels

    def _encoder(self, name: str, sha256: str | None, output: str | int | None) -> Encoder:
        check_choice(self.activation, "activation", [None, *_ACTIVATIONS])
        classifier = super()._encoder(name, sha256, output)
        activate, groups = _ACTIVATIONS[self.activation or classifier.activation][0], self.columns

        def run(windows: np.ndarray) -> np.ndarray:
            scores = activate(classifier(windows))
            if not 0 <= scores.min() <= scores.max() <= 1 + 1e-5:
                raise InputError(
                    f"{name} returned scores from {scores.min():g} to {scores.max():g}, which are "
                    "no probabilities. For logits, set activation to 'sigmoid' or 'softmax'."
                )
            # A classifier has never heard digital silence, and may call it anything.
            scores = scores * windows[:, None].any(axis=2, keepdims=True)
            if groups is None:
                return scores
            starts = np.cumsum([0, *map(len, groups)])[:-1]
            return np.maximum.reduceat(scores[..., np.concatenate(groups)], starts, axis=-1)

        return replace(classifier, run=run)

    def _usual_hop(self, window: int, rate: int) -> int:
        return window // 2

    def _cache_key(self) -> str | None:
        key = super()._cache_key()
        return key and f"{key} class scores {self.activation} {self.columns}"
