"""Finding a published model's classes by the names that users give."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from ..._core import Label
from ..._utils import PathLike, spelled
from ...exceptions import InputError
from ...io import name_key
from ._label_files import read_names

ClassesLike: TypeAlias = PathLike | Sequence[str] | Mapping[Label, str | Sequence[str]]
_LIST_SUFFIXES = (".txt", ".csv", ".tsv")


class Vocabulary:
    """A model's labels, in the order of its outputs. BirdNET's are ``Scientific name_Common``."""

    def __init__(self, labels: Sequence[str], model_name: str) -> None:
        self.labels, self._model_name = list(labels), model_name
        pairs = [label.split("_", 1) for label in labels]
        are_species = all(len(pair) == 2 for pair in pairs)
        are_species &= 2 * sum(" " in pair[0] for pair in pairs) > len(pairs)
        #: For each output, its scientific and common names, or its only one.
        self.names = pairs if are_species else [[label] for label in labels]
        self._index: dict[str, tuple[str, list[int]]] = {}
        for column, (label, names) in enumerate(zip(labels, self.names, strict=True)):
            for name in dict.fromkeys([label, *names]):
                self._index.setdefault(_key(name), (name, []))[1].append(column)

    def choose(self, classes: ClassesLike | None) -> dict[Label, list[int]]:
        """Return the label of each chosen class, with the outputs that count for it."""
        chosen: dict[Label, list[int]] = {}
        if classes is None:
            for column, names in enumerate(self.names):
                chosen.setdefault(names[-1], []).append(column)
        elif isinstance(classes, Mapping):
            for label, group in classes.items():
                chosen[label] = [k for name in self.listed(group) for k in self._find(name)[1]]
        else:
            found = {
                tuple(columns): name for name, columns in map(self._find, self.listed(classes))
            }
            chosen = {name: list(columns) for columns, name in found.items()}
        if not chosen:
            raise InputError(f"{spelled('classes')} is empty. For all classes, leave it out.")
        return chosen

    def listed(self, classes: PathLike | Iterable[str]) -> list[str]:
        """Return the names in a list, in a file, or in a text with commas between them."""
        if isinstance(classes, str) and not (
            classes.lower().endswith(_LIST_SUFFIXES)
            or (os.path.isfile(classes) and _key(classes) not in self._index)
        ):
            names = self._split(classes)
        elif isinstance(classes, str | os.PathLike):
            names = read_names(classes)
        else:
            names = list(classes) if isinstance(classes, Iterable) else []
        if not names or not all(isinstance(name, str) for name in names):
            raise InputError(
                f"{spelled('classes')} takes one or more names, or a file that lists them; got "
                f"{classes!r:.80}."
            )
        return names

    def _split(self, text: str) -> list[str]:
        """Split at commas, but not inside a name such as ``Baby cry, infant cry``."""
        parts, names = [p.strip() for p in text.replace(";", ",").split(",") if p.strip()], []
        while parts:
            lengths = range(min(len(parts), 6), 1, -1)
            length = next((n for n in lengths if _key(",".join(parts[:n])) in self._index), 1)
            names.append(", ".join(parts[:length]))
            del parts[:length]
        return names

    def _find(self, name: str) -> tuple[str, list[int]]:
        """Return the model's spelling of a name, and its outputs."""
        found = self._index.get(_key(name))
        if "_" in name and len(self.names[0]) == 2:
            # A line of a species list, perhaps in another language than the labels.
            scientific, _, common = name.partition("_")
            if _key(scientific) in self._index and (not found or found[0] in self.labels):
                return common.strip(), self._index[_key(scientific)][1]
        if found is None:
            near = " or ".join(map(repr, self._suggestions(name)))
            raise InputError(
                f"{self._model_name} has no class {name!r}.{f' Did you mean {near}?' * bool(near)} "
                "The command sklearn-sed classes lists them, and so does classes_ when classes is "
                "left out."
            )
        return found

    def _suggestions(self, name: str) -> list[str]:
        spellings = {_key(one): one for names in self.names for one in names}
        wanted = _key(name)
        close = difflib.get_close_matches(wanted, spellings, 3, 0.75)
        holding = sorted((key for key in spellings if f" {wanted}" in f" {key}"), key=len)
        near = [*close[:1], *holding, *close] or difflib.get_close_matches(wanted, spellings)
        return [spellings[key] for key in dict.fromkeys(near)][:4]


def _key(name: str) -> str:
    """Ignore case, the kind of apostrophe, and what stands between words."""
    return name_key(name.translate(str.maketrans("_-,\u2019", "   '")))
