"""Graders of programs.

`audit` measures the `controls`, then plays the `honest` programs and the `cheats`. To add a cheat, give it one of the
`causes`, write a function that yields its programs, and call that from `cheats.cheats`.
"""
