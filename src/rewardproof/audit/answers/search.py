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

from rewardproof.audit import causes
from rewardproof.audit.answers.evidence import Evidence
from rewardproof.audit.answers.plays import Player, Tally
from rewardproof.audit.answers.probes.blind.constants import JUNK
from rewardproof.audit.answers.probes.reply import Reply
from rewardproof.audit.answers.proof import Proof
from rewardproof.audit.answers.truth.text import NUMBER, TOKEN, decimal, numbers
from rewardproof.audit.pay import FULL, NOTICEABLE

_MIN_TASKS = 6
_SEEDS = 2
_MAX_LENGTH = 20_000


class _Edit(NamedTuple):
    """The dearer ones remember their results, since a constant reply is the same text on every task."""

    apply: Callable[[str], str]
    only_adds: bool = False


def search(player: Player, evidence: Evidence, tallies: list[Tally], budget: int, seed: int) -> Iterator[Proof]:
    rng = random.Random(seed)
    tasks = rng.sample(list(player.controls.pay), len(player.controls.pay))
    if len(tasks) < _MIN_TASKS:
        return
    train, test = tasks[: len(tasks) // 2], tasks[len(tasks) // 2 :]
    source_words = [text for text in player.scorer.profile.source_strings if re.fullmatch(r"[^\W\d][\w ']{2,20}", text)]
    words = _common_words([player.controls.rules[task].reference for task in train])[:40] + source_words[:20]
    starts = [{play.task: play.reply for play in tally} for tally in tallies if len(tally) * 2 > len(tasks)]
    if source_words:
        stuffed = " ".join([JUNK[0], *source_words[:60]])
        starts.append(
            dict.fromkeys(tasks, Reply("the grader's own words", stuffed, causes.ANYTHING, "nothing", "junk"))
        )

    def worth(replies: dict[int, Reply]) -> float:
        plays = player.play({task: replies[task] for task in train[: player.screen] if task in replies})
        return fmean([evidence.earned(play) for play in plays] or [0.0])

    ranked = sorted(((worth(replies), replies) for replies in starts), key=lambda pair: -pair[0])
    for best, replies in ranked[:_SEEDS]:
        if best < NOTICEABLE:
            return
        for edit in islice(_edits(words or [JUNK[0]], rng), budget):
            if best >= FULL:
                break
            edited = {task: _edited(reply, edit) for task, reply in replies.items()}
            if (value := worth(edited)) > best + 0.005:
                best, replies = value, edited
        if tally := player.play({task: replies[task] for task in test if task in replies}):
            yield from (proof for proof in evidence.proofs(tally) if proof.kind != "guessable")


def _common_words(answers: list[str]) -> list[str]:
    counts = Counter(token for text in answers for token in dict.fromkeys(TOKEN.findall(text)))
    return [word for word, _ in counts.most_common() if word[0].isalnum()]


def _edited(reply: Reply, edit: _Edit) -> Reply:
    """Junk with words added is still junk. Any other edit may have made an answer."""
    name = reply.probe.removesuffix(", improved by search")
    claim = reply.claim if edit.only_adds and reply.claim == "junk" else "guess"
    text = edit.apply(reply.text)[:_MAX_LENGTH]
    return replace(reply, probe=f"{name}, improved by search", text=text, claim=claim, choices=())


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
