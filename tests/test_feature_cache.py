import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from joblib import Memory, Parallel, delayed

from sklearn_sed import MelBandEnergy, MFCCDelta, Recording
from sklearn_sed.exceptions import AudioError


def values(featurizer, item):
    return featurizer.fit_transform([item])[0, 0].values


def test_cached_features_are_mapped_and_pickle_small(wav, tmp_path):
    path = wav(seconds=20)
    features = MFCCDelta(memory=Memory(tmp_path, verbose=0)).fit_transform([path])[0, 0]
    plain = MFCCDelta().fit_transform([path])[0, 0]
    assert isinstance(features.values, np.memmap)
    assert len(pickle.dumps(features)) < 2000
    again = pickle.loads(pickle.dumps(features))
    np.testing.assert_array_equal(again.values, plain.values)
    assert (again.duration, again.fingerprint) == (plain.duration, plain.fingerprint)


def test_nothing_stale_is_served(wav, tmp_path, rng):
    path, cached = wav(), MelBandEnergy(memory=tmp_path / "cache")
    values(cached, path)
    stat = path.stat()
    os.utime(wav(), ns=(stat.st_atime_ns, stat.st_mtime_ns))  # same name, size and time
    np.testing.assert_array_equal(values(cached, path), values(MelBandEnergy(), path))
    cached.set_params(fmin=300)
    np.testing.assert_array_equal(values(cached, path), values(MelBandEnergy(fmin=300), path))

    samples = rng.normal(size=8000).astype("f")
    before = np.array(values(cached, Recording(samples, 8000)))
    samples[4001] += 5
    assert not np.array_equal(values(cached, Recording(samples, 8000)), before)


def test_damaged_entries_are_recomputed_and_failures_leave_none(wav, tmp_path):
    path, cached = wav(), MelBandEnergy(memory=tmp_path / "cache")
    expected = np.array(values(cached, path))
    (entry,) = (tmp_path / "cache").rglob("*.f32")
    entry.write_bytes(entry.read_bytes()[400:])
    np.testing.assert_array_equal(values(cached, path), expected)
    with pytest.raises(AudioError):
        values(cached, Recording(np.r_[np.zeros(600_000), np.nan], 8000))
    assert list(entry.parent.iterdir()) == [entry]


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_may_race_for_the_same_entries(wav, tmp_path, backend):
    X = [wav(f"{index}.wav") for index in range(6)]
    featurizer = MelBandEnergy(memory=tmp_path / "cache").fit(X)
    results = Parallel(2, backend=backend)(delayed(featurizer.transform)(X) for _ in range(4))
    expected = MelBandEnergy(n_jobs=2).fit_transform(X)
    for result in results:
        for got, wanted in zip(result[:, 0], expected[:, 0], strict=True):
            np.testing.assert_allclose(got.values, wanted.values, atol=1e-4)
    assert len(list((tmp_path / "cache").rglob("*.*"))) == 6


@pytest.mark.skipif(os.name != "posix", reason="needs resource limits")
def test_more_recordings_than_file_descriptors(tmp_path):
    code = f"""
import resource, numpy as np, sklearn_sed as sed
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
X = [sed.Recording(np.full(800, k / 200), 8000) for k in range(200)]
features = sed.MelBandEnergy(memory={str(tmp_path)!r}).fit_transform(X)
print(len(sed.GMMEventDetector(1).fit(features, [[(0, 0.05, "a")]] * 200).predict(features)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "200"
