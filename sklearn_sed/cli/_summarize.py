"""Printing, writing and drawing the summary of a survey."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .._utils import atomic_path, check_choice
from ..exceptions import InputError
from ..io import write_rows
from ..survey import PERIODS, load_survey, tabulate
from ._console import counted, note, say, table
from ._data import refuse_overwrite


def run(
    detections: Path,
    recordings: list[Path],
    output: Path | None,
    plot: Path | None,
    *,
    by: str,
    classes: list[str],
    overwrite: bool,
    **options: Any,
) -> None:
    check_choice(by, "--by", PERIODS)
    if output:
        check_choice(output.suffix.lower(), "The extension of --output", [".csv", ".tsv"])
    if plot:
        check_choice(plot.suffix.lower(), "The extension of --plot", [".png", ".pdf", ".svg"])
        if find_spec("matplotlib") is None:
            raise InputError("--plot needs matplotlib: pip install matplotlib.")
    refuse_overwrite(filter(None, [output, plot]), overwrite)

    survey = load_survey(detections, recordings, **options)
    summary = tabulate(survey, by, classes)
    _show(survey, summary)
    if output:
        write_rows(_rows(summary, by), output, output.suffix[1:].lower())
        say(f"Wrote {counted(len(summary), 'row')} to {output}.")
    if plot:
        _draw(summary if by == "hour" else tabulate(survey, "hour", classes), plot)
        say(f"Drew {plot}.")


def _show(survey: Any, summary: Any) -> None:
    zone = survey.zone or "the recorders' own time, whose zone is unknown"
    sites = counted(summary["site"].nunique(), "site")
    say(f"{counted(len(survey.recordings), 'recording')} at {sites}. Times are in {zone}.")
    names = ["count", "seconds", "analysed_seconds", "recorded_seconds"]
    totals = summary.fillna({"label": "-"}).groupby(["site", "label"], sort=False)[names].sum()
    rows = [
        [site, label, *([count, f"{seconds:.1f}"] if analysed else ["-", "-"])]
        + [f"{t // 3600}:{t // 60 % 60:02}:{t % 60:02}" for t in (round(analysed), round(recorded))]
        for (site, label), count, seconds, analysed, recorded in totals.itertuples()
    ]
    table(["site", "class", "detections", "seconds", "analysed (h:m:s)", "recorded"], rows)
    if skipped := [name for name, item in survey.recordings.items() if item.events is None]:
        note(
            f"Not analysed: {counted(len(skipped), 'recording')} that the detections lack, such "
            f"as {skipped[0]}. If they just had no events, add --unlisted silent."
        )
    for name in survey.lost:
        note(f"Left out: {name} has neither readable audio nor a time.")


def _rows(summary: Any, by: str) -> list[list[Any]]:
    cells = summary.round({"count_per_hour": 3})
    if by != "hour_of_day":
        codes, periods = summary[by].factorize()
        texts = periods.map(lambda t: (t.date() if by == "day" else t).isoformat())
        cells[by] = texts[codes]
    return [list(cells), *cells.astype(object).where(cells.notna(), None).to_numpy().tolist()]


def _draw(hourly: Any, path: Path) -> None:
    from matplotlib import pyplot as plt

    from ..plot import ActivityDisplay

    plt.switch_backend("agg")
    figure = ActivityDisplay.from_summary(hourly).figure_
    with atomic_path(path) as temporary:
        figure.savefig(temporary, format=path.suffix[1:].lower())
    plt.close(figure)
