"""``sklearn-sed thresholds``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .._console import user_errors
from .._options import DefaultLabel, Format, LabelColumn, Overwrite


def thresholds(
    detections: Annotated[
        Path, Argument(metavar="DETECTIONS", help="All that detect found, with scores.")
    ],
    reference: Annotated[
        Path, Argument(metavar="REFERENCE", help="Verdicts from review, or labels.")
    ],
    precision: Annotated[
        float | None, Option(help="The share of kept detections that should be right, such as 0.9.")
    ] = None,
    recall: Annotated[float | None, Option(help="Instead, the share of calls to keep.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv file for detect --thresholds.")
    ] = None,
    curve: Annotated[
        Path | None, Option(help="A .csv file for precision and recall at every threshold.")
    ] = None,
    plot: Annotated[Path | None, Option(help="A .png, .pdf or .svg file of the curves.")] = None,
    cautious: Annotated[
        bool, Option("--cautious", help="The lower end of the 95% interval must reach the goal.")
    ] = False,
    min_overlap: Annotated[
        float, Option(help="Least intersection over union of a detection and its call.")
    ] = 0.3,
    format: Format = None,
    label_column: LabelColumn = None,
    default_label: DefaultLabel = None,
    overwrite: Overwrite = False,
) -> None:
    """Find each class's threshold for a wanted precision or recall."""
    with user_errors():
        from ...metrics import choose_thresholds, precision_recall_curves
        from .._data import reading
        from .._pictures import draw_curves
        from .._thresholds import check_outputs, print_thresholds, read_both, write_table

        check_outputs([detections, reference], [output, curve], plot, overwrite)
        choose_thresholds([], [], precision=precision, recall=recall)  # fails before the reading
        pair = read_both(reference, detections, reading(format, label_column, default_label, None))
        chosen = choose_thresholds(
            *pair, precision=precision, recall=recall, cautious=cautious, min_overlap=min_overlap
        )
        print_thresholds(chosen, pair[0])
        if output:
            write_table(chosen.reset_index(), output)
        if curve or plot:
            curves = precision_recall_curves(*pair, min_overlap=min_overlap)
            if curve:
                write_table(curves, curve)
            if plot:
                draw_curves(curves, chosen, plot)
