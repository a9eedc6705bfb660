"""Simulate reviews, and count how many classes that reach a precision of 0.9 truly keep it."""

from collections import defaultdict

import numpy as np
from common import parser, print_header, print_row
from scipy.special import expit, logit

from sklearn_sed import Event
from sklearn_sed.metrics import choose_thresholds
from sklearn_sed.review import (
    ORDERS,
    Verdict,
    order_queue,
    queue_for_thresholds,
    verdicts_to_events,
)

GOAL = 0.9
# The probability that a detection is right, by its score. The last four can't reach the goal.
KINDS = {
    "calibrated": lambda s: s,
    "steep": lambda s: expit(12 * (s - 0.5)),
    "underconfident": lambda s: expit(2 * logit(s) + 1),
    "good only at the top": lambda s: expit(20 * (s - 0.8)),
    "overconfident": lambda s: 0.85 * s,
    "levelling off": lambda s: 0.85 * expit(14 * (s - 0.4)),
    "flat": lambda s: np.full(len(s), 0.8),
    "fooled at the top": lambda s: np.where(s > 0.92, 0.3, expit(12 * (s - 0.5))),
}


def simulate(kind, order, n_verdicts, rng, rounds=0):
    """Return the verdicts given, and the threshold's precision on fresh data, if it has one.

    `rounds` is how often the reviewer goes back for the verdicts that the table asks for.
    """
    scores = rng.uniform(0.1, 1, 600).round(6)
    is_right = rng.random(len(scores)) < KINDS[kind](scores)
    found = {"a.wav": [Event(20 * i, 20 * i + 1, "x", score=s) for i, s in enumerate(scores)]}
    verdicts, queue = [], order_queue(found, order)[:n_verdicts]
    for _ in range(1 + rounds):
        for item in queue:
            judge = Verdict.accept if is_right[int(item.event.onset) // 20] else Verdict.reject
            verdicts.append(judge(item))
        table = choose_thresholds(verdicts_to_events(verdicts), found, precision=GOAL)
        if not (queue := queue_for_thresholds(found, table, verdicts)):
            break
    if table["status"].item() != "reached":
        return len(verdicts), None
    return len(verdicts), KINDS[kind](np.linspace(table["threshold"].item(), 1 - 1e-9, 999)).mean()


def summary(results):
    reached = [precision for _, precision in results if precision is not None]
    return f"{sum(precision >= GOAL for precision in reached)} of {len(reached)}"


def main():
    options = parser(__doc__)
    options.add_argument("--repeats", type=int, default=10)
    repeats, rng = options.parse_args().repeats, np.random.default_rng(0)
    plans = {f"{n} verdicts": (n, 0) for n in (15, 50, 150)} | {"15, then as asked": (15, 5)}
    print(f"Classes that keep the goal, of those reached, among {repeats * len(KINDS)}:")
    print_header("Queue", *plans)
    followed = defaultdict(list)
    for order in ORDERS:
        cells = []
        for n_verdicts, rounds in plans.values():
            results = []
            for kind in [*KINDS] * repeats:
                results.append(simulate(kind, order, n_verdicts, rng, rounds))
                followed[kind] += results[-1:] if rounds else []
            cells.append(summary(results))
        print_row(order, *cells)
    print_header(
        "Class, reviewed as asked", f"Keep the goal, among {4 * repeats}", "Median verdicts"
    )
    for kind, results in followed.items():
        print_row(kind, summary(results), f"{np.median([n for n, _ in results]):.0f}")


if __name__ == "__main__":
    main()
