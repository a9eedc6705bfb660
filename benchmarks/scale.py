"""Time and memory as the audio grows. Linux only; it writes up to 3 GB of temporary files."""

import multiprocessing
import re
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import soundfile
from common import print_hardware, print_header, print_row
from sklearn.pipeline import make_pipeline
from timing import timed

import sklearn_sed as sed
from sklearn_sed.datasets import make_soundscapes
from sklearn_sed.io import load_model, save_model
from sklearn_sed.nn.training._net import Net

STEPS = 200  # the same at both sizes, so that only the cost of the data differs


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def predict_one(model, path):
    _, seconds = timed(load_model(model).predict, [path])
    return f"{seconds:.1f}", round(megabytes("VmHWM"))


def long_recording(folder):
    scenes = make_soundscapes(6, sample_rate=24_000, mic_positions="tetrahedral")
    features = sed.make_union(sed.MelBandEnergy(), sed.GCCPHAT(mic_positions="tetrahedral"))
    model = make_pipeline(features, sed.CRNNSELD(max_epochs=5, random_state=0))
    save_model(model.fit(scenes.data, scenes.target), folder / "model")
    minute = np.hstack([recording.samples for recording in scenes.data]).T
    print_header("One recording, 4 channels, 24 kHz", "Seconds to predict", "Peak memory, MB")
    for minutes in (6, 60):
        with soundfile.SoundFile(folder / "long.wav", "w", 24_000, 4) as file:
            for _ in range(minutes):
                file.write(minute)
        print_row(f"{minutes} minutes", *in_new_process(predict_one, folder / "model", file.name))


def fit_corpus(paths, y, cache):
    private, in_steps = [], []

    def watch():
        while True:
            private.append(megabytes("RssAnon"))
            time.sleep(0.05)

    def step(net, batch, original=Net.train_step):
        result, seconds = timed(original, net, batch)
        in_steps.append(seconds)
        return result

    threading.Thread(target=watch, daemon=True).start()
    X, featurizing = timed(sed.MelBandEnergy(memory=cache).fit_transform, paths)
    _, gmm = timed(sed.GMMEventDetector(random_state=0).fit, X, y)
    network = sed.CRNNDetector(max_epochs=1, steps_per_epoch=STEPS, random_state=0)
    with mock.patch.object(Net, "train_step", step):
        _, crnn = timed(network.fit, X, y)
    times = [f"{seconds:.1f}" for seconds in (featurizing, gmm, crnn)]
    return *times, f"{1 - sum(in_steps) / crnn:.0%}", round(max(private))


def large_corpus(folder):
    scenes, rng = make_soundscapes(12, duration=60), np.random.default_rng(0)
    paths = [folder / f"{minute}.wav" for minute in range(600)]
    for path, recording in zip(paths, np.tile(scenes.data, 50), strict=True):
        # A random gain makes each file different, so the cache can't share them.
        soundfile.write(path, recording.samples * rng.uniform(0.5, 1), recording.sample_rate)
    y = np.tile(scenes.target, 50)
    print_header(
        "Mono, 16 kHz, with `memory=`",
        "Features, s",
        "GMM fit, s",
        f"CRNN fit of {STEPS} steps, s",
        "Outside the steps",
        "Peak private memory, MB",
    )
    for hours in (1, 10):
        count, cache = 60 * hours, folder / f"cache{hours}"
        print_row(f"{hours} h", *in_new_process(fit_corpus, paths[:count], y[:count], cache))


if __name__ == "__main__":
    print_hardware()
    for part in (long_recording, large_corpus):
        with tempfile.TemporaryDirectory() as scratch:
            part(Path(scratch))
        print()
