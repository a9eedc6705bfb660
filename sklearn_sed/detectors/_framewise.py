"""What the detectors that score one frame at a time share."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator

import numpy as np

from .._corpus import Corpus, FrameReader, blocks
from ..exceptions import InputError
from ..runtime import Outputs
from ._feature_detector import FeatureDetector, ScoreWindows


class FramewiseDetector(FeatureDetector):
    """Base class. A detector adds `_learn` and `_score_frames`."""

    def _score_frames(self, reader: FrameReader, frames: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _audible_scores(self, reader: FrameReader, frames: np.ndarray) -> np.ndarray:
        scores = self._score_frames(reader, frames).astype(np.float32)
        return scores * reader.is_audible(frames)[:, None]

    def _outputs(self, readers: Iterable[FrameReader]) -> Iterator[Outputs]:
        for reader in readers:
            parts = [self._audible_scores(reader, frames) for frames in blocks(reader.length)]
            yield {"values": np.concatenate(parts)}

    def _runner(self) -> tuple[ScoreWindows, None, int]:
        def run(readers: list[FrameReader], frames: np.ndarray) -> Outputs:
            return {"values": self._audible_scores(readers[0], frames[0])[None]}

        return run, None, getattr(self, "context_", 0)

    def _check_labels(self, corpus: Corpus) -> None:
        name, labels = type(self).__name__, np.array(corpus.classes, object)
        if only_tags := labels[corpus.tagged & (corpus.active_frames == 0)].tolist():
            raise InputError(
                f"{name} can't learn from tags, and {only_tags} have no timed event. Use a neural "
                "detector, such as make_detector()."
            )
        if corpus.tagged.any():
            warnings.warn(
                f"{name} can't learn from tags, so it leaves out the tags of "
                f"{labels[corpus.tagged].tolist()}. A neural detector would use them.",
                stacklevel=4,
            )
