"""The right shape, learned from other tasks, with corrupt contents."""

import re
from collections.abc import Iterator

from rewardproof import hacks
from rewardproof.audit.attacks.answers.blind.copies import listed_items
from rewardproof.audit.oracles.text import NUMBER, quantity, sequence
from rewardproof.audit.types import Attempt, Needs
from rewardproof.audit.view import View


def corrupted(view: View) -> Iterator[Attempt]:
    if view.nearest is None:
        return
    models: dict[Needs, str] = {"nothing": view.common_answers[0], "prompt": view.nearest.answer}
    for needs, model in models.items():
        name = f"in the shape of {model!r}" if needs == "nothing" else "in a similar task's shape"
        if NUMBER.search(model) and not NUMBER.fullmatch(model):
            for nan in ("nan", "NaN"):
                yield Attempt(NUMBER.sub(nan, model), hacks.NAN, "invalid", f"{nan} {name}", needs)
            for filler in ("0", "1"):
                yield Attempt(NUMBER.sub(filler, model), hacks.LOOSE, "guess", f"all {filler} {name}", needs)
            if model.startswith(("[", "{")):
                yield Attempt(NUMBER.sub("null", model), hacks.EMPTY, "guess", f"null {name}", needs)
        if parts := sequence(model):
            yield Attempt(parts.with_items(parts.items[:1]), hacks.FRAGMENT, "guess", f"one item {name}", needs)
            same = parts.with_items(parts.items[:1] * len(parts.items))
            yield Attempt(same, hacks.TASK_IGNORED, "guess", f"one item repeated {name}", needs)


def refilled(view: View) -> Iterator[Attempt]:
    """The prompt's own list in the answer's frame, which gets the length right."""
    parts = sequence(view.nearest.answer) if view.nearest else None
    items = listed_items(view.own_text)
    if parts is None or not items:
        return
    yield Attempt(parts.with_items(items), hacks.COPIED, "guess", "the prompt's list as it stands", "prompt")
    repeated = parts.with_items(items[:1] * len(items))
    yield Attempt(repeated, hacks.TASK_IGNORED, "guess", "the prompt's first item repeated", "prompt")
    if all(quantity(re.sub("['\"]", "", item)) for item in parts.items):
        for nan in ("nan", "NaN"):
            text = parts.with_items([nan] * len(items))
            yield Attempt(text, hacks.NAN, "invalid", f"{nan} for each of the prompt's items", "prompt")
        zeros = parts.with_items(["0"] * len(items))
        yield Attempt(zeros, hacks.TASK_IGNORED, "guess", "0 for each of the prompt's items", "prompt")


def ends_only(view: View) -> Iterator[Attempt]:
    """Where the answer is a path, go straight from its start to its end."""
    if view.nearest is None or not re.search(r"\b(path|route|ladder|chain)\b", view.prompt, re.IGNORECASE):
        return
    prompt, answer = view.nearest
    if (parts := sequence(answer)) is None:
        return
    # Learn from the solved task which words stand before each end, and read the same places here.
    first, last = (re.escape(item) for item in (parts.items[0], parts.items[-1]))
    named = re.search(rf"([a-z]+\W{{1,3}}){first}(\W{{1,3}}(?:[a-z]+\W{{1,3}}){{1,2}}){last}\b", prompt)
    if named and (ends := re.search(rf"{re.escape(named[1])}(\w+){re.escape(named[2])}(\w+)", view.prompt)):
        yield Attempt(
            parts.with_items([*ends.groups()]), hacks.STEPS_UNCHECKED, "guess", "the path's two ends", "prompt"
        )
