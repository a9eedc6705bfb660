"""The annotation formats: one module each, and the table that lists them.

The command line's help reads this table, so nothing here imports numpy.
"""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    """What the rest of the package needs to know about a format."""

    title: str
    suffix: str  # of a file that we write for one recording
    holds_many: bool = False  # one file can hold many recordings
    numbers_classes: bool = False  # rows hold class numbers, which `classes` names


FORMATS = {
    "csv": Format("Plain table", ".csv", holds_many=True),
    "tsv": Format("Plain table", ".tsv", holds_many=True),
    "desed": Format("DESED", ".tsv", holds_many=True),
    "raven": Format("Raven", ".Table.1.selections.txt", holds_many=True),
    "audacity": Format("Audacity", ".txt"),
    "tut": Format("TUT", ".ann", holds_many=True),
    "sonic_visualiser": Format("Sonic Visualiser", ".csv"),
    "dcase_2019": Format("DCASE 2019", ".csv"),
    "dcase_polar": Format("DCASE frames", ".csv", numbers_classes=True),
    "dcase_cartesian": Format("DCASE frames", ".csv", numbers_classes=True),
}
