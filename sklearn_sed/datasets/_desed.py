"""DESED, the data set of DCASE Task 4, in the layout that the baseline's download script makes."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sklearn.utils import Bunch

from .._audio import find_audio, open_audio
from .._core import Events, check_within
from .._utils import PathLike, check_choice
from ..exceptions import InputError, MissingFileError
from ..io import NameIndex, read_event_table, respell
from ._bunch import dataset


class _Subset(NamedTuple):
    """Patterns for a subset's folder below ``audio``, and its table below ``metadata``."""

    audio: tuple[str, ...]
    labels: tuple[str, ...] = ()


def _synthetic(split: str) -> _Subset:
    folder = f"{split}/synthetic*/soundscapes"
    return _Subset((folder, f"{split}/synthetic"), (f"{folder}.tsv", f"{split}/synthetic.tsv"))


_SUBSETS = {
    "synthetic": _synthetic("train"),
    "strong": _Subset(("train/strong_label_real",), ("train/audioset_strong.tsv",)),
    "weak": _Subset(("train/weak",), ("train/weak.tsv",)),
    "unlabeled": _Subset(("train/unlabel_in_domain",)),
    "synthetic_validation": _synthetic("validation"),
    "validation": _Subset(("validation/validation", "validation"), ("validation/validation.tsv",)),
    "public_eval": _Subset(("eval/public",), ("eval/public.tsv",)),
    "eval": _Subset(("eval[0-9][0-9]",)),
}
_TRAINING = ("synthetic", "strong", "weak", "unlabeled")
_DEPTH = 4  # the script puts the synthetic part in dcase/dataset/dcase_synth
_AUDIOSET_CLIP = re.compile(r"(Y[\w-]{11})_\d")  # the video, and the time in it


def load_desed(root: PathLike, subset: str | Sequence[str] = "train") -> Bunch:
    """Load parts of DESED, the domestic recordings of DCASE Task 4.

    Listed clips that are missing, as some of YouTube's always are, are left out with a warning.
    A folder such as ``weak_16k`` serves where ``weak`` is gone.

    Parameters
    ----------
    root : path
        The folder with ``audio`` and ``metadata``, or one up to three levels above it.
    subset : str or list of str, default="train"
        ``"synthetic"`` and ``"strong"`` have timed events, ``"weak"`` has tags, and of
        ``"unlabeled"`` nothing is known. ``"train"`` is those of the four that are there.
        ``"validation"``, ``"synthetic_validation"`` and ``"public_eval"`` have timed events.
        ``"eval"`` is the challenge's audio without labels, in a folder such as ``eval21``.

    Returns
    -------
    Bunch
        ``data`` (paths), ``target``, ``classes``, ``filenames``, ``durations`` (seconds), each
        clip's name in ``subsets``, and the names of the ``missing`` clips. In ``groups``, the
        clips of one YouTube video share a group.
    """
    root = Path(root).expanduser()
    if not root.is_dir():
        raise MissingFileError(f"{root} is not a folder. Check the path.")
    clips: list[tuple[Path, Events, str]] = []
    missing: list[str] = []
    for name in _subset_names(root, subset):
        labelled, absent = _load_subset(root, name)
        clips += [(path, events, name) for path, events in labelled.items()]
        missing += absent
    paths, target, subsets = zip(*clips, strict=True)
    durations = [open_audio(path).duration for path in paths]
    for path, events, duration in zip(paths, target, durations, strict=True):
        check_within(events, duration, str(path))
    videos = [_AUDIOSET_CLIP.match(path.name) for path in paths]
    return dataset(
        list(map(str, paths)),
        respell(target),
        [video[1] if video else str(path) for video, path in zip(videos, paths, strict=True)],
        filenames=[path.name for path in paths],
        durations=durations,
        subsets=list(subsets),
        missing=missing,
    )


def _subset_names(root: Path, subset: str | Sequence[str]) -> list[str]:
    names: list[str] = []
    for name in [subset] if isinstance(subset, str) else subset or [""]:
        check_choice(name, "subset", ["train", *_SUBSETS])
        if name == "train":
            names += [part for part in _TRAINING if _find_audio(root, part)] or _TRAINING
        else:
            names.append(name)
    return list(dict.fromkeys(names))


def _load_subset(root: Path, name: str) -> tuple[dict[Path, Events], list[str]]:
    """Return the labels of each clip, and the names of the listed clips that have no audio."""
    subset = _SUBSETS[name]
    if (folder := _find_audio(root, name)) is None:
        raise MissingFileError(f"{root} has no recordings in audio/{subset.audio[0]}.")
    paths = _clips(folder)
    if not subset.labels:
        return dict.fromkeys(paths, Events(reviewed=[])), []
    if (table := _only(_matches(root, "metadata", subset.labels), root)) is None:
        raise MissingFileError(f"{root} has {folder}, but no metadata/{subset.labels[0]}.")
    labels, index = read_event_table(table), NameIndex([path.name for path in paths])
    found = {clip: index.find(clip, str(table)) for clip in labels}
    missing = [clip for clip, position in found.items() if position is None]
    if len(missing) == len(labels):
        raise MissingFileError(f"{folder} has none of the recordings that {table} lists.")
    if missing:
        warnings.warn(
            f"{folder} lacks {len(missing)} of the {len(labels)} clips in {table.name}, such as "
            f"{missing[0]}, so results won't compare with published ones. The task's organizers "
            "supply missing clips.",
            stacklevel=3,
        )
    return {paths[i]: labels[clip] for clip, i in found.items() if i is not None}, missing


def _find_audio(root: Path, name: str) -> Path | None:
    patterns = [pattern + end for pattern in _SUBSETS[name].audio for end in ("", "_16k")]
    return _only(_matches(root, "audio", patterns), root)


def _matches(root: Path, top: str, patterns: Sequence[str]) -> list[Path]:
    """Return the files, or the folders with clips, that match the first pattern to match any."""
    for depth in range(_DEPTH):
        tops = sorted(root.glob("*/" * depth + top))
        for pattern in patterns:
            found = [path for folder in tops for path in sorted(folder.glob(pattern))]
            found = [p for p in found if "__MACOSX" not in p.parts and (p.is_file() or _clips(p))]
            if found:
                return found
    return []


def _only(found: list[Path], root: Path) -> Path | None:
    """Return the one match. Links to one place count once."""
    places = list({path.resolve(): path for path in found}.values())
    if len(places) > 1:
        raise InputError(
            f"{root} holds both {places[0]} and {places[1]}. Give a folder with only one of them."
        )
    return places[0] if places else None


def _clips(folder: Path) -> list[Path]:
    """Return the recordings in a folder. Subfolders hold other subsets, or isolated events."""
    return [path for path in find_audio(folder) if path.parent == folder] if folder.is_dir() else []
