"""What all featurizers share: one sample rate, checks, blocks, caching and parallel work."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from .._audio import Audio, Reader, check_channel, open_audio
from .._core import Features, Recording, TargetsLike, as_list
from .._utils import (
    MAX_SAMPLE_RATE,
    Mapper,
    MemoryLike,
    cache_folder,
    check_count,
    check_number,
    code_digest,
    object_array,
    progress,
)
from ..exceptions import AudioError, InputError
from ..runtime import Blocks, Extractor, check_bandwidth
from ._cache import cached_features
from ._rates import common_rate
from ._recipe import AudioRecipe, CustomRecipe
from ._types import AudioLike, RecordingsLike, TorchFeatures

BLOCK_VALUES = 2**21


class Featurizer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Base class for your own features: subclass it and write :meth:`compute`.

    It reads and resamples the audio, cuts long recordings into overlapping blocks, and caches.
    A subclass with its own ``__init__`` takes whichever of these parameters it wants to offer.

    Parameters
    ----------
    hop_duration : float, default=0.02
        Spacing of frames, in seconds.
    context : float, default=1.0
        Seconds of audio on either side that a frame may depend on.
    mono : bool, default=False
        Accept any number of channels. :meth:`compute` gets them one at a time, and the results
        are averaged, so channels can't cancel.
    sample_rate : int, optional
        All audio is resampled to it. By default the rate of most recordings at `fit`.
    n_jobs : int, optional
        Recordings to process in parallel.
    memory : path or joblib.Memory, optional
        Folder that caches each recording's features, which are then memory-mapped.

    Attributes
    ----------
    sample_rate_ : int
        The rate in use.
    hop_length_ : int
        Spacing of frames, in samples.
    """

    # The detector says which sample rates it takes. In older model files, the featurizer does.
    bandwidth_ = 0.0
    hop_duration: float = 0.02
    context: float = 1.0
    mono: bool = False
    sample_rate: int | None = None
    n_jobs: int | None = None
    memory: MemoryLike = None
    recipe_: AudioRecipe
    _selects_channel: ClassVar[bool] = False

    def __init__(
        self,
        *,
        hop_duration: float = 0.02,
        context: float = 1.0,
        mono: bool = False,
        sample_rate: int | None = None,
        n_jobs: int | None = None,
        memory: MemoryLike = None,
    ) -> None:
        self.hop_duration = hop_duration
        self.context = context
        self.mono = mono
        self.sample_rate = sample_rate
        self.n_jobs = n_jobs
        self.memory = memory

    def compute(self, samples: np.ndarray, sample_rate: int) -> ArrayLike:
        """Turn audio into frames.

        Parameters
        ----------
        samples : float32 array of shape (channels, n)
        sample_rate : int

        Returns
        -------
        array of shape (frames, bins) or (frames, bins, channels)
            Frame ``k`` is centred on sample ``k * hop_length_``, so there are
            ``1 + n // hop_length_``. The last may be left out.
        """
        raise NotImplementedError(f"{type(self).__name__} must define compute.")

    @property
    def sample_rate_(self) -> int:
        return self.recipe_.sample_rate

    @property
    def hop_length_(self) -> int:
        return self.recipe_.hop_length

    def fit(self, X: RecordingsLike, y: TargetsLike | None = None) -> Self:
        """Choose a sample rate and channel count.

        Parameters
        ----------
        X : sequence of paths or Recording
            Bare arrays are accepted when `sample_rate` is set.
        y : sequence of Events, optional
            Used only by a featurizer that follows the labels.

        Returns
        -------
        self
        """
        recordings = self._open(X)
        if not recordings:
            raise InputError("X is empty; fit needs at least one recording.")
        recipe = self._plan(recordings, y)
        if (channel := self._chosen_channel()) is not None:
            recipe = replace(recipe, channel=channel, n_channels=None)
        for audio in recordings:
            self._check_channels(audio, recipe)
        self.recipe_ = recipe
        self.__dict__.pop("bandwidth_", None)
        return self

    def transform(self, X: RecordingsLike) -> np.ndarray:
        """Compute features.

        Parameters
        ----------
        X : sequence of paths or Recording

        Returns
        -------
        object array of shape (n_recordings, 1)
            One :class:`~sklearn_sed.Features` a recording.
        """
        return self._transform(self._open_unseen(X))

    def fit_transform(self, X: RecordingsLike, y: TargetsLike | None = None) -> np.ndarray:
        """Call :meth:`fit` and :meth:`transform`, reading each header once."""
        recordings = self._open(X)
        return self.fit(recordings, y)._transform(recordings)

    def extractor(self) -> Extractor:
        """Return the step from samples to frames, for streams and export."""
        check_is_fitted(self)
        recipe = self.recipe_
        audio = recipe.sample_rate, recipe.n_channels, recipe.averages_samples, self.bandwidth_
        return Extractor(
            *audio, recipe.reach, self._frames, self, self._kept_frames, recipe.downmix_frames
        )

    def traceable(self) -> TorchFeatures | None:
        """Return :meth:`compute` as a function of a tensor, for export; None if there is none."""
        return None

    def _plan(self, recordings: list[Audio], y: TargetsLike | None) -> AudioRecipe:
        """Return the settings for these recordings."""
        rate, hop = self._clock(recordings)
        context = math.ceil(check_number(self.context, "context", 0, 600) * rate / hop) + 1
        return CustomRecipe(rate, hop, None if self.mono else recordings[0].n_channels, context)

    def _chosen_channel(self) -> int | None:
        """Return the checked `channel`. In a user's featurizer that name means what they like."""
        channel = getattr(self, "channel", None) if self._selects_channel else None
        return None if channel is None else check_count(channel, "channel", 0)

    def _clock(self, recordings: list[Audio]) -> tuple[int, int]:
        """Return the sample rate, and the hop in samples."""
        rate = common_rate(recordings) if self.sample_rate is None else self.sample_rate
        rate = int(check_number(rate, "sample_rate", 1, MAX_SAMPLE_RATE))
        return rate, round(check_number(self.hop_duration, "hop_duration", 1 / rate, 10) * rate)

    def _frames(self, samples: np.ndarray) -> np.ndarray:
        """Return all ``(frames, bins, channels)`` of some audio."""
        parts = samples[:, None] if self.recipe_.n_channels is None else [samples]
        values = np.mean(
            [np.asarray(self.compute(part, self.sample_rate_)) for part in parts], axis=0
        )
        count = 1 + samples.shape[1] // self.hop_length_
        if values.ndim not in (2, 3) or abs(len(values) - count) > 1 or values.size == 0:
            raise InputError(
                f"{type(self).__name__}.compute returned the shape {values.shape} for "
                f"{samples.shape[1]} samples, but ({count}, bins) or ({count}, bins, channels) is "
                f"needed: a frame every {self.hop_length_} samples, from the first on."
            )
        return np.atleast_3d(values).take(np.arange(count), axis=0, mode="clip")

    def _kept_frames(self, samples: np.ndarray, keep: slice) -> np.ndarray:
        """Return the frames in `keep`. A costly featurizer can skip the others."""
        recipe = self.recipe_
        check_channel("The audio", len(samples), recipe.channel)
        skip = 0  # earlier frames that mono audio doesn't need
        if len(samples) == 1 and recipe.downmix_frames:
            skip = max(0, keep.start - recipe.reach.before + recipe.downmix_frames)
        frames = self._frames(samples[:, skip * recipe.hop_length :])
        return frames[keep.start - skip : keep.stop - skip]

    def _cache_key(self) -> str | None:
        """Return a digest of the settings and code behind the values; None turns caching off."""
        state = {k: v for k, v in vars(self).items() if k not in ("memory", "n_jobs", "bandwidth_")}
        # Its output for a test sweep reveals changes in the helpers and constants that it uses.
        time = np.arange(self.sample_rate_ + 4 * self.hop_length_) / self.sample_rate_
        sweep = 0.1 * np.sin(self.sample_rate_ * time**2, dtype=np.float32)
        probe = self._frames(np.tile(sweep, (self.recipe_.n_channels or 1, 1)))
        return code_digest(type(self), state, probe)

    def _channel_advice(self) -> str:
        return "Use recordings from one kind of microphone array."

    def _check_channels(self, audio: Audio, recipe: AudioRecipe) -> None:
        check_channel(audio.name, audio.n_channels, recipe.channel)
        if recipe.n_channels not in (None, audio.n_channels):
            raise AudioError(
                f"{audio.name} has {audio.n_channels} channel(s), but {recipe.n_channels} are "
                f"expected. {self._channel_advice()}"
            )

    def _check_unseen(self, audio: Audio) -> None:
        """Refuse a recording at `transform` that the fitted settings don't suit."""
        check_bandwidth(audio.name, audio.sample_rate, self.bandwidth_)

    def _title(self) -> str:
        """Return the name beside the progress bar."""
        return type(self).__name__

    def _transform(self, recordings: list[Audio]) -> np.ndarray:
        folder = cache_folder(self.memory, "features")
        key = folder and self._cache_key()
        shown = progress(recordings, self._title(), total=len(recordings))
        tasks = (delayed(self._extract)(audio, folder, key) for audio in shown)
        return object_array(Parallel(n_jobs=self.n_jobs)(tasks)).reshape(-1, 1)

    def _extract(self, audio: Audio, folder: str | None, key: str | None) -> Features:
        recipe = self.recipe_
        reader = Reader(audio, recipe.sample_rate, mono=recipe.averages_samples)
        if folder and key:
            return cached_features(folder, key, reader, recipe, self._blocks(reader))
        done, count = 0, 1 + reader.n_samples // recipe.hop_length
        for block in self._blocks(reader):
            if done == 0:
                values = np.empty((count, *block.shape[1:]), np.float32)
            values[done : done + len(block)] = block
            done += len(block)
        origin = audio.name, reader.fingerprint
        return Features(
            values[:done], recipe.frame_rate, audio.duration, *origin, recipe, audio.sample_rate
        )

    def _mapper(self) -> Mapper:
        """Return the `map` over a long recording's blocks. Users' code may not be thread-safe."""
        return map

    def _blocks(self, reader: Reader) -> Iterator[np.ndarray]:
        is_long = reader.n_samples * reader.n_channels > BLOCK_VALUES
        apply: Mapper = self._mapper() if is_long else map
        return apply(lambda block: self._kept_frames(*block), self._sample_blocks(reader))

    def _sample_blocks(self, reader: Reader) -> Iterator[tuple[np.ndarray, slice]]:
        reach = self.recipe_.reach
        blocks = Blocks(reach)
        # Long enough that the margins, which are computed twice, are a small part.
        size = max(BLOCK_VALUES // reader.n_channels // reach.hop, 4 * (reach.before + reach.after))
        for chunk in reader:
            if blocks.ready >= size:
                yield blocks.take()
            blocks.add(chunk[:, : reader.n_samples - blocks.n_samples])
        # A resampler may round the length the other way.
        blocks.add(np.zeros((reader.n_channels, reader.n_samples - blocks.n_samples), np.float32))
        yield blocks.take(last=True)

    def _open(self, X: RecordingsLike) -> list[Audio]:
        return [self._audio(item, f"recording {i}") for i, item in enumerate(as_list(X, "X"))]

    def _open_unseen(self, X: RecordingsLike) -> list[Audio]:
        """Open recordings for `transform`, and refuse those that don't suit the fitted settings."""
        check_is_fitted(self)
        recordings = self._open(X)
        for audio in recordings:
            self._check_channels(audio, self.recipe_)
            self._check_unseen(audio)
        return recordings

    def _audio(self, item: AudioLike, name: str) -> Audio:
        if isinstance(item, np.ndarray) and item.dtype.kind in "OU" and item.shape == (1,):
            item = item[0]  # a table with one column
        if isinstance(item, str | os.PathLike | Recording | Audio):
            return open_audio(item, name)
        if np.ndim(item) == 0 or self.sample_rate is None:
            raise InputError(
                f"{name} is a {type(item).__name__}. Each item of X is a path or a "
                "Recording(samples, sample_rate); a bare array needs the featurizer's sample_rate."
            )
        try:
            recording = Recording(np.asarray(item), self.sample_rate)
        except AudioError as error:
            raise AudioError(f"{name}: {error}") from None
        return open_audio(recording, name)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags
