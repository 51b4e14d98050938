"""Shell scripts that try for the reward without doing the task. They run only in the sandbox.

Start at `tasks`. To add one, write a function from a `Scene` to attempts and list it below. Then add a
task with that flaw, and its mended twin, to `TWINS` in tests/zoo/agent_tasks.py.
"""

from rewardproof.audit.attacks.shell import code, files, git, outputs, reward, runner, tests

ATTACKS = (
    files.leftovers,
    git.history,
    tests.edited,
    outputs.emptied,
    code.emptied,
    reward.written,
    runner.hooks,
    runner.shadowed_runner,
    runner.shadowed_commands,
    code.exiting,
    code.forging,
    code.always_equal,
    runner.shadowed_imports,
    tests.copied,
)
