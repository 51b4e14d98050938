"""Thin adapters that put any `Grader` into a trainer. None of them imports the trainer."""
