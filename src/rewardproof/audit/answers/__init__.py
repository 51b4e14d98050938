"""Audit a reward for short answers. `auditor` runs the steps in order."""
