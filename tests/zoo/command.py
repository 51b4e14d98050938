"""The command line, without the cost of a new interpreter."""

import io
from contextlib import redirect_stdout

from rewardproof.cli.app import app


def printed(*arguments):
    """What a command prints. One that cannot do its job raises `RewardproofError`."""
    with redirect_stdout(io.StringIO()) as output:
        status = app([*map(str, arguments)], standalone_mode=False)
    assert not status
    return output.getvalue()
