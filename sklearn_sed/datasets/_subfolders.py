"""Labels from folder names, with the conventions of BirdNET's training sets."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable
from typing import NamedTuple

from .._core import Events, Label
from .._utils import spelled
from ..exceptions import AnnotationError
from ..io import name_key

_BACKGROUND = ("background", "noise", "other", "silence")


class FolderLabels(NamedTuple):
    present: list[str]
    absent: list[str]


def parse_folders(folders: Iterable[str], classes: Iterable[Label] = ()) -> dict[str, FolderLabels]:
    """Return the classes that each folder's name gives as present and as absent.

    ``wren,owl`` holds both, and ``-wren`` holds no wren. A name in `classes` is taken as it is.
    """
    literal = set(map(name_key, classes))
    folders = list(dict.fromkeys(folders))
    known = literal | {name_key(n) for f in folders if ", " not in f for n in f.split(",")}
    parsed = {}
    for folder in folders:
        parts = [part.strip() for part in folder.split(",") if part.strip()]
        # With a space after the comma, it may be one name, like AudioSet's "Chirp, tweet".
        is_one = ", " in folder and known.isdisjoint(name_key(p.removeprefix("-")) for p in parts)
        if is_one or not parts or name_key(folder) in literal:
            parts = [folder.strip()]
        negative = [p for p in parts if name_key(p) not in literal and _is_negative(p, known)]
        absent = [part[1:].strip() for part in negative]
        parsed[folder] = FolderLabels([part for part in parts if part not in negative], absent)
    return parsed


def subfolder_labels(
    names: list[str], only_marked: bool, classes: Iterable[Label]
) -> list[tuple[int, Events]]:
    """Return the labels of each recording that lies in a subfolder, with its position."""
    folders = {i: name.partition("/")[0] for i, name in enumerate(names) if "/" in name}
    if not folders:
        raise AnnotationError(
            f"With {spelled('annotations')} set to 'subfolder', each class needs a folder of its "
            f"own, but recordings such as {names[0]} lie in none."
        )
    classes = list(classes)
    parsed = parse_folders(folders.values(), classes)
    background = set(_BACKGROUND) - set(map(name_key, classes))
    known = {*map(name_key, classes), *(name_key(n) for p in parsed.values() for n in p.present)}
    labels = {}
    for folder, (present, absent) in parsed.items():
        tags = [label for label in present if name_key(label) not in background]
        if both := set(map(name_key, tags)) & set(map(name_key, absent)):
            raise AnnotationError(f"The folder {folder!r} both has and lacks {min(both)!r}.")
        if unknown := [label for label in absent if name_key(label) not in known]:
            warnings.warn(
                f"The folder {folder!r} is taken to hold sounds that are not {unknown[0]!r}. If "
                f"its name is a class, list that in {spelled('classes')}.",
                stacklevel=2,
            )
        # A folder of mistaken detections may well hold the other classes.
        is_partial = not present or (only_marked and bool(tags))
        reviewed = [(0.0, math.inf, label) for label in absent] if is_partial else None
        labels[folder] = Events(tags=tags, reviewed=reviewed)
    return [(i, labels[folder]) for i, folder in folders.items()]


def _is_negative(part: str, known: set[str]) -> bool:
    """A minus before a digit is a sign, as in ``-6dB``, unless the rest is a class."""
    rest = part[1:].strip()
    return part.startswith("-") and bool(rest) and (name_key(rest) in known or rest[0].isalpha())
