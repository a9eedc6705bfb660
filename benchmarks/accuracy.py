"""Score each detector with its default parameters. docs/benchmarks.md has the protocol."""

import time
from pathlib import Path

import numpy as np
from common import load_birds, load_rooms, parser, print_hardware, print_header, print_row
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.pipeline import make_union

import sklearn_sed as sed
from sklearn_sed.metrics import segment_error_rate, segment_f1_score, seld_scores

SPATIAL = make_union(sed.MelBandEnergy(), sed.GCCPHAT(mic_positions="tetrahedral"))
SYSTEMS = {
    "gmm": (sed.MFCCDelta(), sed.GMMEventDetector()),
    "lstm": (sed.MFCCDelta(), sed.MultiLabelLSTMDetector()),
    "crnn": (sed.MelBandEnergy(mono=True), sed.CRNNDetector()),
    "seld": (SPATIAL, sed.CRNNSELD(transfer_from="sed")),
}


def fit_and_predict(detector, X, y, train, test):
    start = time.process_time()
    detector.fit(X[train], y[train])
    return time.process_time() - start, detector.predict(X[test])


def score(y_true, y_pred, segment):
    if segment is None:
        return seld_scores(y_true, y_pred, version="2020")
    return [f(y_true, y_pred, segment=segment) for f in (segment_error_rate, segment_f1_score)]


def run(name, data, splits, segment, options):
    """Return each seed's pooled scores, and the mean processor seconds of a fit."""
    features, detector = SYSTEMS[name]
    X, y = clone(features).fit_transform(data.data), data.target
    results = Parallel(options.jobs)(
        delayed(fit_and_predict)(clone(detector).set_params(random_state=seed), X, y, *split)
        for seed in options.seeds
        for split in splits
    )
    seconds, predictions = zip(*results, strict=True)
    y_true = np.concatenate([y[test] for _, test in splits])
    by_seed = np.concatenate(predictions).reshape(len(options.seeds), -1)
    return np.array([score(y_true, y_pred, segment) for y_pred in by_seed]), np.mean(seconds)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--birds", type=Path, help="has audio, events.tsv and folds.tsv")
    arguments.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    arguments.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    arguments.add_argument("--jobs", type=int, default=1, help="fits at once; they share the cores")
    options = arguments.parse_args()
    if not (options.birds or options.rooms):
        arguments.error("give --birds, --rooms or both")
    print_hardware()
    print_header("System", "Data", "ER / F1 (/ LE / LR)", "Each seed", "CPU seconds a fit")
    for name in options.systems:
        localizes, tasks = name == "seld", {}
        if options.birds and not localizes:
            tasks["birds"] = (*load_birds(options.birds), 0.1)
        if options.rooms:
            segment = None if localizes else 1.0
            tasks["rooms"] = (*load_rooms(options.rooms, directions=localizes), segment)
        for title, task in tasks.items():
            scores, seconds = run(name, *task, options)
            mean, *each = (" / ".join(f"{v:.3f}" for v in row) for row in [scores.mean(0), *scores])
            print_row(name, title, mean, "; ".join(each), round(seconds))


if __name__ == "__main__":
    main()
