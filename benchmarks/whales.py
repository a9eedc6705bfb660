"""Find rare calls in continuous audio, from all labels and from five marked calls."""

import numpy as np
import peers
from common import (
    add_training_options,
    five_examples,
    for_run,
    load,
    parser,
    print_hardware,
    print_header,
    print_row,
    slashed,
)
from joblib import Parallel, delayed

import sklearn_sed as sed
from sklearn_sed.metrics import average_precision, false_alarms_per_hour

LOW_THRESHOLD = 0.02  # for a ranked list
CONDITIONS = ["All calls", "Five calls", "Five calls, by template matching"]


def run_fold(condition, data, train, test, seed, options):
    """Return ranked detections, and those at the default threshold."""
    X, y = data.data[train], data.target[train]
    if condition != CONDITIONS[0]:
        y = five_examples(y, np.random.default_rng(seed))
    if condition == CONDITIONS[2]:
        return peers.match_templates(X, y, data.data[test]), None
    model = for_run(sed.make_detector(), seed, options).fit(X, y)
    scores = model.predict_proba(data.data[test])
    default = model[-1].decode(scores)
    return model[-1].set_params(threshold=LOW_THRESHOLD).decode(scores), default


def main():
    arguments = parser(__doc__, "whales")
    add_training_options(arguments)
    options = arguments.parse_args()
    data = load("whales", options.whales, folds=options.folds)
    tested = np.concatenate([test for _, test in data.splits])
    y_true, durations = data.target[tested], np.array(data.durations)[tested]
    print_hardware()
    print_header("Labels", "AP", "AP by seed", "False alarms an hour")
    for condition in CONDITIONS:
        results = iter(
            Parallel(options.jobs)(
                delayed(run_fold)(condition, data, *split, seed, options)
                for seed in options.seeds
                for split in data.splits
            )
        )
        precisions, alarms = [], []
        for _ in options.seeds:
            ranked, default = zip(*(next(results) for _ in data.splits), strict=True)
            precisions.append(average_precision(y_true, [e for fold in ranked for e in fold]))
            if default[0] is not None:
                found = [events for fold in default for events in fold]
                alarms.append(false_alarms_per_hour(y_true, found, durations=durations))
        rate = f"{np.mean(alarms):.1f}" if alarms else ""
        print_row(condition, slashed(np.mean(precisions)), slashed(precisions), rate)


if __name__ == "__main__":
    main()
