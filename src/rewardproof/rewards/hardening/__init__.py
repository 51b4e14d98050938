"""`harden`: any reward function, scored where it can be killed."""
