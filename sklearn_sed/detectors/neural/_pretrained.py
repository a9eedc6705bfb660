"""How much a network on pretrained embeddings counts, beside those trained from scratch."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.special import logit

from ..._corpus import Corpus, hold_out
from ...exceptions import InputError
from ...nn import Job
from .._calibration import best_f1, sample_excerpts
from ._members import frame_scores
from ._trainer import Trainer

HELD_OUT = 0.2
SHARES = np.linspace(0, 1, 11)
# A head with less than this share of the other's F1 must add more than averaging any two
# networks does, or it only dilutes.
LEAST_SKILL, LEAST_GAIN = 0.95, 0.03


def learn_share(
    corpus: Corpus, trainer: Trainer, train_pair: Callable[[Corpus], list[Job]], seed: int
) -> tuple[float, str]:
    """Return the pretrained network's weight, and the reason.

    On their training data both networks look perfect, so they are compared on held-out recordings.
    """
    unmeasured = 0.5, "no labelled recordings can be held out"
    try:
        rest, test = corpus.split(hold_out(corpus, HELD_OUT, trainer.groups, seed))
    except InputError:
        return unmeasured
    if corpus.lacks_background.any() or not test.active_frames.any():
        return unmeasured
    history, excerpts = trainer.history, sample_excerpts(test)
    scores = [frame_scores(trainer, job, (e.reader for e in excerpts)) for job in train_pair(rest)]
    trainer.history = history  # the trial networks aren't part of the model
    scratch, pretrained = (logit(np.vstack(list(s)).clip(1e-6, 1 - 1e-6)) for s in scores)
    f1 = [best_f1((1 - share) * scratch + share * pretrained, excerpts)[0] for share in SHARES]
    return choose_share(np.array(f1)), "the best on held-out recordings"


def choose_share(scores: np.ndarray) -> float:
    """Return a weight, given the held-out F1 at each of `SHARES`."""
    if scores.max() < scores[0] + LEAST_GAIN and scores[-1] < LEAST_SKILL * scores[0]:
        return 0.0
    # A mean of the good shares: the single best one would follow the noise of a small sample.
    weights = np.exp((scores - scores.max()) / 0.01)
    return round(float(weights @ SHARES / weights.sum()), 2)
