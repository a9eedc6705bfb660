"""File and folder names that any system accepts, made from any label or recording's name."""

from __future__ import annotations

import re
import sys
import unicodedata

_MAX_BYTES = 80
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[0-9¹²³])(\.|$)", re.IGNORECASE)


def safe_name(text: str, *, keep_end: bool = False) -> str:
    """Keep letters, digits, inner spaces, dots and hyphens, and put ``_`` for the rest.

    A long name loses its end or, with `keep_end`, its beginning.
    """
    encoding = sys.getfilesystemencoding()  # it may be ASCII
    text = unicodedata.normalize("NFC", text).encode(encoding, "replace").decode(encoding)
    kept = "".join(
        c if c in " .-" or unicodedata.category(c)[0] in "LMN" else "_" for c in text
    ).encode()
    name = (kept[-_MAX_BYTES:] if keep_end else kept[:_MAX_BYTES]).decode(errors="ignore")
    # A leading dot hides a file, a leading hyphen reads as an option, and Windows drops last dots.
    name = re.sub(r"^[ .-]|[ .]$", "_", name) or "_"
    return f"_{name}" if _WINDOWS_DEVICE.match(name) else name


class UniqueNames:
    """Numbers repeated names, including those that differ only in letter case."""

    def __init__(self, *reserved: str) -> None:
        self._taken = {name.casefold() for name in reserved}

    def take(self, stem: str, suffix: str = "") -> str:
        name, number = stem + suffix, 1
        while name.casefold() in self._taken:
            number += 1
            name = f"{stem}_{number}{suffix}"
        self._taken.add(name.casefold())
        return name
