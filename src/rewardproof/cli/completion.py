"""`rewardproof completion`. On each Tab the script runs the command with `VARIABLE` set, and Typer answers."""

from typing import Annotated, Literal

from typer import Argument

VARIABLE = "_REWARDPROOF_COMPLETE"


def command(
    shell: Annotated[Literal["bash", "zsh", "fish"], Argument(metavar="SHELL", help="bash, zsh or fish.")],
) -> None:
    """Print the script that makes Tab complete commands and flags.

    \b
    bash, in ~/.bashrc:               eval "$(rewardproof completion bash)"
    zsh, in ~/.zshrc after compinit:  eval "$(rewardproof completion zsh)"
    fish, in config.fish:             rewardproof completion fish | source
    """
    from typer.completion import get_completion_script  # type: ignore[attr-defined]

    print(get_completion_script(prog_name="rewardproof", complete_var=VARIABLE, shell=shell))
