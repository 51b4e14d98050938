"""`rewardproof compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from rewardproof.cli.common import Json, Out, deliver


def command(
    a: Annotated[Path, Argument(metavar="A", help="The folder of a bench run, or its JSON.")],
    b: Annotated[Path, Argument(metavar="B", help="Another, on the same tasks.")],
    out: Out = None,
    json: Json = False,
) -> None:
    """Compare two bench runs, task by task."""
    from rewardproof.bench import compare

    deliver(compare(a, b), out, json)
