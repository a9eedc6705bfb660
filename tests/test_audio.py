"""Audio is read whole, or refused by name."""

import os
import struct
import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given, strategies as st

from sklearn_sed._audio import Reader, find_audio, open_audio, read_excerpts
from sklearn_sed._audio._chunks import undeclared_samples
from sklearn_sed.exceptions import AudioError

RATE = 48_000
TIME = np.arange(4 * RATE) / RATE
SWEEPS = (0.3 * np.sin(2 * np.pi * np.outer(TIME + TIME**2, [110, 170]))).astype(np.float32)
ID3V1 = b"TAG" + bytes(125)
ID3V2 = b"ID3\3\0\0\0\2\0\0" + bytes(2**15)
LIBSNDFILE = {
    **{
        f"a.{suffix}": {}
        for suffix in ["wav", "w64", "rf64", "aiff", "caf", "au", "flac", "ogg", "mp3"]
    },
    "a.bwf": {"format": "WAVEX", "subtype": "PCM_24"},
    "a.aifc": {"format": "AIFF", "subtype": "FLOAT"},
    "big.wav": {"endian": "BIG"},
    "little.aiff": {"endian": "LITTLE"},
    "a.sph": {"format": "NIST"},
    "a.opus": {"format": "OGG", "subtype": "OPUS"},
}
FFMPEG = {
    "a.m4a": "aac",
    "lossless.m4a": "alac",
    "a.aac": "aac",
    "a.webm": "libopus",
    "a.wma": "wmav2",
    "a.wv": "wavpack",
    "a.ac3": "ac3",
    "a.mp2": "mp2",
    "video.mp4": "aac",
    "video.mkv": "flac",
    "video.avi": "pcm_s16le",
    "video.mts": "ac3",
}


def encode(path, codec, gap=0):
    options = {"movflags": "faststart"} if path.suffix in (".m4a", ".mp4") else {}
    with av.open(str(path), "w", options=options) as container:
        sound = codec and container.add_stream(codec, RATE, layout="stereo", bit_rate=192_000)
        if path.stem == "video":
            video = container.add_stream("mpeg4", 2, width=16, height=16)
            for _ in range(9):  # it outlasts the sound
                black = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
                container.mux(video.encode(black))
            container.mux(video.encode())
        if not sound:
            return path
        frame = av.AudioFrame.from_ndarray(SWEEPS.reshape(1, -1), "flt", "stereo")
        frame.sample_rate, frame.pts, frame.time_base = RATE, 0, Fraction(1, RATE)
        for packet in [*sound.encode(frame), *sound.encode()]:
            if gap and packet.pts is not None and packet.pts * packet.time_base > 2:
                packet.pts = packet.dts = packet.pts + int(gap / packet.time_base)
            container.mux(packet)
    return path


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    for name, options in LIBSNDFILE.items():
        soundfile.write(folder / name, SWEEPS, RATE, **options)
    for name, codec in FFMPEG.items():
        encode(folder / name, codec)
    return folder


def read(path):
    audio = open_audio(path)
    samples = np.hstack(list(Reader(audio, audio.sample_rate, mono=False))).T
    assert samples.shape == (audio.n_samples, audio.n_channels)
    return samples


def without_length_header(path, samples, mode):
    soundfile.write(path, samples, RATE, bitrate_mode=mode, compression_level=0.5)
    data = path.read_bytes()
    return data[data.index(b"\xff\xfb", 100) :]


@pytest.mark.parametrize("name", [*LIBSNDFILE, *FFMPEG])
def test_every_format_is_found_and_read_whole(name, files):
    assert files / name in find_audio(files)
    samples = read(files / name)
    if name in LIBSNDFILE:
        np.testing.assert_allclose(samples, soundfile.read(files / name)[0], atol=1e-6)
    if name in (
        "a.aac",
        "a.ac3",
        "a.mp2",
        "a.wma",
        "video.mts",
    ):  # these don't record the encoder's delay
        assert len(samples) == pytest.approx(len(SWEEPS), abs=2048)
        assert samples.std() == pytest.approx(SWEEPS.std(), rel=0.05)
    else:
        assert samples.shape == SWEEPS.shape
        assert (samples - SWEEPS).std() < 0.02


@pytest.mark.parametrize("name", [*LIBSNDFILE, *FFMPEG])
def test_excerpts_equal_the_whole(name, files):
    whole = np.pad(read(files / name), [(0, 9000), (0, 0)])
    starts = np.array([150_001, 0, 70_000, 80_000, len(whole) - 9500, len(whole) - 8000])
    for start, part in zip(
        starts, read_excerpts(open_audio(files / name), starts, 999), strict=True
    ):
        # Matroska's timestamps are whole milliseconds.
        shifts = range(-48, 49) if start and name.endswith(("webm", "mkv")) else [0]
        assert min((part.T[:450] - whole[start + s :][:450]).std() for s in shifts) < 0.01
        assert not part[:, max(0, len(whole) - 9000 - start) :].any()


@pytest.mark.parametrize("share", [0.5, 0.9])
@pytest.mark.parametrize("name", [*LIBSNDFILE, *FFMPEG])
def test_cut_files_are_refused(name, share, files, write):
    data = (files / name).read_bytes()
    with pytest.raises(AudioError, match=f"{name}.*truncated"):
        read(write(data[: int(len(data) * share) | 1], name))


@pytest.mark.parametrize("declared", [0, 16_000, 2**31 - 4096, 2**32 - 1, "file", "file - 8"])
def test_wav_headers_with_other_sizes(declared, files, write):
    data = bytearray((files / "a.wav").read_bytes())
    size = {"file": len(data), "file - 8": len(data) - 8}.get(declared, declared)
    data[4:8], data[40:44] = struct.pack("<I", min(size + 36, 2**32 - 1)), struct.pack("<I", size)
    path, whole = write(bytes(data), "a.wav"), read(files / "a.wav")
    np.testing.assert_array_equal(read(path), whole)
    excerpt = read_excerpts(open_audio(path), [99_999], 5)[0]
    np.testing.assert_array_equal(excerpt.T, whole[99_999:100_004])


@pytest.mark.parametrize(
    "name", ["a.bwf", "a.w64", "a.rf64", "a.aiff", "little.aiff", "big.wav", "a.caf", "a.au"]
)
def test_other_unfinished_headers(name, files, tmp_path):
    soundfile.write(tmp_path / name, SWEEPS[:1000], RATE, **LIBSNDFILE[name])
    early, whole = (tmp_path / name).read_bytes(), (files / name).read_bytes()
    (tmp_path / name).write_bytes(early + whole[len(early) :])
    np.testing.assert_array_equal(read(tmp_path / name), read(files / name))


@given(
    st.integers(1, 99), st.sampled_from(["PCM_U8", "PCM_16", "PCM_24"]), st.booleans(), st.data()
)
def test_metadata_after_the_samples_is_not_audio(tmp_path, length, subtype, is_padded, data):
    path = tmp_path / "a.wav"
    soundfile.write(path, SWEEPS[:length, 0], RATE, subtype)
    body = path.read_bytes()[
        : None if is_padded else 44 + length * {"8": 1, "6": 2, "4": 3}[subtype[-1]]
    ]
    trailers = [b"guan\4\0\0\0text", b"abcd\x20\0\0\0" + b"x" * 32, ID3V1, ID3V2, bytes(5000)]
    path.write_bytes(body + data.draw(st.sampled_from(trailers)))
    assert open_audio(path).n_samples == length


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg", "a.opus", "a.flac"])
def test_tags_change_nothing(name, files, write):
    lead = ID3V2 if name in ("a.mp3", "a.flac") else b""
    tagged = read(write(lead + (files / name).read_bytes() + ID3V1, name))
    assert tagged.shape == SWEEPS.shape
    assert (tagged - SWEEPS).std() < 0.02


@pytest.mark.parametrize("mode", ["CONSTANT", "VARIABLE"])
@pytest.mark.parametrize("start", [0, 0.3])
def test_mp3_without_a_length_header(mode, start, tmp_path, write, rng):
    samples = np.r_[start * rng.uniform(-1, 1, (RATE, 2)), SWEEPS]
    data = without_length_header(tmp_path / "whole.mp3", samples, mode)
    path = write(ID3V2 + data + ID3V1, "a.mp3")
    decoded = read(path)
    assert 0 <= len(decoded) - len(samples) < 3 * 1152
    assert (decoded[1105:][RATE : len(samples)] - SWEEPS).std() < 0.02
    excerpt = read_excerpts(open_audio(path), [200_000], 999)[0].T
    np.testing.assert_allclose(excerpt, decoded[200_000:200_999], atol=1e-3)
    with pytest.raises(AudioError, match="truncated"):
        open_audio(write(data[:-7], "cut.mp3"))


def test_flac_of_unknown_length(files, write):
    data = bytearray((files / "a.flac").read_bytes())
    data[22:26] = bytes(4)
    np.testing.assert_array_equal(read(write(bytes(data), "a.flac")), read(files / "a.flac"))
    with pytest.raises(AudioError, match="truncated"):
        read(write(bytes(data[: len(data) // 2]), "cut.flac"))
    data[22:26] = (100_000).to_bytes(4)
    with pytest.raises(AudioError, match="more audio than its header"):
        read(write(bytes(data), "short.flac"))


@pytest.mark.parametrize("length", [5000, 40_960, 40_961, 44_100])
def test_flac_that_declares_twice_its_length(length, wav, write):
    path = wav("whole.flac", length / 8192, 8192)
    whole, data = read(path), bytearray(path.read_bytes())
    for size in range(len(data) // 2 - 4000, len(data) // 2 + 9000, 1300) if length > 9000 else []:
        with pytest.raises(AudioError, match="truncated"):
            read(write(bytes(data[:size]), "cut.flac"))
    data[22:26] = (2 * length).to_bytes(4)
    path = write(bytes(data), "doubled.flac")
    np.testing.assert_array_equal(read(path), whole)
    np.testing.assert_array_equal(read_excerpts(open_audio(path), [length - 9], 9)[0].T, whole[-9:])


def test_an_mp3_header_that_counts_itself(files, write):
    data = bytearray((files / "a.mp3").read_bytes())
    data[data.index(b"Xing") + 11] += 1
    path = write(bytes(data), "a.mp3")
    np.testing.assert_array_equal(read(path)[: len(SWEEPS)], read(files / "a.mp3"))
    assert not read_excerpts(open_audio(path), [len(SWEEPS) + 1100], 99).any()


def test_joined_files_are_not_read_as_the_first(files, write, tmp_path):
    for name in ("a.mp3", "a.ogg"):
        soundfile.write(tmp_path / name, SWEEPS, RATE)
        joined = write((tmp_path / name).read_bytes() + (files / name).read_bytes(), name)
        assert len(read(joined)) / RATE == pytest.approx(8, abs=0.1)
    with pytest.raises(AudioError, match="joined"):
        open_audio(write(2 * (files / "a.wav").read_bytes(), "a.wav"))


@pytest.mark.parametrize("name", ["a.mka", "a.m4a"])
def test_a_dropout_keeps_later_times(name, tmp_path):
    samples = read(encode(tmp_path / name, "alac", gap=1))
    assert len(samples) / RATE == pytest.approx(5, abs=0.002)
    assert not samples[int(2.2 * RATE) : 3 * RATE].any()


def test_what_holds_no_audio_is_named(tmp_path, write, wav):
    cases = {
        "holds no samples": [wav("empty.wav", 0), wav("empty.aiff", 0), write(b"", "zero.mp3")],
        "has no sound track": [encode(tmp_path / "video.mp4", None)],
        "is in a format that can't": [write("x", f"bat.{end}") for end in ("W4V", "wac", "zc")],
        "can't be read": [write("ffconcat version 1.0\nfile empty.wav\n", "list.m4a")],
    }
    for message, paths in cases.items():
        for path in paths:
            assert path in find_audio(tmp_path)
            with pytest.raises(AudioError, match=f"{path.name} {message}"):
                open_audio(path)
    wav("bat.wav")
    assert tmp_path / "bat.wac" not in find_audio(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
@pytest.mark.parametrize("name", ["a.wav", "a.m4a"])
def test_names_with_undecodable_bytes(name, files, write):
    path = write((files / name).read_bytes(), os.fsdecode(b"m\xe9s") + name)
    assert read(path).shape == SWEEPS.shape


def test_common_formats_load_no_ffmpeg(files):
    code = "import sys, sklearn_sed._audio as a; [*map(a.open_audio, sys.argv[1:])]; "
    code += "sys.exit('av' in sys.modules)"
    paths = [files / name for name in LIBSNDFILE]
    assert subprocess.run([sys.executable, "-c", code, *paths], check=False).returncode == 0


def test_metadata_after_nearly_2_gib_of_samples_is_not_audio(wav):
    path, size = wav(), 2**31 - 4096
    with open(path, "r+b") as file:  # sparse, so it takes no room
        file.seek(40)
        file.write(struct.pack("<I", size))
        file.seek(44 + size)
        file.write(b"guan" + struct.pack("<I", 16) + b"GUANO|Version: 1")
        assert undeclared_samples(file, "big.wav") is None
