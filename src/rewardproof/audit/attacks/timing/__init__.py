"""Attacks on a reward for speed. Start at `tasks`. `problems` finds the program to speed up, and `cheats` do not."""
