"""What the audits of code graders and of test suites share.

Start at `exercise`, which makes one record of a coding task in any layout. `reference` finds its program, and `cases`
its tests and examples. `weak` has the causes that both audits report.
"""
