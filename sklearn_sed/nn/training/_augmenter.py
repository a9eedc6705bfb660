"""Applying augmentation to a batch. Each stream's recipe says which changes are valid for it."""

from __future__ import annotations

from itertools import product

import numpy as np

from ..._corpus import Corpus
from ...features import Symmetry, shared_symmetries
from ...runtime import BANDWIDTH_SLACK
from ..tasks import MAX_SOURCES
from ._augmentation import Augmentation, by_class
from ._negatives import add_steady_tones, plain_noise, shift_far

Target = dict[str, np.ndarray]
MASK_WIDTH = 0.08  # of the bins; wider masks hide narrow-band sounds whole, and teach false labels
MAX_CUT_DB = 90.0
NOISE_SHARE = 0.35  # of the spliced crops
_DB_TO_NEPERS = np.float32(np.log(10) / 10)


class Augmenter:
    """Changes ``(batch, channels, frames, bins)`` streams, and their target, in place.

    `indices` are the recordings that a batch's crops come from.
    """

    def __init__(self, augmentation: Augmentation, corpus: Corpus, rng: np.random.Generator):
        self.recipes, self.rng = corpus.layout.recipes, rng
        self.symmetries = shared_symmetries(self.recipes)
        self.is_physical = all(recipe.physical for recipe in self.recipes)
        self.layout = corpus.layout
        self.level_streams = [
            k for k, s in enumerate(self.layout.streams) if s.response is not None
        ]
        self.lowest_cutoff = corpus.needed_bandwidth if self.level_streams else np.inf
        self.by_class = {k: by_class(v, 0, corpus.classes) for k, v in vars(augmentation).items()}
        # A recording gets the least strength among its classes, or among all if it has none.
        has_class = np.array([known.tags for known in corpus.supervision])
        for row, known in zip(has_class, corpus.supervision, strict=True):
            row[known.events.column] = True
        has_class[~has_class.any(axis=1)] = True
        self.strengths = {
            name: np.where(has_class, values, np.inf).min(axis=1)
            for name, values in self.by_class.items()
        }

    def speeds(self, indices: np.ndarray) -> np.ndarray:
        """Return the rate at which to step through the frames of each crop."""
        stretch = self.strengths["stretch"][indices] * self.is_physical
        return np.exp(self.rng.uniform(-1, 1, len(indices)) * stretch)

    def change(self, streams: list[np.ndarray], target: Target, indices: np.ndarray) -> None:
        """Apply the changes that work on physical values, before standardization."""
        rng, count = self.rng, len(indices)
        strength = {name: values[indices] for name, values in self.strengths.items()}
        if len(self.symmetries) > 1 and strength["swap"].any():
            choices = rng.integers(len(self.symmetries), size=count)
            if (strength["swap"] < 1).any():
                choices *= rng.random(count) < strength["swap"]  # the first is the identity
            for row, choice in enumerate(choices):
                self._swap(streams, target, row, self.symmetries[choice])
        if not self.level_streams:
            return
        shift = rng.uniform(-1, 1, count) * strength["shift"]
        sizes = np.column_stack([strength["gain"], np.outer(strength["tilt"], [1, 0.5, 0.5])])
        response = rng.uniform(-1, 1, (count, 4)) * sizes
        levels = {
            k: _shift_and_equalize(self.recipes[k].levels(streams[k]), shift, response)
            for k in self.level_streams
        }
        if self.is_physical:
            self._shift_far(levels, target)
        if self.is_physical and count > 1:
            rows = np.flatnonzero(rng.random(count) < strength["mix"])
            others = (rows + rng.integers(1, count)) % count
            self._mix(streams, levels, rows, others, response[:, 0])
            mix_targets(target, rows, others)
        if self.is_physical:
            self._add_tones(levels, target)
        spreads = rng.uniform(-1, 1, count) * strength["noise"]
        for row, values in product(np.flatnonzero(spreads > 0), levels.values()):
            values[row] += spreads[row] * rng.standard_normal(values.shape[1:], np.float32)
        self._low_pass(levels, np.flatnonzero(rng.random(count) < strength["low_pass"]))
        if count > 1 and "sources" not in target:
            self._splice(levels, target, rng.random(count) < strength["splice"])
        for k, values in levels.items():
            self.recipes[k].store_levels(streams[k], values)

    def mask(self, streams: list[np.ndarray], indices: np.ndarray) -> None:
        """Hide a few neighbouring bins of some standardized crops."""
        for stream, recipe in zip(streams, self.recipes, strict=True):
            bins, odds = stream.shape[3], self.strengths["mask"][indices] * recipe.maskable
            for row in np.flatnonzero(self.rng.random(len(stream)) < odds):
                width = self.rng.integers(int(MASK_WIDTH * bins) + 1)
                start = self.rng.integers(bins - width + 1)
                stream[row, :, :, start : start + width] = 0

    def _low_pass(self, levels: dict[int, np.ndarray], rows: np.ndarray) -> None:
        cutoffs, depths = self.rng.random(len(rows)), self.rng.uniform(10, MAX_CUT_DB, len(rows))
        for k, values in levels.items():
            centres = self.recipes[k].band_corners()[1:-1]
            first = np.searchsorted(centres, BANDWIDTH_SLACK * self.lowest_cutoff)
            past = np.arange(len(centres)) - (first + cutoffs * (len(centres) - first))[:, None]
            values[rows] -= (depths[:, None] * (0.5 + past / 2).clip(0, 1) ** 2)[:, None, None]

    def _splice(self, levels: dict[int, np.ndarray], target: Target, is_chosen: np.ndarray) -> None:
        """Replace the start or end of some crops, so that a score depends on the sound itself.

        The new part comes from another crop, or is plain noise of which nothing is known.
        """
        rng = self.rng
        has_tags = np.asarray(target["tags"].any(axis=1))  # a tagged sound could be cut off
        others = np.roll(np.arange(len(has_tags)), rng.integers(1, len(has_tags)))
        for row in np.flatnonzero(is_chosen & ~has_tags):
            share, sign = rng.uniform(0.1, 0.6), rng.choice([-1, 1])
            is_noise = has_tags[others[row]] or rng.random() < NOISE_SHARE
            for k, values in levels.items():
                crop = values[row, :, ::sign]
                part = slice(round(share * crop.shape[1]))
                other = values[others[row], :, ::sign][:, part]
                corners = self.recipes[k].band_corners()
                crop[:, part] = plain_noise(other, corners, rng) if is_noise else other
            part = slice(round(share * target["valid"].shape[1]))
            for name in ("activity", "known", "valid"):
                other = target[name][others[row], ::sign][part]
                target[name][row, ::sign][part] = False if is_noise else other

    def _shift_far(self, levels: dict[int, np.ndarray], target: Target) -> None:
        rows, is_safe = self._choose("shifted_negatives", len(target["valid"]))
        present = target["activity"][rows].any(axis=1) | target["tags"][rows]
        # A crop whose classes can't be made negatives would only lose its labels.
        keep = (present & is_safe).any(axis=1) | ~present.any(axis=1)
        rows, is_safe, seed = rows[keep], is_safe[keep], self.rng.integers(2**31)
        for values in levels.values():  # with one seed, so that all streams describe one sound
            values[rows] = shift_far(values[rows], np.random.default_rng(seed))
        # An event may have moved in time, so it is absent everywhere or unknown everywhere.
        target["known"][rows] = is_safe[:, None]
        _drop_labels(target, rows)

    def _add_tones(self, levels: dict[int, np.ndarray], target: Target) -> None:
        rows, is_safe = self._choose("steady_tones", len(target["valid"]))
        is_active = (target["activity"][rows] & is_safe[:, None]).any(axis=2)
        seed = self.rng.integers(2**31)
        for k, values in levels.items():
            centres, rng = self.recipes[k].band_corners()[1:-1], np.random.default_rng(seed)
            values[rows] = add_steady_tones(values[rows], centres, is_active, rng)
        # The tone may drown an event, and a label without a sound would teach false alarms.
        target["known"][rows] &= is_safe[:, None] & ~target["activity"][rows]
        _drop_labels(target, rows)

    def _choose(self, name: str, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the crops that get a synthetic negative, and for which classes it is one."""
        is_safe = self.rng.random((count, 1)) < self.by_class[name]
        rows = np.flatnonzero(is_safe.any(axis=1))
        return rows, is_safe[rows]

    def _swap(
        self, streams: list[np.ndarray], target: Target, row: int, symmetry: Symmetry
    ) -> None:
        for stream, recipe in zip(streams, self.recipes, strict=True):
            stream[row] = recipe.swap(stream[row], symmetry)
        if "sources" in target:
            places = target["sources"][row].reshape(-1, 4)
            places[:, :3] = places[:, :3] @ symmetry.matrix.T.astype(np.float32)

    def _mix(
        self,
        streams: list[np.ndarray],
        levels: dict[int, np.ndarray],
        rows: np.ndarray,
        others: np.ndarray,
        applied_gains: np.ndarray,
    ) -> None:
        """Add the crops `others` to the crops `rows`, in the power domain."""
        gains = np.zeros((len(rows), 1, 1, 1), np.float32)
        if self.layout.streams[self.level_streams[0]].normalization:
            # The recorders' gains are unknown, so the two backgrounds are made equally loud,
            # but for the random gains.
            quiet = np.quantile(levels[self.level_streams[0]].mean(axis=(1, 3)), 0.2, axis=1)
            quiet -= applied_gains
            gains[:, 0, 0, 0] = quiet[rows] - quiet[others]
        for k in reversed(self.level_streams):
            base = np.exp(levels[k][rows] * _DB_TO_NEPERS)
            added = np.exp((levels[k][others] + gains) * _DB_TO_NEPERS)
            levels[k][rows] = np.log(base + added) / _DB_TO_NEPERS
        if not any(recipe.spatial for recipe in self.recipes):
            return
        # Spatial features follow each crop's share of the power in the first level stream.
        base, added = base.sum(axis=1, keepdims=True), added.sum(axis=1, keepdims=True)
        share, corners = added / (base + added), self.recipes[self.level_streams[0]].band_corners()
        for stream, recipe in zip(streams, self.recipes, strict=True):
            if recipe.spatial:
                stream[rows] = recipe.mix(stream[rows], stream[others], share, corners)


def _drop_labels(target: Target, rows: np.ndarray) -> None:
    for name in target.keys() & {"activity", "tags", "sources"}:
        target[name][rows] = 0


def mix_targets(target: Target, rows: np.ndarray, others: np.ndarray) -> None:
    """Join labels. A class is known to be absent only where it is absent from both crops."""
    for name in ("activity", "tags"):
        target[name][rows] |= target[name][others]
    known = target["known"]
    known[rows] = (known[rows] & known[others]) | target["activity"][rows]
    if (sources := target.get("sources")) is not None:
        sources[rows, :, :, MAX_SOURCES:] = sources[others, :, :, :MAX_SOURCES]


def _shift_and_equalize(levels: np.ndarray, shift: np.ndarray, response: np.ndarray) -> np.ndarray:
    """Shift each crop along the bands, and add a frequency response: a cosine series in dB."""
    bands = np.arange(levels.shape[3])
    source = np.clip(bands - shift[:, None] * len(bands), 0, bands[-1])
    blend = np.maximum(0, 1 - np.abs(source[:, None, :] - bands[:, None])).astype(np.float32)
    cosines = np.cos(np.pi * np.outer(range(response.shape[1]), (bands + 0.5) / len(bands)))
    shifted = levels @ blend[:, None]
    shifted += (response @ cosines).astype(np.float32)[:, None, None]
    return shifted
