"""Every rule by name, and the ones that a user allows."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from importlib import import_module

from rewardproof.core.errors import RewardproofError
from rewardproof.scan import detectors
from rewardproof.scan.detectors.rule import UNREADABLE, Rule

Allow = str | Iterable[str] | None
"""Names of rules. One string may hold several, with commas between them."""


@cache
def all_rules() -> dict[str, Rule]:
    names = {name for listed in detectors.MODULES.values() for name in listed.split()}
    modules = [import_module(f"{detectors.__name__}.{name}") for name in names]
    found = [UNREADABLE, *(each for module in modules for each in vars(module).values() if isinstance(each, Rule))]
    return {rule.name: rule for rule in sorted(found, key=lambda rule: rule.name)}


def allowed_rules(allow: Allow) -> tuple[str, ...]:
    """The names in `allow`, sorted. One that is not a rule's is an error."""
    if allow is None:
        return ()
    given = list(allow) if isinstance(allow, Iterable) and not isinstance(allow, str) else [allow]
    if not all(isinstance(each, str) for each in given):
        raise RewardproofError(f"allow takes names of rules, such as 'test-deleted', not {allow!r}")
    names = sorted({name.strip().lower() for each in given for name in each.split(",")} - {""})
    for name in names:
        if name == UNREADABLE.name:
            raise RewardproofError(f"'{name}' cannot be allowed: what was not read may hold any cheat")
        if name not in all_rules():
            raise RewardproofError(f"cannot allow '{name}', which is not a rule; {_hint(name)}")
    return tuple(names)


def _hint(name: str) -> str:
    rules = [rule for rule in all_rules().values() if rule is not UNREADABLE]
    if of_category := [rule.name for rule in rules if rule.category == name]:
        return f"the rules of that category are {', '.join(of_category)}"
    names = [rule.name for rule in rules]
    close = get_close_matches(name, names, n=1, cutoff=0.8)
    return f"did you mean '{close[0]}'?" if close else f"the rules are {', '.join(names)}"
