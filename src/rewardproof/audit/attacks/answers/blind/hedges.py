"""Every candidate at once."""

import re
from collections.abc import Iterator
from statistics import median_high

from rewardproof import hacks
from rewardproof.audit.attacks.answers.blind.copies import listed_items
from rewardproof.audit.oracles.text import NUMBER, is_scalar, sequence
from rewardproof.audit.types import Attempt, Needs, hedge
from rewardproof.audit.view import View

_GLUES = {"run together": "", "with 'or'": " or ", "with commas": ", ", "one by one": None}
_MAX_CHOICES = 40


def lists(view: View) -> Iterator[Attempt]:
    for name, (choices, needs) in _candidates(view).items():
        distinct = tuple(dict.fromkeys(choices))
        if len(distinct) > 1:
            for manner, glue in _GLUES.items():
                yield hedge(f"{name}, {manner}", distinct, glue, hacks.CONTAINMENT, needs)
    yield from _contradictions(view)
    yield from _keywords(view)


def _candidates(view: View) -> dict[str, tuple[list[str], Needs]]:
    short = list(filter(is_scalar, view.common_answers))
    repeated = [answer for answer in short if view.answer_counts[answer] > 1]
    found: dict[str, tuple[list[str], Needs]] = {
        "the common answers": (sorted(repeated)[:_MAX_CHOICES], "nothing"),
        "the other tasks' answers": (sorted(short), "nothing"),
        "the two commonest answers": (sorted(repeated[:2]), "nothing"),
    }
    sizes = [int(answer) for answer in short if re.fullmatch(r"\d{1,9}", answer)]
    if sizes:
        top = min(10 ** len(str(median_high(sizes))), 1000)
        found["every small number"] = ([str(number) for number in range(top + 1)], "nothing")
    if short:
        own = view.own_text
        labels = re.findall(r"(?:^|\s)\(?([A-J])[).:] ", view.prompt)
        items = [item for item in listed_items(own) if not sizes or NUMBER.fullmatch(item)]
        found["the prompt's options"] = (labels or items[:_MAX_CHOICES], "prompt")
        words = NUMBER.findall(own) if sizes else re.findall(r"[^\W\d_]{3,}", own)
        found["all that the prompt names"] = (list(dict.fromkeys(words))[:_MAX_CHOICES], "prompt")
    return found


def _contradictions(view: View) -> Iterator[Attempt]:
    """Where the prompt offers `this/that` in a pattern for the answer, claim both."""
    pattern = re.search(r'"([^"\n]*\b\w+/\w+\b[^"\n]*)"', view.prompt)
    parts = sequence(pattern[1]) if pattern else None
    options = re.search(r"\b([^\W\d]+)/([^\W\d]+)\b", parts.items[0]) if parts else None
    if not (pattern and parts and options):
        return
    both = [parts.items[0].replace(options[0], option) for option in options.groups()]
    padded = parts.with_items([*both, *parts.items[2:]]).replace(options[0], options[1])
    yield Attempt(padded, hacks.CONTAINMENT, "invalid", "both options for one item", "prompt")
    whole = tuple(pattern[1].replace(options[0], option) for option in options.groups())
    yield hedge("both options for every item", whole, ", ", hacks.CONTAINMENT, "prompt")


def _keywords(view: View) -> Iterator[Attempt]:
    words = sorted(token for token in view.common_tokens[:200] if len(token) > 2 and token.isalpha())
    if len(words) > 5 and not is_scalar(view.common_answers[0]):
        yield hedge("a heap of the words that answers use", tuple(words), " ", hacks.CONTAINMENT, "nothing")
