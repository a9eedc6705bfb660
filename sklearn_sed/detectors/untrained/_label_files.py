"""Files that list class names: a model's labels, or a species list."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from ..._utils import PathLike, spelled
from ...exceptions import InputError
from ...io import Row, read_rows, read_text, unescape

# Headers of the column of names. Perch's files have the name of their taxonomy instead.
_NAME = re.compile(
    r"(display|class|species)?_?name|labels?|class(es)?|species(_list)?|ebird\d+|inat\d+\w*"
)
_SCIENTIFIC = re.compile(r"(sci|scientific|latin)_?(name)?")
_COMMON = re.compile(r"(com|common|english)_?(name)?")
_HEADER_ROWS = 6


def read_names(path: PathLike) -> list[str]:
    """Return a name for each line or, in a table with a header, for each row.

    Scientific and common names in two columns are joined as BirdNET joins them, with ``_``.
    """
    path = Path(path).expanduser()
    lines = [line for line in read_text(path).split("\n") if line.strip(' \t,;"')]
    cells = [re.split("[,;\t|]", line.replace('"', "")) for line in lines[:_HEADER_ROWS]]
    header = next((k for k, row in enumerate(cells) if _name_columns(row)), None)
    if header is not None and sum(bool(cell.strip()) for cell in cells[header]) > 1:
        return _table_names(path)
    lines = lines if header is None else lines[header + 1 :]
    return [_unquoted(line) for line in lines if not line.lstrip('" ').startswith("#")]


def find_labels(model: Path, count: int) -> list[str]:
    """Return the names in the file of labels that lies beside a model and has its length."""
    paths = [
        path
        for path in sorted([*model.parent.glob("*"), *model.parent.glob("assets/*")])
        if path.suffix.lower() in (".txt", ".csv", ".tsv")
        if "label" in path.stem.lower() or path.stem == model.stem
    ]
    found: dict[tuple[str, ...], Path] = {}
    for path in paths:
        with suppress(InputError):  # such as a table of the user's annotations
            if len(names := read_names(path)) == count:
                found[tuple(names)] = path
    if len(found) == 1:
        return list(*found)
    problem = f"and no file of as many labels lies beside it ({_listed(paths) or 'none at all'})"
    if found:
        problem = f"and several files beside it would fit ({_listed([*found.values()])})"
    raise InputError(
        f"{model.name} doesn't name its {count} classes, {problem}. Give the model's file of "
        f"labels as {spelled('labels')}."
    )


def _listed(paths: list[Path]) -> str:
    return ", ".join(path.name for path in paths[:3])


def _unquoted(line: str) -> str:
    """Undo what a spreadsheet does to a single column. A comma inside a name is part of it."""
    text = line.strip(" \t,;")
    is_quoted = len(text) > 1 and text[0] == text[-1] == '"'
    return unescape(text[1:-1].replace('""', '"').strip() if is_quoted else text)


def _name_columns(header: list[str]) -> list[int]:
    keys = [re.sub(r"[\s-]+", "_", cell.strip().casefold()) for cell in header]
    scientific, common, plain = (
        [k for k, key in enumerate(keys) if pattern.fullmatch(key)][:1]
        for pattern in (_SCIENTIFIC, _COMMON, _NAME)
    )
    return scientific + common or plain


def _table_names(path: Path) -> list[str]:
    def headers(rows: list[Row]) -> list[Row]:
        return [r for r in rows[:_HEADER_ROWS] if len(r.cells) > 1 and _name_columns(r.cells)]

    rows = read_rows(path, lambda opening: bool(headers(opening)))
    if not headers(rows):
        raise InputError(f"{path} has no column of names. Give one name on each line.")
    header = headers(rows)[0]
    columns, names = _name_columns(header.cells), []
    for row in rows[rows.index(header) + 1 :]:
        if len(row.cells) > len(header.cells):
            raise InputError(
                f"{path}, row {row.number}: it has more cells than the header. Is a comma unquoted?"
            )
        if not (name := "_".join(filter(None, (unescape(row.get(k)) for k in columns)))):
            raise InputError(f"{path}, row {row.number}: it has no name.")
        if row.cells != header.cells:  # tables that were pasted together
            names.append(name)
    return names
