"""The `rewardproof` command: one small module for each subcommand, which parses, calls and prints."""


def main() -> None:
    from rewardproof.cli.app import run

    run()
