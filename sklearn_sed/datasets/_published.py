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
from ..io import detect_format, read_event_table, read_events, respell
from ._bunch import dataset


def load_tut_sound_events(root: PathLike, scene: str) -> Bunch:
    """Load one scene of the TUT Sound Events 2016 or 2017 development or evaluation set.

    Parameters
    ----------
    root : path
        The folder with ``audio``, ``evaluation_setup``, and ``meta`` or ``meta.txt``.
    scene : str
        ``"home"`` or ``"residential_area"`` (2016), or ``"street"`` (2017).

    Returns
    -------
    Bunch
        ``groups`` is the official fold in which each recording is tested; 0 in an evaluation set.
    """
    root = _find_folder(root, "evaluation_setup").parent
    setups = [
        (match[1], int(match[2] or 0), path)
        for path in sorted(root.glob("evaluation_setup/*_test.txt"))
        if (match := re.fullmatch(r"(\w+?)(?:_fold(\d+))?_test.txt", path.name))
    ]
    if not setups:
        raise MissingFileError(f"{root} has no evaluation_setup/*_test.txt. Check the path.")
    check_choice(scene, "scene", sorted({name for name, _, _ in setups}))
    folds = {
        name: fold
        for place, fold, path in setups
        if place == scene
        for name in read_event_table(path)
    }
    table: dict[str, Events] = {}
    for path in (root / "evaluation_setup" / f"{scene}_evaluate.txt", root / "meta.txt"):
        table |= read_event_table(path) if path.is_file() else {}
    names, target = sorted(folds), []
    for name in names:
        labels = root / "meta" / scene / f"{Path(name).stem}.ann"
        if not (root / name).is_file():
            raise MissingFileError(f"{root / name} is missing. Unpack all the audio archives.")
        if not (labels.is_file() or name in table):
            raise AnnotationError(f"{name} has no labels in {labels} or {root / 'meta.txt'}.")
        target.append(table[name] if name in table else read_events(labels))
    return dataset([str(root / name) for name in names], target, [folds[name] for name in names])


def load_dcase_seld(
    root: PathLike,
    array: str | None = None,
    *,
    split: str = "dev",
    classes: Sequence[Label] | None = None,
    distance_unit: str | None = None,
) -> Bunch:
    """Load a DCASE Task 3 data set of 2019 to 2025.

    Parameters
    ----------
    root : path
        The folder that the archives were unpacked in. Somewhere below it are ``metadata_dev``,
        and ``mic_dev``, ``foa_dev`` or ``stereo_dev``. Each may have subfolders.
    array : {"mic", "foa", "stereo"}, optional
        The tetrahedral microphones, first-order ambisonics, or the stereo of 2025. By default
        ``"mic"``, or ``"stereo"`` if there is only that.
    split : {"dev", "eval"}, default="dev"
    classes : list, optional
        Names for the class numbers, which are otherwise the labels.
    distance_unit : {"m", "cm"}, optional
        Needed only where the labels' distances could be either. Events have metres.

    Returns
    -------
    Bunch
        ``groups`` is the official fold from each file's name, or 0 where it has none.
    """
    check_choice(array, "array", [None, "mic", "foa", "stereo"])
    check_choice(split, "split", ["dev", "eval"])
    audio = _find_folder(root, f"{array or 'mic'}_{split}")
    if array is None and not audio.is_dir():
        stereo = _find_folder(root, f"stereo_{split}")
        audio, array = (stereo, "stereo") if stereo.is_dir() else (audio, "mic")
    paths = find_audio(audio)
    if not paths:
        raise InputError(f"{audio} holds no audio files.")
    folder = _find_folder(root, f"metadata_{split}")
    tables = {path.stem: path for path in find_files(folder, frozenset([".csv"]))}
    for path in paths:
        if path.stem not in tables:
            raise AnnotationError(f"{path} has no {path.stem}.csv in {folder}.")
    if extra := sorted(tables.keys() - {path.stem for path in paths}):
        raise MissingFileError(
            f"{tables[extra[0]]} has no recording. Unpack all the audio archives."
        )
    frames = "dcase_2025" if array == "stereo" else "dcase_2024"
    target = [
        read_events(
            labels, detect_format(labels) or frames, classes=classes, distance_unit=distance_unit
        )
        for labels in (tables[path.stem] for path in paths)
    ]
    folds = [re.match(r"(?:fold|split)(\d+)", path.name) for path in paths]
    return dataset(
        [str(path) for path in paths],
        respell(target, classes),
        [int(fold[1]) if fold else 0 for fold in folds],
    )


def _find_folder(root: PathLike, name: str) -> Path:
    """Look below the root too, since some archives keep their makers' whole path."""
    expected = Path(root, name).expanduser()
    if expected.is_dir():
        return expected
    found = [p for p in expected.parent.rglob(name) if p.is_dir() and "__MACOSX" not in p.parts]
    outermost = sorted(path for path in found if not set(path.parents) & set(found))
    if len(outermost) > 1:
        raise InputError(f"{root} holds both {outermost[0]} and {outermost[1]}. Give one's folder.")
    return outermost[0] if outermost else expected
