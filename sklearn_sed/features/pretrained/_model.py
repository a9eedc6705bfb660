"""Embeddings from any model that takes windows of audio."""

from __future__ import annotations

import os
from functools import lru_cache
from typing import ClassVar

import numpy as np

from ..._audio import Audio, check_channel
from ..._core import TargetsLike
from ..._utils import MAX_SAMPLE_RATE, MemoryLike, PathLike, check_number
from ...exceptions import InputError
from .._rates import common_rate
from ._base import Embedding, ModelSource
from ._encoder import Encoder, callable_encoder
from ._finding import portable_name
from ._huggingface import huggingface_classifier, huggingface_encoder
from ._onnx import onnx_encoder
from ._tflite import tflite_encoder
from ._weights import checksum, model_path, verify
from ._windows import ModelRecipe
from ._yamnet_file import is_yamnet
from ._yamnet_windows import yamnet_encoder

_MAX_WINDOW = 120  # seconds


class ModelEmbedding(Embedding):
    """Embeddings from a frozen model, of shape ``(frames, size, 1)``.

    The model runs on overlapping windows, and each frame lies at the centre of what it describes.
    Any number of channels is accepted: each is embedded, and the results are averaged.

    Parameters
    ----------
    model : str, path or callable
        A Hugging Face name or folder (Whisper, the wav2vec 2.0 family, or an audio spectrogram
        transformer), or an ``.onnx`` or ``.tflite`` file that takes samples (BirdNET, Perch).
        YAMNet's file gives its last layer, one vector for each 0.96 s. A callable takes a float32
        ``(batch, samples)`` array, or a tensor if it is a torch module, and returns
        ``(batch, size)``, or ``(batch, steps, size)`` with steps that divide the window evenly.
    sample_rate : int, optional
        The rate that the model expects, if it can't be told. For a callable, by default the rate
        of most recordings at `fit`.
    window_duration : float, optional
        Seconds in a window, if the model leaves that open. By default 5 for the wav2vec 2.0 family
        and 1 for a callable.
    hop_duration : float, optional
        Spacing of frames, in seconds. By default that of the model's steps or, if it gives one
        vector a window, a quarter of the window but at most 1.
    output : str or int, optional
        The name of a file's output or inner tensor; by default its embedding. For a Hugging Face
        model the number of a layer; by default the mean of all layers, each standardized.
    absolute_levels : bool, default=False
        Keep the recordings' levels. By default each window is scaled to one level, so that a
        recorder's gain doesn't matter.
    channel : int, optional
        Use only this channel, counted from 0. Mono recordings are used as they are.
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

    source_parameter = "model"
    hop_duration: float | None  # type: ignore[assignment]
    recipe_: ModelRecipe
    _classifies: ClassVar[bool] = False

    def __init__(
        self,
        model: ModelSource,
        *,
        sample_rate: int | None = None,
        window_duration: float | None = None,
        hop_duration: float | None = None,
        output: str | int | None = None,
        absolute_levels: bool = False,
        channel: int | None = None,
        n_jobs: int | None = None,
        memory: MemoryLike = None,
    ) -> None:
        self.model = model
        self.sample_rate = sample_rate
        self.window_duration = window_duration
        self.hop_duration = hop_duration
        self.output = output
        self.absolute_levels = absolute_levels
        self.channel = channel
        self.n_jobs = n_jobs
        self.memory = memory

    def compute(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        """Turn ``(channels, n)`` samples, at the fitted rate, into ``(frames, size, 1)``."""
        return self._kept_frames(samples, slice(None))

    def response(self) -> np.ndarray:
        """Return part of the embedding of a fixed noise, to check a callable at loading."""
        return _response(self._fitted_encoder(), self.recipe_.window).mean(axis=0)[:256]

    def _kept_frames(self, samples: np.ndarray, keep: slice) -> np.ndarray:
        check_channel("The audio", len(samples), self.recipe_.channel)
        return self.recipe_.embed(samples, self._fitted_encoder(), keep)

    def _fitted_encoder(self) -> Encoder:
        return self._encoder(self.recipe_.name, self.recipe_.sha256, self.recipe_.output)

    def _encoder(self, name: str, sha256: str | None, output: str | int | None) -> Encoder:
        if callable(self.model):
            return callable_encoder(self.model, name)
        return _loaded(self.model, name, str(sha256), output, self._classifies)  # type: ignore[arg-type]

    def _plan(self, recordings: list[Audio], y: TargetsLike | None) -> ModelRecipe:
        if isinstance(self.model, str | os.PathLike):
            name, sha256 = str(portable_name(self.model)), checksum(model_path(self.model))
        elif callable(self.model) and not isinstance(self.model, type):
            name, sha256 = getattr(self.model, "__name__", type(self.model).__name__), None
        else:
            raise InputError(f"model must be a name, a path or a callable, got {self.model!r:.80}.")
        encoder = self._encoder(name, sha256, self.output)
        rate = self._rate(encoder, recordings)
        window = self._window(encoder, rate)
        steps = len(_response(encoder, window))
        first, step = encoder.timing or (window / steps / 2, window / steps)
        hop = round(step) if steps > 1 else self._usual_hop(window, rate)
        if self.hop_duration is not None:
            longest = window / rate  # beyond it, some audio would be in no window
            hop = round(rate * check_number(self.hop_duration, "hop_duration", 1 / rate, longest))
        return ModelRecipe(
            rate,
            max(1, hop),
            None,
            name=name,
            sha256=sha256,
            scaling="none" if self.absolute_levels else encoder.scaling,
            output=self.output,
            window=window,
            steps=steps,
            first=first,
            step=step,
        )

    def _usual_hop(self, window: int, rate: int) -> int:
        return min(rate, window // 4)

    def _rate(self, encoder: Encoder, recordings: list[Audio]) -> int:
        rate = encoder.sample_rate if self.sample_rate is None else self.sample_rate
        if rate is None and not callable(self.model):
            raise InputError(
                f"{encoder.name} doesn't tell the rate that it expects. Set sample_rate to it."
            )
        if encoder.timing and rate != encoder.sample_rate:
            raise InputError(
                f"{encoder.name} takes {encoder.sample_rate} Hz, so sample_rate can't be {rate}. "
                "Leave it out: recordings are resampled."
            )
        rate = common_rate(recordings) if rate is None else rate
        return int(check_number(rate, "sample_rate", 1, MAX_SAMPLE_RATE))

    def _window(self, encoder: Encoder, rate: int) -> int:
        if self.window_duration is None and encoder.window:
            return encoder.window
        seconds = encoder.usual_duration if self.window_duration is None else self.window_duration
        if seconds is None:
            raise InputError(f"{encoder.name} takes windows of any length. Set window_duration.")
        shortest = (2 * encoder.timing[0] + 2 if encoder.timing else 2) / rate
        window = round(rate * check_number(seconds, "window_duration", shortest, _MAX_WINDOW))
        if encoder.window not in (None, window):
            raise InputError(
                f"{encoder.name} takes {encoder.window} samples, but window_duration={seconds} is "
                f"{window} at {rate} Hz. Leave it out, or change sample_rate."
            )
        return window


def _response(encoder: Encoder, window: int) -> np.ndarray:
    # The legacy generator's numbers never change.
    return encoder(np.random.RandomState(0).normal(0, 0.05, (1, window)).astype(np.float32))[0]


@lru_cache(maxsize=4)
def _loaded(
    source: PathLike, name: str, sha256: str, output: str | int | None, classifies: bool
) -> Encoder:
    path = model_path(source)
    verify(path, name, sha256)
    if path.is_dir() and classifies:
        return huggingface_classifier(path, name)
    if path.is_dir():
        return huggingface_encoder(path, name, output)
    with open(path, "rb") as file:
        is_tflite = file.read(8)[4:] == b"TFL3" or path.suffix.lower() == ".tflite"
    if is_tflite and is_yamnet(path):
        return yamnet_encoder(path, name, classifies)
    return (tflite_encoder if is_tflite else onnx_encoder)(path, name, output, classifies)
