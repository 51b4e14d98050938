"""Rewards that hold."""

from rewardproof.rewards.code.reward import CodeReward

__all__ = ["CodeReward"]
