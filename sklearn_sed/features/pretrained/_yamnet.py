"""Embeddings from Google's AudioSet network."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch

from ..._audio import Audio, check_channel
from ..._core import TargetsLike
from ..._utils import MemoryLike, PathLike
from ...exceptions import InputError
from ...runtime import Extractor, Reach
from .._types import TorchFeatures
from ._base import Embedding, EmbeddingRecipe
from ._signals import SAMPLE_RATE
from ._weights import checksum, verify
from ._yamnet_file import FILE_NAME, read_convolutions, yamnet_path
from ._yamnet_network import LEVELING, PATCH, POOL, STEP, YAMNet


@dataclass(frozen=True, kw_only=True)
class YAMNetRecipe(EmbeddingRecipe):
    """A frame depends on the whole patch of 0.96 s that it lies in."""

    @property
    def highest_frequency(self) -> float:
        return 7500.0

    @property
    def reach(self) -> Reach:
        patch = PATCH // POOL
        before, after = (
            (LEVELING.before, LEVELING.after) if self.scaling == "background" else (0, 0)
        )
        return Reach(self.hop_length, patch + before, patch + after, patch, at_once=True)


class YAMNetEmbedding(Embedding):
    """Embeddings from YAMNet, Google's AudioSet network, of shape ``(frames, 1920, 1)``.

    They are the maps of four layers, averaged over frequency, at 12.5 frames a second. The network
    hears 125 to 7,500 Hz. Any number of channels is accepted, and their powers are averaged.

    Parameters
    ----------
    weights : path, optional
        Google's ``yamnet_spectra_in.tflite`` (4 MB, Apache-2.0). By default it is downloaded once,
        unless the environment variable ``SKLEARN_SED_WEIGHTS`` names it or a folder that holds it.
    absolute_levels : bool, default=False
        Keep the recordings' levels. By default each 0.96 s patch is scaled to one level, so that a
        recorder's gain doesn't matter.
    channel : int, optional
        Use only this channel, counted from 0. Mono recordings are used as they are.
    n_jobs : int, optional
        Recordings to process in parallel.
    memory : path or joblib.Memory, optional
        Folder that caches each recording's features, which are then memory-mapped.
    """

    source_parameter = "weights"
    recipe_: YAMNetRecipe

    def __init__(
        self,
        weights: PathLike | None = None,
        *,
        absolute_levels: bool = False,
        channel: int | None = None,
        n_jobs: int | None = None,
        memory: MemoryLike = None,
    ) -> None:
        self.weights = weights
        self.absolute_levels = absolute_levels
        self.channel = channel
        self.n_jobs = n_jobs
        self.memory = memory

    def module(self) -> torch.nn.Module:
        """Return the shared torch module that turns ``(channels, n)`` samples into features."""
        return _network(self.weights, self.recipe_)  # type: ignore[arg-type]

    def compute(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        """Turn ``(channels, n)`` samples at 16 kHz into ``(frames, 1920, 1)``."""
        return self._run(samples)

    def extractor(self) -> Extractor:
        """Return the step from samples to frames, for streams and export."""
        extractor = super().extractor()
        return extractor._replace(compute_some=self._run) if self.traceable() else extractor

    def traceable(self) -> TorchFeatures | None:
        """Return :meth:`compute` as a function of a tensor, for export; None if there is none."""
        return self.module() if type(self).compute is YAMNetEmbedding.compute else None

    def _run(self, samples: np.ndarray, keep: slice | None = None) -> np.ndarray:
        check_channel("The audio", len(samples), self.recipe_.channel)
        network = self.module()
        with torch.inference_mode():
            return network(torch.from_numpy(samples), keep).numpy()

    def _plan(self, recordings: list[Audio], y: TargetsLike | None) -> YAMNetRecipe:
        if not isinstance(self.weights, str | os.PathLike | None):
            raise InputError(f"weights must be a path or None, got {self.weights!r:.80}.")
        recipe = YAMNetRecipe(
            SAMPLE_RATE,
            STEP * POOL,
            None,
            name=FILE_NAME,
            sha256=checksum(yamnet_path(self.weights)),
            scaling="none" if self.absolute_levels else "median",
        )
        _network(self.weights, recipe)  # type: ignore[arg-type]
        return recipe


@lru_cache(maxsize=4)
def _network(weights: PathLike | None, recipe: YAMNetRecipe) -> YAMNet:
    path = yamnet_path(weights)
    verify(path, recipe.name, str(recipe.sha256))
    return YAMNet(read_convolutions(path), recipe)
