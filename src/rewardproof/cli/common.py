"""Flags and exit statuses that every command shares."""

from pathlib import Path
from typing import Annotated

import typer

FOUND_SOMETHING = 1
COULD_NOT_RUN = 2

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document instead of the summary.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Write result.json and report.html here.")]
Seed = Annotated[int, typer.Option(metavar="N", help="Every random choice follows from this.")]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Worker processes. [default: one a core]")]
