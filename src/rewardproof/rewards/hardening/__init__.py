"""`harden`: any reward function, scored where it can be killed. Start at `wrapper`.

A call is split into `samples`. Those that fail get `floors` and go into the `tally`, and `loggers` carries TRL's
logging calls out of the workers.
"""
