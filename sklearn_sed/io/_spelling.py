"""One spelling for names that people type in several ways."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from .._core import Events, Label
from .._utils import spelled
from ..exceptions import AnnotationError

_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")


def name_key(name: Label) -> str:
    """Return a name with its letter case and spacing normalized, for comparisons.

    A single letter keeps its case: in birdsong, a and A are different syllables.
    """
    text = " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", str(name))).split())
    return text if len(text) == 1 else text.casefold()


def _spellings(names: Iterable[Label], preferred: Iterable[Label] = ()) -> dict[Label, Label]:
    """Map each name to a preferred spelling of it, or else to its most frequent one."""
    counts = Counter(names)
    best: dict[str, Label] = {}
    for name in [*preferred, *(name for name, _ in counts.most_common())]:
        best.setdefault(name_key(name), name)
    return {name: best[name_key(name)] for name in counts}


def respell(targets: Sequence[Events], preferred: Iterable[Label] | None = None) -> list[Events]:
    """Give each class one spelling in all the recordings."""
    names = (label for events in targets for label in _mentions(events))
    spelling = _spellings(names, () if preferred is None else preferred)
    if all(name == chosen for name, chosen in spelling.items()):
        return list(targets)
    return [_respelled(events, spelling) for events in targets]


def _mentions(events: Events) -> list[Label]:
    spans = [label for span in events.reviewed or () for label in span[2:]]
    return [*(event.label for event in events), *events.tags, *spans]


def _respelled(events: Events, spelling: dict[Label, Label]) -> Events:
    spans = events.reviewed and [(*s[:2], *(spelling[n] for n in s[2:])) for s in events.reviewed]
    return Events(
        [
            e if spelling[e.label] == e.label else replace(e, label=spelling[e.label])
            for e in events
        ],
        reviewed=spans,
        tags=[spelling[tag] for tag in events.tags],
    )


def class_number(label: Label, classes: Sequence[Label] | None, name: str) -> int:
    """Return the number that DCASE's frame lists give a class."""
    known = [] if classes is None else [name_key(other) for other in classes]
    if name_key(label) in known:
        return known.index(name_key(label))
    if classes is None and str(label).isdecimal():
        return int(label)
    raise AnnotationError(
        f"{name}: DCASE files number their classes. Give {spelled('classes')}, a list in which "
        f"the position of {label!r} is its number."
    )
