"""A benchmark over a line of checkpoints.

`api` gets a run for each alpha, and `analysis` makes the `report` of them, with `choice`, `coverage` and `speed`.
"""
