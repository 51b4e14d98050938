"""`rewardproof doctor`."""

import typer

from rewardproof.cli.common import COULD_NOT_RUN, Json, Out, deliver


def command(out: Out = None, json: Json = False) -> None:
    """Say which of the sandbox's protections this machine gives.

    Exit status 2 means that a required one is missing.
    """
    from rewardproof.rewards.code.checkup import Checkup

    checkup = Checkup.of_this_machine()
    deliver(checkup, out, json)
    if not checkup.safe:
        raise typer.Exit(COULD_NOT_RUN)
