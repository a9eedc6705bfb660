"""The decoding settings of a detector or an exported model."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from typing import overload

import numpy as np

from .._core import Events, FrameScores, Label, as_list
from .._utils import check_number, object_array
from ..exceptions import InputError
from ._decoding import decode
from ._postprocessing import postprocess
from ._thresholding import SETTINGS, Decoding

Setting = float | Mapping[Label, float] | None  # for all classes, by class, or the default
_LIMITS = {"threshold": 1, "edge_level": 0.99, "bout_weight": 0.9}


class DecodingMixin:
    """Turns frame scores into events. A subclass adds `default_decoding_`."""

    threshold: Setting
    smoothing: Setting
    min_duration: Setting
    min_gap: Setting
    edge_level: Setting
    median_filter: Setting
    default_decoding_: dict[Label, Decoding]
    _settings: tuple[str, ...] = SETTINGS  # the fields of `Decoding` that are its parameters

    @property
    def decoding_(self) -> dict[Label, Decoding]:
        """The settings in force for each class, by which its scores become events."""
        return self._decoding(self.default_decoding_)

    @property
    def localizes(self) -> bool:
        """Whether its events have directions."""
        return False

    @property
    def smooths_log_odds(self) -> bool:
        """Whether smoothing averages the scores' log odds, and not the scores."""
        return False

    @overload
    def decode(self, scores: FrameScores) -> Events: ...
    @overload
    def decode(self, scores: Iterable[FrameScores]) -> np.ndarray: ...
    def decode(self, scores: FrameScores | Iterable[FrameScores]) -> Events | np.ndarray:
        """Turn frame scores into events, with the current decoding parameters.

        Parameters
        ----------
        scores : sequence of FrameScores, or one FrameScores

        Returns
        -------
        object array of Events, or one Events
        """
        settings = self.decoding_
        if isinstance(scores, FrameScores):
            return self._decode(scores, settings)
        return object_array([self._decode(item, settings) for item in as_list(scores, "scores")])

    @overload
    def postprocess(self, scores: FrameScores) -> FrameScores: ...
    @overload
    def postprocess(self, scores: Iterable[FrameScores]) -> np.ndarray: ...
    def postprocess(self, scores: FrameScores | Iterable[FrameScores]) -> FrameScores | np.ndarray:
        """Apply every decoding parameter but the threshold to frame scores.

        At any threshold, the runs of frames above it are the events that :meth:`decode` finds
        with that threshold. Directions and band levels are left out.

        Parameters
        ----------
        scores : sequence of FrameScores, or one FrameScores

        Returns
        -------
        object array of FrameScores, or one FrameScores
        """
        settings = self.decoding_

        def process(item: FrameScores) -> FrameScores:
            _check_scores(item, settings, "postprocess")
            return postprocess(item, settings, log_odds=self.smooths_log_odds)

        if isinstance(scores, FrameScores):
            return process(scores)
        return object_array([process(item) for item in as_list(scores, "scores")])

    def _decoding(self, defaults: dict[Label, Decoding]) -> dict[Label, Decoding]:
        def pick(name: str, label: Label) -> float:
            value = getattr(self, name)
            if isinstance(value, Mapping):
                value = value.get(label)
            if value is None:
                return getattr(defaults[label], name)
            return check_number(value, name, 0, _LIMITS.get(name, np.inf))

        for name in self._settings:
            # A fold may lack a class, so warn only if none of the labels is known.
            value = getattr(self, name)
            if isinstance(value, Mapping) and value and not value.keys() & defaults.keys():
                warnings.warn(
                    f"{name} names {list(value)}, but the classes are {list(defaults)}.",
                    stacklevel=2,
                )
        return {
            c: d._replace(**{name: pick(name, c) for name in self._settings})
            for c, d in defaults.items()
        }

    def _decode(self, scores: FrameScores, settings: dict[Label, Decoding]) -> Events:
        _check_scores(scores, settings, "decode")
        return decode(scores, settings, log_odds=self.smooths_log_odds)


def _check_scores(scores: object, settings: dict[Label, Decoding], method: str) -> None:
    if not isinstance(scores, FrameScores) or not settings.keys() >= set(scores.classes):
        raise InputError(
            f"{method} takes FrameScores of the classes {list(settings)}, as predict_proba "
            f"returns them; got {getattr(scores, 'classes', type(scores).__name__)}."
        )
    # The first and the last frame may be cut short.
    if scores.edges is not None:
        lengths = np.diff(scores.edges)[1:-1] * scores.frame_rate
        if not np.allclose(lengths, 1, atol=0.25):
            raise InputError(f"{method} needs frames of equal length, and these scores' differ.")
