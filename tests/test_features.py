import librosa
import numpy as np
import pytest
import soundfile
import soxr
import torch
from helpers import SHARED, needs_shared, plane_wave
from hypothesis import given, strategies as st
from sklearn.pipeline import make_pipeline

from sklearn_sed import (
    GCCPHAT,
    GMMEventDetector,
    IntensityVector,
    MelBandEnergy,
    MFCCDelta,
    Recording,
    SALSALite,
    SpatialCovariance,
)
from sklearn_sed._audio import _reading
from sklearn_sed.exceptions import AudioError, InputError
from sklearn_sed.features import _base, _spectra
from sklearn_sed.geometry import SPEED_OF_SOUND, angle_between, resolve_positions, to_vector

FEATURIZERS = [MelBandEnergy, MFCCDelta, GCCPHAT, IntensityVector, SALSALite, SpatialCovariance]
TETRAHEDRON = resolve_positions("tetrahedral")
FIRST, SECOND = np.triu_indices(4, 1)


def one(featurizer, recording):
    return featurizer.fit_transform([recording])[0, 0]


def librosa_levels(samples, rate, **options):
    power = librosa.feature.melspectrogram(
        y=samples, sr=rate, n_fft=1024, win_length=rate // 25, hop_length=rate // 50, **options
    )
    return librosa.power_to_db(power, top_db=None)


def steered_direction(featurizer, correlations):
    """The direction whose delays best explain ``(lags, pairs)`` correlations."""
    grid = to_vector(*np.mgrid[-180:180:3, -60:61:3]).reshape(-1, 3)
    delays = grid @ (TETRAHEDRON[FIRST] - TETRAHEDRON[SECOND]).T / SPEED_OF_SOUND
    pairs = zip(delays.T, correlations.T, strict=True)
    return grid[sum(np.interp(d, featurizer.lags_, c) for d, c in pairs).argmax()]


def test_mel_matches_librosa(rng):
    samples = rng.standard_normal((4, 30_001)).astype("f")
    features = one(MelBandEnergy(fmin=50, fmax=9000), Recording(samples, 24_000))
    expected = librosa_levels(samples, 24_000, n_mels=40, fmin=50, fmax=9000)
    np.testing.assert_allclose(features.values, expected.T, atol=1e-3)


def test_mfcc_and_deltas_match_librosa(rng):
    samples = (rng.standard_normal((2, 20_000)) * np.linspace(0.1, 1, 20_000)).astype("f")
    powers = librosa.db_to_power(librosa_levels(samples, 16_000, n_mels=40))
    levels = librosa.power_to_db(powers.mean(0), top_db=None)
    mfcc = librosa.feature.mfcc(S=levels, n_mfcc=20)
    expected = np.vstack([mfcc, *(librosa.feature.delta(mfcc, order=k) for k in (1, 2))])
    values = one(MFCCDelta(), Recording(samples, 16_000)).values
    np.testing.assert_allclose(values[:, :, 0], expected.T, atol=2e-3)


def test_gcc_matches_the_inverse_transform_of_librosas_spectra(rng):
    samples = rng.standard_normal((2, 9000)).astype("f")
    spectra = librosa.stft(samples, n_fft=1024, win_length=960, hop_length=480)
    full = np.fft.irfft(np.exp(1j * np.angle(spectra[1] * spectra[0].conj())), axis=0)
    values = one(GCCPHAT(13, max_delay=6 / 24_000), Recording(samples, 24_000)).values
    np.testing.assert_allclose(values[:, :, 0], full[np.arange(-6, 7)].T, atol=3e-3)


def test_default_shapes_are_the_papers(wav):
    path = wav(seconds=1, rate=24_000, channels=4)
    shapes = [one(cls(), path).shape for cls in FEATURIZERS[:5]]
    assert shapes == [(51, 40, 4), (51, 60, 1), (51, 12, 6), (51, 40, 3), (51, 40, 7)]


@pytest.mark.parametrize("rate", [16_000, 24_000, 96_000])
def test_gcc_points_at_the_source_at_any_rate(rate):
    featurizer, direction = GCCPHAT(mic_positions="tetrahedral"), to_vector(110, 25)
    values = one(featurizer, plane_wave(TETRAHEDRON, direction, rate)).values
    assert angle_between(steered_direction(featurizer, values.mean(0)), direction) < 8


def test_gcc_finds_a_wide_array_and_refuses_a_wider_one(rng):
    noise = rng.standard_normal(48_000)

    def delayed(samples):
        return Recording(np.array([noise, np.roll(noise, samples)]), 16_000)

    featurizer = GCCPHAT()
    peak = featurizer.fit_transform([delayed(48)])[0, 0].values.mean(0).argmax()
    assert featurizer.lags_[peak] == pytest.approx(0.003, abs=np.diff(featurizer.lags_)[0] / 2)
    with pytest.raises(AudioError, match="max_delay"):
        featurizer.transform([delayed(200)])


def test_intensity_and_salsa_point_at_the_source():
    direction = to_vector(-60, 30)
    intensity = one(IntensityVector(), plane_wave(None, direction)).values
    np.testing.assert_allclose(intensity.mean((0, 1)), direction, atol=1e-3)
    salsa = one(SALSALite(mic_positions="tetrahedral"), plane_wave(TETRAHEDRON, direction)).values
    expected = (TETRAHEDRON[0] - TETRAHEDRON[1:]) @ direction
    np.testing.assert_allclose(salsa[2:-2, 3:15, 4:].mean((0, 1)), expected, atol=1e-3)
    assert not salsa[:, 30:, 4:].any()


@needs_shared
def test_directions_in_a_measured_room():
    label, gcc = to_vector(-10, -10), GCCPHAT(mic_positions="tetrahedral")
    correlations = one(gcc, SHARED / "array_clip/mic.wav").values[19:].mean(0)
    assert angle_between(steered_direction(gcc, correlations), label) < 20
    intensity = one(IntensityVector(), SHARED / "array_clip/foa.wav").values[19:].mean((0, 1))
    assert angle_between(intensity, label) < 15


@given(
    st.sampled_from(FEATURIZERS),
    st.integers(1, 40_000),
    st.integers(400, 3000),
    st.sampled_from([0.005, 0.02, 0.07]),
    st.sampled_from([8000, 11_025]),
)
def test_blocks_give_the_whole_files_features(cls, length, block, hop, rate):
    recording = Recording(np.random.default_rng(0).standard_normal((4, length)) + 0.5, rate)
    featurizer = cls(hop_duration=hop, sample_rate=8000).fit([recording])
    whole = featurizer.transform([recording])[0, 0]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_reading, "BLOCK_VALUES", block)
        patch.setattr(_spectra, "PIECE_VALUES", 3 * block)
        patch.setattr(_base, "BLOCK_VALUES", block)
        pieces = featurizer.transform([recording])[0, 0]
    np.testing.assert_allclose(pieces.values, whole.values, atol=2e-3)
    assert pieces.fingerprint == whole.fingerprint


@pytest.mark.parametrize("cls", FEATURIZERS)
@pytest.mark.parametrize("length", [0, 1, 100, 1000])
@pytest.mark.parametrize("level", [0, 0.1])
def test_short_and_silent_clips_are_finite(cls, length, level, rng):
    features = one(cls(), Recording(level * rng.standard_normal((4, length)), 16_000))
    assert len(features.values) == 1 + length // 320
    assert np.isfinite(features.values).all()


def test_a_frame_ignores_a_loud_sound_elsewhere(rng):
    quiet = 1e-5 * rng.standard_normal(32_000)
    loud = np.r_[quiet[:-2000], rng.standard_normal(2000)]
    a, b = (one(MFCCDelta(), Recording(samples, 16_000)).values[:80] for samples in (quiet, loud))
    np.testing.assert_array_equal(a, b)


def test_the_clock_does_not_drift():
    samples = np.zeros(22_050 * 300, "f")
    samples[[22_050, 22_050 * 299]] = 1
    features = one(MelBandEnergy(hop_duration=0.01), Recording(samples, 22_050))
    level = features.values[:, 20, 0]
    peaks = np.array([level[:1000].argmax(), 1000 + level[1000:].argmax()])
    np.testing.assert_allclose(peaks / features.frame_rate, [1, 299], atol=0.005)


def test_mixed_rates_give_comparable_features(rng):
    low = rng.standard_normal(16_000).astype("f")
    X = [Recording(soxr.resample(low, 16_000, 48_000), 48_000), Recording(low, 16_000)]
    featurizer = MelBandEnergy()
    a, b = featurizer.fit_transform(X)[:, 0]
    assert featurizer.sample_rate_ == 16_000
    np.testing.assert_allclose(a.values[2:-2, :38], b.values[2:-2, :38], atol=0.1)


def test_ultrasound_is_kept_and_never_dropped_silently():
    bat = Recording(np.sin(2 * np.pi * 90_000 * np.arange(38_400) / 384_000), 384_000)
    band = one(MelBandEnergy(), bat).values[2, :, 0].argmax()
    assert librosa.mel_frequencies(42, fmax=192_000)[band + 1] == pytest.approx(90_000, rel=0.1)
    with pytest.warns(UserWarning, match="ultrasound"):
        MelBandEnergy().fit([bat, Recording(np.zeros(9600), 48_000)])


def test_missing_bands_are_refused(wav):
    with pytest.raises(InputError, match="Nyquist"):
        MelBandEnergy(fmax=12_000).fit([wav(rate=16_000)])

    def fit(**params):
        steps = MelBandEnergy(**params), GMMEventDetector(1)
        return make_pipeline(*steps).fit([wav(rate=48_000)], [[(0, 0.5, "a")]])

    fitted = fit()
    assert fitted.predict_proba([wav("cd.wav", rate=44_100)])[0].frame_rate == 50
    with pytest.raises(AudioError, match=r"phone\.wav.*sample_rate=16000"):
        fitted.predict([wav("phone.wav", rate=16_000)])
    fit(fmax=8000).predict([wav(rate=16_000)])


def test_narrow_bands_are_never_empty(wav):
    values = one(MelBandEnergy(128, frame_duration=0.005), wav(rate=44_100, seconds=0.2)).values
    assert values.max(axis=0).min() > -60


def test_channel_counts(wav):
    mono, stereo = wav("mono.wav"), wav("stereo.wav", channels=2)
    for featurizer in (MelBandEnergy(), MelBandEnergy(mono=True), MFCCDelta()):
        assert {f.shape[2] for f in featurizer.fit_transform([stereo, mono])[:, 0]} == {1}
    with pytest.raises(AudioError, match=r"mono\.wav.*mono=True"):
        MelBandEnergy().fit([stereo]).transform([mono])
    with pytest.raises(AudioError, match=r"mono\.wav is mono"):
        GCCPHAT().fit([mono])
    with pytest.raises(AudioError, match=r"stereo\.wav has 2"):
        GCCPHAT(mic_positions="tetrahedral").fit([stereo])


@pytest.mark.parametrize(
    ("name", "subtype"),
    [
        *(("a.wav", subtype) for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "DOUBLE")),
        ("a.flac", "PCM_24"),
        ("a.ogg", None),
        ("a.mp3", None),
    ],
)
def test_files_read_in_blocks_equal_their_samples(wav, name, subtype, monkeypatch):
    path = wav(name, rate=16_000, channels=2, subtype=subtype)
    samples, rate = soundfile.read(path, dtype="float32")
    monkeypatch.setattr(_reading, "BLOCK_VALUES", 10_000)
    from_file, from_memory = MelBandEnergy().fit_transform([path, Recording(samples.T, rate)])[:, 0]
    np.testing.assert_allclose(from_file.values, from_memory.values, atol=1e-2)


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3", "aiff"])
def test_one_truncated_file_among_fifty_is_named(wav, suffix):
    X = [wav(f"{index}.wav", seconds=0.1) for index in range(49)]
    cut = wav(f"cut.{suffix}", seconds=10)
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 2 // 3])
    with pytest.raises(AudioError, match=rf"cut\.{suffix}.*truncated"):
        MFCCDelta().fit_transform([*X[:30], cut, *X[30:]])


def test_bad_recordings_are_named(write, tmp_path):
    good = Recording(np.zeros(800), 8000)
    cases = {
        r"junk\.wav can't be read": write("not audio", "junk.wav"),
        r"gone\.wav is not a file": tmp_path / "gone.wav",
        r"recording 1 has NaN.* 0\.10 s": Recording(np.r_[np.zeros(800), np.nan], 8000),
        "recording 1 .* sample_rate": np.zeros(800),
    }
    for message, item in cases.items():
        with pytest.raises(InputError, match=message):
            MFCCDelta().fit_transform([good, item])
    with pytest.raises(InputError, match="list"):
        MFCCDelta().fit("a.wav")


def test_bare_arrays_with_a_rate(rng):
    X = rng.standard_normal((3, 8000))
    assert MFCCDelta(sample_rate=8000).fit_transform(X).shape == (3, 1)
    with pytest.raises(AudioError, match=r"recording 0.*transpose"):
        MFCCDelta(sample_rate=8000).fit([X.T])


@given(st.integers(1, 130), st.sampled_from([None, 300]), st.integers(1, 3), st.integers(1, 40))
def test_band_power_is_the_product_with_the_bank(n_mels, fmax, n_channels, n_frames):
    recipe = MelBandEnergy(n_mels, fmax=fmax).fit([Recording(np.zeros(9), 8000)]).recipe_
    noise = np.random.default_rng(0).standard_normal((n_channels, n_frames, recipe.fft_length))
    spectrum = np.fft.rfft(noise).astype(np.complex64)
    found = recipe.band_power(torch.from_numpy(spectrum))
    np.testing.assert_allclose(found, np.abs(spectrum) ** 2 @ recipe.bank.numpy(), rtol=1e-4)
