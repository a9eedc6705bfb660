"""The parts of a stream that carry a state."""

import numpy as np
import soxr
from hypothesis import given, strategies as st

from sklearn_sed.runtime import StepRunner, Steps, Windows, run_windows
from sklearn_sed.runtime._resampling import Resampler
from sklearn_sed.runtime._steps import WindowStepRunner

RATES = st.sampled_from([1500, 8000, 11_025, 16_000, 44_100, 44_101, 48_000])


@given(st.integers(0, 10**6), RATES, RATES)
def test_chunks_are_resampled_as_the_whole_and_on_time(seed, source, target):
    rng = np.random.default_rng(seed)
    samples = rng.normal(0, 0.1, (2, rng.integers(1, 2 * source))).astype(np.float32)
    resampler, parts, given = Resampler(source, target), [], 0
    for chunk in np.split(samples, np.sort(rng.integers(0, samples.shape[1], 6)), axis=1):
        parts.append(resampler.push(chunk, last=False))
        given += chunk.shape[1]
        assert (sum(p.shape[1] for p in parts) + 1) / target >= given / source - resampler.delay
    found = np.hstack([*parts, resampler.push(samples[:, :0], last=True)])
    assert found.shape[1] == round(samples.shape[1] * target / source)
    whole = soxr.resample(samples.T, source, target).T[:, : found.shape[1]]
    # For an odd ratio soxr interpolates its filter, and is itself only as exact as 16-bit audio.
    tolerance = 2**-16 if 44_101 in (source, target) else 1e-6
    np.testing.assert_allclose(found[:, : whole.shape[1]], whole, atol=tolerance)


def advanced(runner, rng, count):
    """Return a running sum of frame numbers and their rises, and how many frames were read."""
    steps, parts, n_read, oldest = runner.steps, [], [0], 0

    def score(frames, state):
        assert frames.min() >= oldest
        new = frames[:, steps.context :]
        n_read[0] += new.size
        sums = state + np.cumsum(2 * new - frames[:, steps.context - 1 : -1], axis=1)
        return {"values": sums[..., None], "state": sums[:, -1:]}

    for known in np.sort(rng.integers(0, count + 1, 9)):
        parts.append(runner.advance(score, int(known), False))
        assert runner.done >= known - runner.lookahead
        oldest = min(runner.first_needed, known)
    parts.append(runner.advance(score, count, True))
    return np.concatenate([part["values"] for part in parts if part]), n_read[0]


def running_sum(frames):
    return np.cumsum(frames + np.diff(frames, prepend=frames[..., :1]), axis=-1)[..., None]


@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(0, 3))
def test_each_frame_is_read_once(seed, size, delay):
    rng = np.random.default_rng(seed)
    count, steps = int(rng.integers(1, 900)), Steps(size, size * delay, 12, 1, 1, 1)
    values, n_read = advanced(StepRunner(steps), rng, count)
    assert count + steps.delay <= n_read < count + steps.delay + size
    expected = running_sum(np.arange(n_read).clip(max=count - 1))[steps.delay :][:count]
    np.testing.assert_array_equal(values, expected)


@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(2, 40))
def test_each_window_is_read_once(seed, size, length):
    rng, windows = np.random.default_rng(seed), Windows(length, length // 2, length, True)
    count = int(rng.integers(1, 200))
    values, n_read = advanced(WindowStepRunner(Steps(size, 0, 4, 1, 0, 1), windows), rng, count)
    assert n_read <= windows.count(count) * length
    (whole,) = run_windows(windows, [(None, count)], lambda _, f: {"values": running_sum(f)})
    np.testing.assert_allclose(values, whole["values"], rtol=1e-5)
