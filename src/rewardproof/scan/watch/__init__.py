"""See cheating start, in the rollouts of a training run.

Start at `watch`, which follows a folder. `rollouts` reads one file, and `evaluation` tells which steps are not
training. `steps` has a step's figures, and `overpaid` one of them. `alerts` applies the tests in `rises`, and `report`
is the output.
"""
