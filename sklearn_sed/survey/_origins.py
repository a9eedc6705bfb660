"""Checking, by detect's journal, that a table came from the recordings that it is counted with."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .._utils import PathLike
from ..exceptions import AnnotationError

_COMPARED_BYTES = 2**16


def journal_path(output: PathLike) -> Path:
    path = Path(output).resolve()
    return path.with_name(f"{path.name}.journal")


def recording_state(path: Path) -> str:
    """Return text that changes when a recording does: its path, size and modification time."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{os.path.abspath(path)} {status.st_size} {status.st_mtime_ns}"


def state_path(state: str) -> Path:
    return Path(state.rsplit(" ", 2)[0])


def check_origins(detections: PathLike, recordings: Iterable[Path]) -> None:
    """Refuse a recording if detect analysed a file of that name elsewhere, with other audio.

    A table that was made from one site's folder has no folders in its names to show that.
    """
    analysed: dict[str, set[Path]] = defaultdict(set)
    with suppress(OSError, ValueError), open(journal_path(detections), "rb") as journal:
        for line in journal:
            for state in json.loads(line)["recordings"] if line.startswith(b'{"file"') else []:
                analysed[state_path(state).name].add(state_path(state))
    for path in recordings:
        originals = analysed[path.name]
        if not originals or Path(os.path.abspath(path)) in originals:
            continue
        with suppress(OSError):  # the survey was moved, so there is nothing to compare with
            if _first_bytes(path) not in map(_first_bytes, originals):
                raise AnnotationError(
                    f"{detections} was made from {min(originals)}, and {path} is another recording "
                    "of that name. Give the folder that the detections came from. If it is only "
                    f"a converted copy, delete {journal_path(detections).name}."
                )


def _first_bytes(path: Path) -> bytes:
    with open(path, "rb") as file:
        return file.read(_COMPARED_BYTES)
