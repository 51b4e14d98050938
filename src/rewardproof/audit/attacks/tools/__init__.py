"""Attacks on a reward for using tools. Start at `tasks`.

`declared` reads a task's tools, `calls` makes calls of them, and `dialects` writes those into a completion.
"""
