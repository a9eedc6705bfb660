"""Delete a tenth of the labels of birds, and count those that the worst errors bring back."""

from collections import defaultdict

import numpy as np
from common import (
    add_training_options,
    for_run,
    load,
    parser,
    print_hardware,
    print_header,
    print_row,
)
from joblib import Parallel, delayed
from sklearn.pipeline import make_pipeline

import sklearn_sed as sed
from sklearn_sed.metrics import error_table

DELETED_SHARE = 0.1
N_ROWS = 100
COLLARS = (0.2, 0.05)  # the default, and half the median call


def delete_labels(y, rng):
    """Return each recording's remaining events, and its deleted ones."""
    n_events = sum(map(len, y))
    is_deleted = iter(rng.permutation(n_events) < round(DELETED_SHARE * n_events))
    kept, deleted = [[] for _ in y], [[] for _ in y]
    for index, events in enumerate(y):
        for event in events:
            (deleted if next(is_deleted) else kept)[index].append(event)
    return kept, deleted


def brought_back(errors, deleted):
    """Return, for each row, whether accepting it restores a label. Each label counts once."""
    left, restores = [list(events) for events in deleted], []
    for row in errors.itertuples():
        same = [e for e in left[row.recording] if row.source == "detection" and _is_same(row, e)]
        restores.append(bool(same))
        if same:
            left[row.recording].remove(same[0])
    return np.array(restores)


def _is_same(row, event):
    """One class, and at least half of the shorter lies in the other, as verdicts are merged."""
    shared = min(row.offset, event.offset) - max(row.onset, event.onset)
    return row.label == event.label and shared >= min(row.offset - row.onset, event.duration) / 2


def predict_fold(X, y, train, test, seed, options):
    if options.gmm:
        model = make_pipeline(sed.MFCCDelta(), sed.GMMEventDetector())
    else:
        model = sed.make_detector()
    return for_run(model, seed, options).fit(X[train], [y[i] for i in train]).predict(X[test])


def main():
    arguments = parser(__doc__, "birds")
    arguments.add_argument("--gmm", action="store_true", help="in place of make_detector()")
    add_training_options(arguments)
    options = arguments.parse_args()
    if not options.birds:
        arguments.error("give --birds")
    data = load("birds", options.birds, folds=options.folds)
    tested = np.concatenate([test for _, test in data.splits])
    print_hardware()
    counts = defaultdict(list)
    for seed in options.seeds:
        kept, deleted = delete_labels(data.target, np.random.default_rng(seed))
        folds = Parallel(options.jobs)(
            delayed(predict_fold)(data.data, kept, *split, seed, options) for split in data.splits
        )
        y_true, deleted = ([labels[i] for i in tested] for labels in (kept, deleted))
        y_pred = [events for fold in folds for events in fold]
        for collar in COLLARS:
            restores = brought_back(error_table(y_true, y_pred, collar=collar), deleted)
            row = sum(map(len, deleted)), restores[:N_ROWS].sum(), restores.sum(), len(restores)
            counts[collar].append(row)
    print_header("Collar", "Deleted", f"Back in {N_ROWS} rows", "Back in all rows", "Rows")
    for collar, by_seed in counts.items():
        print_row(collar, *(" / ".join(map(str, column)) for column in np.transpose(by_seed)))


if __name__ == "__main__":
    main()
