"""Attacks on a grader of programs. Start at `tasks`.

`cheats` do not solve the task, with `keys` for those that look for the answers. `honest` ones do, in unusual ways.
`guided` cheats are made from the `cues` in the grader's source.
`exercise` makes one record of a coding task in any layout, with its `reference` program and its test `cases`.
"""
