"""A feature stream's settings, and what can be done to its values."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from ..runtime import Reach
from ._types import ArrayT


class Symmetry(NamedTuple):
    """``audio[order]`` is what `array` records when a source moves from ``d`` to ``matrix @ d``."""

    order: np.ndarray
    matrix: np.ndarray
    array: tuple[tuple[float, ...], ...] | str | None  # microphone positions, or "foa"


@dataclass(frozen=True)
class Recipe:
    """The recipe of values that we know nothing about: they can only be masked.

    A kind of feature subclasses this, and overrides what is valid for it. Values have the axes
    ``(..., channels, frames, bins)``.
    """

    banded: ClassVar[bool] = False  # bins are frequency bands, so convolutions may slide over them
    spatial: ClassVar[bool] = True  # it may tell a direction
    directions_only: ClassVar[bool] = False  # in a localizer, only the direction head reads it
    maskable: ClassVar[bool] = True  # a gap in the bins looks like a missing band
    physical: ClassVar[bool] = False  # it can be mixed, and played faster or slower
    pretrained: ClassVar[bool] = False  # a network's embedding, which trains apart from the rest

    @property
    def level_channels(self) -> int:
        """How many of the first channels are one microphone's band levels each."""
        return 0

    def levels(self, values: ArrayT) -> ArrayT:
        """Return band levels in dB, in an array or tensor like `values`.

        Only a recipe with a `gain_response` has them.
        """
        raise NotImplementedError

    def store_levels(self, values: np.ndarray, levels: np.ndarray) -> None:
        """Change `values`, in place, to have these levels."""
        raise NotImplementedError

    def band_corners(self) -> np.ndarray:
        """Return the frequencies at which band ``k`` begins, peaks and ends: ``[k : k + 3]``."""
        raise NotImplementedError

    def gain_response(self) -> np.ndarray | None:
        """Return how much each ``(bins, channels)`` value rises with 1 dB of gain, if any does."""
        return None

    def mix(
        self, own: np.ndarray, other: np.ndarray, share: np.ndarray, corners: np.ndarray
    ) -> np.ndarray:
        """Return the values, apart from the levels, of two sounds played together.

        `other` has this `share` of the power in each of the bands that `corners` describes.
        """
        return own

    def symmetries(self) -> list[Symmetry]:
        """Return the symmetries of the array behind these values, as far as they reveal it."""
        return []

    def can_swap(self, symmetry: Symmetry) -> bool:
        return False

    def swap(self, values: np.ndarray, symmetry: Symmetry) -> np.ndarray:
        """Return the ``(channels, frames, bins)`` values of the turned or mirrored scene."""
        return values


@dataclass(frozen=True)
class AudioRecipe(Recipe):
    """The settings that every featurizer chooses at `fit`."""

    sample_rate: int
    hop_length: int
    n_channels: int | None  # None: any number
    channel: int | None = field(default=None, kw_only=True)  # the only one to use

    @property
    def frame_rate(self) -> float:
        return self.sample_rate / self.hop_length

    @property
    def highest_frequency(self) -> float:
        return self.sample_rate / 2

    @property
    def averages_samples(self) -> bool:
        """Whether the channels are averaged as they are read."""
        return False

    @property
    def downmix_frames(self) -> int:
        """How many of the earlier frames in `reach` are needed only to merge several channels."""
        return 0

    def select_channel(self, samples: ArrayT) -> ArrayT:
        """Keep the chosen row of ``(channels, n)``, or the only one, or all if none is chosen."""
        return samples if self.channel is None else samples[: self.channel + 1][-1:]

    @property
    def reach(self) -> Reach:
        raise NotImplementedError


@dataclass(frozen=True)
class CustomRecipe(AudioRecipe):
    """The recipe of a user's featurizer."""

    context_frames: int

    @property
    def reach(self) -> Reach:
        return Reach(self.hop_length, self.context_frames, self.context_frames)


def shared_symmetries(recipes: list[Recipe]) -> list[Symmetry]:
    """Return the symmetries that can be applied to every stream, the identity first."""
    offered = max((recipe.symmetries() for recipe in recipes), key=len)
    return [one for one in offered if all(recipe.can_swap(one) for recipe in recipes)]
