"""Checking that labels can teach directions."""

from __future__ import annotations

from ..._core import name_of
from ..._corpus import Corpus
from ...exceptions import InputError


def has_elevations(corpus: Corpus) -> bool:
    return any(event.elevation is not None for events in corpus.targets for event in events)


def check_directions(corpus: Corpus, localizer: str, alternative: str) -> None:
    """Refuse events without a direction, and classes that have only tags."""
    needs_elevation = has_elevations(corpus)
    for index, (streams, events) in enumerate(zip(corpus.rows, corpus.targets, strict=True)):
        for event in events:
            where = f"{name_of(streams, index)}: the {event.label!r} event at {event.onset:g} s"
            if event.azimuth is None:
                raise InputError(
                    f"{where} has no direction. {localizer} needs an azimuth on every event; for "
                    f"detection alone use {alternative}."
                )
            if needs_elevation and event.elevation is None:
                raise InputError(f"{where} has no elevation, but others do. Give all one, or none.")
    if untimed := [c for c, n in zip(corpus.classes, corpus.active_frames, strict=True) if not n]:
        raise InputError(
            f"{localizer} can't learn directions from tags, and {untimed} have no event. Label "
            f"some, or use {alternative}."
        )
