"""Where each recording was made."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from .._utils import spelled
from ..exceptions import InputError
from ._clock import NAME_STAMP
from ._names import spell_path

# Folders that recorders make on their cards: Data, and one for each day.
_RECORDERS_FOLDER = re.compile(r"data(_?[a-z]{2}|\d)?|\d{4}-?\d\d-?\d\d", re.I)
_CHANNELS = re.compile(r"_(_[01]_|0\+1)_$")


def find_sites(sites: Any, recordings: Mapping[str, Path]) -> dict[str, str]:
    if sites is None:
        found = {name: _usual_site(name, path) for name, path in recordings.items()}
    elif isinstance(sites, Mapping):
        found = {name: str(sites.get(name, "")) for name in recordings}
    else:
        try:
            pattern = re.compile(sites)
        except (re.error, TypeError) as error:
            raise InputError(f"{spelled('sites')} {sites!r} is not a pattern: {error}.") from None
        found = {name: _matched(pattern, name) for name in recordings}
    for name, site in found.items():
        if not site:
            raise InputError(f"{spelled('sites')} gives {name} no site. Every recording needs one.")
    return {name: spell_path(site) for name, site in found.items()}


def _usual_site(name: str, path: Path) -> str:
    """The first subfolder, or the recorder's name before the date, or the folder of them all."""
    *folders, file = name.split("/")
    stamp = NAME_STAMP.search(PurePosixPath(file).stem)
    prefix = _CHANNELS.sub("", file[: stamp.start()]).strip("_- ") if stamp else ""
    for folder in [*folders, prefix]:
        if folder and not _RECORDERS_FOLDER.fullmatch(folder):
            return folder
    return Path(os.path.abspath(path)).parents[len(folders)].name or "site"


def _matched(pattern: re.Pattern[str], name: str) -> str:
    match = pattern.search(name.rpartition("/")[2]) or pattern.search(name)
    return match[min(1, pattern.groups)] if match else ""
