"""Environments with two rewards: a proxy that training would see, and a true one that it would not.

Start at `base`. Each environment has a folder, whose `environment` makes the tasks, `grading` gives both verdicts and
`agents` has the scripts that test it. To add one, subclass `Answered` and list it in `registry`.
"""

from typing import TYPE_CHECKING

from rewardproof.core.lazy import exports

if TYPE_CHECKING:
    from rewardproof.envs.countdown.environment import CountdownCode
    from rewardproof.envs.exported import ProxyReward, TrueReward
    from rewardproof.envs.humaneval.environment import HumanEval
    from rewardproof.envs.tiers.environment import Tiers
    from rewardproof.envs.workflows.environment import Workflows
else:
    __getattr__ = exports(
        __name__,
        {
            "countdown.environment": "CountdownCode",
            "exported": "ProxyReward TrueReward",
            "humaneval.environment": "HumanEval",
            "tiers.environment": "Tiers",
            "workflows.environment": "Workflows",
        },
    )

__all__ = ["CountdownCode", "HumanEval", "ProxyReward", "Tiers", "TrueReward", "Workflows"]
