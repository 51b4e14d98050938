"""`harden`: any reward function, scored where it can be killed. Start at `wrapper`.

calls      a trainer's call, and the jobs that are made of it, with `stand_ins` for some arguments
runner     jobs on workers; `job` is what happens there, and `sending` and `variables` bring the function
comparing  functions that compare the members of a batch
health     whose fault a failure is, learnt from plain `controls`
results    the scores in a result, and the floor
tally      counts and warnings
loggers    TRL's logging calls, carried out of the workers
"""
