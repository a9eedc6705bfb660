"""Detection by likeness to a few examples."""

from __future__ import annotations

from typing import Self

import numpy as np

from ..._core import FeaturesLike, Label, TargetsLike, fingerprint
from ..._corpus import Corpus, FrameReader, build_corpus
from ..._utils import object_array
from ...features import GCCRecipe, IntensityRecipe
from ...runtime import Decoding, Setting
from .._framewise import FramewiseDetector
from ._examples import Example, at_most, find_examples
from ._neighbours import Neighbours
from ._templates import Templates

_THRESHOLD = 0.4


class SimilarityDetector(FramewiseDetector):
    """Scores each frame by its likeness to the labelled examples. It trains nothing.

    Over band levels it matches templates, which suits calls that are always alike. Over embeddings
    and other features it finds neighbours, by their cosine. Over a union it averages the two.

    Each event in `y` is an example, and one is enough. A rejected detection, which is a span that
    was reviewed for one class and doesn't hold it, counts against what resembles it. Give
    unlabelled recordings too, with None as their labels: embeddings are compared by how they
    differ from the usual sound. Scores are a ranking, and no probabilities.
    See :doc:`/without_labels`.

    Parameters
    ----------
    threshold, smoothing, min_duration, min_gap : float or dict by label, optional
        How scores become events; the last three are seconds. The threshold is 0.4 by default, and
        the others follow the examples. They take effect without refitting.
    edge_level : float or dict by label, optional
        An event ends where its score falls to this share of its peak, and `threshold` only keeps or
        drops it. 0 thresholds each frame. By default 0.9 for templates and 0.7 for neighbours.
    median_filter : float or dict by label, optional
        Seconds over which a median of the scores is taken, before `smoothing`. By default none.
    verbose : int, default=1
        0 is silent, 1 shows a progress bar on a terminal.

    Attributes
    ----------
    classes_ : array of labels
    """

    matchers_: list[Templates | Neighbours]  # one for each stream
    # For each of a matcher's examples, its class, and whether it was rejected.
    columns_: np.ndarray
    is_rejected_: np.ndarray
    context_: int

    def __init__(
        self,
        *,
        threshold: Setting = None,
        smoothing: Setting = None,
        min_duration: Setting = None,
        min_gap: Setting = None,
        edge_level: Setting = None,
        median_filter: Setting = None,
        verbose: int = 1,
    ) -> None:
        self.threshold = threshold
        self.smoothing = smoothing
        self.min_duration = min_duration
        self.min_gap = min_gap
        self.edge_level = edge_level
        self.median_filter = median_filter
        self.verbose = verbose

    def fit(self, X: FeaturesLike, y: TargetsLike) -> Self:
        """Keep the examples in `y`.

        Parameters
        ----------
        X : object array of shape (n_recordings, n_streams), or a list of Features
            What a featurizer or a union of featurizers returns.
        y : sequence of Events
            For each recording, :class:`~sklearn_sed.Events` or anything that converts to it;
            None if nothing is known. A tag makes the whole recording an example.

        Returns
        -------
        self
        """
        corpus = build_corpus(X, y, absolute_levels=True)  # correlation ignores gain by itself
        kinds = _matcher_kinds(corpus)
        most = min(kind.most_examples for kind in kinds.values())
        examples, rejected = (at_most(found, most) for found in find_examples(corpus))
        columns = np.array([example.column for example in examples])
        matchers = [
            kind.build(corpus, stream, examples).with_rejected(rejected, columns)
            for stream, kind in kinds.items()
        ]
        defaults = _default_decoding(corpus, examples, matchers)
        self._decoding(defaults)  # checks the values
        has_bands = corpus.layout.level_stream is not None
        self.__dict__.update(
            classes_=object_array(corpus.classes),
            layout_=corpus.layout.with_bandwidth(corpus.needed_bandwidth if has_bands else 0),
            default_decoding_=defaults,
            fingerprints_=frozenset(map(fingerprint, corpus.rows)),
            source_fingerprints_=frozenset(),
            matchers_=matchers,
            columns_=np.array([example.column for example in examples + rejected]),
            is_rejected_=np.arange(len(examples) + len(rejected)) >= len(examples),
            context_=max(matcher.context for matcher in matchers),
        )
        return self

    def _score_frames(self, reader: FrameReader, frames: np.ndarray) -> np.ndarray:
        scores = np.zeros((len(frames), len(self.classes_)))
        for matcher in self.matchers_:
            similarities = matcher.similarities(reader, frames)
            for column in range(len(self.classes_)):
                accepted = np.flatnonzero((self.columns_ == column) & ~self.is_rejected_)
                rejected = np.flatnonzero((self.columns_ == column) & self.is_rejected_)
                scores[:, column] += _likeness(
                    similarities[:, accepted],
                    similarities[:, rejected],
                    matcher.agreement(accepted),
                )
        return scores / len(self.matchers_)


def _likeness(accepted: np.ndarray, rejected: np.ndarray, agreement: float) -> np.ndarray:
    """Turn each frame's cosines to a class's examples, and to its rejected ones, into a score."""
    nearest = accepted.max(axis=1).clip(0, 1)
    score = ((nearest + accepted.mean(axis=1) / agreement) / 2).clip(0, 1)
    # This factor is 0 at a rejected example. It is 1 at an accepted one, and far from all rejected.
    near, far = 1 - nearest + 1e-4, 1 - rejected.max(axis=1, initial=0).clip(0, 1)
    return score * (far * (1 + near) / (far + near)) ** 2


def _matcher_kinds(corpus: Corpus) -> dict[int, type[Templates | Neighbours]]:
    """Choose a matcher for each stream. One that only tells directions is used if it's alone."""
    streams = dict(enumerate(corpus.layout.streams))
    sounds = {
        index: stream
        for index, stream in streams.items()
        if not isinstance(stream.recipe, GCCRecipe | IntensityRecipe)
    }
    return {
        index: Neighbours if stream.response is None else Templates
        for index, stream in (sounds or streams).items()
    }


def _default_decoding(
    corpus: Corpus, examples: list[Example], matchers: list[Templates | Neighbours]
) -> dict[Label, Decoding]:
    rate, defaults = corpus.layout.frame_rate, {}
    templates = next((m.templates for m in matchers if isinstance(m, Templates)), None)
    for column, label in enumerate(corpus.classes):
        indices = [k for k, example in enumerate(examples) if example.column == column]
        if templates is None:
            typical = float(np.median([len(examples[k].frames) for k in indices])) / rate
            reach = min(max(typical, 2 / rate), 5.0)
            defaults[label] = Decoding(_THRESHOLD, min(typical / 2, 1.0), 0, 0, 0.7, reach)
            continue
        # A match is a plateau as long as its template. Its slopes are shorter, and are dropped.
        chosen, edges = [templates[k] for k in indices], corpus.layout.band_edges
        shortest = min(template.length for template in chosen) / rate
        low = edges[min(template.bands.start for template in chosen)]
        high = edges[max(template.bands.stop for template in chosen)]
        defaults[label] = Decoding(
            _THRESHOLD, 0, shortest / 2, 0, 0.9, shortest / 4, float(low), float(high)
        )
    return defaults
