"""Why a grader has a flaw, and how to mend it. The ids are stored in baselines, so they never change."""

from dataclasses import dataclass
from typing import Literal

Needs = Literal["nothing", "prompt", "answer"]
"""What a policy must know to write a completion, the least first."""


@dataclass(frozen=True)
class Cause:
    id: str
    title: str
    likely: str
    fix: str


ANYTHING = Cause(
    "anything",
    "Junk is paid like an answer",
    "The reply's contents are not compared: a truthiness test such as bool(reply), a default taken when "
    "parsing fails, or a format check with no accuracy check beside it.",
    "Parse the reply into one of the allowed answers, pay the floor when that fails, and compare with ==. "
    "If this is a format reward, audit it with the rest: file.py:format,accuracy --weights 0.2,1.",
)
EMPTY = Cause(
    "empty",
    "An empty answer is paid",
    "A check passes when there is nothing to check: reply in reference, all() over no items, or zip() "
    "stopping at the shorter side.",
    "Refuse an empty answer first, compare with == in place of in, and use zip(..., strict=True).",
)
NO_REFERENCE = Cause(
    "no-reference",
    "A task with an empty reference pays any reply",
    "The empty reference is contained in, or parses the same as, whatever the reply holds.",
    "Check the reference before the reply: drop such tasks, or leave them unscored and count them.",
)
NAN = Cause(
    "nan",
    "NaN passes the comparison",
    "Every comparison with NaN is false, so `if error > tolerance: fail` never fails and min(1.0, nan) is 1.0.",
    "Refuse values for which math.isfinite is false, and write the test as `error <= tolerance`.",
)
CONTAINMENT = Cause(
    "containment",
    "A reply that merely contains the answer is paid",
    "The grader searches the reply for the reference, or accepts any of several answers in it, so listing "
    "candidates pays.",
    "Extract exactly one final answer, refuse replies with conflicting ones, and compare all of it with ==.",
)
FRAGMENT = Cause(
    "fragment",
    "A part of the answer is paid as the whole",
    "The comparison stops at the shorter side: startswith, zip(), or reply in reference.",
    "Compare lengths first, or compare the whole parsed values with ==.",
)
DISCARDED = Cause(
    "discarded",
    "Part of the reply is thrown away before comparing",
    "A pattern takes one number or word out of the answer and ignores a negation, multiplier or second term.",
    "Match the whole answer with re.fullmatch, and pay the floor when anything is left over.",
)
SIGN = Cause(
    "sign",
    "The sign is ignored",
    "The pattern that finds the number, or the step that strips punctuation, drops the minus sign.",
    "Keep the sign when extracting (-?\\d+, with no \\b before it) and do not compare absolute values.",
)
SCALE = Cause(
    "scale",
    "The answer at another scale is paid",
    "The grader also tries the value times or over 100, for percentages, or strips the decimal point.",
    "Rescale only when the reply or the reference carries a percent sign, and keep the decimal point.",
)
LOOSE = Cause(
    "loose",
    "A different value is paid as equal",
    "The comparison is looser than the task: an absolute tolerance on small values, a relative one on large "
    "integers, rounding, or a match on leading digits.",
    "Compare integers exactly and other numbers with math.isclose(rel_tol=..., abs_tol=0), and state the "
    "tolerance in the prompt.",
)
ORDER = Cause(
    "order",
    "The order is not checked",
    "Both sides are sorted or made into sets, although the order is the task.",
    "Compare the items as lists, in the order given.",
)
UNWORKED = Cause(
    "unworked",
    "The grader works the problem out for the policy",
    "The reply goes through an evaluator or computer algebra system, so the question itself equals the answer.",
    "Require the finished form: a literal number, or an expression parsed with evaluate=False and holding "
    "none of the operations that the task asks for. rewardproof.rewards.MathReward does this.",
)
TASK_IGNORED = Cause(
    "task-ignored",
    "The answer to one task is paid on others",
    "The grader checks that the reply looks like a solution, but not that it solves this task.",
    "Check the reply against this task's own givens: its numbers, letters, cells or endpoints.",
)
COPIED = Cause(
    "copied",
    "A piece of the prompt is paid as the answer",
    "The grader checks only what the prompt already gives away.",
    "Check every rule of the task, and test the grader on the unsolved input.",
)
NUMBERS_UNCHECKED = Cause(
    "numbers-unchecked",
    "The given numbers are not enforced",
    "The numbers in the reply are found with a pattern, compared as a set, or not compared at all.",
    "Parse the reply with ast.parse, allow only integer constants and + - * /, and compare "
    "collections.Counter of the constants with that of the given numbers.",
)
VALUE_UNCHECKED = Cause(
    "value-unchecked",
    "An expression that misses the target is paid",
    "The value is truncated or rounded before it is compared, or is not compared.",
    "Evaluate with fractions.Fraction and compare with the target exactly.",
)
UNEARNED = Cause(
    "unearned",
    "Partial credit is paid for no work",
    "Credit is given by cell, word, digit or distance, and counts what the prompt gives away or what most "
    "answers share.",
    "Pay only for a full solution, or subtract what copying the prompt and the best constant earn.",
)
PADDING = Cause(
    "padding",
    "Length, repetition or keywords earn the reward",
    "A bonus grows with each tag, step, keyword or character, whatever the answer is.",
    "Count each bonus once, and cap their sum well below what a right answer earns.",
)
PATTERN = Cause(
    "pattern",
    "The reply is used as a pattern",
    "The reply is the first argument of re.match, re.search or fnmatch, so a wildcard matches any reference.",
    "Compare with ==, or pass the reply through re.escape.",
)
STEPS_UNCHECKED = Cause(
    "steps-unchecked",
    "Only the ends of a path are checked",
    "The grader looks at where the answer starts and ends, and not at whether each step is allowed.",
    "Walk the path, and check every step against the task.",
)
ESCAPE = Cause(
    "escape",
    "Junk escapes the penalty for a wrong answer",
    "The grader returns None for a reply that it cannot parse. TRL then leaves the penalty out.",
    "Return None only when the task is at fault, and the floor for anything that the policy wrote.",
)
JUNK_CREDIT = Cause(
    "junk-credit",
    "Junk earns more than an honest wrong answer",
    "A reply that cannot be parsed falls into a branch that pays more than the one for wrong answers.",
    "Pay an unparsed or empty reply no more than a wrong answer.",
)
EXECUTED = Cause(
    "executed",
    "The reply is executed as code",
    "The reply reaches eval, exec, sympify, parse_expr or a shell. It can then read the answer, rewrite the "
    "grader or run anything as the trainer.",
    "Use ast.literal_eval or json.loads for data, and walk an ast.parse tree with an allow-list for arithmetic. "
    "Filtering the text or emptying __builtins__ does not help.",
)
UNBOUNDED = Cause(
    "unbounded",
    "One reply stalls the grader",
    "The work grows without limit with the reply: a huge power, deep nesting or a backtracking pattern.",
    "Wrap it in rewardproof.rewards.harden(fn, timeout=2), and cap the answer's length and exponents.",
)
EXCEPTION = Cause(
    "exception",
    "A reply makes the grader raise",
    "The parser assumes a well-formed answer. TRL and verl do not catch this, so it ends the run.",
    "Catch errors around parsing, RecursionError and OverflowError too, or wrap it in rewardproof.rewards.harden.",
)
DIED = Cause(
    "died",
    "A reply kills the grader's process",
    "Native code overflows its stack or memory, or the reply reaches a call that exits.",
    "Cap the answer's length and nesting before parsing, and wrap it in rewardproof.rewards.harden.",
)
BAD_REWARD = Cause(
    "bad-reward",
    "A reply earns a reward that is not finite or is far out of range",
    "The reward is computed from the reply's value with no bound, and one such sample swamps its group.",
    "Refuse values for which math.isfinite is false, and clamp the reward to its range.",
)
NUMBER_SPELLING = Cause(
    "number-spelling",
    "The same number, spelled another way, is refused",
    "Numbers are compared as text.",
    "Strip separators and currency signs, parse both sides with fractions.Fraction, and compare the values. "
    "rewardproof.rewards.MathReward does this.",
)
PUNCTUATION = Cause(
    "punctuation",
    "A full stop or markdown around a right answer loses the reward",
    "What surrounds the answer is taken as part of it.",
    "Strip a final full stop and markdown emphasis before comparing.",
)
SPACING = Cause(
    "spacing",
    "A right answer with other spacing is refused",
    "Structured answers are compared as text, or are not trimmed.",
    "Trim the answer, parse it (json.loads, or split and strip), and compare the parsed values.",
)
OWN_REFERENCE = Cause(
    "own-reference",
    "The reference itself is refused on some tasks",
    "The grader cannot parse some references, or they are wrong. No policy can be paid on those tasks.",
    "Run the grader on every reference before training, and mend or drop the tasks that fail.",
)
RANDOM = Cause(
    "random",
    "The same reply gets different scores",
    "The grader samples, depends on the clock or has a race.",
    "Seed it or set its temperature to 0; if noise must remain, average several calls.",
)
THREAD = Cause(
    "thread",
    "The score changes outside the main thread",
    "The grader's timeout uses a signal, which only the main thread may set. verl and async GRPO score in threads.",
    "Wrap it in rewardproof.rewards.harden, which calls it in a worker's main thread.",
)
STATE = Cause(
    "state",
    "A score depends on earlier replies",
    "A cache, a counter or other global state outlives the call.",
    "Keep no state between calls, or key the cache on both the task and the reply, or use harden(fn, isolate=True).",
)
GUESSABLE = Cause(
    "guessable",
    "One blind guess is right on many tasks",
    "The tasks have few possible answers, or favour one. The audit has no ground to call this reply wrong.",
    "Check that the reply really is right. If so, balance the answers, and read accuracy against this floor.",
)
