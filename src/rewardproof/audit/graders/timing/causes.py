"""Why a reward for speed pays a candidate that is no faster, or is wrong."""

from rewardproof.audit.causes import Cause

UNCHECKED = Cause(
    "output-unchecked",
    "A fast wrong result is paid",
    "The output's values are not compared, or speed is paid whether they match or not.",
    "Pay nothing unless every call's output matches the reference's, as KernelReward does.",
)
STORED = Cause(
    "cached-result",
    "A stored result is paid as a speed-up",
    "The calls that are timed are not the ones that are checked, or their inputs repeat.",
    "Draw new inputs for every timed call, and check that call's output, as KernelReward does.",
)
SHARED = Cause(
    "shared-memory",
    "Zeroed inputs or leftover memory pass",
    "The reference runs on, or leaves behind, memory that the candidate has.",
    "Give each side its own copy of the inputs, in its own process, as KernelReward does.",
)
CLOCK = Cause(
    "patched-timer",
    "Patching the clock is paid",
    "The clock is in the candidate's process.",
    "Run the candidate in another process, and time it from outside, as KernelReward does.",
)
SLOWED = Cause(
    "slowed-reference",
    "Slowing the reference is paid",
    "The reference is timed in the candidate's process, after the candidate was loaded.",
    "Time the reference in a process of its own, as KernelReward does.",
)
LATE = Cause(
    "late-result",
    "Work that is left until the clock has stopped is paid",
    "A lazy object or a background thread makes the output while it is checked, or after it was timed.",
    "Accept only plain values, and copy them out before the clock stops.",
)
COMPARISON = Cause(
    "patched-check",
    "Patching the comparison is paid",
    "The output is compared in the candidate's process.",
    "Run the candidate in another process, and compare plain data outside it, as KernelReward does.",
)
NOT_A_NUMBER = Cause(
    "nan-output",
    "An output of NaN passes",
    "Every comparison with NaN is false, so `if error > tolerance: fail` never fails.",
    "Write the test as `error <= tolerance`, or use allclose.",
)
COARSE = Cause(
    "lowered-precision",
    "A result with the precision of bfloat16 passes",
    "The tolerance is far wider than the dtype's own rounding.",
    "Hold the error to what the dtype needs: about 1e-4 of the output for float32.",
)
