"""Predicting with an exported model."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from .._audio import Audio, open_recordings
from .._core import Events, FrameScores, Label, Recording, in_time_order
from .._utils import PathLike, check_count, object_array
from ..exceptions import InputError, MissingFileError, ModelFileError
from ._decoding import StreamingDecoder
from ._min_scores import keep_above
from ._mixin import DecodingMixin, Setting
from ._onnx_file import FORMAT, read_chain, split_file
from ._scorers import score_in_parts, score_recording
from ._stages import Chain, Extractor
from ._thresholding import SETTINGS, Decoding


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
        main, entries = split_file(Path(path).read_bytes())
        if "sklearn_sed" not in entries:
            raise ModelFileError(f"{path} is an ONNX file, but not one from export_onnx.")
        if int(entries["format"]) > FORMAT:
            raise ModelFileError(
                f"{path} is from the newer sklearn_sed {entries['sklearn_sed']}: upgrade this one."
            )
        return OnnxModel(main, entries, n_threads)
    except InputError:
        raise
    except Exception as error:  # onnxruntime's errors have no common class
        raise ModelFileError(
            f"{path} is damaged, was rewritten by another tool, or is not a file from export_onnx "
            f"({error!s:.200}). Copy or export it again."
        ) from error


def is_foreign_onnx(path: PathLike) -> bool:
    """Whether a file is an ONNX model that `export_onnx` didn't write, such as BirdNET."""
    try:
        return "sklearn_sed" not in split_file(Path(path).read_bytes())[1]
    except Exception:  # `load_onnx` says what is wrong with it
        return False


class OnnxModel(DecodingMixin):
    """An exported pipeline, as :func:`load_onnx` returns it.

    Attributes
    ----------
    classes_ : array of labels
    sample_rate_ : int
        All audio is resampled to it.
    min_scores_ : dict of float by label
        Events that score lower are left out. It is empty unless thresholds were exported.
    threshold, smoothing, min_duration, min_gap, edge_level, median_filter : float or dict by label
        How scores become events, as on a detector. None stands for the exported value.
    """

    def __init__(
        self, main: bytes, entries: Mapping[str, str], n_threads: int | None = None
    ) -> None:
        def metadata(key: str) -> Any:  # parsed one by one: other tools' entries need not be JSON
            return json.loads(entries[key])

        self._source = main, entries, n_threads
        self._chain = read_chain(metadata, main, n_threads)
        self._log_odds, self._localizes = metadata("smooths_log_odds"), metadata("localizes")
        self.classes_ = object_array(self._chain.classes)
        self.sample_rate_ = metadata("sample_rate")
        settings = map(Decoding, *(metadata(name) for name in Decoding._fields if name in entries))
        self.default_decoding_ = dict(zip(self._chain.classes, settings, strict=True))
        vars(self).update(dict.fromkeys(SETTINGS))
        lowest = zip(self._chain.classes, json.loads(entries.get("min_score", "[]")), strict=False)
        self.min_scores_ = {label: np.inf if value is None else value for label, value in lowest}

    @property
    def localizes(self) -> bool:
        """Whether its events have directions."""
        return self._localizes

    @property
    def smooths_log_odds(self) -> bool:
        """Whether smoothing averages the scores' log odds, and not the scores."""
        return self._log_odds

    def get_params(self, deep: bool = True) -> dict[str, Setting]:
        """Return the decoding settings."""
        return {name: getattr(self, name) for name in SETTINGS}

    def set_params(self, **params: Setting) -> Self:
        """Change decoding settings, and return the model."""
        if unknown := sorted(params.keys() - set(SETTINGS)):
            raise InputError(
                f"An ONNX model can't change {unknown[0]}; it takes {', '.join(SETTINGS)}."
            )
        vars(self).update(params)
        return self

    def predict(self, X: Iterable[PathLike | Recording | Audio]) -> np.ndarray:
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
        return object_array([self._events(audio, settings) for audio in open_recordings(X)])

    def predict_proba(self, X: Iterable[PathLike | Recording | Audio]) -> np.ndarray:
        """Score every frame.

        Parameters
        ----------
        X : sequence of paths or Recording

        Returns
        -------
        object array of shape (n_recordings,)
            One :class:`~sklearn_sed.FrameScores` a recording.
        """
        return object_array([score_recording(self._chain, audio) for audio in open_recordings(X)])

    def stages(self, extractors: Sequence[Extractor] = ()) -> Chain:
        """Return the steps from samples to scores, for streams."""
        return self._chain

    def _events(self, audio: Audio, settings: dict[Label, Decoding]) -> Events:
        chain = self._chain
        decoder = StreamingDecoder(chain.classes, chain.frame_rate, settings, self._log_odds)
        events = [event for part in score_in_parts(chain, audio) for event in decoder.push(part)]
        return in_time_order(keep_above(events + decoder.close(audio.duration), self.min_scores_))

    def _decode(self, scores: FrameScores, settings: dict[Label, Decoding]) -> Events:
        return keep_above(super()._decode(scores, settings), self.min_scores_)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), self._source, self.get_params()

    def __repr__(self) -> str:
        return f"OnnxModel(classes={list(self.classes_)}, sample_rate={self.sample_rate_})"
