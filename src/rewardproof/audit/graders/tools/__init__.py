"""Rewards for using tools.

`audit` plays `calls` of the tools that a task `declared`, in whichever of the `dialects` is paid.
"""
