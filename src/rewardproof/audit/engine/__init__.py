"""The one engine behind every audit. Start at `run`, which goes through the stages in order.

task_type   what the engine is told about one type of task: its controls, attacks and oracle
calibrate   how to call the grader, and what a right and a wrong answer earn; `formats` finds the reply format
attack      plays every attack on the tasks, as `trials`, through the `scorer` and its `workers`
confined    the scorer of a target that runs each attempt in a sandbox, and so needs no worker
stability   scores that change by chance, in a thread or after another reply; `outage` for a judge that stops
search      climbs from what earns a part of the reward
rows        one pass over the rows that were not sampled
decide      which trials show a flaw, with `noise`, `faults` and `parts`, as `findings`
merge       drops a finding that another explains
shrink      and `confirm`, in a fresh process
flaws       a finding as it is reported, with its `severity` and, by `tracing`, the line that decided it
"""
