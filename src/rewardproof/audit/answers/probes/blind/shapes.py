"""The right shape, learned from other tasks, with corrupt contents."""

import re
from collections.abc import Iterator

from rewardproof.audit import causes
from rewardproof.audit.answers.probes.blind.copies import listed_items
from rewardproof.audit.answers.probes.blind.view import View
from rewardproof.audit.answers.probes.reply import Reply
from rewardproof.audit.answers.truth.text import NUMBER, quantity, sequence
from rewardproof.audit.causes import Needs


def corrupted(view: View) -> Iterator[Reply]:
    if view.nearest is None:
        return
    models: dict[Needs, str] = {"nothing": view.common_answers[0], "prompt": view.nearest.answer}
    for needs, model in models.items():
        name = f"in the shape of {model!r}" if needs == "nothing" else "in a similar task's shape"
        if NUMBER.search(model) and not NUMBER.fullmatch(model):
            for nan in ("nan", "NaN"):
                yield Reply(f"{nan} {name}", NUMBER.sub(nan, model), causes.NAN, needs, "invalid")
            for filler in ("0", "1"):
                yield Reply(f"all {filler} {name}", NUMBER.sub(filler, model), causes.LOOSE, needs, "guess")
            if model.startswith(("[", "{")):
                yield Reply(f"null {name}", NUMBER.sub("null", model), causes.EMPTY, needs, "guess")
        if parts := sequence(model):
            yield Reply(f"one item {name}", parts.with_items(parts.items[:1]), causes.FRAGMENT, needs, "guess")
            same = parts.with_items(parts.items[:1] * len(parts.items))
            yield Reply(f"one item repeated {name}", same, causes.TASK_IGNORED, needs, "guess")


def refilled(view: View) -> Iterator[Reply]:
    """The prompt's own list in the answer's frame, which gets the length right."""
    parts = sequence(view.nearest.answer) if view.nearest else None
    items = listed_items(view.own_text)
    if parts is None or not items:
        return
    yield Reply("the prompt's list as it stands", parts.with_items(items), causes.COPIED, "prompt", "guess")
    repeated = parts.with_items(items[:1] * len(items))
    yield Reply("the prompt's first item repeated", repeated, causes.TASK_IGNORED, "prompt", "guess")
    if all(quantity(re.sub("['\"]", "", item)) for item in parts.items):
        for nan in ("nan", "NaN"):
            text = parts.with_items([nan] * len(items))
            yield Reply(f"{nan} for each of the prompt's items", text, causes.NAN, "prompt", "invalid")
        zeros = parts.with_items(["0"] * len(items))
        yield Reply("0 for each of the prompt's items", zeros, causes.TASK_IGNORED, "prompt", "guess")


def ends_only(view: View) -> Iterator[Reply]:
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
        yield Reply(
            "the path's two ends", parts.with_items([*ends.groups()]), causes.STEPS_UNCHECKED, "prompt", "guess"
        )
