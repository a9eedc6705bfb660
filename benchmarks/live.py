"""Measure how soon a stream reports the start of a sound, and its share of a core through ONNX."""

import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
import soxr
from common import configured, load, parser, print_hardware, print_header, print_row

import sklearn_sed as sed
from sklearn_sed.io import export_onnx, load_model
from sklearn_sed.runtime import Stream, load_onnx


def read(path, rate, channels):
    """Return ``(channels, n)`` samples, as a microphone at that rate would give them."""
    samples, native = soundfile.read(path, dtype="float32", always_2d=True)
    return np.ascontiguousarray(soxr.resample(samples[:, :channels], native, rate).T)


def listen(model, samples, rate, chunk):
    """Return each start with the time at which it was reported, and the CPU seconds."""
    stream, size, starts = Stream(model, rate), round(chunk * rate), []
    began = time.process_time()
    for first in range(0, samples.shape[1], size):
        stream.push(samples[:, first : first + size])
        starts += [(c.event, stream.duration) for c in stream.changes if c.state == "start"]
    return starts, time.process_time() - began


def delays(starts, labelled):
    """Return the seconds from its onset to its first report, for each labelled event that has one.

    A start stands for one event of its class that it overlaps: the one with the nearest onset.
    """
    found = {}
    for start, reported in starts:
        onsets = [
            event.onset
            for event in labelled
            if event.label == start.label and event.onset < start.offset
            if start.onset < event.offset
        ]
        if onsets:
            onset = min(onsets, key=lambda onset: abs(onset - start.onset))
            found.setdefault((onset, start.label), reported - onset)
    return list(found.values())


def exported(data, train, options):
    if options.model:
        model = load_model(options.model)
    else:
        model = sed.make_detector(latency=options.latency, random_state=0)
        configured(model, memory=options.memory).fit(data.data[train], data.target[train])
    with tempfile.TemporaryDirectory() as folder:
        export_onnx(model, Path(folder, "live.onnx"))
        return load_onnx(Path(folder, "live.onnx"), n_threads=1)


def measure(model, paths, targets, rate, options):
    found, n_starts, seconds, duration = [], 0, 0.0, 0.0
    for path, labelled in zip(paths, targets, strict=True):
        samples = read(path, rate, options.channels)
        starts, spent = listen(model, samples, rate, options.chunk)
        found, n_starts = found + delays(starts, labelled), n_starts + len(starts)
        seconds, duration = seconds + spent, duration + samples.shape[1] / rate
    median, late = np.quantile(found or [np.nan], [0.5, 0.9])
    counts = sum(map(len, targets)), n_starts, len(found)
    return *counts, f"{median:.2f} s", f"{late:.2f} s", f"{seconds / duration:.1%}"


def main():
    arguments = parser(__doc__, "birds", "rooms", "lungs")
    arguments.add_argument("--model", type=Path, help="trained without the fold; by default, train")
    arguments.add_argument("--memory", help="keeps features and networks, so a run can resume")
    arguments.add_argument("--latency", type=float, default=0.5, help="of the model to train")
    arguments.add_argument("--fold", type=int, default=1, help="the test fold")
    arguments.add_argument("--recordings", type=int, help="only the fold's first so many")
    arguments.add_argument("--chunk", type=float, default=0.05, help="seconds")
    arguments.add_argument("--channels", type=int, default=1, help="the first so many are used")
    arguments.add_argument(
        "--rates", nargs="*", type=int, default=[48_000], help="Hz, besides the model's own"
    )
    options = arguments.parse_args()
    print_hardware()
    print_header("Data", "Hz", "Events", "Starts", "Matched", "Median delay", "90%", "Of a core")
    for name in ("birds", "rooms", "lungs"):
        if root := getattr(options, name):
            data = load(name, root, folds=[options.fold])
            train, test = data.splits[0]
            model, test = exported(data, train, options), test[: options.recordings]
            for rate in dict.fromkeys([model.sample_rate_, *options.rates]):
                cells = measure(model, data.data[test], data.target[test], rate, options)
                print_row(name, rate, *cells)


if __name__ == "__main__":
    main()
