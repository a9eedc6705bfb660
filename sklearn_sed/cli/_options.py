"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..io import FORMATS

AudioFolder = Annotated[Path, Argument(metavar="AUDIO", help="Folder of recordings.")]
Model = Annotated[
    Path,
    Argument(
        metavar="MODEL",
        help="A file from train or export, or a published model: yamnet, the file of BirdNET or "
        "Perch, or a Hugging Face classifier.",
    ),
]
PublishedClasses = Annotated[
    str | None,
    Option(help="A published model's classes to detect: names with commas, or a file of them."),
]
Labels = Annotated[
    Path | None,
    Option(help="A published model's file of class names. [default: the one beside it]"),
]
Annotations = Annotated[
    list[Path] | None,
    Option(
        "--annotations",
        "-a",
        metavar="PATH",
        help="A table, a folder of files, or 'subfolder' if each class has a folder. Repeat it to "
        "merge several. [default: look in AUDIO]",
    ),
]
OnlyMarked = Annotated[
    bool,
    Option("--only-marked", help="Only what is marked is known: the rest isn't background."),
]
Background = Annotated[
    list[Path] | None,
    Option(help="A folder of recordings, from anywhere, with none of your sounds. Repeatable."),
]
Format = Annotated[
    str | None,
    Option(
        help=f"Needed for {', '.join(name for name, f in FORMATS.items() if not f.by_content)}. "
        f"Known by content: {', '.join(name for name, f in FORMATS.items() if f.by_content)}."
    ),
]
DistanceUnit = Annotated[
    str | None, Option(help="m or cm, for annotations whose distances could be either.")
]
LabelColumn = Annotated[str | None, Option(help="The annotations' column that holds the label.")]
DefaultLabel = Annotated[str | None, Option(help="The label of events that have none.")]
Classes = Annotated[
    Path | None, Option(help="Text file whose lines name DCASE's class numbers 0, 1, ...")
]
Unlabelled = Annotated[
    str | None,
    Option(
        help="Recordings without annotations: error, background (no events), unknown or skip. "
        "[default: error, or unknown with --only-marked]"
    ),
]
Array = Annotated[
    str | None,
    Option(help="For seld: tetrahedral, foa, or positions in metres like '[[0,.1,0],[0,-.1,0]]'."),
]
LocatingArray = Annotated[
    str | None,
    Option(
        "--array",
        help="Add directions from the array's geometry: tetrahedral, foa, or positions in metres "
        "like '[[0,.1,0],[0,-.1,0]]'.",
    ),
]
Pretrained = Annotated[
    str | None,
    Option(
        metavar="MODEL",
        help="Add a frozen network: yamnet, an ONNX or TFLite file, or a Hugging Face name.",
    ),
]
Latency = Annotated[
    float | None,
    Option(metavar="SECONDS", help="For listen: look at most so far ahead, such as 0.5."),
]
Weights = Annotated[
    list[str] | None,
    Option(
        metavar="PATH",
        help="Where a saved model's pretrained weights are, or a name to download. Repeatable.",
    ),
]
TransferFrom = Annotated[Path | None, Option(help="Start from this saved model.")]
Settings = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="NAME=VALUE", help="Set a parameter, such as max_epochs=50. Repeatable."
    ),
]
DecodingSettings = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="NAME=VALUE",
        help="Change threshold, smoothing, median_filter, min_duration, min_gap or edge_level. "
        "Repeatable.",
    ),
]
Thresholds = Annotated[
    Path | None,
    Option(help="A table from thresholds: the lowest score to keep for each label."),
]
Seed = Annotated[int, Option(min=0, help="Random seed.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace existing files.")]
Plot = Annotated[
    Path | None,
    Option(help="Folder for a picture of each recording, or one .png/.pdf/.svg of the busiest."),
]
Segment = Annotated[float, Option(help="Segment length in seconds; use 0.1 for brief sounds.")]
Collar = Annotated[float, Option(help="Seconds by which an onset may be off, for event F1.")]
OffsetRatio = Annotated[
    float,
    Option(
        help="An offset may be off by the collar, or by this share of the event's length. "
        "DCASE Task 4 uses 0.2."
    ),
]
Average = Annotated[str, Option(help="micro pools the classes; macro averages them.")]
SeldVersion = Annotated[
    str, Option("--version", help="DCASE rules for directions: 2022, 2020, 2024 or 2025.")
]
MaxAngle = Annotated[float, Option(help="Degrees within which a direction is correct.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]
RecorderTimezone = Annotated[
    str | None,
    Option(metavar="ZONE", help="What the clocks were set to, such as UTC+2, if files don't say."),
]
TimeFormat = Annotated[
    str | None,
    Option(
        metavar="PATTERN",
        help="The time in the files' names, such as '%d-%m-%Y_%H%M'. [default: known recorders']",
    ),
]
TrustedClock = Annotated[
    str | None,
    Option(metavar="SOURCE", help="header or name: which is right where their times disagree."),
]
Channel = Annotated[
    int | None, Option(min=0, metavar="N", help="Use only this channel, counted from 0.")
]
