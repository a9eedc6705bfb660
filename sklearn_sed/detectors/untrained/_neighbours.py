"""Likeness of embeddings: the cosine between a frame and an example's mean, both centred."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from ..._corpus import Corpus, FrameReader, blocks
from ...features import AudioRecipe
from ...runtime import nearest_rows
from ._examples import Example

_HALF_TRUST = 10.0  # seconds of other audio with which its mean is trusted by half
_MANY_VALUES = 64  # in an embedding whose values are all of one kind
_MOST_FRAMES = 4096  # of one example


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Unit `vectors` of one stream's examples, in the space of ``(frame - centre) * weights``."""

    most_examples: ClassVar[int] = 500  # of each class
    context: ClassVar[int] = 0
    stream: int
    centre: np.ndarray
    weights: np.ndarray
    vectors: np.ndarray

    @classmethod
    def build(cls, corpus: Corpus, stream: int, examples: list[Example]) -> Self:
        """Centre on the audio at hand, as far as it is more than the examples of one class."""
        layout = corpus.layout.streams[stream]
        mean, deviation = layout.mean.ravel(), layout.scale.ravel()
        marked = np.bincount([e.column for e in examples], [len(e.frames) for e in examples])
        other = max(0, corpus.lengths.sum() - marked.max()) / corpus.layout.frame_rate
        trust = other / (other + _HALF_TRUST)
        centre = trust * mean + (1 - trust) * mean.mean() * (mean.size >= _MANY_VALUES)
        # Halfway to standardizing, which would give nearly unused values as much say as any.
        weights = (deviation + 0.1 * deviation.mean()) ** (-trust / 2)
        space = cls(stream, centre.astype(np.float32), weights.astype(np.float32), np.empty(0))
        return replace(space, vectors=np.array([space._mean_of(e) for e in examples]))

    def with_rejected(self, rejected: list[Example], columns: np.ndarray) -> Self:
        """Append the frame of each span that is most like the examples of its class."""
        vectors = []
        for span in rejected:
            frames, same_class = span.frames, np.flatnonzero(columns == span.column)
            likeness = [
                self.similarities(span.reader, frames[block])[:, same_class].max(axis=1)
                for block in blocks(len(frames))
            ]
            best = frames[[np.concatenate(likeness).argmax()]]
            vectors.append(_unit(self._centred(span.reader, best)[0]))
        return replace(self, vectors=np.vstack([self.vectors, *vectors]))

    def similarities(self, reader: FrameReader, frames: np.ndarray) -> np.ndarray:
        """Return ``(frames, examples)`` cosines."""
        rows = self._centred(reader, frames)
        return rows @ self.vectors.T / np.sqrt(np.einsum("ij,ij->i", rows, rows) + 1e-30)[:, None]

    def agreement(self, indices: np.ndarray) -> float:
        """Return what turns the mean cosine to some examples into the cosine to their mean."""
        return max(float(np.linalg.norm(self.vectors[indices].mean(axis=0))), 1e-6)

    def _centred(self, reader: FrameReader, frames: np.ndarray) -> np.ndarray:
        rows = reader.take(self.stream, frames).reshape(len(frames), -1)
        rows -= self.centre
        rows *= self.weights
        return rows

    def _mean_of(self, example: Example) -> np.ndarray:
        frames = example.frames[:: -(-len(example.frames) // _MOST_FRAMES)]
        frames = _without_silence(example.reader, self.stream, frames)
        if not len(frames) or not (mean := self._centred(example.reader, frames).mean(0)).any():
            raise example.silence_error()
        return _unit(mean)


def _without_silence(reader: FrameReader, stream: int, frames: np.ndarray) -> np.ndarray:
    """Drop digital silence, in which a pretrained model's windows repeat their neighbours."""
    recipe = reader.layout.recipes[stream]
    if not (isinstance(recipe, AudioRecipe) and recipe.pretrained):
        return frames
    values, period = reader.streams[stream].values, recipe.reach.period
    rows = nearest_rows(frames, reader.layout.ratios[stream], len(values))
    has_neighbour, repeats = np.zeros((2, len(rows)), bool)
    for others in (rows - period, rows + period):
        exists = (others >= 0) & (others < len(values))
        is_close = np.isclose(values[rows], values[others.clip(0, len(values) - 1)], 1e-5, 1e-6)
        has_neighbour |= exists
        repeats |= exists & is_close.all(axis=(1, 2))
    is_all_silent = repeats.any() and repeats[has_neighbour].all()
    return frames[:0] if is_all_silent else frames[~repeats]


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / max(float(np.linalg.norm(vector)), 1e-30)
