"""Finding recordings that are the same under different names."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from .._audio import Audio, Reader, read_excerpts

_EXCERPT = 512  # samples


def find_copies(recordings: Sequence[Audio]) -> list[list[int]]:
    """Return the sets of recordings that have the same samples.

    Each step reads only the files that the cheaper steps before it couldn't tell apart.
    """
    alike = [list(range(len(recordings)))]
    for describe in (_shape, _middle, _samples):
        alike = [part for candidates in alike for part in _split(candidates, recordings, describe)]
    return alike


def _split(
    positions: list[int], recordings: Sequence[Audio], describe: Callable[[Audio], Hashable]
) -> list[list[int]]:
    parts = defaultdict(list)
    for position in positions:
        parts[describe(recordings[position])].append(position)
    return [part for value, part in parts.items() if len(part) > 1 and value is not None]


def _shape(audio: Audio) -> Hashable:
    return audio.n_samples, audio.sample_rate, audio.n_channels


def _middle(audio: Audio) -> bytes:
    excerpt = read_excerpts(audio, np.array([audio.n_samples // 2]), _EXCERPT)
    return hashlib.sha256(excerpt.tobytes()).digest()


def _samples(audio: Audio) -> bytes | None:
    """Hash the samples. Silence gives None, so that dead recorders don't merge their sites."""
    digest, is_silent = hashlib.sha256(), True
    for block in Reader(audio, audio.sample_rate, mono=False):
        digest.update(block.T.tobytes())
        is_silent = is_silent and not block.any()
    return None if is_silent else digest.digest()
