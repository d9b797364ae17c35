"""The commands' arguments and options, each declared once."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Source = Annotated[
    str,
    Argument(
        metavar="SOURCE",
        help="A table (CSV, TSV, xlsx, Parquet, npy, npz), a folder with a folder of images for "
        "each class, a YAML recipe, or a shipped recipe (digits, mnist, lenet5, cifar10, "
        "vibration).",
    ),
]
Folder = Annotated[Path, Argument(metavar="DIR", help="A model's folder.")]
Inputs = Annotated[
    Path,
    Argument(
        metavar="INPUT",
        help="Raw inputs: a table, an array (npy, npz, IDX), images, or a .txt file of texts.",
    ),
]

OutFolder = Annotated[Path, Option("--out", "-o", metavar="DIR", help="The model's folder.")]
OutTable = Annotated[Path, Option("--out", "-o", metavar="OUT.csv", help="The table to write.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]

Data = Annotated[
    Path | None,
    Option(metavar="FOLDER", help="Where the recipe's data set lies. Default: download it."),
]
Test = Annotated[Path | None, Option(metavar="FILE", help="Test rows, in the data's form.")]
Target = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="The table's column to predict. A regression can have several."),
]
ColumnKinds = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="NAME=KIND",
        help="Take a column as number, boolean, category, text or ignored. * names all others.",
    ),
]
Encoder = Annotated[
    str | None,
    Option(metavar="NAME", help="A sentence-transformers model or its folder, to embed free text."),
]
MovedEncoder = Annotated[
    str | None,
    Option("--encoder", metavar="FOLDER", help="Where the model's text encoder now lies."),
]
Encoding = Annotated[
    str | None, Option(metavar="cp1252", help="Of a CSV or text file. Default: UTF-8.")
]
KeepCase = Annotated[
    bool, Option("--keep-case", help="Labels such as a and A are different classes.")
]
Head = Annotated[
    str | None, Option(metavar="METHOD", help="A head for rare classes: auto, none, or a method.")
]
Ge3 = Annotated[bool, Option("--ge3", help="The same as --head ge3.")]
NAug = Annotated[
    int | None, Option(metavar="N", help="How many other classes lend examples to each class.")
]
Task = Annotated[
    Literal["classify", "regress"] | None,
    Option(help="Default: the recipe's, or else what the labels plainly are."),
]
Hidden = Annotated[
    str | None, Option(metavar="200,200", help="Sizes of the hidden layers, or none.")
]
TrainingSeed = Annotated[int | None, Option("--seed", help="Default: the recipe's.")]

Format = Annotated[
    Literal["mem", "coe", "bin", "npz", "encoder"],
    Option(help="The files' format. encoder writes a text model's encoder to DIR/encoder instead."),
]

BackendName = Annotated[
    Literal["golden", "float", "rtl", "board"], Option("--backend", help="What runs the passes.")
]
Port = Annotated[
    str | None, Option(help="The board's serial port. Default: the one that plainly is its.")
]
LinkBaud = Annotated[
    int | None, Option("--baud", help="The bitstream's baud rate. Default: DIR's board's.")
]
Samples = Annotated[int, Option(help="Passes for each input.")]
NoiseSeed = Annotated[int, Option("--seed", help="Of the noise.")]

Force = Annotated[bool, Option("--force", help="Do the work even if nothing has changed.")]

Coverage = Annotated[
    bool,
    Option("--coverage", help="Count line and toggle coverage, under Verilator, in DIR/coverage."),
]
FailFast = Annotated[bool, Option("--fail-fast", help="Stop verifying at the first failure.")]
Junit = Annotated[
    Path | None, Option(metavar="FILE", help="Write the tests' results as JUnit XML.")
]
Only = Annotated[
    str,
    Option(
        metavar="NAME",
        help="One bench, such as layer0, or some of its tests, such as core.reset.",
        show_default=False,
    ),
]

Examples = Annotated[bool, Option(help="Show rows of the data on the report's page.")]
Simulate = Annotated[
    bool, Option(help="Count the report's cycles under Verilator, or only estimate them.")
]
