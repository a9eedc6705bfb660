"""A union whose featurizers share the reading, resampling and Fourier transform of the audio."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np
import torch
from sklearn import pipeline
from sklearn.base import BaseEstimator

from .._core import Features, TargetsLike
from .._utils import object_array
from ..runtime import Reach
from ._spectral import SpectralFeaturizer, SpectralRecipe, compute_together
from ._types import RecordingsLike


class FeaturizerUnion(pipeline.FeatureUnion):
    """A :class:`~sklearn.pipeline.FeatureUnion` that goes over each recording once.

    It has the same parameters and results. Built-in spectral featurizers that follow each other,
    with the same sample rate and hop, share the reading and resampling. If their frames are equal
    too, they share the Fourier transform. One that has a `memory` works alone, as does any other
    transformer.
    """

    def fit_transform(
        self, X: RecordingsLike, y: TargetsLike | None = None, **params: Any
    ) -> np.ndarray:
        """Call :meth:`fit` and :meth:`transform`."""
        if params:  # only scikit-learn knows which method each of them is for
            return super().fit_transform(X, y, **params)
        return self.fit(X, y).transform(X)

    def transform(self, X: RecordingsLike, **params: Any) -> np.ndarray:
        """Return an object array with a row for each recording, and each transformer's columns."""
        joined = copy.copy(self)
        joined.transformer_list = []
        for clock, run in groupby(self.transformer_list, lambda step: _shared_clock(step[1])):
            steps = list(run)
            if clock and len(steps) > 1:
                steps = [(steps[0][0], _Joint([featurizer for _, featurizer in steps]))]
            joined.transformer_list += steps
        return pipeline.FeatureUnion.transform(joined, X, **params)


def make_union(*transformers: BaseEstimator, n_jobs: int | None = None) -> FeaturizerUnion:
    """Return a :class:`FeaturizerUnion`, with steps named as scikit-learn's ``make_union`` does.

    Parameters
    ----------
    *transformers : featurizers
    n_jobs : int, optional
        Featurizers to run in parallel; those that share their work count as one.

    Returns
    -------
    FeaturizerUnion
    """
    return FeaturizerUnion(pipeline.make_union(*transformers).transformer_list, n_jobs=n_jobs)


def _shared_clock(step: object) -> tuple[int, int] | None:
    """Return a step's sample rate and hop, or None if it must work alone."""
    if (
        isinstance(step, SpectralFeaturizer)
        and hasattr(step, "recipe_")
        and step.memory is None
        and step._uses_recipe
        and type(step).transform is SpectralFeaturizer.transform
        and not step.recipe_.averages_samples
    ):
        return step.sample_rate_, step.hop_length_
    return None


@dataclass(frozen=True, kw_only=True)
class _JointRecipe(SpectralRecipe):
    """The flattened values of several recipes, side by side."""

    parts: tuple[SpectralRecipe, ...]

    @property
    def reach(self) -> Reach:
        reaches = [part.reach for part in self.parts]
        before, after = max(r.before for r in reaches), max(r.after for r in reaches)
        return Reach(self.hop_length, before, after, start=max(r.start for r in reaches))

    def compute(self, samples: torch.Tensor) -> torch.Tensor:
        runs = groupby(self.parts, lambda part: part.spectrum_settings)
        parts = [values for _, run in runs for values in compute_together(list(run), samples)]
        return torch.cat([values.flatten(1) for values in parts], dim=1)[:, :, None]


class _Joint(SpectralFeaturizer):
    """Fitted featurizers on one clock, run as one."""

    def __init__(self, members: list[SpectralFeaturizer]) -> None:
        self.members = members
        self.n_jobs = next((member.n_jobs for member in members if member.n_jobs), None)
        parts = tuple(member.recipe_ for member in members)
        rate, hop, length = parts[0].sample_rate, parts[0].hop_length, parts[0].frame_length
        self.recipe_ = _JointRecipe(rate, hop, None, frame_length=length, parts=parts)

    def transform(self, X: RecordingsLike) -> np.ndarray:
        recordings = self.members[0]._open_unseen(X)
        for member in self.members[1:]:
            member._open_unseen(recordings)
        shapes = [_frame_shape(member.recipe_) for member in self.members]
        ends = np.cumsum([math.prod(shape) for shape in shapes])

        def split(joint: Features) -> list[Features]:
            parts = zip(np.split(joint.values, ends[:-1], 1), shapes, self.members, strict=True)
            return [
                replace(joint, values=values.reshape(-1, *shape), recipe=member.recipe_)
                for values, shape, member in parts
            ]

        columns = [one for joint in self._transform(recordings)[:, 0] for one in split(joint)]
        return object_array(columns).reshape(-1, len(self.members))

    def _title(self) -> str:
        return ", ".join(member._title() for member in self.members)


@lru_cache(maxsize=16)
def _frame_shape(recipe: SpectralRecipe) -> tuple[int, ...]:
    """Return the bins and channels of its features."""
    silence = torch.zeros(recipe.n_channels or 1, 1, dtype=torch.float32, device="cpu")
    return recipe.compute(silence).shape[1:]
