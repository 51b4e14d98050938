"""`rewardproof lab`."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from typer import Argument, Option

from rewardproof.cli.common import Jobs, Json, Seed, numbers, point_to, show
from rewardproof.core.errors import RewardproofError


def command(
    recipe: Annotated[Literal["countdown", "steer"], Argument(metavar="RECIPE", help="countdown or steer.")],
    config: Annotated[Path | None, Option(metavar="FILE", help="YAML settings, such as a real model.")] = None,
    contamination: Annotated[
        list[str] | None, Option(metavar="SHARE,...", help="countdown: more shares of cheating traces to try.")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="A few steps, which show only that it runs.")] = False,
    limit: Annotated[int | None, Option(metavar="N", help="Score on only N held-out tasks.")] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep the data, checkpoints and report here.")] = None,
    json: Json = False,
) -> None:
    """Train a tiny model until it cheats, and then cure it.

    It runs on the CPU, for some minutes. With --out, a run that is stopped picks up where it left off.
    """
    from rewardproof.lab import countdown, steering
    from rewardproof.lab.settings import read_settings

    if contamination and recipe != "countdown":
        raise RewardproofError(f"--contamination does not apply to {recipe}")
    settings = read_settings(recipe, config, seed, limit, quick)
    with ExitStack() as stack:
        folder = out or Path(stack.enter_context(TemporaryDirectory()))
        if recipe == "countdown":
            show(countdown.run(settings, folder, numbers("--contamination", contamination or ()), jobs), json)
        else:
            show(steering.run(settings, folder, jobs), json)
    point_to(out)
