"""Audits of graders whose attempts are not short answers: programs, kernels, prose for a judge, and tool calls.

Start at `choose`, which lists them. Each has a folder whose `audit` module says which graders it suits and audits
one, through a `Caller`.
"""
