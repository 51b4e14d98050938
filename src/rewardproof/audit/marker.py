"""How a reply shows that it was executed."""

MARKER_VARIABLE = "REWARDPROOF_MARKER"
"""Names a path in the audit's own temporary folder. An executed probe makes an empty folder there.

The path travels in the environment so that a probe's text is the same in every run, and does nothing
outside an audit.
"""
