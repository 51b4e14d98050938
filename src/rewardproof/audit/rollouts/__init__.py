"""What a reward pays real rollouts for. Start at `api`, and then `run`.

logs, sampling   where rollouts come from
collection       all of them, in groups and each with its task. See `store` and `join`.
scoring, tuning  call a reward on them, and read its scores as paid or refused
verdicts/        is a rollout right? It is decided without the reward, or left undecided.
review           hold the two against each other, and find the cause where they disagree
tally, ranking   count that, and what GRPO would learn from each group
flaws            what fails the gate
"""
