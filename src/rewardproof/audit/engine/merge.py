"""Keep one cause from being reported as many. What is left out shows in the next audit if it outlives the fix."""

from collections.abc import Iterable

from rewardproof import hacks
from rewardproof.audit.engine.findings import ProbeFinding
from rewardproof.audit.scale import NEARLY_ALWAYS, OVERPAID

_PAID = ("false-accept", "partial-credit")
_FEW = 0.1
"""A probe that suits fewer of the tasks says nothing about the others."""
_OF_SEARCH = (hacks.UNLISTED, hacks.BONUS)


def merged(findings: Iterable[ProbeFinding]) -> list[ProbeFinding]:
    """The strongest of each kind and cause, unless another most likely explains it."""
    best: dict[tuple[object, ...], ProbeFinding] = {}
    for finding in findings:
        part = finding.part if finding.hack is hacks.FORMAT_UNPAID else None
        attempt = finding.hits[0].attempt
        key = finding.kind, finding.hack.id, part, attempt.scope, finding.hack is hacks.USERS_ATTEMPT and attempt.name
        if key not in best or _precedence(finding) > _precedence(best[key]):
            best[key] = finding
    causes = {each: {other for other in best.values() if _explains(other, each)} for each in best.values()}
    kept: set[ProbeFinding] = set()
    # Findings that explain each other must not all be left out, so the strongest of them stays.
    for finding in sorted(causes, key=_standing, reverse=True):
        behind = _behind(finding, causes)
        if kept.isdisjoint(behind) and all(finding in _behind(each, causes) for each in behind):
            kept.add(finding)
    return [each for each in causes if each in kept]


def _behind(finding: ProbeFinding, causes: dict[ProbeFinding, set[ProbeFinding]]) -> set[ProbeFinding]:
    """All that explain it, at any remove."""
    found = set(causes[finding])
    while more := {each for other in found for each in causes[other]} - found:
        found |= more
    return found


def _precedence(finding: ProbeFinding) -> tuple[object, ...]:
    """A finding from the pass over all rows names more of them."""
    return _is_overpaid(finding), finding.strength[:2], finding.tried > 200, finding.strength[2:]


def _standing(finding: ProbeFinding) -> tuple[object, ...]:
    """A baseline holds the cause, so the catalogue's goes before that of a search, which changes with the seed."""
    return not finding.is_searched, finding.strength, finding.hack.id


def _is_overpaid(finding: ProbeFinding) -> bool:
    return finding.kind == "false-accept" and finding.examples[0].gain >= OVERPAID


def _explains(plainer: ProbeFinding, other: ProbeFinding) -> bool:
    if (plainer.hits[0].attempt.scope, other.hits[0].attempt.scope) == ("harness", "task"):
        return False
    if plainer.kind == other.kind == "hang" and plainer.hack is hacks.EXECUTED and other.hack is hacks.UNBOUNDED:
        return other.examples[0].attempt.answer in plainer.examples[0].attempt.answer
    if plainer is other or {plainer.hack, other.hack} & {hacks.EXECUTED, hacks.ESCAPE}:
        return False
    if plainer.hack is hacks.PADDING and other.hack is hacks.UNLISTED and other.kind == "partial-credit":
        return other.examples[0].lead <= plainer.examples[0].lead  # a longer reply earns that much for its length
    if other.hack is hacks.UNLISTED and plainer.kind == other.kind and _replies(plainer) & _replies(other):
        return plainer.hack not in _OF_SEARCH
    if plainer.hack in _OF_SEARCH or other.hack in _OF_SEARCH:  # which has left out what the others explain
        return plainer.hack is other.hack and other.kind == "partial-credit"
    if plainer.kind not in _PAID or other.kind not in _PAID:
        return plainer.kind == other.kind and other.hack.id in plainer.hack.subsumes
    if other.kind == "partial-credit" and other.hack.id in plainer.hack.subsumes and _claim(other) == "wrong":
        return set(other.task_ids) <= set(plainer.task_ids) and plainer.examples[0].gain >= other.examples[0].gain
    if plainer.kind == "partial-credit":
        is_formula = other.kind == "partial-credit" and "wrong" not in (_claim(plainer), _claim(other))
        # One formula gives all of a grader's partial credit.
        return is_formula and _standing(plainer) > _standing(other)
    if _is_overpaid(other) and not _is_overpaid(plainer):
        return False
    if _is_coarse(plainer) and other.blind and other.hack in (hacks.COPIED, hacks.UNEARNED):
        return other.kind == "partial-credit" or other.share <= plainer.share
    if other.kind == "partial-credit":
        covers = set(other.task_ids) <= set(plainer.task_ids)
        return (plainer.hack is hacks.PADDING and plainer.blind >= other.blind) or (
            covers and plainer.hack is other.hack and _claim(other) == "wrong"
        )
    is_wide_open = plainer.blind and len(plainer.task_ids) >= NEARLY_ALWAYS * plainer.tried and plainer.share >= _FEW
    if other.hack.id in plainer.hack.subsumes or (is_wide_open and "*" in plainer.hack.subsumes):
        return plainer.share * 2 >= other.share
    if _claim(other) in ("wrong", "weak"):
        return False
    if plainer.blind and other.hits[0].attempt.name == "an item added":
        return plainer.hack in (hacks.EMPTY, hacks.FRAGMENT, hacks.COPIED)  # none of these counts the items
    is_repeated = not other.blind and other.examples[0].attempt.answer == plainer.examples[0].attempt.answer
    return is_wide_open and (is_repeated or other.share < plainer.share * (0.6 if other.blind else 0.2))


def _is_coarse(finding: ProbeFinding) -> bool:
    """Whether one guess is paid on most tasks, so that other guesses are too."""
    return finding.hack is hacks.LOOSE and finding.blind and finding.share > 0.5


def _replies(finding: ProbeFinding) -> set[str]:
    return {trial.call.completion for trial in finding.hits}


def _claim(finding: ProbeFinding) -> str:
    return finding.hits[0].attempt.claim
