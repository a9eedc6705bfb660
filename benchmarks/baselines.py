"""The straightforward way to do each job that speed.py times."""

import warnings
from itertools import combinations

import librosa
import numpy as np
from sklearn.mixture import GaussianMixture


def _framing(rate):
    length = round(0.04 * rate)
    return {
        "n_fft": 1 << (length - 1).bit_length(),
        "win_length": length,
        "hop_length": length // 2,
    }


def mel_and_gcc(recording):
    framing = _framing(recording.sample_rate)
    spectra = [librosa.stft(channel.astype(float), **framing) for channel in recording.samples]
    bank = librosa.filters.mel(sr=recording.sample_rate, n_fft=framing["n_fft"], n_mels=40)
    mel = [librosa.power_to_db(bank @ np.abs(spectrum) ** 2) for spectrum in spectra]
    gcc = [
        np.fft.irfft(np.exp(1j * np.angle(a.conj() * b)), axis=0)[np.arange(-6, 6)]
        for a, b in combinations(spectra, 2)
    ]
    return np.array(mel), np.array(gcc)


def mfcc_and_deltas(recording):
    rate = recording.sample_rate
    mfcc = librosa.feature.mfcc(y=recording.samples, sr=rate, n_mels=40, **_framing(rate))
    return np.vstack([mfcc, librosa.feature.delta(mfcc), librosa.feature.delta(mfcc, order=2)])


def bands_of_file(path):
    samples, rate = librosa.load(path, sr=None)
    power = librosa.feature.melspectrogram(y=samples, sr=rate, n_mels=64, **_framing(rate))
    return librosa.power_to_db(power)


def sed_eval_scores(truth, found):
    """Return the function to time; converting the events is not part of it."""
    with warnings.catch_warnings(action="ignore"):
        from dcase_util.containers import MetaDataContainer
        from sed_eval.sound_event import EventBasedMetrics, SegmentBasedMetrics

    def convert(events):
        rows = [{"event_label": e.label, "onset": e.onset, "offset": e.offset} for e in events]
        return MetaDataContainer(rows)

    pairs = [(convert(events), convert(found.get(name, []))) for name, events in truth.items()]
    labels = sorted({event.label for events in truth.values() for event in events})

    def run():
        for metric in SegmentBasedMetrics(labels), EventBasedMetrics(labels, t_collar=0.2):
            for pair in pairs:
                metric.evaluate(*pair)
            metric.results_overall_metrics()

    return run


def mixtures_on_all_frames(corpus):
    every = [np.arange(length) for length in corpus.lengths]
    frames = np.vstack(
        [r.vectors(numbers) for r, numbers in zip(corpus.readers, every, strict=True)]
    )
    activity = np.vstack(
        [s.activity(numbers) for s, numbers in zip(corpus.supervision, every, strict=True)]
    )
    mixture = GaussianMixture(16, covariance_type="diag", reg_covar=1e-3, max_iter=40)
    with warnings.catch_warnings(action="ignore"):
        for active in activity.T:
            for chosen in (active, ~active):
                mixture.set_params(random_state=0).fit(frames[chosen].astype(float))
