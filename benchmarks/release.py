"""Time the defaults beside those of an earlier checkout. Run it on an idle computer.

Each side runs in a process of its own, and trains the models that it then predicts with.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

HERE = Path(__file__).resolve()
KINDS = {
    "mono": {"sample_rate": 44_100},
    "array": {"sample_rate": 24_000, "mic_positions": "tetrahedral"},
}


def timed(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def scenes(kind, count=24):
    from sklearn_sed.datasets import make_soundscapes

    return make_soundscapes(count, n_classes=8, **KINDS[kind])


def write_audio(folder, hours):
    for kind in KINDS:
        data = scenes(kind, 6).data
        minute, rate = np.hstack([recording.samples for recording in data]).T, data[0].sample_rate
        with soundfile.SoundFile(folder / f"{kind}.wav", "w", rate, data[0].n_channels) as file:
            for _ in range(60):
                file.write(minute)
        if kind == "mono":
            for number, clip in enumerate(np.split(minute, 12)):
                soundfile.write(folder / f"clip{number}.wav", clip, rate)
    for name, count in {"clips": 2000, "hours": hours}.items():
        (folder / name).mkdir()
        for number in range(count):
            source = f"clip{number % 12}.wav" if name == "clips" else "mono.wav"
            os.link(folder / source, folder / name / f"{number}.wav")


def in_python(folder, side):
    """Fit and predict, with names that every release has."""
    from sklearn.pipeline import make_pipeline, make_union

    import sklearn_sed as sed
    from sklearn_sed.io import save_model

    union = make_union(sed.MelBandEnergy(), sed.GCCPHAT(mic_positions="tetrahedral"))
    models = {
        "mono": make_pipeline(sed.MelBandEnergy(mono=True), sed.CRNNDetector(random_state=0)),
        "array": make_pipeline(union, sed.CRNNSELD(random_state=0)),
    }
    results = {}
    for kind, model in models.items():
        data, name = scenes(kind, 36), type(model[-1]).__name__
        model[0].fit_transform(data.data[:1])  # imports aren't timed
        results[f"`{name}`: `fit` on 4 minutes"] = timed(
            model.fit, data.data[:24], data.target[:24]
        )
        results[f"`{name}`: `predict` on an hour"] = timed(model.predict, [folder / f"{kind}.wav"])
        print(
            side,
            name,
            "F1",
            round(model.score(data.data[24:], data.target[24:]), 3),
            file=sys.stderr,
        )
        save_model(model, folder / f"{side}.{kind}")
    print(json.dumps(results))


def measure(checkout, folder, side):
    def run(*arguments):
        options = {"cwd": checkout, "env": os.environ | {"PYTHONPATH": str(checkout)}}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout

    results = json.loads(run(HERE, checkout, "--side", side, "--folder", folder))
    for name in ("clips", "hours"):
        files = folder / f"{side}.mono", folder / name, "-o", folder / f"{side}.{name}.csv"
        title = f"`detect` on {len(os.listdir(folder / name))} {name}"
        results[title] = timed(run, "-m", "sklearn_sed", "detect", *files)
    results["`--help`"] = min(timed(run, "-m", "sklearn_sed", "--help") for _ in range(5))
    return results


def through_onnx(folder):
    from sklearn_sed.io import export_onnx, load_model
    from sklearn_sed.runtime import load_onnx

    for kind, name in zip(KINDS, ("CRNNDetector", "CRNNSELD"), strict=True):
        export_onnx(load_model(folder / f"new.{kind}"), folder / f"{kind}.onnx")
        model = load_onnx(folder / f"{kind}.onnx")
        yield f"`{name}`: `predict` on an hour", timed(model.predict, [folder / f"{kind}.wav"])


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("checkout", type=Path, help="of the earlier version")
    arguments.add_argument("--hours", type=int, default=10, help="files of an hour for detect")
    arguments.add_argument("--side", help=argparse.SUPPRESS)
    arguments.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    options = arguments.parse_args()
    if options.side:
        return in_python(options.folder, options.side)

    from common import print_hardware, print_header, print_row

    print_hardware()
    with tempfile.TemporaryDirectory() as scratch:
        write_audio(folder := Path(scratch), options.hours)
        new, old = (
            measure(HERE.parents[1], folder, "new"),
            measure(options.checkout.resolve(), folder, "old"),
        )
        print_header("Path", "Now", "Earlier", "Ratio")
        for name, seconds in new.items():
            print_row(name, f"{seconds:.3g} s", f"{old[name]:.3g} s", f"{old[name] / seconds:.1f}x")
        for name, seconds in through_onnx(folder):
            print_row(
                f"{name}, ONNX",
                f"{seconds:.3g} s",
                f"{old[name]:.3g} s",
                f"{old[name] / seconds:.1f}x",
            )


if __name__ == "__main__":
    main()
