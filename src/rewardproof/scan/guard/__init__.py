"""The detectors, on one tool call before it runs.

Start at `guard`. `policy` reads the settings, and `boundaries` holds an action against them. The hook imports all of
this before every tool call, so nothing here imports `dataclasses`, `pathlib` or a framework.
"""
