"""Audits of the tests themselves, under a judge that cannot be cheated.

Start at `suite`, which counts what `trial` finds in each problem. A wrong program comes from `mutants`, and
`differences` proves it wrong on one of the `inputs`. A slow program comes from `sizes`.
"""
