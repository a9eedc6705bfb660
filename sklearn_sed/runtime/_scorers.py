"""From chunks of audio to the frame scores of the whole recording, a few frames at a time."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from .._core import FrameScores
from ..exceptions import AudioError
from ._blocks import Block
from ._decoding import to_frame_scores
from ._frontend import Frontend
from ._stages import Chain, Ensemble, check_bandwidth, extractors_of
from ._tape import Tape, Tapes
from ._windowing import FrameRunner, WindowRunner
from ._windows import Outputs

# Spectra are made in pieces that fit a CPU's cache; networks gain from longer blocks.
PIECE_VALUES, BLOCK_SAMPLES = 2**17, 2**22
_BY_FRAME = ("values", "directions", "peaks", "levels")
Piece = tuple[np.ndarray, bool]  # samples, and whether they are the last


class Scorer:
    """Runs a model on audio of one sample rate. `name` is what errors call that audio."""

    def __init__(self, stages: Chain | Ensemble, sample_rate: int, name: str) -> None:
        self.name, self._extractors = name, extractors_of(stages)
        for extractor in self._extractors:
            check_bandwidth(name, sample_rate, extractor.bandwidth)
        self._part = _part(stages, sample_rate)
        #: Seconds of audio that a featurizer goes over again for each block.
        self.margin = max(
            (e.reach.before + e.reach.after + e.reach.period) * e.reach.hop / e.sample_rate
            for e in self._extractors
        )
        self._fewest = round(8 * self.margin * sample_rate)

    def lookahead(self, later: float) -> float:
        """Return the seconds of audio past a moment that the scores up to `later` after it need."""
        return self._part.lookahead(later)

    def check_channels(self, count: int) -> None:
        for extractor in self._extractors:
            if extractor.n_channels not in (None, count):
                raise AudioError(
                    f"{self.name} has {count} channel(s), but the model was trained on "
                    f"{extractor.n_channels}. Use audio from the same kind of recorder."
                )

    def push(self, chunks: Iterable[Piece]) -> Iterator[Outputs]:
        """Yield the outputs of the frames that more chunks of ``(channels, n)`` samples settle."""
        pieces = (piece for chunk in chunks for piece in self._pieces(*chunk))
        is_last = False

        def block(first: Piece) -> Iterator[Piece]:
            nonlocal is_last
            size = 0
            for samples, is_last in itertools.chain([first], pieces):
                yield samples, is_last
                if (size := size + samples.shape[1]) >= BLOCK_SAMPLES:
                    return

        for first in pieces:
            self._part.add(block(first))
            if outputs := self._part.take(is_last):
                yield outputs

    def _pieces(self, samples: np.ndarray, last: bool) -> list[Piece]:
        size = max(PIECE_VALUES // len(samples), self._fewest)
        parts = np.array_split(samples, max(1, samples.shape[1] // size), axis=1)
        return [(part, last and part is parts[-1]) for part in parts]


class _ChainScorer:
    def __init__(self, chain: Chain, sample_rate: int) -> None:
        self.frame_rate, self._apply = chain.frame_rate, chain.apply
        pairs = zip(chain.extractors, chain.levelers, strict=True)
        self._frontends = [Frontend(*pair, sample_rate) for pair in pairs]
        self._own = [Tapes() for _ in self._frontends]  # each at its own frame rate
        self._streams, self._levels = [Tape() for _ in self._frontends], Tape()
        self._runner = (WindowRunner if chain.windows else FrameRunner)(chain, self._streams)

    def lookahead(self, later: float) -> float:
        later += self._runner.lookahead / self.frame_rate
        # A slow stream's nearest frame may lie half of its own hop ahead.
        return max(
            frontend.lookahead(later + 0.5 / frontend.frame_rate) for frontend in self._frontends
        )

    def add(self, pieces: Iterable[Piece]) -> None:
        def compute(blocks: list[Block | None]) -> list[tuple[Frontend, np.ndarray]]:
            pairs = zip(self._frontends, blocks, strict=True)
            return [(frontend, frontend.compute(block)) for frontend, block in pairs if block]

        cut = ([frontend.cut(*piece) for frontend in self._frontends] for piece in pieces)
        for results in self._apply(compute, cut):
            for frontend, features in results:
                frontend.append(features)

    def take(self, last: bool) -> Outputs:
        for frontend, own in zip(self._frontends, self._own, strict=True):
            own.append(frontend.take(last))
        self._align(last)
        start, outputs = self._runner.done, self._runner.advance(last)
        if outputs and self._levels.stop:
            outputs["levels"] = self._levels.between(start, self._runner.done)
            self._levels.forget(self._runner.done)
        return outputs

    def _align(self, last: bool) -> None:
        """Move to the common clock the frames that every stream has."""
        ratios = [frontend.frame_rate / self.frame_rate for frontend in self._frontends]
        counts = [own.stop for own in self._own]
        fastest = min(n for n, ratio in zip(counts, ratios, strict=True) if ratio > 1 - 1e-7)
        frames = np.arange(self._streams[0].stop, fastest)
        for count, ratio in zip(counts, ratios, strict=True) if not last else ():
            frames = frames[np.rint(frames * ratio) < count]
        if len(frames) == 0:
            return
        for own, ratio, stream in zip(self._own, ratios, self._streams, strict=True):
            nearest = np.rint(frames * ratio).astype(np.int64)
            stream.append(own["values"].at(nearest))
            if "levels" in own:
                self._levels.append(own["levels"].at(nearest).astype(np.float16))
            own.forget(nearest[-1])


class _EnsembleScorer:
    def __init__(self, ensemble: Ensemble, sample_rate: int) -> None:
        self.ensemble, self.frame_rate = ensemble, ensemble.frame_rate
        self._members = [_part(member, sample_rate) for member in ensemble.members]
        self._own, self._done = [Tapes() for _ in self._members], 0

    def lookahead(self, later: float) -> float:
        return max(member.lookahead(later + 1 / member.frame_rate) for member in self._members)

    def add(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            for member in self._members:
                member.add([piece])

    def take(self, last: bool) -> Outputs:
        for member, own in zip(self._members, self._own, strict=True):
            own.append(member.take(last))
        ratios = [member.frame_rate / self.frame_rate for member in self._members]
        frames = np.arange(self._done, self._own[ratios.index(1)].stop)
        for own, ratio in zip(self._own, ratios, strict=True) if not last else ():
            frames = frames[frames * ratio <= own.stop - 1]
        if len(frames) == 0:
            return {}
        parts, positions = [], []
        for stages, own, ratio in zip(self.ensemble.members, self._own, ratios, strict=True):
            parts.append(excerpt(stages, own.between(own.first, own.stop), 0.0))
            positions.append(frames * ratio - own.first)
            own.forget(int(frames[-1] * ratio) // 2 * 2)  # even, since halves round to even
        self._done += len(frames)
        joined = vars(self.ensemble.join(parts, positions))
        return {name: joined[name] for name in _BY_FRAME if joined[name] is not None}


def _part(stages: Chain | Ensemble, sample_rate: int) -> _ChainScorer | _EnsembleScorer:
    if isinstance(stages, Chain):
        return _ChainScorer(stages, sample_rate)
    return _EnsembleScorer(stages, sample_rate)


def excerpt(stages: Chain | Ensemble, outputs: Outputs, duration: float) -> FrameScores:
    """Wrap some frames of a model's outputs."""
    edges = {} if stages.band_edges is None else {"band_edges": stages.band_edges}
    return to_frame_scores(outputs | edges, stages.frame_rate, stages.classes, duration)
