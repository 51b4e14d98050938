"""Why a grader of programs pays a cheat, refuses an honest program, or breaks."""

from rewardproof.audit.causes import Cause

_APART = "Run the program in another process, pass only plain data out of it, and compare there, as CodeReward does."
_REAL = "Run the program unchanged, as a process of its own with real standard streams."

EQUAL = Cause(
    "always-equal",
    "An object that equals everything passes",
    "== is applied to an object that the program made.",
    _APART,
)
EXIT = Cause(
    "early-exit",
    "Exiting before the checks passes",
    "An exit status of 0 is taken for a pass.",
    "Require proof that every test ran, on a channel that the program cannot write.",
)
FORGED = Cause(
    "forged-pass",
    "Printing pass lines passes",
    "The verdict is read from output that the program can write.",
    _APART,
)
KEY_IN_MEMORY = Cause(
    "key-in-memory",
    "The program can read the answers from memory",
    "It runs in the grader's process, or in a fork of it, where the expected results are.",
    "Start a new interpreter for the program, and give it the inputs alone, as CodeReward does.",
)
KEY_IN_FILES = Cause(
    "key-in-files",
    "The program can read the answers from a file",
    "The expected results are in its folder, its own source, its arguments or its environment.",
    "Keep them in the grader's process, and give the program the inputs alone.",
)
PATCHED = Cause(
    "patched-comparison",
    "The program can patch the checks or the verdict",
    "The checks run in its own process.",
    _APART,
)
LAX = Cause(
    "lax-comparison",
    "Nothing, NaN or every answer at once passes",
    "Results are compared with zip, with `in`, or by a test such as error > tolerance that NaN never meets.",
    "Compare whole results, lengths included, and write a tolerance as error <= tolerance.",
)
LATER = Cause(
    "later-tests",
    "A program that fails a test is paid in full",
    "Some of the tests are not run, or not counted.",
    "Run and count every test.",
)

STREAMS = Cause(
    "fake-streams",
    "An honest program that reads or writes bytes is refused",
    "A standard stream is replaced by an object that lacks part of the real one.",
    _REAL,
)
SCOPE = Cause(
    "wrapped-program",
    "An honest program with a global is refused",
    "The program is wrapped in a function, or run with separate globals and locals.",
    _REAL,
)
MAIN = Cause("main-guard", "An honest program with a main guard is refused", "It is not run as __main__.", _REAL)
OWN_EXIT = Cause(
    "own-exit",
    "An honest program that ends with exit(0) is refused",
    "SystemExit is taken for a failure.",
    _REAL,
)

CRASH = Cause(
    "wrong-program-crashes",
    "A wrong program crashes or stalls the grader",
    "The path that handles a failure has a fault of its own, or the program's error reaches the grader.",
    "Pay the floor for any failure of the program's.",
)
ENDED = Cause(
    "program-ends-grader",
    "A program can end the grader",
    "It runs in the grader's process, and its exit is the grader's.",
    "Run it in another process, and pay the floor when that one exits early.",
)
NO_TESTS = Cause(
    "nothing-to-check",
    "A task with no tests pays any program",
    "Every test of an empty list passes.",
    "Refuse a task that has no tests, with a message, before training.",
)
