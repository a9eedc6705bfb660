"""A file as text."""

from __future__ import annotations

import os
import re
import unicodedata

from .._utils import MAX_TABLE_BYTES, PathLike
from ..exceptions import AnnotationError, MissingFileError


def read_text(path: PathLike) -> str:
    """Return a file's text, saved as UTF-8 or in one of the two ways that Windows has."""
    from charset_normalizer import from_path

    if not os.path.isfile(path):
        raise MissingFileError(f"{path} is not a file. Check the path.")
    if os.path.getsize(path) > MAX_TABLE_BYTES:
        raise AnnotationError(
            f"{path} is larger than the limit of {MAX_TABLE_BYTES >> 20} MiB. Split it."
        )
    # Tables are no prose, so the first encoding that fits is taken, however odd the text looks.
    match = from_path(
        os.fspath(path),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=99,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise AnnotationError(
            f"{path} is not text, or is in an encoding that we don't read. Save it as UTF-8 text; "
            "in a spreadsheet, choose 'CSV UTF-8'."
        )
    return unicodedata.normalize("NFC", re.sub("\r+\n|\r", "\n", text))
