"""Time each path beside its baseline, and print the ratios. Run it on an idle computer."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import baselines
import numpy as np
import soundfile
import torch
from common import load, parser, print_hardware, print_header, print_row
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_union
from threadpoolctl import threadpool_limits
from timing import best_seconds, comparison
from transfer import CONDITIONS

import sklearn_sed as sed
from sklearn_sed import metrics
from sklearn_sed._corpus import build_corpus
from sklearn_sed.datasets import make_soundscapes
from sklearn_sed.io import read_event_table


def compare(name, ours, baseline, repeats=7):
    print_row(name, *comparison(*best_seconds(ours, baseline, repeats=repeats)))


def noise(channels, seconds, rate):
    samples = np.random.default_rng(0).standard_normal((channels, seconds * rate), np.float32)
    return sed.Recording(0.1 * samples.squeeze(), rate)


def spatial_features(**options):
    gcc = sed.GCCPHAT(mic_positions="tetrahedral", **options)
    return sed.make_union(sed.MelBandEnergy(**options), gcc)


@contextmanager
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield
    torch.set_num_threads(before)


def featurizers(options):
    array, mono = noise(4, 60, 24_000), noise(1, 300, 44_100)
    shared, separate = (
        union(sed.MelBandEnergy(), sed.GCCPHAT()).fit([array])
        for union in (sed.make_union, make_union)
    )

    def run(threads, path):
        *unions, plain = best_seconds(
            lambda: shared.transform([array]),
            lambda: separate.transform([array]),
            lambda: baselines.mel_and_gcc(array),
            repeats=5,
        )
        print_row(f"Mel and GCC, 60 s, 4 channels{threads}", *comparison(unions[0], plain))
        print_row(f"The same in scikit-learn's union{threads}", *comparison(unions[1], plain))
        compare(
            f"`MFCCDelta`, 300 s at 44.1 kHz{threads}",
            lambda: sed.MFCCDelta().fit_transform([mono]),
            lambda: baselines.mfcc_and_deltas(mono),
        )
        compare(
            f"`AdaptiveBands`, that audio in a WAV file{threads}",
            lambda: sed.AdaptiveBands().fit_transform([path]),
            lambda: baselines.bands_of_file(path),
        )

    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "noise.wav")
        soundfile.write(path, mono.samples, mono.sample_rate)
        run("", path)
        with one_thread():
            run(", one thread", path)


def scores(options):
    if options.desed:
        truth = read_event_table(options.desed / "validation.tsv")
        found = read_event_table(options.desed / "predictions_th_0.89.tsv")
        functions = metrics.segment_error_rate, metrics.segment_f1_score, metrics.event_f1_score
        compare(
            "Segment and event scores, DESED",
            lambda: [function(truth, found) for function in functions],
            baselines.sed_eval_scores(truth, found),
            repeats=3,
        )

    def matching(count):
        sides = [[sed.Events((k + lag, k + 0.5, "a") for k in range(count))] for lag in (0, 0.1)]
        return lambda: metrics.event_f1_score(*sides)

    compare("Matching 10,000 events, against 100,000", matching(10_000), matching(100_000), 3)


def mixtures(options):
    if options.rooms:
        data = load("rooms", options.rooms)
        [(train, _)] = data.splits
        X, y = sed.MFCCDelta().fit_transform(data.data[train]), data.target[train]
        compare(
            "`GMMEventDetector.fit`, `rooms`",
            lambda: sed.GMMEventDetector(random_state=0).fit(X, y),
            lambda: baselines.mixtures_on_all_frames(build_corpus(X, y)),
            repeats=1,
        )


def search(options):
    scenes = make_soundscapes(8, mic_positions="tetrahedral")
    grid = [{f"seld__{k}": [v] for k, v in condition.items()} for condition in CONDITIONS.values()]

    def run(memory):
        network = sed.CRNNSELD(max_epochs=2, memory=memory, random_state=0)
        model = Pipeline([("features", spatial_features(memory=memory)), ("seld", network)])
        search = GridSearchCV(model, grid, cv=[(range(6), range(6, 8))], refit=False)
        search.fit(scenes.data, scenes.target)

    with tempfile.TemporaryDirectory() as cache:
        compare("Seven conditions with `memory=`", lambda: run(cache), lambda: run(None), 1)


def main():
    parts = {f.__name__: f for f in (featurizers, scores, mixtures, search)}
    arguments = parser(__doc__, "rooms")
    arguments.add_argument("--desed", type=Path, help="validation.tsv, predictions_th_0.89.tsv")
    arguments.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = arguments.parse_args()
    print_hardware()
    print_header("Path", "Ours", "Baseline", "Ratio")
    for name in options.only:
        parts[name](options)


if __name__ == "__main__":
    main()
