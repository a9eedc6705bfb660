import io
import itertools
import json
import os
import signal
import sys
import tracemalloc
import types
from contextlib import contextmanager
from datetime import datetime

import numpy as np
import pytest
import soundfile
from helpers import assert_same_events
from scipy.signal import lfilter
from typer.testing import CliRunner

from sklearn_sed import Event, Recording
from sklearn_sed._core import FIELDS
from sklearn_sed.cli import app
from sklearn_sed.cli._listen import _clips, _raw_format, _sources
from sklearn_sed.exceptions import AudioError
from sklearn_sed.runtime import Stream

RAW = ("-", "--sample-rate", 16_000)


def listen(*args, data=None, status=0):
    result = CliRunner().invoke(app, ["listen", *map(str, args)], data, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


def as_events(lines):
    return [Event(**{k: v for k, v in line.items() if k in FIELDS}) for line in lines]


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
    assert [(line["onset"], line["offset"]) for line in lines] == [(0, 2.025)] * 3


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
        ([*RAW, "--updates", 0], b"\0\0", "--updates"),
        ([*RAW, "--context", -1], b"\0\0", "--context"),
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


def as_bytes(samples, dtype="int16"):
    scale = 1 if dtype == "float32" else np.iinfo(dtype).max
    return (samples.T * np.float64(scale)).astype(dtype).tobytes()


def test_starts_and_updates_come_before_the_same_ends(model, scenes):
    data = as_bytes(scenes.data[-1].samples)
    ends, (lines, notes) = (
        listen(model, *RAW, data=data)[0],
        listen(model, *RAW, "--updates", 0.2, data=data),
    )
    assert ends and "Warning" not in notes
    assert_same_events(as_events(x for x in lines if x["state"] == "end"), as_events(ends))
    assert "active" in {line["state"] for line in lines}
    for end in (line for line in lines if line["state"] == "end"):
        start, *updates, _ = (line for line in lines if line["id"] == end["id"])
        assert start["state"] == "start" and "offset" not in start
        assert start["time"] < min(end["onset"] + 0.7, end["time"])
        assert {(x["state"], x["onset"]) for x in updates} <= {("active", start["onset"])}
        assert np.diff([line["time"] for line in [start, *updates]]) == pytest.approx(0.2)


def test_a_start_is_printed_while_the_pipe_is_still_open(model, rng, monkeypatch):
    reader, writer = os.pipe()
    os.write(writer, as_bytes(rng.normal(0, 0.01, 16_000)))
    flushed = []

    class Output(io.StringIO):
        def flush(self):
            if self.getvalue() and not flushed:
                flushed.append(self.getvalue())
                os.close(writer)  # only now does the input end

    with open(reader) as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        monkeypatch.setattr(sys, "stdout", Output())
        os.set_blocking(reader, False)  # so that waiting for more fails, and doesn't hang
        args = ["listen", model, *RAW, "--starts", "--set", "threshold=0"]
        app(list(map(str, args)), standalone_mode=False)
    assert json.loads(flushed[0])["state"] == "start" and json.loads(flushed[0])["time"] < 1


def test_an_array_adds_directions_to_starts(model, array_scenes):
    data = as_bytes(array_scenes.data[0].samples[:, :16_000])
    options = "--starts", "--array", "tetrahedral", "--set", "threshold=0"
    lines, notes = listen(model, *RAW, *options, data=data)
    assert lines[0]["state"] == "start" and "Warning" not in notes
    assert all({"azimuth", "elevation"} <= set(line) for line in lines)


@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_clips_hold_the_samples_and_replace_nothing(model, scenes, tmp_path, dtype):
    data = as_bytes(np.outer([1, 0.5], scenes.data[-1].samples), dtype)
    options = [*RAW, "--clips", tmp_path, "--context", 0.1, "--dtype", dtype, "--channels", 2]
    lines = [line for _ in range(2) for line in listen(model, *options, data=data)[0]]
    assert lines and len(list(tmp_path.glob("*/*.wav"))) == len(lines)
    for line in lines:
        clip, rate = soundfile.read(line["clip"], dtype=dtype)
        assert line["clip_from"] == pytest.approx(max(0, line["onset"] - 0.1))
        assert line["clip_from"] + len(clip) / rate == pytest.approx(min(6, line["offset"] + 0.1))
        sent = np.frombuffer(data, dtype).reshape(-1, 2)[round(line["clip_from"] * rate) :]
        np.testing.assert_array_equal(clip, sent[: len(clip)])


def test_a_long_clip_waits_on_disk(tmp_path, rng):
    recorder, rate = _clips.ClipRecorder(tmp_path / "clips", 1000, 1, 1, 3), 1000
    samples = rng.integers(-999, 999, (1, 1500 * rate), np.int16)
    tracemalloc.start()
    for number, chunk in enumerate(np.split(samples, 300, axis=1)):
        recorder.add(chunk)
        recorder.forget(200 if number >= 41 else np.inf)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < samples.nbytes / 4
    assert recorder.save(Event(10, 11, "forgotten")) == {}
    saved = recorder.save(Event(199.5, 1490, "../a/con"))
    recorder.close()
    (path,) = (path for path in tmp_path.rglob("*") if path.is_file())
    assert saved == {"clip": str(path), "clip_from": 198.5} and path.parents[1].name == "clips"
    expected = samples[0, 198_500 : 1491 * rate]
    np.testing.assert_array_equal(soundfile.read(path, dtype="int16")[0], expected)


def test_a_failure_to_save_does_not_stop_detection(model, scenes, tmp_path):
    for label in scenes.classes:
        (tmp_path / label).write_text("in the way")
    lines, notes = listen(model, *RAW, "--clips", tmp_path, data=as_bytes(scenes.data[-1].samples))
    assert lines and "clip" not in lines[0] and notes.count("can't be saved") == 1


def rumble(channels, shared=0.7):
    """Return noise that is strongest at low frequencies, and partly the same in all channels."""
    noise = np.random.default_rng(0).normal(0, 0.003, (channels + 1, 40_000))
    noise = lfilter([1, 1], [1, -0.95], noise)
    return shared * noise[0] + (1 - shared) * noise[1:]


def warnings_about(data, dtype, channels, capsys):
    check = _raw_format.FormatCheck(dtype, channels)
    try:
        check.add(data)
        check.check_next()
    except AudioError as error:
        return str(error)
    return capsys.readouterr().err


@pytest.mark.parametrize(("real", "given"), list(itertools.product(_sources.DTYPES, repeat=2)))
def test_a_wrong_dtype_is_named(real, given, capsys):
    said = warnings_about(as_bytes(rumble(1), real), given, 1, capsys)
    assert said == "" if real == given else f"--dtype {real}" in said


@pytest.mark.parametrize("shared", [0, 0.7, 1])
@pytest.mark.parametrize(
    ("real", "given"), [(1, 1), (2, 2), (3, 3), (4, 4), (1, 2), (2, 1), (4, 2)]
)
def test_a_wrong_channel_count_is_named(real, given, shared, capsys):
    said = warnings_about(as_bytes(rumble(real, shared)), "int16", given, capsys)
    assert said == "" if real == given else f"--channels {real}" in said


def test_32_bits_that_are_clipped_sparse_or_nearly_16_are_not_mistakes(capsys, rng):
    nearly = ((rumble(1) * 2**15).round() + rng.normal(0, 0.1, 40_000)) / 2**15
    for samples in (300 * rumble(1), rumble(1) * (np.arange(40_000) % 9000 < 900), nearly):
        assert warnings_about(as_bytes(samples.clip(-1, 1), "int32"), "int32", 1, capsys) == ""


def test_other_codings_are_named(capsys):
    wide = np.frombuffer(as_bytes(rumble(1), "int32"), np.uint8).reshape(-1, 4)
    codings = {"24 bits": wide[:, 1:], "big-endian": wide[:, :1:-1], "8 bits": wide[:, 3] ^ 128}
    for name, columns in codings.items():
        assert name in warnings_about(columns.tobytes(), "int16", 1, capsys)


@pytest.mark.parametrize("cycles", [440 / 16_000, 1 / 16, 1 / 8, 1 / 4, 1 / 3, 0.45])
def test_tones_silence_and_a_dead_channel_are_not_mistakes(cycles, capsys):
    tone, noise = np.sin(2 * np.pi * cycles * np.arange(40_000) + 0.3), rumble(1)[0]
    for samples in (0.5 * tone, noise + 0.3 * tone, np.sign(tone), 0 * tone, 40 * noise):
        for gains in ([1], [1, 1], [0, 1]):
            data = as_bytes(np.outer(gains, samples.clip(-1, 1)))
            assert warnings_about(data, "int16", len(gains), capsys) == ""


def test_a_wrong_format_is_reported_once(model):
    notes = listen(model, *RAW, data=bytes(2**17) + as_bytes(rumble(2)) + as_bytes(3 * rumble(2)))[
        1
    ]
    assert notes.count("Try --channels 2") == 1
