"""See cheating start, in the rollouts of a training run.

Start at `watch`, which follows a folder. `rollouts` reads one file, `rises` is the test, and `report` is the output.
"""
