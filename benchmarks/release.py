"""Time the defaults beside those of the last release. Run it on an idle computer.

Each version runs in a separate process, and trains the models that it then predicts with.

With --birds, --absent and --elsewhere, it also times `make_detector` on survey audio. Its time
follows what its networks find, so they must be fully trained: give --detector, or a --memory that
holds them. The release's time doesn't, so that trains for one epoch and is spared any events.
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
import soxr
from scipy.signal import lfilter
from timing import best_seconds, comparison, seconds

HERE = Path(__file__).resolve()
RELEASE = "29230b4"  # version 0.2
SURVEY_RATE = 44_100
SURVEYS = ("busy", "quiet")
KINDS = {
    "mono": {"sample_rate": 44_100},
    "array": {"sample_rate": 24_000, "mic_positions": "tetrahedral"},
}


def scenes(kind, count=24, **settings):
    from sklearn_sed.datasets import make_soundscapes

    return make_soundscapes(count, n_classes=8, **KINDS[kind], **settings)


def write_audio(folder, options):
    for kind in KINDS:
        data = scenes(kind, 6).data
        minute, rate = np.hstack([recording.samples for recording in data]).T, data[0].sample_rate
        with soundfile.SoundFile(folder / f"{kind}.wav", "w", rate, data[0].n_channels) as file:
            for _ in range(options.minutes):
                file.write(minute)
        if kind == "array":
            empty = np.hstack([r.samples for r in scenes(kind, 6, snr=(-80, -80)).data]).T
            with soundfile.SoundFile(folder / "sparse.wav", "w", rate, data[0].n_channels) as file:
                for number in range(options.minutes):
                    file.write(empty if number % 10 else minute)
        if kind == "mono":
            for number, clip in enumerate(np.split(minute, 12)):
                soundfile.write(folder / f"clip{number}.wav", clip, rate)
    for name, count in {"clips": options.clips, "long files": options.long_files}.items():
        (folder / name).mkdir()
        for number in range(count):
            source = f"clip{number % 12}.wav" if name == "clips" else "mono.wav"
            os.link(folder / source, folder / name / f"{number}.wav")


def birds(options):
    """Return the training files and labels, and the test files."""
    from sklearn_sed.datasets import load_folder

    data = load_folder(options.birds / "audio", options.birds / "events.tsv")
    folds = dict(
        line.split("\t") for line in (options.birds / "folds.tsv").read_text().splitlines()
    )
    is_test = np.array([int(folds[name]) == options.fold for name in data.filenames])
    return data.data[~is_test], data.target[~is_test], data.data[is_test]


def write_surveys(folder, options):
    """Write both surveys in full, and their first minutes for the pretrained models.

    In the busy one, nearly every second has a bird or an insect, and one clip in twenty is of the
    classes. The quiet one has a clip of the classes every two minutes, in steady noise.
    """

    def read(path):
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
        return soxr.resample(samples.mean(axis=1), rate, SURVEY_RATE)

    rng, size = np.random.default_rng(0), 120 * SURVEY_RATE
    calls = [read(path) for path in rng.permutation(birds(options)[2])[:20]]
    absent, other = sorted(options.absent.glob("audio/*")), sorted(options.elsewhere.iterdir())
    other = [path for path in other if soundfile.info(path).samplerate >= SURVEY_RATE]
    busy = [*calls, *map(read, absent + other)]
    noise = lfilter([1], [1, -0.95], rng.normal(0, 5e-4, size)).astype(np.float32)
    parts = {
        "busy": [busy[0], *(busy[k] for k in rng.permutation(len(busy)))],
        "quiet": [noise + np.pad(call, (0, size - len(call))) for call in calls],
    }
    for name in SURVEYS:
        samples = np.resize(np.concatenate(parts[name]), 60 * SURVEY_RATE * options.minutes)
        soundfile.write(folder / f"{name}.wav", samples, SURVEY_RATE)
        start = samples[: 60 * SURVEY_RATE * options.pretrained_minutes]
        soundfile.write(folder / f"{name} start.wav", start, SURVEY_RATE)


def check_out(commit, folder):
    """Unpack the package as it was at a commit, and return the folder."""
    archive = folder / "earlier.zip"
    command = ["git", "archive", "-o", archive, commit, "sklearn_sed"]
    subprocess.run(command, check=True, cwd=HERE.parents[1])
    shutil.unpack_archive(archive, folder / "earlier")
    return folder / "earlier"


def predict_seconds(model, files, scratch):
    """Return the seconds for each titled file by torch, and through ONNX if this version can."""
    from sklearn_sed import io

    results = {title: seconds(model.predict, [file]) for title, file in files.items()}
    if hasattr(io, "export_onnx"):
        from sklearn_sed.runtime import load_onnx

        io.export_onnx(model, scratch)
        exported = load_onnx(scratch)
        results |= {f"{t}, ONNX": seconds(exported.predict, [file]) for t, file in files.items()}
    return results


def trained(options, given=None):
    """Return `make_detector` for the birds: from a model file, or with any pretrained model."""
    import sklearn_sed as sed
    from sklearn_sed.io import load_model
    from sklearn_sed.nn import default_cascade_level

    if given and given != "yamnet" and Path(given).suffix not in (".tflite", ".onnx"):
        model = load_model(given)
        # The file may be from before the cascade.
        lowest = min(each.threshold for each in model[-1].default_decoding_.values())
        threshold = default_cascade_level(model[-1].module_, lowest)
        return model.set_params(detector__cascade_level=threshold)
    model = sed.make_detector(pretrained=given, memory=options.memory, random_state=0)
    model.fit(*birds(options)[:2])
    return model.set_params(**{k: None for k in model.get_params() if k.endswith("__memory")})


def on_surveys(options):
    import sklearn_sed as sed

    folder = options.folder
    if options.side == "new":
        model = trained(options, options.detector)
    else:
        model = sed.make_detector(random_state=0)
        model.set_params(detector__max_epochs=1, detector__threshold=1.0).fit(*birds(options)[:2])
    [clip] = best_seconds(lambda: model.predict([folder / "clip0.wav"]), repeats=10)
    title = f"`make_detector`: `predict` on {options.minutes} minutes of a {{}} survey"
    files = {title.format(name): folder / f"{name}.wav" for name in SURVEYS}
    results = predict_seconds(model, files, folder / "survey.onnx")
    return results | {"`make_detector`: `predict` on one clip of 5 s": clip}


def with_pretrained(folder, options):
    """Yield each pretrained model's time beside that of the plain one, both of this version."""
    plain = trained(options, options.detector)
    for given in options.pretrained:
        model = trained(options, given)
        model.predict([folder / "clip0.wav"])  # loading isn't timed
        for name in SURVEYS:
            X = [folder / f"{name} start.wav"]
            times = seconds(model.predict, X), seconds(plain.predict, X)
            title = f"{Path(given).name}: {options.pretrained_minutes} minutes of a {name} survey"
            yield title, *(f"{time:.3g} s" for time in times), f"{times[0] / times[1]:.1f}"


def in_python(options):
    """Fit and predict, with names that every release has."""
    from sklearn import pipeline

    import sklearn_sed as sed
    from sklearn_sed.io import save_model

    checkout = os.environ["PYTHONPATH"].split(os.pathsep)[0]
    if not Path(sed.__file__).is_relative_to(checkout):
        sys.exit(f"Imported {sed.__file__}, and not the version in {checkout}.")
    folder, side = options.folder, options.side
    settings = {"random_state": 0} | ({"max_epochs": options.epochs} if options.epochs else {})
    make_pipeline, make_union = (
        pipeline.make_pipeline,
        getattr(sed, "make_union", pipeline.make_union),
    )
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
        files = {f"`{name}`: `predict` on {options.minutes} minutes": folder / f"{kind}.wav"}
        if kind == "array":
            files[f"`{name}`: the same, with events in a tenth of it"] = folder / "sparse.wav"
        results |= predict_seconds(model, files, folder / f"{kind}.onnx")
        print(side, sed.__version__, name, f"F1 {model.score(X[24:], y[24:]):.3f}", file=sys.stderr)
        save_model(model, folder / f"{side}.{kind}")
    print(json.dumps(results | (on_surveys(options) if options.birds else {})))


def measure(checkout, folder, side):
    def run(*arguments):
        # With -P, the current folder can't stand in for the checkout.
        path = os.pathsep.join([str(checkout), str(HERE.parent)])
        command, env = (
            [sys.executable, "-P", *map(str, arguments)],
            os.environ | {"PYTHONPATH": path},
        )
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, env=env).stdout

    results = json.loads(run(HERE, *sys.argv[1:], "--side", side, "--folder", folder))
    for name in ("clips", "long files"):
        files = folder / f"{side}.mono", folder / name, "-o", folder / f"{side}.{name}.csv"
        title = f"`detect` on {len(os.listdir(folder / name))} {name}"
        results[title] = seconds(run, "-m", "sklearn_sed", "detect", *files)
    [results["`--help`"]] = best_seconds(lambda: run("-m", "sklearn_sed", "--help"), repeats=5)
    return results


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--against", default=RELEASE, help="the commit to compare with")
    arguments.add_argument("--minutes", type=int, default=60, help="the length of a long file")
    arguments.add_argument("--long-files", type=int, default=2, help="how many, for detect")
    arguments.add_argument("--clips", type=int, default=1000, help="files of 5 s, for detect")
    arguments.add_argument("--epochs", type=int, help="instead of the default, for a quick check")
    for name in ("birds", "absent", "elsewhere"):
        arguments.add_argument(f"--{name}", type=Path, help="for the surveys; as in open_world.py")
    arguments.add_argument("--fold", type=int, default=2, help="of birds, that isn't trained on")
    arguments.add_argument("--detector", help="a file of make_detector(), trained on the others")
    arguments.add_argument("--memory", help="keeps features and networks for the birds")
    arguments.add_argument(
        "--pretrained", nargs="+", help="yamnet, a model to embed with, or a file trained with one"
    )
    arguments.add_argument("--pretrained-minutes", type=int, default=10, help="of each survey")
    arguments.add_argument("--side", help=argparse.SUPPRESS)
    arguments.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    options = arguments.parse_args()
    if options.birds and not (options.absent and options.elsewhere):
        arguments.error("--birds needs --absent and --elsewhere")
    if options.side:
        return in_python(options)

    from common import print_hardware, print_header, print_row

    print_hardware()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        earlier = check_out(options.against, folder)
        write_audio(folder, options)
        if options.birds:
            write_surveys(folder, options)
        new, old = measure(HERE.parents[1], folder, "new"), measure(earlier, folder, "old")
        print_header("Path", "Now", options.against, "Ratio")
        for name, now in new.items():
            before = old.get(name) or old[name.removesuffix(", ONNX")]  # 0.1 has no export
            print_row(name, *comparison(now, before))
        if options.birds and options.pretrained:
            print()
            print_header("Pretrained model", "With it", "Without", "Times as long")
            for row in with_pretrained(folder, options):
                print_row(*row)


if __name__ == "__main__":
    main()
