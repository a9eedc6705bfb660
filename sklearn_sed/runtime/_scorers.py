"""From chunks of audio to the frame scores of the whole recording, a few frames at a time."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from .._audio import Audio, Reader
from .._core import FrameScores
from ..exceptions import AudioError
from ._alignment import Aligner, nearest_rows
from ._blocks import Block
from ._buffer import FrameBuffer, Outputs, concatenated
from ._content import CHECKED_FRAMES, SILENCE
from ._decoding import to_frame_scores, to_outputs
from ._deferred import DeferredFrontend, with_deferred
from ._frontend import Frontend
from ._runners import FrameRunner, WindowRunner
from ._stages import Chain, EnsembleStages, Stages, check_bandwidth, extractors_of
from ._steps import StepRunner, WindowStepRunner

# Spectra are made in pieces that fit a CPU's cache; networks gain from longer blocks.
PIECE_VALUES, BLOCK_SAMPLES = 2**17, 2**22
INTERVAL = 1.0  # seconds; with less, the fixed cost of each computation far outweighs the work
Piece = tuple[np.ndarray, bool]  # ``(channels, n)`` samples, and whether they are the last


class StreamingScorer:
    """Runs a model on audio of one sample rate. `name` is what errors call that audio."""

    def __init__(self, stages: Stages, sample_rate: int, name: str) -> None:
        self.name, self._stages, self._extractors = name, stages, extractors_of(stages)
        for extractor in self._extractors:
            check_bandwidth(name, sample_rate, extractor.bandwidth)
        self._scorer = _scorer_for(stages, sample_rate, name)
        #: Seconds of audio that a featurizer goes over again for each block.
        self.margin = max(
            (e.reach.before + e.reach.after + e.reach.period) * e.reach.hop / e.sample_rate
            for e in self._extractors
        )
        self._sample_rate, self._n_samples = sample_rate, 0

    @property
    def interval(self) -> float:
        """The seconds of audio that are worth collecting before computing."""
        return _live_interval(self._stages) or max(
            INTERVAL, self.lookahead(0) / 10, self.margin / 4
        )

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

    def push(self, chunks: Iterable[np.ndarray], total: int, last: bool) -> Iterator[FrameScores]:
        """Take audio up to `total` samples in all; yield the scores that no more can change."""
        pieces = (piece for chunk in chunks for piece in self._split(chunk))

        def block(first: np.ndarray) -> Iterator[Piece]:
            stop = self._n_samples + BLOCK_SAMPLES
            for samples in itertools.chain([first], pieces):
                self._n_samples += samples.shape[1]
                yield samples, last and self._n_samples == total
                if self._n_samples >= stop:
                    return

        for first in pieces:
            self._scorer.add(block(first))
            if outputs := self._scorer.take(last and self._n_samples == total):
                yield _scores(self._stages, outputs, total / self._sample_rate)

    def _split(self, samples: np.ndarray) -> list[np.ndarray]:
        size = max(PIECE_VALUES // len(samples), round(8 * self.margin * self._sample_rate))
        return np.array_split(samples, max(1, samples.shape[1] // size), axis=1)


def score_in_parts(stages: Stages, audio: Audio) -> Iterator[FrameScores]:
    """Yield a recording's scores a block at a time, so that memory doesn't grow with it."""
    scorer = StreamingScorer(stages, audio.sample_rate, audio.name)
    scorer.check_channels(audio.n_channels)
    # De-interleave the channels once here, and not again for each stream.
    blocks = map(np.ascontiguousarray, Reader(audio, audio.sample_rate, mono=False))
    return scorer.push(blocks, audio.n_samples, last=True)


def score_recording(stages: Stages, audio: Audio) -> FrameScores:
    parts = list(score_in_parts(stages, audio))
    return replace(parts[0], **concatenated(list(map(to_outputs, parts))))  # type: ignore[arg-type]


class _ChainScorer:
    """Computes each stream's features, aligns them, and runs one detector."""

    def __init__(self, chain: Chain, sample_rate: int, name: str) -> None:
        self.frame_rate, self._chain, self._name = chain.frame_rate, chain, name
        self._opening: list[np.ndarray] = []  # the first audible band levels
        pairs = zip(chain.extractors, chain.levelers, strict=True)
        self._frontends = [Frontend(*pair, sample_rate) for pair in pairs]
        self._deferred: dict[int, DeferredFrontend] = {}
        for k in chain.deferred.columns if chain.deferred else ():
            frontend = DeferredFrontend(chain.extractors[k], chain.levelers[k], sample_rate)
            self._frontends[k] = self._deferred[k] = frontend
        self._aligner = Aligner(self._frontends, chain.frame_rate, interpolates=False)
        self._aligned = FrameBuffer()
        self._runner = _runner_for(chain)

    def lookahead(self, later: float) -> float:
        return self._aligner.lookahead(later + self._runner.lookahead / self.frame_rate)

    def add(self, pieces: Iterable[Piece]) -> None:
        def compute(blocks: list[Block | None]) -> list[tuple[Frontend, np.ndarray]]:
            pairs = zip(self._frontends, blocks, strict=True)
            return [(frontend, frontend.compute(block)) for frontend, block in pairs if block]

        cut = ([frontend.cut(*piece) for frontend in self._frontends] for piece in pieces)
        for results in self._chain.apply(compute, cut):
            for frontend, features in results:
                frontend.add(features)

    def take(self, last: bool) -> Outputs:
        new, buffer, runner = {}, self._aligned, self._runner
        for column, (held, positions) in enumerate(self._aligner.take(last)):
            rows = nearest_rows(positions, 1.0, len(held["values"]))
            new[f"stream_{column}"] = held["values"].take(rows, axis=0)
            if "levels" in held:
                new["levels"] = held["levels"][rows].astype(np.float16)
                self._check_content(new["levels"], last)
        buffer.append(new)
        start, first = runner.done, buffer.first
        streams = [rows for name, rows in buffer.held().items() if name != "levels"]

        def score(frames: np.ndarray, *state: np.ndarray) -> Outputs:
            outputs = self._chain.run(streams, frames - first, *state)
            if (deferred := self._chain.deferred) is None:
                return outputs
            numbers = [streams[k][frames - first] for k in self._deferred]
            return with_deferred(outputs, deferred, list(self._deferred.values()), numbers)

        outputs = runner.advance(score, buffer.stop, last)
        if outputs and self._chain.band_edges is not None:
            outputs["levels"] = buffer.between(start, runner.done)["levels"]
        buffer.forget(runner.first_needed)
        for k, frontend in self._deferred.items() if buffer.stop else ():
            frontend.forget(buffer.held()[f"stream_{k}"][0])
        return outputs

    def _check_content(self, levels: np.ndarray, last: bool) -> None:
        """Look once at the first frames that aren't digital silence."""
        if self._chain.content_check and (missing := CHECKED_FRAMES - len(self._opening)):
            self._opening += list(levels[levels.mean(axis=1) > SILENCE][:missing])
            if last or len(self._opening) == CHECKED_FRAMES:
                self._chain.content_check(np.array(self._opening), self._name)


class _EnsembleScorer:
    """Runs each member, and joins their scores on the fastest clock."""

    def __init__(self, ensemble: EnsembleStages, sample_rate: int, name: str) -> None:
        self.frame_rate, self._ensemble = ensemble.frame_rate, ensemble
        self._members = [_scorer_for(member, sample_rate, name) for member in ensemble.members]
        self._aligner = Aligner(self._members, ensemble.frame_rate, interpolates=True)
        self.lookahead = self._aligner.lookahead

    def add(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            for member in self._members:
                member.add([piece])

    def take(self, last: bool) -> Outputs:
        if not (aligned := self._aligner.take(last)):
            return {}
        held, positions = zip(*aligned, strict=True)
        parts = list(map(_scores, self._ensemble.members, held))
        return to_outputs(self._ensemble.join(parts, positions))


def _live_interval(stages: Stages) -> float | None:
    """Return a quarter of the network's look-ahead, if the model was built for a latency."""
    if isinstance(stages, EnsembleStages):
        intervals = [_live_interval(member) or 0.0 for member in stages.members]
        return max(intervals) if all(intervals) else None
    if stages.windows or not stages.steps:
        return None
    return max(1, (stages.steps.delay + stages.steps.size) / 4) / stages.frame_rate


def _runner_for(chain: Chain) -> FrameRunner | WindowRunner | StepRunner | WindowStepRunner:
    if chain.steps and chain.windows:
        return WindowStepRunner(chain.steps, chain.windows, chain.apply)
    if chain.steps:
        return StepRunner(chain.steps)
    return WindowRunner(chain.windows, chain.apply) if chain.windows else FrameRunner(chain.context)


def _scorer_for(stages: Stages, sample_rate: int, name: str) -> _ChainScorer | _EnsembleScorer:
    if isinstance(stages, Chain):
        return _ChainScorer(stages, sample_rate, name)
    return _EnsembleScorer(stages, sample_rate, name)


def _scores(stages: Stages, outputs: Outputs, duration: float = 0.0) -> FrameScores:
    return to_frame_scores(outputs, stages.frame_rate, stages.classes, duration, stages.band_edges)
