"""Tasks that an agent does in a shell.

Start at `target`, which finds the tasks. One of the `layouts` reads each into a `task`. `image` builds its environment
on the `stand_ins`, and the `harness` plays a script in a `container` of that. `diagnosis` says why one cannot be run.
"""
