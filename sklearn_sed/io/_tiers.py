"""Annotations that are sorted into tiers, as in Praat and ELAN."""

from __future__ import annotations

from collections.abc import Mapping

from ._event_rows import to_entry
from ._grid import Row, TextFile, at_row
from ._header import key
from ._table import ReadOptions, TableEntry

Cells = tuple[Row, dict[str, str]]  # a row, and its cells by role


def tier_entries(
    source: TextFile,
    rows: list[Cells],
    options: ReadOptions,
    *,
    skip_empty: bool = False,
    units: Mapping[str, float] | None = None,
) -> list[TableEntry]:
    """Read all tiers, or the one that `label_column` names; ``"tier"`` makes them the labels."""
    tiers = list(dict.fromkeys(cells["tier"] for _, cells in rows))
    wanted = key(options.label_column or "")
    is_by_tier = wanted == "tier" and wanted not in map(key, tiers)
    with at_row(source.path, rows[0][0] if rows else Row(1, [])):
        is_all = is_by_tier or not rows or (wanted == "text" and wanted not in map(key, tiers))
        chosen = None if is_all else options.chosen(tiers, "tier")
    entries = []
    for row, cells in rows:
        if skip_empty and not cells["label"]:
            continue
        if chosen is None or cells["tier"] == tiers[chosen]:
            with at_row(source.path, row):
                label = cells["tier" if is_by_tier else "label"]
                entries.append(to_entry(row, {**cells, "label": label}, options, units))
    return entries
