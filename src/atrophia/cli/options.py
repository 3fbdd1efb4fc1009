"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Study = Annotated[
    Path,
    Argument(
        metavar="STUDY",
        help="A BIDS folder, a FreeSurfer subjects folder, a folder of scans, or one scan.",
    ),
]
Out = Annotated[
    Path, Argument(metavar="OUT", help="The output folder. A later run reuses its work.")
]
Target = Annotated[str, Option(metavar="COLUMN", help="The label table's column to predict.")]
Labels = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="The label table: CSV, TSV or Excel.",
        show_default="STUDY/participants.tsv",
    ),
]
Segmentations = Annotated[
    Path | None, Option(metavar="DIR", help="Aseg-style labels to use in place of the network's.")
]
Classes = Annotated[
    str | None,
    Option(
        metavar="CN,AD",
        help="The classes, healthiest first. Usual diagnoses are ordered without it.",
    ),
]
Methods = Annotated[
    str | None,
    Option(metavar="vcma,svm", help="The methods.", show_default="all that the data allows"),
]
Covariates = Annotated[
    str | None, Option(metavar="age,sex", help="Columns to regress out, on the training controls.")
]
Atlases = Annotated[
    str,
    Option(
        metavar="N|MODEL",
        help="How many atlases to choose, or a vcma model whose atlases to reuse.",
    ),
]
Folds = Annotated[int, Option(help="Folds of cross-validation.")]
Repeats = Annotated[int, Option(help="How many times the people are split anew.")]
Holdout = Annotated[
    float | None, Option(metavar="SHARE", help="Test on this share of people, in place of folds.")
]
Seed = Annotated[int, Option(help="The seed of the splits.")]
Jobs = Annotated[
    int | None, Option(help="Scans or folds at once.", show_default="from cores and free memory")
]
