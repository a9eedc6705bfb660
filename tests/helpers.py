"""Small models and comparisons that several test files use."""

import itertools
from pathlib import Path

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from sklearn_sed import (
    CRNNSELD,
    CRNNDetector,
    Events,
    MultiLabelLSTMDetector,
    NetworkDetector,
    Recording,
)
from sklearn_sed._utils import final_detector
from sklearn_sed.cli import app
from sklearn_sed.datasets._acoustics import FreeField
from sklearn_sed.runtime import Blocks

DATA = Path(__file__).parent / "data"
ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the benchmark data")

_QUICK = {"max_epochs": 1, "batch_size": 2, "block_frames": 32, "random_state": 0}
_SIZES = {
    CRNNDetector: {"filters": (4, 4), "hidden_size": 4},
    CRNNSELD: {"filters": (4, 4), "hidden_size": 4},
    MultiLabelLSTMDetector: {"hidden_size": 8},
    NetworkDetector: {},
}


class Small(torch.nn.Module):
    """A user's own network, with half as many steps as frames."""

    def __init__(self, shapes, n_classes, dilation=1):
        super().__init__()
        size = sum(bins * channels for bins, channels in shapes)
        self.encoder = torch.nn.Conv1d(size, 24, 3, 2, dilation, dilation)
        self.dropout = torch.nn.Dropout(0.1)
        self.out = torch.nn.Linear(24, n_classes)

    def forward(self, *streams):
        x = torch.cat([stream.transpose(2, 3).flatten(1, 2) for stream in streams], dim=1)
        return self.out(self.dropout(self.encoder(x).relu()).transpose(1, 2))


def tiny(cls, **params):
    """A network that trains in a blink, for tests that don't need it to learn."""
    return cls(**{**_QUICK, **_SIZES[cls], **params})


def same_weights(a, b):
    first, second = a.state_dict(), b.state_dict()
    return all(torch.equal(first[name], second[name]) for name in first)


def same_scores(a, b):
    return all(np.array_equal(p.values, q.values) for p, q in zip(a, b, strict=True))


def plane_wave(positions, direction, rate=24_000, seconds=0.5):
    """Noise from one direction, on an array or, with no positions, in ambisonics."""
    noise = 0.1 * np.random.default_rng(0).standard_normal(int(rate * seconds))
    samples = FreeField(positions, rate).play(noise, np.array([direction]), 1.0)
    return Recording(samples[:, : len(noise)], rate)


def run(*args, status=0):
    """Run the command line, and check its exit status."""
    result = CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def assert_same_events(found, expected, tolerance=1e-4):
    """The same times, bands and tracks; scores and places up to rounding."""

    def ordered(events):
        return sorted(events, key=lambda e: (e.onset, e.offset, str(e.label), e.track or 0))

    assert len(found) == len(expected)
    for one, other in zip(ordered(found), ordered(expected), strict=True):
        for name in ("onset", "offset", "label", "track", "low_frequency", "high_frequency"):
            assert getattr(one, name) == getattr(other, name)
        scores = (other.score, other.peak_score)
        assert (one.score, one.peak_score) == pytest.approx(scores, abs=tolerance)
        np.testing.assert_allclose(one.path(), other.path(), atol=500 * tolerance)


def streamed(stream, samples, sizes):
    """Push chunks of these sizes in turn, and check that no event is later than promised."""
    events, start = [], 0
    for size in itertools.cycle(sizes):
        heard, is_over = stream.duration, start >= samples.shape[-1]
        new = stream.close() if is_over else stream.push(samples[..., start : start + size])
        for event in new:
            ended = max(other.offset for other in new if other.label == event.label)
            assert heard < (event.offset if event.track is None else ended) + stream.latency
        assert [change.event for change in stream.changes if change.state == "end"] == list(new)
        for event in stream.active:
            assert not is_over and event.onset < event.offset == stream.duration
        events += new
        start += size
        if is_over:
            return events


def eager(model, recording):
    """Give an untrained model thresholds at which it finds many events."""
    scores = model.predict_proba([recording])[0]
    middles = np.quantile(scores.values, 0.6, axis=0) + 1e-5
    thresholds = dict(zip(scores.classes, middles.tolist(), strict=True))
    detector = final_detector(model).set_params(threshold=thresholds, smoothing=0.1, min_gap=0.1)
    # Its scores are nearly flat, so an edge must be just under the peak.
    shares = (middles / scores.values.max(axis=0)).clip(max=0.9999).tolist()
    edges = zip(detector.decoding_.items(), shares, strict=True)
    detector.set_params(edge_level={label: bool(d.edge_level) * s for (label, d), s in edges})
    return model


def in_blocks(featurizer, samples, n_chunks):
    """A featurizer's first channel, computed as for a stream that arrives in so many chunks."""
    blocks, parts = Blocks(featurizer.recipe_.reach), []
    for chunk in np.array_split(samples, n_chunks, axis=1):
        blocks.add(chunk)
        if (last := blocks.n_samples == samples.shape[1]) or blocks.ready > 0:
            parts.append(featurizer._kept_frames(*blocks.take(last=last)))
    return np.concatenate(parts)[..., 0]


def tones(classes, count=8, rate=16_000, seconds=4.0, length=0.4, each=4, noise=0.003):
    """Noise with `each` tones a recording; `classes` maps a label to its (Hz, amplitude)."""
    rng, X, y = np.random.default_rng(0), [], []
    time = np.arange(round(length * rate)) / rate
    fade = np.minimum(1, 10 * np.minimum(time, length - time) / length)
    for number in range(count):
        samples, rows = rng.normal(0, noise, round(rate * seconds)), []
        for slot in range(each):
            label = list(classes)[rng.integers(len(classes)) if slot else number % len(classes)]
            hertz, amplitude = classes[label]
            start = round(
                (slot + rng.uniform(0.1, 0.9 - length * each / seconds)) * len(samples) / each
            )
            samples[start : start + len(time)] += (
                amplitude * fade * np.sin(2 * np.pi * hertz * time)
            )
            rows.append((start / rate, start / rate + length, label))
        X.append(Recording(samples, rate))
        y.append(Events(rows))
    return X, y


def small_crnn(cls=CRNNDetector, **params):
    """A network that learns easy sounds in a second or two."""
    sizes = {"filters": (8, 16), "hidden_size": 16, "batch_size": 8, "block_frames": 64}
    return cls(**{**sizes, "max_epochs": 12, "learning_rate": 0.02, "random_state": 0, **params})
