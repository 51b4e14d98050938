"""Thin adapters, each named after what it adapts to. `_graders` has what those for a `Grader` share."""
