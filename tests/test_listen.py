import json
import signal
import sys
import types
from contextlib import contextmanager
from datetime import datetime

import numpy as np
import pytest
from helpers import assert_same_events
from typer.testing import CliRunner

from sklearn_sed import Event, Recording
from sklearn_sed.cli import app
from sklearn_sed.cli._listen import _sources
from sklearn_sed.runtime import Stream


def listen(*args, data=None, status=0):
    result = CliRunner().invoke(app, ["listen", *map(str, args)], data, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


def as_events(lines):
    return [Event(**{k: v for k, v in line.items() if k != "clock_time"}) for line in lines]


@pytest.fixture
def microphone(scenes, monkeypatch):
    """Stands in for sounddevice. It plays one scene, and then delivers nothing."""
    recording = scenes.data[-1]

    def query_devices(device, kind):
        if device not in (None, 2):
            raise ValueError(f"No input device matching {device!r}")
        return {"name": "Mock", "default_samplerate": float(recording.sample_rate)}

    @contextmanager
    def input_stream(*, callback, blocksize, channels, **_):
        buffer = np.empty((blocksize, channels), np.float32)
        for number, block in enumerate(recording.samples.reshape(-1, blocksize, 1)):
            buffer[:] = block
            callback(buffer, blocksize, None, number == 3)
        yield

    library = types.SimpleNamespace(
        query_devices=query_devices, InputStream=input_stream, PortAudioError=ArithmeticError
    )
    monkeypatch.setitem(sys.modules, "sounddevice", library)
    monkeypatch.setattr(_sources, "_TIMEOUT_SECONDS", 0.01)
    return recording


@pytest.mark.parametrize("dtype", ["int16", "int32", "float32"])
def test_raw_samples_in_odd_pieces(model, gmm, scenes, dtype, monkeypatch):
    monkeypatch.setattr(_sources, "_READ_BYTES", 4099)
    scale = 1 if dtype == "float32" else np.iinfo(dtype).max
    stereo = (np.outer(scenes.data[-1].samples, [1, 0.5]) * scale).astype(dtype)
    options = ["--sample-rate", 16_000, "--channels", 2, "--dtype", dtype]
    lines, notes = listen(model, "-", *options, data=stereo.tobytes() + b"\0")
    assert lines and "inside a sample" in notes
    assert_same_events(as_events(lines), gmm.predict([Recording(stereo.T, 16_000)])[0])


def test_a_microphone_that_is_unplugged(model, gmm, microphone):
    lines, notes = listen(model, "--device", 2, status=1)
    assert "dropped some audio" in notes and "Mock has stopped" in notes
    assert_same_events(as_events(lines), gmm.predict([microphone])[0])
    assert datetime.fromisoformat(lines[0]["clock_time"]).tzinfo


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stopping_prints_what_was_going_on(model, microphone, number, monkeypatch):
    push = Stream.push

    def interrupted(stream, samples):
        if stream.duration == 2:
            signal.raise_signal(number)
        return push(stream, samples)

    monkeypatch.setattr(Stream, "push", interrupted)
    lines, _ = listen(model, "--set", "threshold=0")
    assert [(line["onset"], line["offset"]) for line in lines] == [(0, 2.05)] * 3


def test_a_backlog_is_bounded(model, microphone, monkeypatch):
    monkeypatch.setattr(_sources, "_BACKLOG_SECONDS", 1)
    assert "behind the microphone" in listen(model, status=1)[1]


@pytest.mark.parametrize(
    ("args", "data", "message"),
    [
        (["-"], b"\0\0", "--sample-rate"),
        (["dawn.wav"], None, "use detect"),
        (["-", "--sample-rate", 16_000], b"RIFF....WAVE", "raw samples"),
        (["-", "--sample-rate", 16_000], b"", "empty"),
        (["-", "--sample-rate", 4000], b"\0\0", "lacks the bands"),
        (["-", "--sample-rate", 16_000, "--dtype", "float32"], b"\xff" * 8, "NaN"),
        (["-", "--sample-rate", 16_000, "--dtype", "int24"], b"\0\0", "--dtype"),
        (["--device", "usb"], None, "lists the devices"),
    ],
)
def test_mistakes_are_named(model, microphone, args, data, message):
    assert message in listen(model, *args, data=data, status=1)[1]


def test_a_missing_library_is_named(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    assert "pip install sounddevice" in listen(model, status=1)[1]


def test_a_dead_microphone_is_reported(model, rng):
    noise = rng.normal(0, 100, 16_000).astype("<i2").tobytes()
    stuck = np.full(6 * 16_000, 40, "<i2").tobytes()
    options = [model, "-", "--sample-rate", 16_000]
    notes = listen(*options, data=noise + stuck + noise)[1]
    assert notes.count("no signal since 1 s") == 1
    assert "back at 8 s" in notes
    assert "no signal since 0 s" in listen(*options, data=bytes(16_000))[1]
    assert "no signal" not in listen(*options, data=noise + bytes(32_000) + noise)[1]
