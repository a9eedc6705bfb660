"""Predicting with an exported model."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from .._audio import Audio, Reader, open_audio
from .._core import Events, FrameScores, Label, Recording, as_list, in_time_order
from .._utils import PathLike, check_count, object_array
from ..exceptions import InputError, MissingFileError, ModelFileError
from ._decoder import DecodingMixin
from ._decoding import Decoding
from ._following import Follower
from ._onnx_file import FORMAT, open_session, read_chain
from ._scorers import Scorer, excerpt
from ._stages import Chain, Extractor
from ._windows import Outputs


def load_onnx(path: PathLike, *, n_threads: int | None = None) -> OnnxModel:
    """Open a file that :func:`~sklearn_sed.io.export_onnx` wrote. It needs no torch.

    Parameters
    ----------
    path : path
    n_threads : int, optional
        By default ``OMP_NUM_THREADS`` or, if that isn't set, every core.

    Returns
    -------
    OnnxModel
    """
    if not os.path.isfile(path):
        raise MissingFileError(f"{path} is not a file. Check the path.")
    n_threads = None if n_threads is None else check_count(n_threads, "n_threads")
    try:
        entries = open_session(os.fspath(path), 1, optimize=False).get_modelmeta()
        entries = entries.custom_metadata_map
        if "sklearn_sed" not in entries:
            raise ModelFileError(f"{path} is an ONNX file, but not one from export_onnx.")
        if int(entries["format"]) > FORMAT:
            raise ModelFileError(
                f"{path} is from the newer sklearn_sed {entries['sklearn_sed']}: upgrade this one."
            )
        return OnnxModel(entries, n_threads)
    except InputError:
        raise
    except Exception as error:  # onnxruntime's errors have no common class
        raise ModelFileError(
            f"{path} is damaged, or not a file from export_onnx ({error!s:.200}). Copy it again."
        ) from error


class OnnxModel(DecodingMixin):
    """An exported pipeline, as :func:`load_onnx` returns it.

    Attributes
    ----------
    classes_ : array of labels
    sample_rate_ : int
        All audio is resampled to it.
    localizes : bool
        Whether its events have directions.
    threshold, smoothing, min_duration, min_gap : float or dict by label
        How scores become events, as on a detector. None stands for the exported value.
    """

    def __init__(self, entries: Mapping[str, str], n_threads: int | None = None) -> None:
        self._source = entries, n_threads
        # Other tools add entries of their own, which need not be JSON.
        metadata = _Parsed(entries)
        self._chain = read_chain(metadata, n_threads)
        self._log_odds, self.localizes = metadata["smooths_log_odds"], metadata["localizes"]
        self.classes_, self.sample_rate_ = (
            object_array(self._chain.classes),
            metadata["sample_rate"],
        )
        settings = map(Decoding, *(metadata[name] for name in Decoding._fields))
        self.default_decoding_ = dict(zip(self._chain.classes, settings, strict=True))
        self.threshold = self.smoothing = self.min_duration = self.min_gap = None

    @property
    def smooths_log_odds(self) -> bool:
        """Whether smoothing averages the scores' log odds, and not the scores."""
        return self._log_odds

    @property
    def decoding_(self) -> dict[Label, Decoding]:
        """The threshold, smoothing, minimum duration and minimum gap in force for each class."""
        return self._decoding(self.default_decoding_)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the decoding settings."""
        return {name: getattr(self, name) for name in Decoding._fields}

    def set_params(self, **params: Any) -> Self:
        """Change decoding settings, and return the model."""
        if unknown := sorted(params.keys() - set(Decoding._fields)):
            raise InputError(
                f"An ONNX model can't change {unknown[0]}; it takes {', '.join(Decoding._fields)}."
            )
        vars(self).update(params)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Detect events. Memory doesn't grow with a recording's length.

        Parameters
        ----------
        X : sequence of paths or Recording

        Returns
        -------
        object array of shape (n_recordings,)
            One :class:`~sklearn_sed.Events` a recording, in order of onset.
        """
        settings = self.decoding_
        return object_array([self._events(audio, settings) for audio in _opened(X)])

    def predict_proba(self, X: Any) -> np.ndarray:
        """Score every frame.

        Parameters
        ----------
        X : sequence of paths or Recording

        Returns
        -------
        object array of shape (n_recordings,)
            One :class:`~sklearn_sed.FrameScores` a recording.
        """
        return object_array([self._scores(audio) for audio in _opened(X)])

    def stages(self, extractors: Sequence[Extractor] = ()) -> Chain:
        """Return the steps from samples to scores, for streams."""
        return self._chain

    def _events(self, audio: Audio, settings: dict[Label, Decoding]) -> Events:
        follower, events = Follower(self._chain, settings, self._log_odds), []
        for outputs in self._outputs(audio):
            events += follower.push(outputs, audio.duration)
        return in_time_order(events + follower.push({}, audio.duration, last=True))

    def _scores(self, audio: Audio) -> FrameScores:
        parts = list(self._outputs(audio))
        outputs = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return excerpt(self._chain, outputs, audio.duration)

    def _outputs(self, audio: Audio) -> Iterator[Outputs]:
        scorer = Scorer(self._chain, audio.sample_rate, audio.name)
        scorer.check_channels(audio.n_channels)
        return scorer.push(_chunks(audio))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._source, self.get_params()

    def __repr__(self) -> str:
        return f"OnnxModel(classes={list(self.classes_)}, sample_rate={self.sample_rate_})"


class _Parsed(dict[str, Any]):
    def __getitem__(self, key: str) -> Any:
        return json.loads(super().__getitem__(key))


def _chunks(audio: Audio) -> Iterator[tuple[np.ndarray, bool]]:
    missing = audio.n_samples
    for block in Reader(audio, audio.sample_rate, mono=False):
        missing -= block.shape[1]
        # Once, and not for each stream, undo the interleaving of a file's channels.
        yield np.ascontiguousarray(block), not missing


def _opened(X: Any) -> list[Audio]:
    recordings = []
    for index, item in enumerate(as_list(X, "X")):
        if isinstance(item, np.ndarray) and item.dtype.kind in "OU" and item.shape == (1,):
            item = item[0]  # a table with one column
        if not isinstance(item, str | os.PathLike | Recording):
            raise InputError(
                f"recording {index} is a {type(item).__name__}. Each item of X is a path or a "
                "Recording(samples, sample_rate)."
            )
        recordings.append(open_audio(item, f"recording {index}"))
    return recordings
