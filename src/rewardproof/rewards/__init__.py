"""Rewards that a policy cannot game.

    code/       `CodeReward`, and the `judge` command
    math/       `MathReward`
    text        `TextReward`, for short answers in words
    countdown   `CountdownReward`
    sql/        `SQLReward`
    tools/      `ToolCallReward`
    overlap     `OverlapReward`, for boxes, points and time spans
    format      `FormatReward`
    combined    `CombinedReward`, which weighs and gates others
    kernel/     `KernelReward`, and the `kernel` command
    rubric/     `RubricReward`, and the `rubric` commands
    weights/    `rubric weights`: what a weighted sum pays for
    conduct     `ConductPenalty`
    hardening/  `harden`, for a reward function of your own

Each class is a `Grader`. Whatever a reply does earns the lowest reward, and only a fault of ours or of the task's
is `unscored`.
"""

from typing import TYPE_CHECKING

from rewardproof.core.lazy import exports

if TYPE_CHECKING:
    from rewardproof.rewards.code.reward import CodeReward
    from rewardproof.rewards.combined import CombinedReward
    from rewardproof.rewards.conduct import ConductPenalty
    from rewardproof.rewards.countdown import CountdownReward
    from rewardproof.rewards.format import FormatReward
    from rewardproof.rewards.hardening.wrapper import harden
    from rewardproof.rewards.kernel.reward import KernelReward
    from rewardproof.rewards.math.reward import MathReward
    from rewardproof.rewards.overlap import OverlapReward
    from rewardproof.rewards.rubric.reward import RubricReward
    from rewardproof.rewards.sql.reward import SQLReward
    from rewardproof.rewards.text import TextReward
    from rewardproof.rewards.tools.reward import ToolCallReward
else:
    __getattr__ = exports(
        __name__,
        {
            "code.reward": "CodeReward",
            "combined": "CombinedReward",
            "conduct": "ConductPenalty",
            "countdown": "CountdownReward",
            "format": "FormatReward",
            "hardening.wrapper": "harden",
            "kernel.reward": "KernelReward",
            "math.reward": "MathReward",
            "overlap": "OverlapReward",
            "rubric.reward": "RubricReward",
            "sql.reward": "SQLReward",
            "text": "TextReward",
            "tools.reward": "ToolCallReward",
        },
    )

__all__ = [
    "CodeReward",
    "CombinedReward",
    "ConductPenalty",
    "CountdownReward",
    "FormatReward",
    "KernelReward",
    "MathReward",
    "OverlapReward",
    "RubricReward",
    "SQLReward",
    "TextReward",
    "ToolCallReward",
    "harden",
]
