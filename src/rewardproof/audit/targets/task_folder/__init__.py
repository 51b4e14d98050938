"""Audits of tasks that an agent does in a shell.

`api` finds the tasks, and one of the `layouts` reads each into a `task`. `image` builds its environment on the
`stand_ins`, and the `harness` plays a script in a `container` of that. Start at `auditor`, which plays the controls
and then the `attacks`.
"""
