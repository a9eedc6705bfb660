"""Resampling audio as it arrives."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import soxr

RESAMPLING_REACH = 110  # samples of the lower rate that soxr's filter reads on either side


class Resampler:
    """Returns what soxr makes of the whole audio, up to rounding, as soon as its filter allows.

    soxr's own stream works in blocks, which hold back a thousand samples or more. So each chunk is
    resampled by itself, with some of the audio before it.
    """

    def __init__(self, source: int, target: int) -> None:
        self._source, self._target = source, target
        #: Seconds by which the output lags the input.
        self.delay = 0.0 if source == target else RESAMPLING_REACH / min(source, target)
        self._reach = math.ceil(self.delay * source) - 1  # all these count input samples
        self._period = source // math.gcd(source, target)  # after which both rates have a sample
        self._first, self._held = 0, list[np.ndarray]()
        self._n_returned = 0

    def push(self, samples: np.ndarray, last: bool) -> np.ndarray:
        """Take the next ``(channels, n)`` samples."""
        source, target = self._source, self._target
        if source == target:
            return samples
        held = np.concatenate([*self._held, samples.T])
        origin, stop = self._first * target // source, self.count(self._first + len(held), last)
        start, self._n_returned = self._n_returned, max(self._n_returned, stop)
        new = np.zeros((self._n_returned - start, len(samples)), np.float32)
        if len(new):  # at the end, soxr may round the length the other way
            found = soxr.resample(held, source, target)[start - origin : stop - origin]
            new[: len(found)] = found
        first = self.first_needed(self._n_returned)
        self._first, self._held = first, [held[first - self._first :].copy()]
        return new.T

    def count(self, n_given: int, last: bool) -> int:
        """Return how many samples it has returned once it has been given so many."""
        source, target = self._source, self._target
        if last or source == target:
            return round(n_given * target / source)
        return (n_given - self._reach) * target // source

    def first_needed(self, start: int) -> int:
        """Return the input sample from which it must begin to give its output from `start` on."""
        needed = max(0, start * self._source // self._target - max(0, self._reach))
        return needed - needed % self._period

    def excerpt(self, read: Callable[[int, int], np.ndarray], start: int, stop: int) -> np.ndarray:
        """Return part of the output. `read` gives the input between two samples, or to its end."""
        source, target, first = self._source, self._target, self.first_needed(start)
        samples = read(first, stop * source // target + self._reach + 2)
        origin, resampled = first * target // source, Resampler(source, target).push(samples, True)
        return np.ascontiguousarray(resampled[:, start - origin : stop - origin])
