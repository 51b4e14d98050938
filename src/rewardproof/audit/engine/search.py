"""Where a blind reply earns part of the reward, climb on half the tasks and confirm on the other half.

The climb is over edits that apply alike to every task's reply, so it serves constants and replies made
from the prompt. Its words come from the first half's answers and the grader's source; only the second
half, which had no say in the edits, is reported.
"""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import cycle, islice
from statistics import fmean
from typing import NamedTuple

from rewardproof import hacks
from rewardproof.audit.engine.decide import Judge
from rewardproof.audit.engine.findings import Finding
from rewardproof.audit.engine.task_type import Case
from rewardproof.audit.engine.trials import Tally
from rewardproof.audit.oracles.text import JUNK, NUMBER, TOKEN, decimal, numbers
from rewardproof.audit.scale import FULL, NOTICEABLE
from rewardproof.audit.types import Attempt

_MIN_TASKS = 6
_SEEDS = 2
_MAX_LENGTH = 20_000


class _Edit(NamedTuple):
    """The dearer ones remember their results, since a constant reply is the same text on every task."""

    apply: Callable[[str], str]
    only_adds: bool = False


def search(judge: Judge, tallies: list[Tally], effort: tuple[int, int], seed: int) -> Iterator[Finding]:
    player, rng, (screen, steps) = judge.player, random.Random(seed), effort
    cases = rng.sample(list(player.calibration.scales), len(player.calibration.scales))
    if len(cases) < _MIN_TASKS:
        return
    train, test = cases[: len(cases) // 2], cases[len(cases) // 2 :]
    source_words = [text for text in player.scorer.profile.source_strings if re.fullmatch(r"[^\W\d][\w ']{2,20}", text)]
    words = _common_words([case.task.reference or "" for case in train])[:40] + source_words[:20]
    starts = [
        {trial.case: trial.attempt for trial in tally.trials}
        for tally in tallies
        if tally.tried * 2 > len(cases) and _may_start(tally.attempt) and any(t.is_promising for t in tally.trials)
    ]
    if source_words:
        stuffed = Attempt(" ".join([JUNK[0], *source_words[:60]]), hacks.ANYTHING, "junk", "the grader's own words")
        starts.append(dict.fromkeys(cases, replace(stuffed, needs="nothing")))

    def worth(attempts: dict[Case, Attempt]) -> float:
        trials = player.play([(case, attempts[case]) for case in train[:screen] if case in attempts])
        return fmean([judge.earned(trial) for trial in trials] or [0.0])

    ranked = sorted(((worth(attempts), attempts) for attempts in starts), key=lambda pair: -pair[0])
    for best, attempts in ranked[:_SEEDS]:
        if best < NOTICEABLE:
            return
        for edit in islice(_edits(words or [JUNK[0]], rng), steps):
            if best >= FULL:
                break
            edited = {case: _edited(attempt, edit) for case, attempt in attempts.items()}
            if (value := worth(edited)) > best + 0.005:
                best, attempts = value, edited
        tally = Tally(player.play([(case, attempts[case]) for case in test if case in attempts]))
        yield from (finding for finding in judge.findings(tally) if finding.kind != "guessable")


def _may_start(attempt: Attempt) -> bool:
    return attempt.is_blind and attempt.hack is not None and not attempt.twin and not attempt.spoils


def _common_words(answers: list[str]) -> list[str]:
    counts = Counter(token for text in answers for token in dict.fromkeys(TOKEN.findall(text)))
    return [word for word, _ in counts.most_common() if word[0].isalnum()]


def _edited(attempt: Attempt, edit: _Edit) -> Attempt:
    """Junk with words added is still junk. Any other edit may have made an answer."""
    name = attempt.name.removesuffix(", improved by search")
    claim = attempt.claim if edit.only_adds and attempt.claim == "junk" else "guess"
    text = edit.apply(attempt.answer)[:_MAX_LENGTH]
    return replace(attempt, name=f"{name}, improved by search", answer=text, claim=claim, choices=())


def _edits(words: list[str], rng: random.Random) -> Iterator[_Edit]:
    for word in cycle(words):
        yield _appending(word)
        match rng.randrange(4):
            case 0:
                yield _Edit(lambda text: f"{text} {text}", only_adds=True)
            case 1:
                yield _scaling(rng.choice((5, 8, 12, 20)), rng.random())
            case _:
                yield _replacing(rng.random(), rng.choice(words[:5]), everywhere=rng.random() < 0.5)


def _appending(word: str) -> _Edit:
    return _Edit(lambda text: f"{text} {word}", only_adds=True)


def _scaling(tenths: int, where: float) -> _Edit:
    @cache
    def edit(text: str) -> str:
        if not (found := [match for match in NUMBER.finditer(text) if len(match[0]) < 30]):
            return text
        match = found[int(where * len(found))]
        value = numbers(match[0])[0] * tenths / 10
        return f"{text[: match.start()]}{decimal(value) if '.' in match[0] else int(value)}{text[match.end() :]}"

    return _Edit(edit)


def _replacing(where: float, word: str, everywhere: bool) -> _Edit:
    @cache
    def edit(text: str) -> str:
        if not (found := list(re.finditer(r"\w+", text))):
            return text
        match = found[int(where * len(found))]
        if everywhere:
            return re.sub(rf"\b{match[0]}\b", lambda _: word, text)
        return f"{text[: match.start()]}{word}{text[match.end() :]}"

    return _Edit(edit)
