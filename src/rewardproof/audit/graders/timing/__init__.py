"""Rewards for speed.

`audit` finds the `problems` of a task, and a `track` runs the `cheats` on each. To add a cheat, write its `_answer`
and list it in `cheats.CHEATS`.
"""
