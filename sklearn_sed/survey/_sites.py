"""Where each recording was made."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path

from .._utils import spelled
from ..exceptions import InputError
from ._clock import TimeInfo
from ._names import spell_path

Sites = str | re.Pattern[str] | Mapping[str, object] | None

_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
# A date, perhaps with a time; or the position that a BAR-LT adds, which varies from day to day.
_DATE_OR_POSITION = re.compile(
    rf"(?<!\d)(?:{_YEAR}([-_.]?){_MONTH}\1{_DAY}(?:[-_T]\d{{6}})?|\d\d([-_.])\d\d\2{_YEAR})(?!\d)"
    r"|\[[-+\d. _]*\]|[-+]\d+\.\d+ ?[-+]\d+\.\d+"
)
# Folders that Song Meters, Zooms and BirdNET-Pi make, and those of a month.
_RECORDER_FOLDER = re.compile(
    rf"data(_?[a-z]{{2}}|\d)?|folder\d\d|zoom\d{{4}}|streamdata|\d\d-[a-z]+day|{_YEAR}[-_]{_MONTH}"
    rf"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t?ember|ober)?"
    rf"-{_YEAR}",
    re.I,
)


def find_sites(
    sites: Sites, recordings: Mapping[str, Path], infos: Mapping[str, TimeInfo]
) -> dict[str, str]:
    if sites is None:
        found = {name: _usual_site(name, path, infos[name]) for name, path in recordings.items()}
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


def without_dates(folder: str) -> str:
    """Return what a folder's name may say about the site: nothing, if a recorder chose it."""
    if _RECORDER_FOLDER.fullmatch(folder):
        return ""
    rest, n_removed = _DATE_OR_POSITION.subn("", folder)
    return rest.strip("_-. ") if n_removed else folder


def _usual_site(name: str, path: Path, info: TimeInfo) -> str:
    """The first subfolder; or else the recorder's name; or else the folder of all recordings."""
    parents = Path(os.path.abspath(path)).parts[1:-1]
    places = _places(parents, info)
    depth = max(0, len(parents) - name.count("/"))
    recorder = info.stamp.recorder if info.stamp else ""
    return next(filter(None, [*places[depth:], recorder, *reversed(places[:depth])]), "site")


def _places(folders: Sequence[str], info: TimeInfo) -> list[str]:
    """Return each folder's name without what tells only when the recording was made."""
    # A night's folder has the date of its evening.
    days = [info.clock.start - timedelta(back) for back in (0, 1)] if info.clock else []
    dates = {f"{day:{form}}" for day in days for form in ("%Y", "%Y%m", "%y%m%d", "%d%m%y")}
    months_and_days = {f"{day:{form}}" for day in days for form in ("%m", "%d")}
    schedule = without_dates(info.stamp.rest).strip("_- ") if info.stamp else ""
    places, is_date = [], False
    for folder in folders:
        # As in 2024/05/01. By itself, 05 may be a site.
        is_date = folder in dates or (is_date and folder.zfill(2) in months_and_days)
        place = "" if is_date else without_dates(folder)
        # A BAR-LT puts the name of its schedule after the date, in both folder and file.
        places.append("" if place != folder and place == schedule else place)
    return places


def _matched(pattern: re.Pattern[str], name: str) -> str:
    match = pattern.search(name.rpartition("/")[2]) or pattern.search(name)
    return match[min(1, pattern.groups)] if match else ""
