"""Published data sets, in the layouts that their archives unpack to."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from sklearn.utils import Bunch

from .._audio import find_audio
from .._core import Events, Label
from .._utils import PathLike, check_choice, find_files
from ..exceptions import AnnotationError, InputError, MissingFileError
from ..io import read_event_table, read_events
from ._bunch import dataset


def load_tut_sound_events(root: PathLike, scene: str) -> Bunch:
    """Load one scene of the TUT Sound Events 2016 or 2017 development set.

    Parameters
    ----------
    root : path
        The folder with ``audio``, ``evaluation_setup``, and ``meta`` or ``meta.txt``.
    scene : str
        ``"home"`` or ``"residential_area"`` (2016), or ``"street"`` (2017).

    Returns
    -------
    Bunch
        ``groups`` is the official fold in which each recording is tested.
    """
    root = Path(root)
    setups = sorted(root.glob("evaluation_setup/*_fold*_test.txt"))
    if not setups:
        raise MissingFileError(f"{root} has no evaluation_setup/*_fold*_test.txt. Check the path.")
    check_choice(scene, "scene", sorted({path.name.rpartition("_fold")[0] for path in setups}))
    folds = {
        name: int(match[1])
        for path in setups
        if (match := re.fullmatch(rf"{re.escape(scene)}_fold(\d+)_test.txt", path.name))
        for name in read_event_table(path)
    }
    table = read_event_table(root / "meta.txt") if (root / "meta.txt").is_file() else {}
    names, target = sorted(folds), []
    for name in names:
        own = root / "meta" / scene / f"{Path(name).stem}.ann"
        if not (root / name).is_file():
            raise MissingFileError(f"{root / name} is missing. Unpack all the audio archives.")
        if not (own.is_file() or name in table):
            raise AnnotationError(f"{name} has no labels in {own} or {root / 'meta.txt'}.")
        target.append(table[name] if name in table else read_events(own))
    return dataset([str(root / name) for name in names], target, [folds[name] for name in names])


def load_dcase_seld(
    root: PathLike,
    array: str = "mic",
    *,
    split: str = "dev",
    classes: Sequence[Label] | None = None,
) -> Bunch:
    """Load a DCASE Task 3 data set of 2019 to 2024.

    Parameters
    ----------
    root : path
        The folder with ``mic_dev`` or ``foa_dev``, and ``metadata_dev``. Each may have subfolders.
    array : {"mic", "foa"}, default="mic"
        The tetrahedral microphones, or first-order ambisonics.
    split : {"dev", "eval"}, default="dev"
    classes : list, optional
        Names for the class numbers, which are otherwise the labels.

    Returns
    -------
    Bunch
        ``groups`` is the official fold from each file's name, or 0 where it has none.
    """
    check_choice(array, "array", ["mic", "foa"])
    check_choice(split, "split", ["dev", "eval"])
    paths = find_audio(Path(root, f"{array}_{split}"))
    if not paths:
        raise InputError(f"{Path(root, f'{array}_{split}')} holds no audio files.")
    folder = Path(root, f"metadata_{split}")
    tables = {path.stem: path for path in find_files(folder, frozenset([".csv"]))}
    for path in paths:
        if path.stem not in tables:
            raise AnnotationError(f"{path} has no {path.stem}.csv in {folder}.")
    if extra := sorted(tables.keys() - {path.stem for path in paths}):
        raise MissingFileError(
            f"{tables[extra[0]]} has no recording. Unpack all the audio archives."
        )
    folds = [re.match(r"(?:fold|split)(\d+)", path.name) for path in paths]
    return dataset(
        [str(path) for path in paths],
        [_read_labels(tables[path.stem], classes) for path in paths],
        [int(fold[1]) if fold else 0 for fold in folds],
    )


def _read_labels(path: Path, classes: Sequence[Label] | None) -> Events:
    with open(path, "rb") as file:
        is_event_list = b"start_time" in file.read(200).lower()  # 2019
    return read_events(path, None if is_event_list else "dcase_polar", classes=classes)
