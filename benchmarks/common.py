"""The benchmark data sets, and printing results as Markdown."""

import argparse
import platform
from collections import defaultdict
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import torch
from sklearn.utils import Bunch

from sklearn_sed import Events
from sklearn_sed.datasets import load_dcase_seld, load_folder
from sklearn_sed.nn import cpu_has_bfloat16

LAYOUTS = {
    "birds": "has audio, events.tsv and folds.tsv",
    "lungs": "has audio, events.tsv and folds.tsv",
    "whales": "has audio, events.tsv and folds.tsv",
    "absent": "has audio without the classes of birds, and folds.tsv",
    "elsewhere": "has recordings of other sounds",
    "rooms": "has mic_dev, metadata_dev and events.tsv",
    "crowds": "has mic_dev and metadata_dev",
    "heads": "has stereo_dev and metadata_dev",
}


def parser(description, *data_sets):
    result = argparse.ArgumentParser(description=description)
    for name in data_sets:
        result.add_argument(f"--{name}", type=Path, help=LAYOUTS[name])
    return result


def add_training_options(arguments):
    arguments.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    arguments.add_argument("--folds", nargs="+", type=int, help="test on these instead")
    arguments.add_argument("--jobs", type=int, default=1, help="fits at once; they share the cores")
    arguments.add_argument("--memory", help="keeps features and networks, so a run can resume")
    arguments.add_argument("--networks", type=int, help="fewer than the default, to save time")


def load(name, root, *, directions=False, folds=None):
    """Return the data with its `splits`, and the `segment` length that it is scored in.

    The recorded sets are cross-validated. In the rendered ones fold 1 is the test set, and is
    never trained on.
    """
    is_recorded = name in ("birds", "lungs", "whales")
    if is_recorded:
        data = load_folder(root / "audio", root / "events.tsv")
        table = pd.read_csv(root / "folds.tsv", sep="\t", index_col="filename")
        data.groups = table.loc[data.filenames, "fold"].to_numpy()
    elif directions:
        data = load_dcase_seld(root, "stereo" if name == "heads" else "mic")
    else:
        data = load_folder(root / "mic_dev", root / "events.tsv", groups=r"^fold(\d)")
    fold = data.groups.astype(int)
    splits = [
        (np.flatnonzero((fold != k) & (is_recorded | (fold != 1))), np.flatnonzero(fold == k))
        for k in folds or (np.unique(fold) if is_recorded else [1])
    ]
    return Bunch(**data, name=name, splits=splits, segment=0.1 if is_recorded else 1.0)


def five_examples(y, rng):
    """Return labels in which only five random events of each class are marked."""
    by_class, examples = defaultdict(list), [[] for _ in y]
    for index, events in enumerate(y):
        for event in events:
            by_class[event.label].append((index, event))
    for found in by_class.values():
        for index, event in (found[k] for k in rng.permutation(len(found))[:5]):
            examples[index].append(event)
    return [Events(rows, reviewed=[]) for rows in examples]


def configured(model, **params):
    """Set these parameters on every step of a pipeline that has them."""
    keys = [key for key in model.get_params() if "__" in key]
    return model.set_params(**{k: params[n] for k in keys if (n := k.split("__")[-1]) in params})


def for_run(model, seed, options):
    """Apply a seed and the training options."""
    networks = {"n_networks": options.networks} if options.networks else {}
    return configured(model, random_state=seed, memory=options.memory, **networks)


def print_hardware():
    print(
        f"{platform.machine()}, {joblib.cpu_count()} cores, "
        f"{torch.backends.cpu.get_cpu_capability()}, bfloat16: {cpu_has_bfloat16()}, "
        f"torch {torch.__version__}\n"
    )


def print_header(*names):
    print_row(*names)
    print_row(*["---"] * len(names))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def slashed(values):
    return " / ".join(f"{value:.3f}" for value in np.atleast_1d(values))
