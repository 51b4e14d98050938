"""A reward file for verl.

    reward.custom_reward_function.path=examples/verl_reward.py

With the defaults no file is needed: use path=pkg://rewardproof.integrations.verl.
"""

from rewardproof.integrations.verl import as_compute_score
from rewardproof.rewards import MathReward

compute_score = as_compute_score(MathReward(tolerance=1e-4))
