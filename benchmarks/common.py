"""The benchmark data sets, and printing results as Markdown."""

import argparse
import platform
from pathlib import Path

import joblib
import numpy as np
import torch
from sklearn.model_selection import LeaveOneGroupOut

from sklearn_sed.datasets import load_dcase_seld, load_folder
from sklearn_sed.nn._devices import cpu_has_bfloat16


def parser(description: str) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--rooms", type=Path, help="has mic_dev, metadata_dev and events.tsv")
    return result


def load_birds(root: Path):
    """Return the data, and its four splits."""
    data = load_folder(root / "audio", root / "events.tsv", groups=root / "folds.tsv")
    return data, list(LeaveOneGroupOut().split(data.data, groups=data.groups))


def load_rooms(root: Path, *, directions: bool):
    """Return the data, and its one split: fold 1 is the test set."""
    if directions:
        data = load_dcase_seld(root)
    else:
        data = load_folder(root / "mic_dev", root / "events.tsv", groups=r"^fold(\d)")
    is_test = data.groups.astype(int) == 1
    return data, [(np.flatnonzero(~is_test), np.flatnonzero(is_test))]


def print_hardware() -> None:
    print(
        f"{platform.machine()}, {joblib.cpu_count()} cores, "
        f"{torch.backends.cpu.get_cpu_capability()}, bfloat16: {cpu_has_bfloat16()}, "
        f"torch {torch.__version__}\n"
    )


def print_header(*names: str) -> None:
    print_row(*names)
    print_row(*["---"] * len(names))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
