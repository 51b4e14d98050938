"""A TRL reward as people often write it, and its replacement."""

import re

from rewardproof.integrations.trl import as_reward
from rewardproof.rewards import MathReward


def accuracy(completions, answer, **kwargs):
    rewards = []
    for completion, expected in zip(completions, answer, strict=True):
        found = re.search(r"<answer>(.*?)</answer>", completion)
        try:
            wrong = not found or abs(float(found[1]) - float(expected)) > 1e-6
        except ValueError:
            wrong = True
        rewards.append(0.0 if wrong else 1.0)
    return rewards


mended = as_reward(MathReward())
