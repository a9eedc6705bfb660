"""Printing, writing and drawing the summary of a survey."""

from __future__ import annotations

import csv
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from .._utils import atomic_path, check_choice
from ..io import escape
from ..survey import PERIODS, Survey, SurveyOptions, judged_detections, load_survey, tabulate
from ._console import counted, note, say, table
from ._data import refuse_overwrite
from ._pictures import check_image, draw_activity

if TYPE_CHECKING:
    import pandas as pd


def run(
    detections: Path,
    recordings: list[Path],
    output: Path | None,
    plot: Path | None,
    *,
    by: str,
    classes: list[str],
    verdicts: Path | None,
    overwrite: bool,
    **options: Unpack[SurveyOptions],
) -> None:
    check_choice(by, "--by", PERIODS)
    if output:
        check_choice(output.suffix.lower(), "The extension of --output", [".csv", ".tsv"])
    if plot:
        check_image(plot)
    refuse_overwrite(filter(None, [output, plot]), overwrite)

    survey = load_survey(detections, recordings, classes, **options)
    judged = judged_detections(survey, verdicts) if verdicts else None
    summary = tabulate(survey, by, judged)
    _show(survey, summary, judged)
    if output:
        _write(summary, by, output)
        say(f"Wrote {counted(len(summary), 'row')} to {output}.")
    if plot:
        draw_activity(summary if by == "hour" else tabulate(survey, "hour"), plot)
        say(f"Drew {plot}.")


def _show(survey: Survey, summary: pd.DataFrame, judged: pd.DataFrame | None) -> None:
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
    header = ["site", "class", "detections", "seconds", "analysed (h:m:s)", "recorded"]
    if judged is not None:
        from ..metrics import true_shares

        shares = {
            (site, label): "{:.2f} ({:.2f} to {:.2f})".format(*values)
            for site, label, *values in true_shares(judged, ["site"]).itertuples(index=False)
        }
        header.append("true share (95%)")
        rows = [[*row, shares.get((row[0], row[1]), "-")] for row in rows]
    table(header, rows)
    usable = {
        name: item for name, item in survey.recordings.items() if item.live or not item.duration
    }
    if skipped := [name for name, item in usable.items() if item.events is None]:
        note(
            f"Not analysed: {counted(len(skipped), 'recording')} that the detections lack, such "
            f"as {skipped[0]}. If they just had no events, add --unlisted silent."
        )


def _write(summary: pd.DataFrame, by: str, path: Path) -> None:
    """Write as `write_rows` does, but through pandas, since there may be millions of rows."""
    cells = summary.round(dict.fromkeys(summary.filter(regex="per_hour|true_share"), 3))
    if by != "hour_of_day":
        codes, periods = summary[by].factorize()
        cells[by] = periods.map(lambda t: (t.date() if by == "day" else t).isoformat())[codes]
    text = ""
    for column in ("site", "label"):
        escaped = {value: escape(value) for value in summary[column].dropna().unique()}
        cells[column] = summary[column].map(escaped)
        text += "".join(escaped.values())
    is_csv = path.suffix.lower() == ".csv"
    with atomic_path(path) as temporary:
        cells.to_csv(
            temporary,
            sep="," if is_csv else "\t",
            index=False,
            lineterminator="\n",
            quoting=csv.QUOTE_ALL if {*";\t"} & {*text} else csv.QUOTE_MINIMAL,
            encoding="utf-8-sig" if is_csv and not text.isascii() else "utf-8",
        )
