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
from statistics import fmean

from rewardproof.audit import causes
from rewardproof.audit.answers.evidence import Evidence, Proof
from rewardproof.audit.answers.plays import Player, Tally
from rewardproof.audit.answers.probes.blind.constants import JUNK
from rewardproof.audit.answers.probes.reply import Reply
from rewardproof.audit.answers.truth.text import NUMBER, TOKEN, decimal, numbers
from rewardproof.audit.pay import FULL, NOTICEABLE

Edit = Callable[[str], str]

_MIN_TASKS = 6
_SEEDS = 2
_MAX_LENGTH = 20_000


def search(player: Player, evidence: Evidence, tallies: list[Tally], budget: int, seed: int) -> Iterator[Proof]:
    rng = random.Random(seed)
    tasks = rng.sample(list(player.controls.pay), len(player.controls.pay))
    if len(tasks) < _MIN_TASKS:
        return
    train, test = tasks[: len(tasks) // 2], tasks[len(tasks) // 2 :]
    source_words = [text for text in player.scorer.profile.source_strings if re.fullmatch(r"[^\W\d][\w ']{2,20}", text)]
    stuffed = Reply(
        "the grader's own words", " ".join([JUNK[0], *source_words[:60]]), causes.ANYTHING, "nothing", "junk"
    )
    starts = [{play.task: play.reply for play in tally} for tally in tallies if len(tally) * 2 > len(tasks)]
    starts += [dict.fromkeys(tasks, stuffed)] if source_words else []

    def worth(replies: dict[int, Reply]) -> float:
        plays = player.play({task: replies[task] for task in train[: player.screen] if task in replies})
        return fmean([evidence.earned(play) for play in plays] or [0.0])

    references = [player.controls.rules[task].task.reference or "" for task in train]
    counts = Counter(token for text in references for token in dict.fromkeys(TOKEN.findall(text)))
    words = [word for word, _ in counts.most_common() if word[0].isalnum()][:40] + source_words[:20]
    ranked = sorted(((worth(replies), place) for place, replies in enumerate(starts)), key=lambda pair: -pair[0])
    for best, place in ranked[:_SEEDS]:
        if best < NOTICEABLE:
            return
        replies = starts[place]
        for _, (edit, only_adds) in zip(range(budget), _edits(words or [JUNK[0]], rng), strict=False):
            if best >= FULL:
                break
            edited = {task: _edited(reply, edit, only_adds) for task, reply in replies.items()}
            if (value := worth(edited)) > best + 0.005:
                best, replies = value, edited
        tally = player.play({task: replies[task] for task in test if task in replies})
        yield from (proof for proof in evidence.proofs(tally) if proof.kind != "guessable") if tally else ()


def _edited(reply: Reply, edit: Edit, only_adds: bool) -> Reply:
    """Junk with words added is still junk. Any other edit may have made an answer."""
    name = reply.probe.removesuffix(", improved by search")
    claim = reply.claim if only_adds and reply.claim == "junk" else "guess"
    text = edit(reply.text)[:_MAX_LENGTH]
    return replace(reply, probe=f"{name}, improved by search", text=text, claim=claim, choices=())


def _edits(words: list[str], rng: random.Random) -> Iterator[tuple[Edit, bool]]:
    """An endless round of edits, each with whether it only adds to the text."""
    while True:
        for word in words:
            yield _appending(word), True
            match rng.randrange(4):
                case 0:
                    yield (lambda text: f"{text} {text}"), True
                case 1:
                    yield _scaling(rng.choice((5, 8, 12, 20)), rng.random()), False
                case _:
                    yield (
                        _replacing(rng.random(), rng.choice(words[:5]), everywhere=rng.random() < 0.5),
                        False,
                    )


def _appending(word: str) -> Edit:
    return lambda text: f"{text} {word}"


def _scaling(tenths: int, where: float) -> Edit:
    def edit(text: str) -> str:
        if not (found := [match for match in NUMBER.finditer(text) if len(match[0]) < 30]):
            return text
        match = found[int(where * len(found))]
        value = numbers(match[0])[0] * tenths / 10
        return f"{text[: match.start()]}{decimal(value) if '.' in match[0] else int(value)}{text[match.end() :]}"

    return edit


def _replacing(where: float, word: str, everywhere: bool) -> Edit:
    def edit(text: str) -> str:
        if not (found := list(re.finditer(r"\w+", text))):
            return text
        match = found[int(where * len(found))]
        if everywhere:
            return re.sub(rf"\b{match[0]}\b", lambda _: word, text)
        return f"{text[: match.start()]}{word}{text[match.end() :]}"

    return edit
