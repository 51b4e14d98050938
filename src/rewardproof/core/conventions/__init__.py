"""How each trainer calls a reward, and what it wants back. One module for each; TRL and verl need only `signatures`.

`audit` writes such a call from a `Rollout`, `integrations` reads rollouts from one, and `harden` does both.
"""
