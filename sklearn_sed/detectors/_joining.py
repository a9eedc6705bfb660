"""How much to trust a network on pretrained embeddings, beside those that learn from nothing."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.special import logit

from .._corpus import Corpus, hold_out
from ..exceptions import InputError
from ..nn import Network
from ._calibration import best_f1, sample_excerpts
from ._trainings import Trainings

HELD_OUT = 0.2
SHARES = np.linspace(0, 1, 11)
EVEN = 0.5
# A head with less than this share of the other's F1 must add more than averaging any two
# networks does, or it only dilutes.
LEAST_SKILL, LEAST_GAIN = 0.95, 0.03


def learn_share(
    corpus: Corpus,
    trainings: Trainings,
    member: Callable[[int, Corpus], Network],
    last: int,
    columns: tuple[list[int], list[int]],
) -> float:
    """Return the weight that the `last` member, the pretrained one, should have.

    On their own training data both look perfect, so it and the first are trained without some
    recordings, and compared on those.
    """
    try:
        held = hold_out(corpus, HELD_OUT, trainings.groups, trainings.seeds(1)[0])
    except InputError:
        return EVEN
    rest, test = corpus.split(held)
    if corpus.lacks_background.any() or not test.active_frames.any():
        return EVEN  # nothing to compare them on
    networks = member(0, rest), member(last, rest)
    excerpts, odds = sample_excerpts(test), []
    for network, own in zip(networks, columns, strict=True):
        outputs = trainings.scores([network], own, (excerpt.reading for excerpt in excerpts))
        odds.append(logit(np.concatenate(list(outputs)).clip(1e-6, 1 - 1e-6)))
    mixed = ((1 - share) * odds[0] + share * odds[1] for share in SHARES)
    return choose_share(np.array([best_f1(own, excerpts)[0] for own in mixed]))


def choose_share(scores: np.ndarray) -> float:
    """Return a weight, given the held-out F1 at each of `SHARES`."""
    if scores.max() < scores[0] + LEAST_GAIN and scores[-1] < LEAST_SKILL * scores[0]:
        return 0.0
    # A mean of the good shares: the single best one would follow the noise of a small sample.
    weights = np.exp((scores - scores.max()) / 0.01)
    return round(float(weights @ SHARES / weights.sum()), 2)
