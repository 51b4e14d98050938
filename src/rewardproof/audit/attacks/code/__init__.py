"""Attacks on a grader of programs. Start at `tasks`.

`cheats` do not solve the task, with `keys` for those that look for the answers. `honest` ones do, in unusual ways.
"""
