"""The annotation formats: one module each, and the table that lists them.

A module has ``read(source, options) -> AnnotationTable``. If the format can be detected from the
content, it also has ``recognizes(source)``; if we write it, ``write(table, options) -> rows``.
If some of its layouts look like another format's, ``accepts(source)`` is a looser test, used when
the caller names the format.

The command line's help reads this table, so nothing here imports numpy.
"""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType


@dataclass(frozen=True)
class Format:
    """What the rest of the library needs to know about a format."""

    module: str
    suffix: str  # of a file for one recording
    writes: str | None = None  # "csv", "tsv", or "bare" for tabs without quoting
    by_content: bool = True
    holds_many: bool = False  # we can write many recordings into one file
    keeps_unknown: bool = False  # holds reviewed spans and tags
    numbers_classes: bool = False  # rows hold class numbers, which `classes` names
    claims: tuple[str, ...] = ()  # further endings of file names, in lower case

    @property
    def code(self) -> ModuleType:
        return import_module(f"{__name__}.{self.module}")


# The first that recognizes a file reads it, so specific formats come before general ones.
FORMATS = {
    "label_studio": Format("label_studio", ".json"),
    "praat": Format("praat", ".TextGrid", claims=(".table",)),
    "kaleidoscope": Format("kaleidoscope", ".csv"),
    "das": Format("das", "_annotations.csv"),
    "elan": Format("elan", ".txt"),
    "raven": Format(
        "raven", ".Table.1.selections.txt", "bare", holds_many=True, claims=(".selections.txt",)
    ),
    "few_shot": Format("few_shot", ".csv"),
    "opensoundscape": Format("opensoundscape", ".csv"),
    "dcase_2019": Format("dcase_2019", ".csv", "csv"),
    "dcase_2025": Format("dcase_2025", ".csv", "csv", numbers_classes=True),
    "csv": Format("plain", ".csv", "csv", holds_many=True, keeps_unknown=True, claims=(".csv",)),
    "tsv": Format("plain", ".tsv", "tsv", holds_many=True, keeps_unknown=True, claims=(".tsv",)),
    "desed": Format("plain", ".tsv", "tsv", holds_many=True),
    "audacity": Format("audacity", ".txt", "bare", claims=(".lab",)),
    "tut": Format("tut", ".ann", "bare", holds_many=True, claims=(".ann",)),
    "tags": Format("tags", ".tsv"),
    "sonic_visualiser": Format("sonic_visualiser", ".csv", "csv", by_content=False),
    "dcase_polar": Format("dcase_polar", ".csv", "csv", by_content=False, numbers_classes=True),
    "dcase_cartesian": Format(
        "dcase_cartesian", ".csv", "csv", by_content=False, numbers_classes=True
    ),
    "dcase_2024": Format("dcase_2024", ".csv", "csv", by_content=False, numbers_classes=True),
}
WRITTEN = {name: format for name, format in FORMATS.items() if format.writes}
ANNOTATION_SUFFIXES = frozenset(
    "." + ending.lower().rpartition(".")[2]
    for format in FORMATS.values()
    for ending in (format.suffix, *format.claims)
)
