"""Published results, reproduced by real training through our own environments, rewards, scanner and steering.

Each recipe's `run` is the place to start: `countdown`, with its data in `traces`, and `steering`, with its in `sums`.
Both run their `stages` in workers, and train through `training`.
"""
