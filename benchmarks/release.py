"""Time the defaults beside those of the last release. Run it on an idle computer.

Each version runs in a separate process, and trains the models that it then predicts with.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from timing import best_seconds, comparison, seconds

HERE = Path(__file__).resolve()
RELEASE = "29230b4"  # version 0.2
KINDS = {
    "mono": {"sample_rate": 44_100},
    "array": {"sample_rate": 24_000, "mic_positions": "tetrahedral"},
}


def scenes(kind, count=24):
    from sklearn_sed.datasets import make_soundscapes

    return make_soundscapes(count, n_classes=8, **KINDS[kind])


def write_audio(folder, options):
    for kind in KINDS:
        data = scenes(kind, 6).data
        minute, rate = np.hstack([recording.samples for recording in data]).T, data[0].sample_rate
        with soundfile.SoundFile(folder / f"{kind}.wav", "w", rate, data[0].n_channels) as file:
            for _ in range(options.minutes):
                file.write(minute)
        if kind == "mono":
            for number, clip in enumerate(np.split(minute, 12)):
                soundfile.write(folder / f"clip{number}.wav", clip, rate)
    for name, count in {"clips": options.clips, "long files": options.long_files}.items():
        (folder / name).mkdir()
        for number in range(count):
            source = f"clip{number % 12}.wav" if name == "clips" else "mono.wav"
            os.link(folder / source, folder / name / f"{number}.wav")


def check_out(commit, folder):
    """Unpack the package as it was at a commit, and return the folder."""
    archive = folder / "earlier.zip"
    command = ["git", "archive", "-o", archive, commit, "sklearn_sed"]
    subprocess.run(command, check=True, cwd=HERE.parents[1])
    shutil.unpack_archive(archive, folder / "earlier")
    return folder / "earlier"


def predict_title(name, options):
    return f"`{name}`: `predict` on {options.minutes} minutes"


def in_python(options):
    """Fit and predict, with names that every release has."""
    from sklearn.pipeline import make_pipeline, make_union

    import sklearn_sed as sed
    from sklearn_sed.io import save_model

    if not Path(sed.__file__).is_relative_to(Path.cwd()):
        sys.exit(f"Imported {sed.__file__}, and not the version in {Path.cwd()}.")
    folder, side = options.folder, options.side
    settings = {"random_state": 0} | ({"max_epochs": options.epochs} if options.epochs else {})
    union = make_union(sed.MelBandEnergy(), sed.GCCPHAT(mic_positions="tetrahedral"))
    models = {
        "mono": make_pipeline(sed.MelBandEnergy(mono=True), sed.CRNNDetector(**settings)),
        "array": make_pipeline(union, sed.CRNNSELD(**settings)),
    }
    results = {}
    for kind, model in models.items():
        data, name = scenes(kind, 36), type(model[-1]).__name__
        X, y = data.data, data.target
        model[0].fit_transform(X[:1])  # imports aren't timed
        results[f"`{name}`: `fit` on 4 minutes"] = seconds(model.fit, X[:24], y[:24])
        results[predict_title(name, options)] = seconds(model.predict, [folder / f"{kind}.wav"])
        print(side, sed.__version__, name, f"F1 {model.score(X[24:], y[24:]):.3f}", file=sys.stderr)
        save_model(model, folder / f"{side}.{kind}")
    print(json.dumps(results))


def measure(checkout, folder, side):
    def run(*arguments):
        options = {"cwd": checkout, "env": os.environ | {"PYTHONPATH": str(checkout)}}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout

    results = json.loads(run(HERE, *sys.argv[1:], "--side", side, "--folder", folder))
    for name in ("clips", "long files"):
        files = folder / f"{side}.mono", folder / name, "-o", folder / f"{side}.{name}.csv"
        title = f"`detect` on {len(os.listdir(folder / name))} {name}"
        results[title] = seconds(run, "-m", "sklearn_sed", "detect", *files)
    [results["`--help`"]] = best_seconds(lambda: run("-m", "sklearn_sed", "--help"), repeats=5)
    return results


def through_onnx(folder, options):
    from sklearn_sed.io import export_onnx, load_model
    from sklearn_sed.runtime import load_onnx

    for kind, name in zip(KINDS, ("CRNNDetector", "CRNNSELD"), strict=True):
        export_onnx(load_model(folder / f"new.{kind}"), folder / f"{kind}.onnx")
        model = load_onnx(folder / f"{kind}.onnx")
        yield predict_title(name, options), seconds(model.predict, [folder / f"{kind}.wav"])


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--against", default=RELEASE, help="the commit to compare with")
    arguments.add_argument("--minutes", type=int, default=60, help="the length of a long file")
    arguments.add_argument("--long-files", type=int, default=10, help="how many, for detect")
    arguments.add_argument("--clips", type=int, default=2000, help="files of 5 s, for detect")
    arguments.add_argument("--epochs", type=int, help="instead of the default, for a quick check")
    arguments.add_argument("--side", help=argparse.SUPPRESS)
    arguments.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    options = arguments.parse_args()
    if options.side:
        return in_python(options)

    from common import print_hardware, print_header, print_row

    print_hardware()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        earlier = check_out(options.against, folder)
        write_audio(folder, options)
        new, old = measure(HERE.parents[1], folder, "new"), measure(earlier, folder, "old")
        print_header("Path", "Now", options.against, "Ratio")
        for name in new:
            print_row(name, *comparison(new[name], old[name]))
        for name, now in through_onnx(folder, options):
            print_row(f"{name}, ONNX", *comparison(now, old[name]))


if __name__ == "__main__":
    main()
