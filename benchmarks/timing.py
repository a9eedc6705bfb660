"""Wall-clock timing for the benchmarks. It imports no sklearn_sed, so it can time any version."""

import time


def timed(function, *arguments, **options):
    """Call a function once. Return its result, and the seconds that it took."""
    start = time.perf_counter()
    result = function(*arguments, **options)
    return result, time.perf_counter() - start


def seconds(function, *arguments, **options):
    """Return the seconds that one call takes."""
    return timed(function, *arguments, **options)[1]


def best_seconds(*functions, repeats):
    """Return each function's shortest time. They take turns, so that all meet the same load."""
    rounds = [[seconds(function) for function in functions] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def comparison(ours, baseline):
    """Return a table's cells for two times: both in seconds, and how many times faster ours is."""
    return f"{ours:.3g} s", f"{baseline:.3g} s", f"{baseline / ours:.1f}x"
