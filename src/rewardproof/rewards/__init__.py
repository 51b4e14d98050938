"""Rewards that hold."""

from rewardproof.rewards.code.reward import CodeReward
from rewardproof.rewards.hardening.wrapper import harden
from rewardproof.rewards.math.reward import MathReward

__all__ = ["CodeReward", "MathReward", "harden"]
