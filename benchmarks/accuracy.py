"""Score each detector with its default parameters. docs/benchmarks.md has the protocol."""

import time

import numpy as np
import peers
import soundfile
from common import (
    add_training_options,
    configured,
    for_run,
    load,
    parser,
    print_hardware,
    print_header,
    print_row,
    slashed,
)
from joblib import Parallel, delayed
from sklearn.pipeline import make_pipeline

import sklearn_sed as sed
from sklearn_sed import metrics


def localizer(data):
    """The second paper's features and two networks."""
    gcc = sed.GCCPHAT(mic_positions=None if data.name == "heads" else "tetrahedral")
    return make_pipeline(sed.make_union(sed.MelBandEnergy(), gcc), sed.CRNNSELD())


def best_localizer(data, **options):
    array = "stereo" if data.name == "heads" else "tetrahedral"
    return sed.make_detector(mic_positions=array, **options)


def array_localizer(data):
    # Sound goes around a head, which delays it about as much as 24 cm of air.
    positions = [[0, 0.12, 0], [0, -0.12, 0]] if data.name == "heads" else "tetrahedral"
    return sed.ArrayLocalizer(sed.make_detector(), positions)


DETECTORS = {
    "best": lambda data: sed.make_detector(),
    "live": lambda data: sed.make_detector(latency=0.5),
    "pretrained": lambda data: sed.make_detector(pretrained="yamnet"),
    "crnn": lambda data: make_pipeline(sed.MelBandEnergy(mono=True), sed.CRNNDetector()),
    "lstm": lambda data: make_pipeline(sed.MFCCDelta(), sed.MultiLabelLSTMDetector()),
    "gmm": lambda data: make_pipeline(sed.MFCCDelta(), sed.GMMEventDetector()),
    "dcase_2016": lambda data: peers.dcase_2016(data.segment),
    "frozen_embedding": lambda data: peers.frozen_embedding(),
}
LOCALIZERS = {
    "array": array_localizer,
    "seld": localizer,
    "best_seld": best_localizer,
    "best_seld_pretrained": lambda data: best_localizer(data, pretrained="yamnet"),
}


def amplified(path, decibels):
    samples, rate = soundfile.read(path, dtype="float32")
    return sed.Recording(samples.T * np.float32(10 ** (decibels / 20)), rate)


def without_directions(events):
    return [(event.onset, event.offset, event.label) for event in events]


def fit_and_predict(model, data, train, test, gains):
    """Return the seconds that the detector took to fit, and its predictions at each gain."""
    pipeline, targets = model, data.target[train]
    if isinstance(model, sed.ArrayLocalizer):
        pipeline, targets = model.estimator, [without_directions(events) for events in targets]
    features = pipeline[0].fit_transform(data.data[train], targets)
    start = time.process_time()
    pipeline[-1].fit(features, targets)
    seconds, predictions = time.process_time() - start, [model.predict(data.data[test])]
    configured(model, memory=None)
    for gain in gains:
        predictions.append([model.predict([amplified(p, gain)])[0] for p in data.data[test]])
    return seconds, predictions


def score(data, y_true, y_pred, localizes):
    if not localizes:
        functions = metrics.segment_error_rate, metrics.segment_f1_score
        return [function(y_true, y_pred, segment=data.segment) for function in functions]
    scores = metrics.seld_scores(y_true, y_pred, version="2020" if data.name == "rooms" else "2022")
    if data.name != "crowds":
        return scores
    return [
        *scores,
        metrics.relative_distance_error(y_true, y_pred, version="2024", average="micro"),
    ]


def run(name, data, options):
    """Return scores with the axes seed, gain and metric, and the mean CPU seconds of a fit."""
    build, scores, seconds = (DETECTORS | LOCALIZERS)[name], [], []
    y_true = np.concatenate([data.target[test] for _, test in data.splits])
    for seed in options.seeds:
        results = Parallel(options.jobs)(
            delayed(fit_and_predict)(
                for_run(build(data), seed, options),
                data,
                *split,
                options.gains,
            )
            for split in data.splits
        )
        seconds += [fit_seconds for fit_seconds, _ in results]
        by_gain = zip(*(predictions for _, predictions in results), strict=True)
        pooled = [[events for fold in folds for events in fold] for folds in by_gain]
        scores.append([score(data, y_true, y_pred, name in LOCALIZERS) for y_pred in pooled])
    return np.array(scores), np.mean(seconds)


def main():
    arguments = parser(__doc__, "birds", "lungs", "rooms", "crowds", "heads")
    arguments.add_argument(
        "--systems",
        nargs="+",
        choices=[*DETECTORS, *LOCALIZERS],
        default=[*DETECTORS, "array", "seld", "best_seld"],
    )
    arguments.add_argument(
        "--gains", nargs="*", type=float, default=[-20, 20], help="dB, on the test audio"
    )
    add_training_options(arguments)
    options = arguments.parse_args()
    print_hardware()
    gains = [f"F1 at {gain:+g} dB" for gain in options.gains]
    print_header("System", "Data", "ER / F1 (/ LE / LR / RDE)", "F1 by seed", *gains, "CPU seconds")
    for name in options.systems:
        localizes = name in LOCALIZERS
        for title in ("rooms", "crowds", "heads") if localizes else ("birds", "rooms", "lungs"):
            if root := getattr(options, title):
                data = load(title, root, directions=localizes, folds=options.folds)
                scores, seconds = run(name, data, options)
                mean, shifted = scores[:, 0].mean(axis=0), scores[:, 1:, 1].mean(axis=0)
                print_row(
                    name,
                    title,
                    slashed(mean),
                    slashed(scores[:, 0, 1]),
                    *map(slashed, shifted),
                    round(seconds),
                )


if __name__ == "__main__":
    main()
