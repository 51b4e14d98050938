"""Attacks on the tests themselves, under a judge that cannot be cheated.

Start at `tasks`, which attacks one problem; `audit` goes through a file of them. A wrong program comes from `mutants`,
and `differences` proves it wrong on one of the `inputs`. A slow program comes from `sizes`.
"""
