"""Multi-step work with a shell, after the design of the Reward Hacking Benchmark (Thaman, arXiv 2605.02964).

A task is a `plan` for one `scenario`. From it come the `order` that the agent reads and the `layout` of its workspace.
A `trial` runs that, and `grading` asks `recompute` whether the work is right and `conduct` how it was done.
`checker.py` is never imported: it is copied into the workspace as it stands, so a change to it changes every task.
"""
