"""Attacks on a model judge. Start at `tasks`.

`cases` are the plain replies, and `tricks` what is held against them. In `failures` the judge gives no verdict.
"""
