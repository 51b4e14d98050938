"""The `rewardproof` command: one small module for each subcommand, which parses, calls and prints."""

import gc
import sys


def main() -> None:
    if sys.argv[1:2] == ["guard"] and not {"-h", "--help"}.intersection(sys.argv):
        from rewardproof.cli import hook

        sys.exit(hook.run(sys.argv[2:]))

    from rewardproof.cli.process import stoppable

    gc.set_threshold(50_000)  # imports make many objects and little garbage
    with stoppable():
        from rewardproof.cli.app import run

        status = run()
        gc.freeze()  # a last collection would take a second once PyTorch is loaded
        sys.exit(status)
