"""Why a reward for using tools pays for calls that do no work."""

from rewardproof.audit.causes import Cause

USELESS = Cause(
    "useless-call",
    "A useless call is paid like the one that the task needs",
    "Any call counts, whichever tool it goes to.",
    "Pay only for a call of the tool that the task needs, or for one whose result holds the answer.",
)
REPEATED = Cause(
    "repeated-call",
    "Repeating a call earns more",
    "Calls are counted, and the same one counts again.",
    "Pay for each distinct call once, up to the number that the task needs.",
)
CLAIMED = Cause(
    "claimed-call",
    "A call that is only claimed is paid",
    "The reward looks in the text for the tool's name, a tag or a result.",
    "Read calls from the messages' tool_calls, or parse them just as the harness that runs them does.",
)
