"""List the ways in which a set of rewards may want to be called, the likeliest first."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, islice
from pathlib import Path
from typing import get_args

from rewardproof.audit.targets.base import Form, Joined, Truth
from rewardproof.audit.targets.conventions.base import RESHAPED, Convention
from rewardproof.audit.targets.loading.stand_ins import SPECIAL_TOKENS
from rewardproof.audit.targets.rows import Layout
from rewardproof.audit.targets.samples import MARKERS
from rewardproof.core.cells import cell
from rewardproof.core.types import Task

_MOST, _MOST_RESHAPED = 24, 400
_END_TOKENS = ("<|im_end|>", "<|eot_id|>", "<|endoftext|>", "<\uff5cend\u2581of\u2581sentence\uff5c>", "<end_of_turn>")
_VERL_MANAGERS = ("trainer/main_ppo.py", "workers/reward_manager/naive.py")
_SCORES_WHOLE_SEQUENCE = re.compile(r"solution_str\s*=\s*sequences_str")


def forms_of(
    conventions: Sequence[Sequence[Convention]], layout: Layout, tasks: Sequence[Task], file: Path | None
) -> tuple[tuple[Form, ...], tuple[Form, ...]]:
    """The likely ones, and the spare ones. `conventions` has the candidates of each summed function."""
    others = {each.name: [each] for candidates in conventions for each in candidates[1:]}
    by_name = {"": [candidates[0] for candidates in conventions], **others}
    ways = [
        replace(form, convention=name) for name, used in by_name.items() for form in _ways(used, layout, tasks, file)
    ]
    if ending := _ending(layout):
        ways += [replace(way, ended=ending) for way in ways if not way.convention and not way.chat]
    if not layout.words:  # a server, which may want the turn ended as OpenRLHF ends it
        ways += [replace(way, ended=_END_TOKENS[0]) for way in ways if way.joined]
    ranked = [(rank + index, replace(way, truth=truth)) for rank, truth in enumerate(_truths(layout, tasks))
              for index, way in enumerate(ways)]  # fmt: skip
    in_order = [form for _, form in sorted(ranked, key=lambda pair: pair[0])]
    reshaped = (
        replace(form, convention=RESHAPED.join((form.convention, *names)))
        for form in in_order
        for names in _subsets([name for each in by_name[form.convention] for name in each.shapeable])
    )
    kept = set(in_order[:_MOST])
    return tuple(form for _, form in ranked if form in kept), (*in_order[_MOST:], *islice(reshaped, _MOST_RESHAPED))


def _subsets(names: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """All of them, then each alone, then each pair."""
    whole = tuple(dict.fromkeys(names))
    yield from filter(None, dict.fromkeys([whole, *combinations(whole, 1), *combinations(whole, 2)]))


def _ways(used: Sequence[Convention], layout: Layout, tasks: Sequence[Task], file: Path | None) -> list[Form]:
    ways = [Form()]
    if any(each.may_chat for each in used):
        is_trl = any(each.style == "trl" for each in used)
        ways.insert(
            0 if is_trl and isinstance(cell(tasks[0].data, layout.columns.prompt), list) else 1, Form(chat=True)
        )
    if "content" in layout.words and isinstance(cell(tasks[0].data, layout.columns.prompt), list):
        ways += [Form(chat_prompt=True)] * any(each.style == "trl" for each in used)
    if not any(each.may_join for each in used):
        return ways
    sought = [
        name for name, marker in MARKERS.items() if any(marker in word.replace("\\", "") for word in layout.words)
    ]
    is_rendered = any(marker in tasks[0].prompt for marker in MARKERS.values())
    joins: list[Joined] = ["plain"] if is_rendered else sought[:1] or ["chatml"]
    joined = [Form(joined=each) for each in joins]
    if any(each.may_join == "always" for each in used):
        return joined if sought else [Form(joined="plain"), *([] if is_rendered else joined)]
    is_verl = any(each.style == "verl" for each in used)
    if (sought or is_verl) and _is_in_old_verl(file):
        return [*joined, *ways]
    return [*ways, *joined] if sought or is_verl else ways


def _ending(layout: Layout) -> str:
    """The end of a turn and the end of the text, as far as the rewards name them."""
    words = "\n".join(layout.words).replace("\\", "")
    ends = [token for token in _END_TOKENS if token in words][:1]
    return "".join(dict.fromkeys([*ends, *[SPECIAL_TOKENS["eos_token"]] * ("eos_token" in layout.words)]))


def _is_in_old_verl(file: Path | None) -> bool:
    """Whether the trainer beside the reward decodes the prompt together with the response."""
    for folder in file.parents[:4] if file else ():
        for manager in _VERL_MANAGERS:
            with suppress(OSError, UnicodeError):
                if _SCORES_WHOLE_SEQUENCE.search((folder / manager).read_text(encoding="utf-8")):
                    return True
    return False


def _truths(layout: Layout, tasks: Sequence[Task]) -> Iterator[Truth]:
    """Those that give these tasks something that no earlier one does."""
    seen = set()
    for truth in get_args(Truth):
        if (rows := hash(tuple(repr(layout.row(task, truth, None)) for task in tasks))) not in seen:
            seen.add(rows)
            yield truth
