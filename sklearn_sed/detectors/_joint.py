"""Localization and detection with one network."""

from __future__ import annotations

from typing import Any

from .._validation import draw_seeds
from ._corpus import Corpus
from ._seld import LocalizingCRNN


class JointCRNNSELD(LocalizingCRNN):
    """One CRNN with a detection head and a direction head, trained together."""

    _steps_for_ten_minutes = 4000

    def _learn(self, corpus: Corpus) -> dict[str, Any]:
        (seed,) = draw_seeds(self.random_state, 1)
        network = self._start(corpus, ["activity", "direction"], seed)
        history = self._train(network, corpus, seed, "seld")
        return {
            "module_": network,
            "history_": history,
            "block_frames_": self._block_frames(corpus),
        }
