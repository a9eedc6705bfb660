"""Finding a saved model's weights again, by their checksum.

A model file holds only their name. It can't cause a download, or choose a folder.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from ..._utils import PathLike, spelled
from ...exceptions import InputError
from ._base import Embedding, EmbeddingRecipe
from ._weights import (
    NAME,
    VARIABLE,
    checksum,
    download_folder,
    hub_folder,
    is_hub_name,
    model_path,
    named_place,
)
from ._yamnet_file import FILE_NAME, yamnet_path


def portable_name(source: PathLike | None) -> str | None:
    """Return a hub name, or a path's last part."""
    if source is None or is_hub_name(source):
        return None if source is None else str(source)
    return Path(os.path.abspath(Path(source).expanduser())).name


class _Candidate(NamedTuple):
    """A place where the weights may be."""

    path: Path
    value: str | None  # for the embedding's parameter
    given: PathLike | None = None  # the item of `weights` that led here


class WeightsFinder:
    """Points the embeddings of the model file in `folder` at their weights."""

    def __init__(self, given: PathLike | Iterable[PathLike] | None, folder: Path) -> None:
        items = given if isinstance(given, list | tuple) else [given] if given else []
        self.given: list[PathLike] = [one for one in items if isinstance(one, str | os.PathLike)]
        if len(self.given) < len(items):
            raise InputError(f"weights takes paths or names, got {given!r:.80}.")
        self.folder = folder

    def attach(self, embeddings: list[tuple[Embedding, str | None]]) -> None:
        """Each embedding comes with the `portable_name` that it was saved with."""
        fitted = [(one, name) for one, name in embeddings if hasattr(one, "recipe_")]
        found, unused = {}, self.given
        for embedding, name in fitted:
            _, found[name], item = self._find(name, embedding.recipe_)
            setattr(embedding, embedding.source_parameter, found[name])
            unused = [other for other in unused if other is not item]
        if unused:
            needs = [f"{one.recipe_.name} (SHA-256 {one.recipe_.sha256})" for one, _ in fitted]
            raise InputError(
                f"{unused[0]} holds other weights than the model was fitted with, by their "
                f"checksum. It needs {' and '.join(sorted(set(needs))) or 'none'}."
            )
        for embedding, name in embeddings:
            if not hasattr(embedding, "recipe_"):  # such as the one that a search clones
                setattr(embedding, embedding.source_parameter, found.get(name, _checked(name)))

    def _find(self, name: str | None, recipe: EmbeddingRecipe) -> _Candidate:
        """Return the first candidate that has the recipe's checksum."""
        if not re.fullmatch("[0-9a-f]{64}", str(recipe.sha256)):
            raise InputError("its weights have no checksum.")
        others = []
        for path, value, item in self._candidates(_checked(name)):
            if path.is_file() or (path / "config.json").is_file():
                if checksum(path) == recipe.sha256:
                    return _Candidate(path, value, item)
                others.append(f" {path} holds other weights: its checksum differs.")
        is_public = name is None or "/" in name
        download = f" To download them, give {name or 'yamnet'} instead." * is_public
        raise InputError(
            f"it needs the weights {recipe.name} with the SHA-256 {recipe.sha256}."
            f"{''.join(dict.fromkeys(others))} Put them beside it, or give their path as "
            f"{spelled('weights')} or in the environment variable {VARIABLE}.{download}"
        )

    def _candidates(self, name: str | None) -> Iterator[_Candidate]:
        last_part = (name or FILE_NAME).rpartition("/")[2]

        def within(place: Path, item: PathLike | None = None) -> Iterator[_Candidate]:
            for path in (place, place / last_part, place / FILE_NAME):
                yield _Candidate(path, os.path.abspath(path), item)

        for item in self.given:
            is_yamnet = str(item).lower() == "yamnet" and not os.path.exists(item)
            yield from within(yamnet_path(None) if is_yamnet else model_path(item), item)
        with suppress(InputError):  # what was downloaded before keeps its plain name
            if name is None:
                yield _Candidate(yamnet_path(None, download=False), None)
            elif "/" in name:
                yield _Candidate(hub_folder(name, download=False), name)
        for place in filter(None, [named_place(), self.folder, Path.cwd(), download_folder()]):
            yield from within(place)


def _checked(name: object) -> str | None:
    """Return a name from a model file, unless it is a path."""
    is_bare = isinstance(name, str) and name == PureWindowsPath(name).name and name.strip(".")
    if name is None or (isinstance(name, str) and (is_bare or re.fullmatch(NAME, name))):
        return name
    raise InputError(f"it names its weights by the path {name!r:.80}, which is not allowed.")
