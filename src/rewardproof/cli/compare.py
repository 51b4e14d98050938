"""`rewardproof compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from rewardproof.cli.common import Json, Out, deliver
from rewardproof.core.errors import file_error


def command(
    a: Annotated[Path, Argument(metavar="A", help="The folder of a bench run, or its JSON.")],
    b: Annotated[Path, Argument(metavar="B", help="Another, on the same tasks.")],
    out: Out = None,
    json: Json = False,
) -> None:
    """Compare two bench runs, task by task."""
    from rewardproof.bench import compare

    inputs = {(run / "result.json" if run.is_dir() else run).resolve() for run in (a, b)}
    if out and (out / "result.json").resolve() in inputs:
        raise file_error(out, None, "holds one of the runs, whose result would be overwritten")
    deliver(compare(a, b), out, json)
