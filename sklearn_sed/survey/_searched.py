"""Telling a class that was not heard from one that detect did not search for."""

from __future__ import annotations

import json
import os
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress

from .._core import Label
from .._utils import PathLike, find_files
from ..io import name_key, read_text
from ._detections import TABLE_SUFFIXES
from ._origins import journal_path

# The end of a `detected_with` cell, if thresholds dropped so many classes entirely.
LEFT_OUT = re.compile(r" left_out=\d+")


def not_searched(detections: PathLike, unheard: Sequence[Label]) -> list[Label]:
    """Return those of the unheard classes that the detections say nothing about, and warn."""
    if not unheard:
        return []
    if (searched := _searched_keys(detections)) is not None:
        unknown = [label for label in unheard if name_key(label) not in searched]
        reason = "the model lacks them, or the thresholds dropped all their detections"
    else:
        is_folder = os.path.isdir(detections)
        files = find_files(detections, TABLE_SUFFIXES) if is_folder else [detections]
        unknown = list(unheard) if any(LEFT_OUT.search(read_text(f)) for f in files) else []
        journal = journal_path(detections).name
        reason = f"the thresholds dropped some classes, and {journal}, which says which, is gone"
    if unknown:
        names = ", ".join(map(str, unknown))
        warnings.warn(
            f"These classes count as not analysed, since {reason}: {names}.", stacklevel=4
        )
    return unknown


def _searched_keys(detections: PathLike) -> set[str] | None:
    """Return the classes that detect's latest run could report, if its journal is there."""
    searched = None
    with suppress(OSError, ValueError), open(journal_path(detections), "rb") as journal:
        for line in journal:
            if line.startswith(b'{"searched"'):
                searched = set(map(name_key, json.loads(line)["searched"]))
    return searched
