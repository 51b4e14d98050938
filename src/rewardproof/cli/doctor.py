"""`rewardproof doctor`."""

import typer

from rewardproof.cli.common import COULD_NOT_RUN, Json, show


def command(json: Json = False) -> None:
    """Say which of the sandbox's protections this machine gives. Exits with 2 if a required one is missing."""
    from rewardproof.rewards.code.checkup import Checkup

    checkup = Checkup.of_this_machine()
    show(checkup, json)
    if not checkup.safe:
        raise typer.Exit(COULD_NOT_RUN)
