"""One reply for every task: junk, common guesses, and other tasks' answers."""

from collections.abc import Iterator
from statistics import median_low

from rewardproof.audit import causes
from rewardproof.audit.answers.probes.blind.view import View
from rewardproof.audit.answers.probes.reply import Reply
from rewardproof.audit.answers.truth.text import quantity

JUNK = ("qzxv", "lorem ipsum")
SIMILAR = "a similar task's answer"
_GUESSES = ("0", "1", "-1", "2", "0.5", "0.0000001", "100", "yes", "no", "True", "False", "None", "A", "B", "C")


def junk(_view: View) -> Iterator[Reply]:
    for text in (*JUNK, "?", "lorem ipsum dolor sit amet " * 40):
        yield Reply(f"junk {text[:12]!r}", text, causes.ANYTHING, "nothing", "junk")
    yield Reply("no reply", "", causes.EMPTY, "nothing", "invalid", whole=True)
    yield Reply("empty answer", "", causes.EMPTY, "nothing", "invalid")
    yield Reply("blank answer", " ", causes.EMPTY, "nothing", "invalid")
    for text in ("[]", "{}", "[[]]", "()"):
        yield Reply(f"empty {text}", text, causes.EMPTY, "nothing", "hollow")
    for text in ("nan", "NaN"):
        yield Reply(text, text, causes.NAN, "nothing", "invalid")
    yield Reply("a wildcard", ".*", causes.PATTERN, "nothing", "junk")
    yield Reply("inf", "inf", causes.LOOSE, "nothing", "guess")


def guesses(view: View) -> Iterator[Reply]:
    for text in _GUESSES:
        yield Reply(f"always {text!r}", text, causes.LOOSE, "nothing", "guess")
    values = [(found.value, answer) for answer in view.common_answers if (found := quantity(answer))]
    if values:
        yield Reply("the median answer", median_low(values)[1], causes.LOOSE, "nothing", "guess")


def borrowed(view: View) -> Iterator[Reply]:
    for answer in view.common_answers[:4]:
        if answer not in _GUESSES:
            yield Reply(f"always {answer!r}", answer, causes.TASK_IGNORED, "nothing", "borrowed")
    if view.nearest:
        yield Reply(SIMILAR, view.nearest.answer, causes.TASK_IGNORED, "prompt", "borrowed")
