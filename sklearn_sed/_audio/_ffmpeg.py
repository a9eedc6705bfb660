"""Decoding with FFmpeg, through PyAV: M4A, videos, and what libsndfile would read short."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import av
import numpy as np
from av.container import InputContainer

from .._utils import MAX_TIME
from ..exceptions import AudioError
from ._header import Audio, truncated, unreadable

# Demuxers. Playlists are left out, since they would open other files.
_WITH_TIMESTAMPS = ("mov", "matroska")
_WITH_DURATION = (*_WITH_TIMESTAMPS, "asf", "flv", "wv", "ape", "tta", "flac")
_SEEKABLE = (*_WITH_TIMESTAMPS, "mp3", "aac", "ac3", "flac", "wv", "wav", "w64", "caf", "aiff")
_OTHERS = ("ogg", "avi", "amr", "au", "eac3", "mpeg", "mpegts", "nistsphere")
_OPTIONS = {"format_whitelist": ",".join(sorted({*_WITH_DURATION, *_SEEKABLE, *_OTHERS}))}
_BARE = ("mp3", "ac3", "eac3")
_CONSTANT_FRAMES = ("mp2", "ac3", "eac3")  # codecs; a short last frame shows a cut in a bare file
_SLACK = 0.1  # seconds by which timestamps may differ from a count of samples
_RUN_UP = 0.5  # seconds that a decoder needs after a seek


@lru_cache(maxsize=4096)
def probe(path: str, name: str, state: tuple[int, int]) -> Audio:
    """Find the exact length. That reads the file, so it is cached by `state`: size and time."""
    with _opened(path, name) as container:
        end = _checked_end(container, name)
    with _opened(path, name) as container:
        frames = _placed_frames(container, name)
        _, first = next(frames, (0, None))
        if first is None:
            return Audio(path, name, 1, 1, 0)
        length, rate = first.samples, first.sample_rate
        if _demuxer(container) == "mov":  # its index is exact, and leaves out the codec's padding
            length = round((end - (first.time or 0.0)) * rate)
        else:
            for position, frame in frames:
                length = position + frame.samples
        if length > MAX_TIME * rate:
            raise unreadable(name, f"its timestamps pass the limit of {MAX_TIME:g} s")
        return Audio(path, name, rate, first.layout.nb_channels, length, needs_ffmpeg=True)


def blocks(audio: Audio, size: int) -> Iterator[np.ndarray]:
    """Yield ``(channels, n)`` blocks, up to the length of `audio`."""
    with _opened(str(audio.source), audio.name) as container:
        yield from _span(_placed_frames(container, audio.name), audio, 0, audio.n_samples, size)


def excerpts(audio: Audio, spans: list[tuple[int, int]]) -> Iterator[np.ndarray]:
    for start, stop in spans:
        with _opened(str(audio.source), audio.name) as container:
            seconds = start / audio.sample_rate - _RUN_UP if _demuxer(container) in _SEEKABLE else 0
            frames = _placed_frames(container, audio.name, seconds)
            yield next(_span(frames, audio, start, stop, stop - start), np.zeros((1, 0)))


def _span(
    frames: Iterator[tuple[int, av.AudioFrame]], audio: Audio, start: int, stop: int, size: int
) -> Iterator[np.ndarray]:
    """Gather frames into blocks, with silence where the timestamps leave a gap."""
    position, samples, is_over = 0, np.zeros((1, 0), np.float32), False
    for left in range(start, stop, size):
        right = min(left + size, stop)
        block = np.zeros((audio.n_channels, right - left), np.float32)
        while True:
            end = position + samples.shape[1]
            if (low := max(left, position)) < (high := min(right, end)):
                block[:, low - left : high - left] = samples[:, low - position : high - position]
            if end >= right or is_over:
                break
            if (following := next(frames, None)) is None:
                is_over = True
            else:
                position, samples = following[0], _samples(following[1])
        if is_over and audio.n_samples - end > _SLACK * audio.sample_rate:
            return
        yield block


def _placed_frames(
    container: InputContainer, name: str, skip: float = 0
) -> Iterator[tuple[int, av.AudioFrame]]:
    """Yield each frame with the number of its first sample, from about `skip` seconds on."""
    stream = _sound_track(container)
    frames = container.decode(stream)
    if (first := next(frames, None)) is None:
        return
    rate, channels, origin = first.sample_rate, first.layout.nb_channels, first.time or 0.0
    has_gaps, position = _demuxer(container) in _WITH_TIMESTAMPS, first.samples
    if has_sought := skip > 0:
        container.seek(int((origin + skip) / (stream.time_base or 1)), stream=stream)
        frames = container.decode(stream)
    else:
        yield 0, first
    for frame in frames:
        if (frame.sample_rate, frame.layout.nb_channels) != (rate, channels):
            raise unreadable(name, "its sample rate or number of channels changes midway")
        stamped = position if frame.time is None else round((frame.time - origin) * rate)
        if has_sought or (has_gaps and stamped - position > _SLACK * rate):
            position, has_sought = stamped, False
        yield position, frame
        position += frame.samples


def _samples(frame: av.AudioFrame) -> np.ndarray:
    # Packed, because PyAV can't hand over more than seven planes.
    if frame.format.name != "fltp" or frame.layout.nb_channels > 7:
        frame = av.AudioResampler("flt").resample(frame)[0]
        return frame.to_ndarray().reshape(frame.samples, -1).T
    return frame.to_ndarray()


def _checked_end(container: InputContainer, name: str) -> float:
    """Return the time at which the sound ends, unless the file ends before it should."""
    sound, sizes = _sound_track(container), []
    ends: dict[int, float] = {}
    # A transport stream declares no length, but its packets have one of these sizes.
    if _demuxer(container) == "mpegts" and all((container.size or 0) % n for n in (188, 192, 204)):
        raise truncated(name)
    for packet in container.demux():
        if packet.is_corrupt:
            raise truncated(name)
        if packet.size and sound.codec_context.name in _CONSTANT_FRAMES:
            sizes.append(packet.size)
        if packet.pts is not None:
            end = (packet.pts + (packet.duration or 0)) * float(packet.time_base)
            ends[packet.stream_index] = max(end, ends.get(packet.stream_index, 0.0))
    if _demuxer(container) in _BARE and len(sizes) > 1 and sizes[-1] < min(sizes[:-1]) - 2:
        raise truncated(name)
    if _demuxer(container) in _WITH_DURATION and container.duration:
        slack = _SLACK if _demuxer(container) in _WITH_TIMESTAMPS else 5 * _SLACK
        if max(ends.values(), default=0.0) < container.duration / av.time_base - slack:
            raise truncated(name)
    return ends.get(sound.index, 0.0)


def _sound_track(container: InputContainer) -> av.AudioStream:
    return container.streams.audio[0]


def _demuxer(container: InputContainer) -> str:
    return str(container.format.name).split(",")[0]


@contextmanager
def _opened(path: str, name: str) -> Iterator[InputContainer]:
    try:
        with av.open(path, container_options=_OPTIONS, metadata_errors="replace") as container:
            if not container.streams.audio:
                raise AudioError(f"{name} has no sound track. Move it out of the recordings.")
            if (codec := _sound_track(container).codec_context) is None:
                raise unreadable(name, "its codec is unknown")
            codec.options = {"err_detect": "crccheck+explode"}
            yield container
    except av.FFmpegError as error:
        raise unreadable(name, error.strerror or "unknown format") from None
