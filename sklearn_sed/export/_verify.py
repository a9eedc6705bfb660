"""Comparing an exported file with its model."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .._core import Features, FrameScores, Recording
from ..runtime import Chain, Resampler, channels_of, input_rate, load_onnx, open_session
from ._stages import TraceableModel

SCORE_TOLERANCE = 5e-3
# Where candidate directions are nearly tied, rounding may pick another one.
_MISMATCH_SHARE = 0.05


def probe(chain: Chain, n_frames: int, spare_channels: int = 0) -> np.ndarray:
    """Return ``(channels, n)`` of noise with bursts, each channel delayed by one more sample."""
    channels = channels_of(chain) or 1 + spare_channels
    hop = round(input_rate(chain) / chain.frame_rate)
    time, rng = np.arange((n_frames - 1) * hop + hop // 3 + 1), np.random.default_rng(0)
    sweep = np.sin(0.8 * time + 3 * hop * np.sin(0.2 * time / hop)) * (time // hop % 37 < 9)
    source = 0.05 * sweep + rng.normal(0, 0.02, len(time)) * (time // hop % 53 > 40)
    noise = rng.normal(0, 0.005, (channels, len(time)))
    return (noise + [np.roll(source, k) for k in range(channels)]).astype(np.float32)


def differences(model: TraceableModel, path: Path) -> Iterator[str]:
    """Yield how the file's whole graph, or its stages, differ from the model."""
    chain, length = model.chain, model.length
    whole, staged = open_session(path.read_bytes()), load_onnx(path)
    names = [output.name for output in whole.get_outputs()]
    # Other lengths, channel counts and numbers of windows than were traced.
    for n_frames, spare in [(1, 0), (length // 3 + 1, 2), (4 * length + 7, 0)]:
        samples = probe(chain, n_frames, spare)
        recording = Recording(samples, model.rate)
        expected = vars(_expected(model, recording))
        direct = dict(zip(names, whole.run(None, {"samples": samples}), strict=True))
        direct["values"] = direct.pop("scores")
        for found in (direct, vars(staged.predict_proba([recording])[0])):
            for name in direct:
                if not _agree(name, found[name], expected[name]):
                    yield f"its {name} for {n_frames} frames differ from the model's"
    if model.is_published:
        return
    # A trace keeps only the branches that its example took, so try very different features.
    rng, rows, state = np.random.default_rng(0), np.arange(length)[None], []
    if steps := chain.steps:
        rows = steps.frames(0, steps.stop(length), length)[None]
        state = [rng.random((1, steps.state_size), np.float32)]
    for shift, spread in [(0, 0), (-3, 0.1), (3, 3)]:
        streams = [
            np.asarray(s.mean + s.scale * rng.normal(shift, spread, (length, *s.mean.shape)), "f")
            for s in model.layout.streams
        ]
        scores = (
            stages.run(streams, rows, *state)["values"] for stages in (staged.stages(), chain)
        )
        if not _agree("values", *scores):
            yield "its scores for unusual features differ from the model's"


def _expected(model: TraceableModel, recording: Recording) -> FrameScores:
    if model.is_published:
        return model.detector.predict_proba([recording])[0]
    streams = []
    for step in model.chain.extractors:
        samples = Resampler(model.rate, step.sample_rate).push(recording.samples, last=True).copy()
        values = step.compute(samples.mean(0, keepdims=True) if step.averages_samples else samples)
        streams.append(Features(values, step.sample_rate / step.reach.hop))
    return model.detector.predict_proba([streams])[0]


def _agree(name: str, found: np.ndarray, expected: np.ndarray) -> bool:
    if found.shape != expected.shape:
        return False
    if name == "values":
        return np.allclose(found, expected, rtol=0, atol=SCORE_TOLERANCE)
    close = np.isclose(found, expected, rtol=0.01, atol=0.02, equal_nan=True)
    return close.mean() >= 1 - _MISMATCH_SHARE
