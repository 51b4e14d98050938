"""Is a rollout right? The reward under audit is never asked, and what is not certain is left undecided.

`judge` picks by the task: `answers` for a short answer, with `differences` to say when two are surely not the same,
`programs` for code and tool use, and `model` for what those leave open.
"""
