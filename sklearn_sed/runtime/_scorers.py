"""From chunks of audio to the frame scores of the whole recording, a few frames at a time."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from .._core import FrameScores
from ..exceptions import AudioError
from ._alignment import Aligner, nearest_rows
from ._blocks import Block
from ._buffer import FrameBuffer, Outputs
from ._decoding import to_frame_scores, to_outputs
from ._frontend import Frontend
from ._runners import FrameRunner, WindowRunner
from ._stages import Chain, EnsembleStages, Stages, check_bandwidth, extractors_of

# Spectra are made in pieces that fit a CPU's cache; networks gain from longer blocks.
PIECE_VALUES, BLOCK_SAMPLES = 2**17, 2**22
Piece = tuple[np.ndarray, bool]  # ``(channels, n)`` samples, and whether they are the last


class StreamingScorer:
    """Runs a model on audio of one sample rate. `name` is what errors call that audio."""

    def __init__(self, stages: Stages, sample_rate: int, name: str) -> None:
        self.name, self._stages, self._extractors = name, stages, extractors_of(stages)
        for extractor in self._extractors:
            check_bandwidth(name, sample_rate, extractor.bandwidth)
        self._scorer = _scorer_for(stages, sample_rate)
        #: Seconds of audio that a featurizer goes over again for each block.
        self.margin = max(
            (e.reach.before + e.reach.after + e.reach.period) * e.reach.hop / e.sample_rate
            for e in self._extractors
        )
        self._shortest_piece = round(8 * self.margin * sample_rate)

    def lookahead(self, later: float) -> float:
        """Return how far past a moment the audio must reach to score `later` seconds past it."""
        return self._scorer.lookahead(later)

    def check_channels(self, count: int) -> None:
        for extractor in self._extractors:
            if extractor.n_channels not in (None, count):
                raise AudioError(
                    f"{self.name} has {count} channel(s), but the model was trained on "
                    f"{extractor.n_channels}. Use audio from the same kind of recorder."
                )

    def push(self, chunks: Iterable[Piece], duration: float) -> Iterator[FrameScores]:
        """Take audio up to `duration` seconds, and yield scores that later audio can't change."""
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
            self._scorer.add(block(first))
            if outputs := self._scorer.take(is_last):
                yield _scores(self._stages, outputs, duration)

    def _pieces(self, samples: np.ndarray, last: bool) -> list[Piece]:
        size = max(PIECE_VALUES // len(samples), self._shortest_piece)
        parts = np.array_split(samples, max(1, samples.shape[1] // size), axis=1)
        return [(part, last and part is parts[-1]) for part in parts]


class _ChainScorer:
    """Computes each stream's features, aligns them, and runs one detector."""

    def __init__(self, chain: Chain, sample_rate: int) -> None:
        self.frame_rate, self._chain = chain.frame_rate, chain
        pairs = zip(chain.extractors, chain.levelers, strict=True)
        self._frontends = [Frontend(*pair, sample_rate) for pair in pairs]
        rates = [frontend.frame_rate for frontend in self._frontends]
        self._aligner = Aligner(rates, chain.frame_rate, interpolates=False)
        self._streams, self._levels = [FrameBuffer() for _ in rates], FrameBuffer()
        windows = chain.windows
        self._runner = WindowRunner(windows, chain.apply) if windows else FrameRunner(chain.context)

    def lookahead(self, later: float) -> float:
        later += self._runner.lookahead / self.frame_rate
        # A slow stream's nearest frame may lie half of its hop ahead.
        return max(each.lookahead(later + 0.5 / each.frame_rate) for each in self._frontends)

    def add(self, pieces: Iterable[Piece]) -> None:
        def compute(blocks: list[Block | None]) -> list[tuple[Frontend, np.ndarray]]:
            pairs = zip(self._frontends, blocks, strict=True)
            return [(frontend, frontend.compute(block)) for frontend, block in pairs if block]

        cut = ([frontend.cut(*piece) for frontend in self._frontends] for piece in pieces)
        for results in self._chain.apply(compute, cut):
            for frontend, features in results:
                frontend.features.append(features)

    def take(self, last: bool) -> Outputs:
        aligned = self._aligner.push([frontend.take(last) for frontend in self._frontends], last)
        for stream, (held, positions) in zip(self._streams, aligned, strict=False):
            rows = nearest_rows(positions, 1.0, len(held["values"]))
            stream.append(held["values"].take(rows, axis=0))
            if "levels" in held:
                self._levels.append(held["levels"][rows].astype(np.float16))
        start = self._runner.done
        outputs = self._runner.advance(self._score, self._streams[0].stop, last)
        if outputs and self._levels.stop:
            outputs["levels"] = self._levels.between(start, self._runner.done)
        self._levels.forget(self._runner.done)
        for stream in self._streams:
            stream.forget(self._runner.first_needed)
        return outputs

    def _score(self, frames: np.ndarray) -> Outputs:
        held = [stream.held() for stream in self._streams]
        return self._chain.run(held, frames - self._streams[0].first)


class _EnsembleScorer:
    """Runs each member, and joins their scores on the fastest clock."""

    def __init__(self, ensemble: EnsembleStages, sample_rate: int) -> None:
        self.frame_rate, self._ensemble = ensemble.frame_rate, ensemble
        self._members = [_scorer_for(member, sample_rate) for member in ensemble.members]
        rates = [member.frame_rate for member in self._members]
        self._aligner = Aligner(rates, ensemble.frame_rate, interpolates=True)

    def lookahead(self, later: float) -> float:
        return max(member.lookahead(later + 1 / member.frame_rate) for member in self._members)

    def add(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            for member in self._members:
                member.add([piece])

    def take(self, last: bool) -> Outputs:
        aligned = self._aligner.push([member.take(last) for member in self._members], last)
        if not aligned:
            return {}
        held, positions = zip(*aligned, strict=True)
        parts = list(map(_scores, self._ensemble.members, held))
        return to_outputs(self._ensemble.join(parts, positions))


def _scorer_for(stages: Stages, sample_rate: int) -> _ChainScorer | _EnsembleScorer:
    if isinstance(stages, Chain):
        return _ChainScorer(stages, sample_rate)
    return _EnsembleScorer(stages, sample_rate)


def _scores(stages: Stages, outputs: Outputs, duration: float = 0.0) -> FrameScores:
    return to_frame_scores(outputs, stages.frame_rate, stages.classes, duration, stages.band_edges)
