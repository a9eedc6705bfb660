"""Loading a folder of recordings with their labels."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from sklearn.utils import Bunch

from .._audio import find_audio, open_audio
from .._core import Events, Label, check_within
from .._utils import PathLike, check_choice, spelled
from ..exceptions import AnnotationError, InputError
from ._bunch import dataset
from ._copies import find_copies
from ._groups import GroupsLike, find_groups, join_groups
from ._labels import read_labels, to_sources


def load_folder(
    audio: PathLike,
    annotations: PathLike | Sequence[PathLike] | None = None,
    *,
    groups: GroupsLike | None = None,
    unlabelled: str | None = None,
    only_marked: bool = False,
    background: PathLike | Sequence[PathLike] = (),
    format: str | None = None,
    label_column: str | None = None,
    default_label: Label | None = None,
    classes: Sequence[Label] | None = None,
    distance_unit: str | None = None,
) -> Bunch:
    """Pair the recordings in and below a folder with their labels.

    Parameters
    ----------
    audio : path
        A folder, or one recording.
    annotations : path or list of paths, optional
        One table with a filename column, or a folder of files named after their recordings,
        such as ``a.txt`` or ``a.Table.1.selections.txt`` for ``a.wav``. By default either is
        looked for in `audio`. ``"subfolder"`` tags each recording with the name of its folder;
        as in BirdNET, ``wren,owl`` holds both and ``-wren`` holds no wren.
        Several sources are merged, and an event that is in two of them counts once.
    groups : str, pattern or path, optional
        ``"subfolder"``; the name of a column in the annotations; a regular expression whose
        first group is taken from each file name; or a table of filename and group. By default
        each recording is a separate group. Identical recordings always share one.
    unlabelled : {"error", "background", "unknown", "skip"}, optional
        What to do with a recording that no annotation mentions: refuse, take it to have no
        events, keep it with nothing known, or leave it out. By default ``"error"``, or
        ``"unknown"`` with `only_marked`.
    only_marked : bool, default=False
        Take only the listed events, tags and reviewed spans as known, so that the audio between
        them isn't learned as background.
    background : path or list of paths, optional
        Folders or files, from anywhere, that hold none of the classes. Each recording is added
        without events, in a group of its own.
    format, label_column, default_label, classes, distance_unit
        As in :func:`~sklearn_sed.io.read_events`.

    Returns
    -------
    Bunch
        ``data`` (paths), ``target``, ``groups``, ``classes``, ``filenames`` (within `audio`),
        ``durations`` (seconds) and ``copies`` (lists of the names of identical recordings).
    """
    unlabelled = unlabelled or ("unknown" if only_marked else "error")
    check_choice(unlabelled, spelled("unlabelled"), ["error", "background", "unknown", "skip"])
    sources = None if annotations is None else to_sources(annotations)
    root = Path(audio).expanduser()
    root, paths = root.parent if root.is_file() else root, _find_recordings(root)
    if annotations is None and Path(audio).is_file():
        raise InputError(f"{audio} is a single recording; give its annotation file too.")
    names = [path.relative_to(root).as_posix() for path in paths]
    sources = sources or [root]
    known, rows = read_labels(
        names,
        sources,
        only_marked,
        format=format,
        label_column=label_column,
        default_label=default_label,
        classes=classes,
        distance_unit=distance_unit,
    )
    places = to_sources(background) if background else []
    negatives = {p.resolve(): p for place in places for p in _find_recordings(place)}
    for index, path in enumerate(paths if negatives else ()):
        if negatives.pop(path.resolve(), None):  # it lies within `audio`
            if index in known and known[index].labels:
                raise _labelled_background(names[index], path)
            known[index] = Events()
    _check_missing([n for i, n in enumerate(names) if i not in known], names, sources, unlabelled)
    kept = sorted(known) if unlabelled == "skip" else range(len(names))
    data, names = [str(paths[i]) for i in kept], [names[i] for i in kept]
    otherwise = Events(reviewed=[] if unlabelled == "unknown" else None)
    target = [known.get(i, otherwise) for i in kept]
    given_groups = list(find_groups(groups, names, [rows.get(i, []) for i in kept]))
    n_labelled, extra = len(data), [path.as_posix() for path in negatives.values()]
    data, names, given_groups = data + extra, names + extra, given_groups + extra
    target += [Events()] * len(extra)
    recordings = [open_audio(path) for path in data]
    for file, events, recording in zip(data, target, recordings, strict=True):
        check_within(events, recording.duration, file)
    copies = find_copies(recordings)
    for same in copies:
        if max(same) >= n_labelled and (labelled := [i for i in same if target[i].labels]):
            raise _labelled_background(names[labelled[0]], Path(data[max(same)]))
    return dataset(
        data,
        target,
        join_groups(given_groups, copies),
        filenames=names,
        durations=[recording.duration for recording in recordings],
        copies=[[names[i] for i in same] for same in copies],
    )


def _find_recordings(place: Path) -> list[Path]:
    if not (paths := [place] if place.is_file() else find_audio(place)):
        raise InputError(f"{place} holds no audio files (WAV, FLAC, OGG, MP3 or AIFF).")
    return paths


def _labelled_background(name: str, path: Path) -> AnnotationError:
    return AnnotationError(
        f"{name} has labels, but the same audio is given as {spelled('background')}: {path}. "
        "Background must hold none of the classes; move that file out of its folder."
    )


def _check_missing(
    missing: list[str], names: list[str], sources: list[Path], unlabelled: str
) -> None:
    where = " or ".join(map(str, sources))
    if len(missing) == len(names) and unlabelled != "background":
        raise AnnotationError(
            f"{where} has no annotations for recordings such as {names[0]}. Set "
            f"{spelled('annotations')} to their table or folder, or to 'subfolder' if each class "
            "has a folder of recordings."
        )
    if missing and unlabelled == "error":
        raise AnnotationError(
            f"{len(missing)} recording(s), such as {missing[0]}, have no annotation in {where}. "
            f"If nothing happens in them, set {spelled('unlabelled')} to 'background'; if they "
            "just aren't labelled yet, to 'unknown' or 'skip'."
        )
