"""What all featurizers share: one sample rate, checks, caching and parallel work."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from .._audio import Audio, Reader, open_audio
from .._core import Features, Recipe, Recording, as_list
from .._utils import (
    MAX_SAMPLE_RATE,
    cache_folder,
    check_count,
    check_number,
    object_array,
    progress,
)
from ..exceptions import AudioError, InputError
from ._cache import Allocate, cached_features
from ._spectra import spectra

# Turns (channels, frames, frequencies) spectra into (frames, bins, channels) features.
Convert = Callable[[torch.Tensor], torch.Tensor]
# 44.1 kHz audio may stand in for 48 kHz: it only lacks the edge of the top band.
_BANDWIDTH_SLACK = 0.9


class Featurizer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Base class. A featurizer adds `_complete` and `_converter`."""

    _kind: str
    frame_duration: float
    hop_duration: float
    sample_rate: int | None
    n_jobs: int | None
    memory: Any

    def _complete(self, recipe: Recipe, recordings: list[Audio]) -> Recipe:
        """Add this featurizer's own settings to the recipe."""
        raise NotImplementedError

    @staticmethod
    def _converter(recipe: Recipe) -> Convert:
        raise NotImplementedError

    @staticmethod
    def _finish(values: np.ndarray, recipe: Recipe) -> None:
        """Fill in, in place, whatever needs neighbouring frames."""

    def _check_unseen(self, audio: Audio) -> None:
        """Refuse a recording, other than those of `fit`, that the recipe would misrepresent."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Settle on a sample rate and channel count.

        Parameters
        ----------
        X : sequence of paths or Recording
            Bare arrays are accepted when `sample_rate` is set.
        y : ignored

        Returns
        -------
        self
        """
        return self._fit(self._open(X))

    def transform(self, X: Any) -> np.ndarray:
        """Compute features.

        Parameters
        ----------
        X : sequence of paths or Recording

        Returns
        -------
        object array of shape (n_recordings, 1)
            One :class:`~sklearn_sed.Features` a recording.
        """
        check_is_fitted(self)
        recordings = self._open(X)
        for audio in recordings:
            self._check(audio)
            self._check_unseen(audio)
        return self._transform(recordings)

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Call :meth:`fit` and :meth:`transform`, reading each header once."""
        recordings = self._open(X)
        return self._fit(recordings)._transform(recordings)

    def _fit(self, recordings: list[Audio]) -> Self:
        if not recordings:
            raise InputError("X is empty; fit needs at least one recording.")
        slowest = min(recordings, key=lambda audio: audio.sample_rate)
        # The lowest rate, so that no band tells the recorders apart instead of the sounds.
        rate = slowest.sample_rate if self.sample_rate is None else self.sample_rate
        rate = int(check_number(rate, "sample_rate", 1, MAX_SAMPLE_RATE))
        frame = check_number(self.frame_duration, "frame_duration", 2 / rate, 10)
        hop = check_number(self.hop_duration, "hop_duration", 1 / rate, 10)
        channels = recordings[0].n_channels
        recipe = Recipe(self._kind, rate, round(frame * rate), round(hop * rate), channels)
        recipe = self._complete(recipe, recordings)
        for audio in recordings:
            _check_channels(audio, recipe, self._channel_advice())
        fastest = max(audio.sample_rate for audio in recordings)
        if self.sample_rate is None and fastest > max(96_000, rate):
            warnings.warn(
                f"{slowest.name} is sampled at {rate} Hz, so all recordings lose what lies above "
                f"{rate / 2:g} Hz. To keep the ultrasound, leave it out or set "
                f"sample_rate={fastest}.",
                stacklevel=3,
            )
        self.recipe_ = recipe
        self.sample_rate_ = rate
        self.bandwidth_ = min(slowest.sample_rate / 2, recipe.fmax)
        return self

    def _channel_advice(self) -> str:
        return "Use recordings from one kind of microphone array."

    def _check(self, audio: Audio) -> None:
        _check_channels(audio, self.recipe_, self._channel_advice())
        if audio.sample_rate / 2 < _BANDWIDTH_SLACK * self.bandwidth_:
            raise AudioError(
                f"{audio.name} is sampled at {audio.sample_rate} Hz, so it lacks the bands from "
                f"{audio.sample_rate / 2:g} to {self.bandwidth_:g} Hz that were there at fit. "
                f"To use such audio, fit again with sample_rate={audio.sample_rate}."
            )

    def _transform(self, recordings: list[Audio]) -> np.ndarray:
        folder = cache_folder(self.memory, "features")
        extract = delayed(partial(_extract, type(self), self.recipe_, folder))
        name, total = type(self).__name__, len(recordings)
        tasks = (extract(audio) for audio in progress(recordings, name, total=total))
        return object_array(Parallel(n_jobs=self.n_jobs)(tasks)).reshape(-1, 1)

    def _open(self, X: Any) -> list[Audio]:
        return [
            open_audio(self._source(item, f"recording {index}"), f"recording {index}")
            for index, item in enumerate(as_list(X, "X"))
        ]

    def _source(self, item: Any, name: str) -> Any:
        if isinstance(item, np.ndarray) and item.dtype.kind in "OU" and item.shape == (1,):
            item = item[0]  # a table with one column
        if isinstance(item, str | os.PathLike | Recording):
            return item
        if np.ndim(item) == 0 or self.sample_rate is None:
            raise InputError(
                f"{name} is a {type(item).__name__}. Each item of X is a path or a "
                "Recording(samples, sample_rate); a bare array needs the featurizer's sample_rate."
            )
        try:
            return Recording(item, self.sample_rate)
        except AudioError as error:
            raise AudioError(f"{name}: {error}") from None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def with_bands(recipe: Recipe, n_mels: Any, fmin: Any, fmax: Any) -> Recipe:
    """Add checked mel settings to a recipe."""
    nyquist = recipe.sample_rate / 2
    high = nyquist if fmax is None else check_number(fmax, "fmax", above=True)
    if high > nyquist:
        raise InputError(
            f"fmax={high:g} is above the Nyquist frequency, {nyquist:g} Hz at a sample rate of "
            f"{recipe.sample_rate}. Lower fmax, or use recordings with a higher rate."
        )
    if check_number(fmin, "fmin") >= high:
        raise InputError(f"fmin={fmin:g} must be below fmax, which is {high:g} Hz.")
    return replace(recipe, n_mels=check_count(n_mels, "n_mels"), fmin=float(fmin), fmax=high)


def require_array(recordings: list[Audio], name: str) -> None:
    for audio in recordings:
        if audio.n_channels < 2:
            raise AudioError(
                f"{audio.name} is mono, but {name} compares two or more channels. Use "
                "multi-channel recordings, or MelBandEnergy alone for detection."
            )


def _check_channels(audio: Audio, recipe: Recipe, advice: str) -> None:
    if recipe.n_channels not in (None, audio.n_channels):
        raise AudioError(
            f"{audio.name} has {audio.n_channels} channel(s), but {recipe.n_channels} are "
            f"expected. {advice}"
        )


def _extract(cls: type[Featurizer], recipe: Recipe, folder: str | None, audio: Audio) -> Features:
    if folder is not None:
        return cached_features(folder, audio, recipe, lambda a: _compute(cls, recipe, audio, a)[1])
    values, fingerprint = _compute(cls, recipe, audio, partial(np.empty, dtype=np.float32))
    return Features(values, recipe.frame_rate, audio.duration, audio.name, fingerprint, recipe)


def _compute(
    cls: type[Featurizer], recipe: Recipe, audio: Audio, allocate: Allocate
) -> tuple[np.ndarray, str]:
    reader = Reader(audio, recipe.sample_rate, mono=recipe.n_channels is None)
    n_frames = 1 + reader.n_samples // recipe.hop_length
    blocks: Iterator[torch.Tensor] = map(cls._converter(recipe), spectra(reader, n_frames, recipe))
    done = 0
    with torch.inference_mode():
        for block in blocks:
            if done == 0:
                values = allocate((n_frames, *block.shape[1:]))
                target = torch.from_numpy(values)
            target[done : done + len(block)] = block
            done += len(block)
    cls._finish(values, recipe)
    return values, reader.fingerprint
