"""Spending a detector's `latency`: on its frames, on resampling, and the rest on its network."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NoReturn

from ..._core import same_rate
from ..._corpus import Corpus, Layout, StreamLayout
from ..._utils import TOLERANCE, check_number, spelled
from ...exceptions import InputError
from ...features import AudioRecipe
from ...nn import TrainingPlan
from ...runtime import RESAMPLING_REACH, Decoding
from ._planning import Architecture

# The model looks ahead by up to this share of the latency. In the rest, a stream collects audio and
# a score rises, so that a sound's start is also reported within about the latency.
LOOK_AHEAD_SHARE = 0.6
CONFIRMATION_SHARE = 0.16  # for which a score must stay high before a start is announced
# A GRU that answers later than this blurs the edges of events, unless they are long anyway.
SHARP_DELAY = 5  # steps
EDGE_LEVEL = 0.35  # lower than usual, since a one-way network's scores rise late
CROP_COST = 1.1  # over the two-way network's, mostly since a crop is extended by the delay
LOWEST_USUAL_RATE = 8000  # Hz; audio is seldom resampled from less


class LatencyBudget:
    """Refuses features that need more than `latency` seconds, and plans a network for the rest."""

    def __init__(self, latency: float, layout: Layout) -> None:
        self.latency = _checked(latency)
        self._rate = layout.frame_rate
        if any(recipe.pretrained for recipe in layout.recipes):
            refuse_pretrained()
        needs = [_look_ahead(stream, layout.frame_rate) for stream in layout.streams]
        self._features, self._resampling = max(needs, key=sum)
        self._fixed = self._features + self._resampling
        if self._fixed > self.latency + TOLERANCE:
            raise InputError(
                f"{spelled('latency')} is {self.latency:g} s, but the features alone look "
                f"{self._features:.3g} s ahead, and resampling {self._resampling:.2g} s. Allow at "
                f"least {math.ceil(100 * self._fixed) / 100:g} s, or shorten the featurizer's "
                "frame_duration, hop_duration or context."
            )
        # A step's first frame waits for the others, so this counts that frame too.
        self._frames = 1 + max(0, int((LOOK_AHEAD_SHARE * self.latency - self._fixed) * self._rate))

    @property
    def architecture(self) -> Architecture:
        crops = round(Architecture().crops / CROP_COST)
        return Architecture(crops, longest_step=max(1, self._frames / 2))

    def spend(self, plan: TrainingPlan, corpus: Corpus) -> TrainingPlan:
        """Return the plan with the network's delay."""
        pool = plan.time_pool
        shortest = min(timing.typical for timing in corpus.timings) * self._rate / pool
        useful = min(max(SHARP_DELAY, shortest / 2), plan.block_frames / pool / 4)
        delay = max(0, int(min(self._frames // pool - 1, useful)))
        network = ((delay + 1) * pool - 1) / self._rate
        if (total := self._fixed + network) > self.latency + TOLERANCE:
            raise InputError(
                f"With time_pool={pool}, the model would look {total:.3g} s ahead, but "
                f"{spelled('latency')} is {self.latency:g} s. Lower time_pool, or leave it out."
            )
        reason = (
            f"looks {total:.2f} s ahead: features {self._features:.2f}, "
            f"resampling {self._resampling:.2f}, network {network:.2f}"
        )
        reasons = {"latency": reason, **plan.reasons}
        return replace(plan, latency=self.latency, delay=delay, reasons=reasons)


def refuse_pretrained() -> NoReturn:
    raise InputError(
        "A pretrained model judges seconds of audio at once, so it doesn't go with "
        f"{spelled('latency')}. Leave out one of the two."
    )


def prompt_decoding(decoding: Decoding, latency: float) -> Decoding:
    """Return the decoding with which a stream announces a start within about the latency."""
    seconds = min(decoding.min_duration, CONFIRMATION_SHARE * _checked(latency))
    return decoding._replace(min_duration=seconds, confirmation=seconds, edge_level=EDGE_LEVEL)


def _checked(latency: float) -> float:
    return check_number(latency, "latency", 0, 600, above=True)


def _look_ahead(stream: StreamLayout, clock_rate: float) -> tuple[float, float]:
    """Return the seconds of later audio that a frame's features need, and that resampling does."""
    # A slow stream's nearest frame may lie ahead.
    frames = 0.0 if same_rate(stream.frame_rate, clock_rate) else 0.5
    if not isinstance(recipe := stream.recipe, AudioRecipe):  # the user's own arrays
        return frames / stream.frame_rate, 0.0
    resampling = RESAMPLING_REACH / min(recipe.sample_rate, LOWEST_USUAL_RATE)
    return (frames + recipe.reach.after) / stream.frame_rate, resampling
