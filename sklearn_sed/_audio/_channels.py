"""Treating one channel of a recording as a mono recording."""

from __future__ import annotations

from dataclasses import replace

from .._core import Recording
from .._utils import PathLike, spelled
from ..exceptions import AudioError
from ._header import Audio
from ._opening import open_audio


def split_channels(recording: PathLike | Recording | Audio) -> list[Audio]:
    """Return each channel of a recording as an item of ``X``, without reading its samples.

    ``model.predict(split_channels(path))`` gives the events of each channel by itself.

    Parameters
    ----------
    recording : path or Recording

    Returns
    -------
    list
        One item for each channel, in the file's order.
    """
    audio = open_audio(recording)
    return [one_channel(audio, channel) for channel in range(audio.n_channels)]


def one_channel(audio: Audio, channel: int) -> Audio:
    """Return one channel of a recording, or a mono recording as it is."""
    check_channel(audio.name, audio.n_channels, channel)
    if audio.n_channels == 1:
        return audio
    return replace(audio, n_channels=1, whole=audio, channel=channel)


def check_channel(name: str, n_channels: int, channel: int | None) -> None:
    """Refuse a channel that a recording lacks. A mono recording stands for any channel."""
    if channel is not None and 1 < n_channels <= channel:
        raise AudioError(
            f"{name} has {n_channels} channels, numbered 0 to {n_channels - 1}, so "
            f"{spelled('channel')} can't be {channel}."
        )
