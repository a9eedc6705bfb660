"""A recording's header, and the errors for files that can't be read."""

from __future__ import annotations

from dataclasses import dataclass

from .._core import Recording
from ..exceptions import AudioError


@dataclass(frozen=True)
class BareSamples:
    """The position and encoding of the samples in a file whose header has the wrong length."""

    offset: int
    subtype: str
    endian: str


@dataclass(frozen=True)
class Audio:
    """A recording whose header has been read and checked."""

    source: str | Recording
    name: str
    sample_rate: int
    n_channels: int
    n_samples: int
    needs_ffmpeg: bool = False
    bare: BareSamples | None = None
    has_wrong_flac_length: bool = False
    # If this is one channel of a recording: that recording, and the channel's index.
    whole: Audio | None = None
    channel: int = 0

    @property
    def duration(self) -> float:
        return self.n_samples / self.sample_rate


def truncated(name: str) -> AudioError:
    return AudioError(
        f"{name} is truncated: part of its audio is missing. Copy it again, or re-save what is "
        "left in an audio editor."
    )


def unreadable(name: str, cause: str) -> AudioError:
    return AudioError(
        f"{name} can't be read as audio ({cause.strip('. ')}). It may be truncated or damaged: "
        "replace it, or convert it to WAV or FLAC."
    )
