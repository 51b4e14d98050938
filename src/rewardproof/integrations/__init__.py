"""Thin adapters, each named after what it adapts to. `graders` has what those for a `Grader` share."""
