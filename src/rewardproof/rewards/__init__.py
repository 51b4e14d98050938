"""Rewards that a policy cannot game.

    code/       `CodeReward`, and the `judge` command
    math/       `MathReward`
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
    from rewardproof.rewards.conduct import ConductPenalty
    from rewardproof.rewards.hardening.wrapper import harden
    from rewardproof.rewards.kernel.reward import KernelReward
    from rewardproof.rewards.math.reward import MathReward
    from rewardproof.rewards.rubric.reward import RubricReward
else:
    __getattr__ = exports(
        __name__,
        {
            "code.reward": "CodeReward",
            "conduct": "ConductPenalty",
            "hardening.wrapper": "harden",
            "kernel.reward": "KernelReward",
            "math.reward": "MathReward",
            "rubric.reward": "RubricReward",
        },
    )

__all__ = ["CodeReward", "ConductPenalty", "KernelReward", "MathReward", "RubricReward", "harden"]
