"""The seven transfer conditions of Chen, Yamada and Makino, on rooms."""

import tempfile
from functools import partial

import numpy as np
from accuracy import localizer
from common import add_training_options, load, parser, print_hardware, print_header, print_row
from joblib import Parallel, delayed

from sklearn_sed import CRNNSELD
from sklearn_sed.metrics import bootstrap_difference, bootstrap_score, seld_scores

PAPER = {
    "block_frames": 256,
    "optimizer": "adam",
    "lr_schedule": "constant",
    "learning_rate": 0.001,
    "augment": False,
    "absolute_levels": True,
}
CONDITIONS = {"No transfer": {}} | {
    f"{direction} ({' & '.join(modules).upper()})": {
        "transfer_from": source,
        "transfer_modules": modules,
    }
    for source, direction in {"sed": "SED → SEL", "sel": "SEL → SED"}.items()
    for modules in [("cnn",), ("bgru",), ("cnn", "bgru")]
}
DIGITS = (2, 2, 1, 2)
metric = partial(seld_scores, version="2020")


def predict_conditions(X, y, train, test, **params):
    """One seed's conditions, in order, so that they share their source networks."""
    return [
        CRNNSELD(**params, **condition).fit(X[train], y[train]).predict(X[test])
        for condition in CONDITIONS.values()
    ]


def cells(interval, sign="", more_digits=0):
    forms = [f"{sign}.{digits + more_digits}f" for digits in DIGITS]
    return [
        f"{value:{form}} ({low:{form}} to {high:{form}})"
        for form, value, low, high in zip(forms, *interval, strict=True)
    ]


def report(y_true, predictions):
    """`predictions` has the axes condition, seed and recording."""
    n_seeds = predictions.shape[1]
    # Counts are pooled over the seeds, and a recording is resampled with all its seeds.
    pooled_true, groups = np.tile(y_true, n_seeds), np.tile(range(len(y_true)), n_seeds)
    pooled = predictions.reshape(len(CONDITIONS), -1)
    print_header("Condition", "ER", "F", "LE", "LR")
    for name, y_pred in zip(CONDITIONS, pooled, strict=True):
        print_row(name, *cells(bootstrap_score(metric, pooled_true, y_pred, groups=groups)))

    print("\nChange from no transfer, and the number of seeds that it made better:\n")
    by_seed = np.array([[metric(y_true, y_pred) for y_pred in seeds] for seeds in predictions])
    wins = ((by_seed - by_seed[0]) * [-1, 1, -1, 1] > 0).sum(axis=1)
    print_header("Condition", "ER", "F", "LE", "LR")
    for name, y_pred, counts in list(zip(CONDITIONS, pooled, wins, strict=True))[1:]:
        change = bootstrap_difference(metric, pooled_true, y_pred, pooled[0], groups=groups)
        texts = cells(change, "+", 1)
        print_row(name, *(f"{text}, {count}" for text, count in zip(texts, counts, strict=True)))


def main():
    arguments = parser(__doc__, "rooms")
    arguments.add_argument("--epochs", type=int, help="by default the detector's own choice")
    arguments.add_argument("--paper", action="store_true", help="train as the paper does")
    arguments.add_argument("--every", type=int, default=1, help="train on every nth recording")
    add_training_options(arguments)
    options = arguments.parse_args()
    if not options.rooms or len(options.folds or [2]) > 1:
        arguments.error("give --rooms, and at most one fold")
    print_hardware()
    # The result chooses a default, so it is taken on a training fold.
    data = load("rooms", options.rooms, directions=True, folds=options.folds or [2])
    [(train, test)] = data.splits
    X, y, train = localizer(data)[0].fit_transform(data.data), data.target, train[:: options.every]
    with tempfile.TemporaryDirectory() as scratch:
        params = {"max_epochs": options.epochs, "memory": options.memory or scratch}
        params |= PAPER if options.paper else {}
        results = Parallel(options.jobs)(
            delayed(predict_conditions)(X, y, train, test, random_state=seed, **params)
            for seed in options.seeds
        )
    report(y[test], np.array(results).transpose(1, 0, 2))


if __name__ == "__main__":
    main()
