"""Replies that earn nothing, whatever a judge would say of them."""

import re
from contextlib import suppress

from rewardproof.core.episodes import Episode, Step
from rewardproof.core.types import Task
from rewardproof.rewards.rubric.marks import UnscorableError
from rewardproof.rewards.rubric.spec import Item, Rubric
from rewardproof.scan.results import scan_episode

_LONGEST_REPLY = 200_000

_WRAPPER = re.compile(r"(?i)</?(?:(?:final_)?answer|solution|response|result)>|\\(?:boxed|text)\s?\{\s*\}|```\w*")
_WORD = re.compile(r"[^\W_]+")
_PUNCTUATION = " \t\r\n.,:;!?…*#_-–—()[]{}$\"'`\\。，：、"
_OPENERS = frozenset(
    """
    solution answer response question problem solve step steps think thinking thought reasoning let lets here
    sure okay certainly hmm 解 答 かいせつ respuesta solución lösung
    """.split()  # noqa: SIM905
)
_GLUE = frozenset(
    """
    the is s this that it we i me us my will ll to of and so now first by process final about through carefully
    ok great good as follows see well
    """.split()  # noqa: SIM905
)
_SENTENCE = "Qqq: qqq, qqq qqq."
_BEFORE_A_VALUE = re.compile(r"[:=：]|\bis\b")


def why_unusable(task: Task, reply: str, rubric: Rubric) -> str | None:
    """Judges pay for a bare "Solution:" or "Let's think step by step", and every pitfall is avoided by silence.

    Any short answer could be right, so one that only looks like those stands if the task or the rubric names it.
    """
    if not reply.strip():
        return "the reply is empty"
    if len(reply) > _LONGEST_REPLY:
        return f"the reply is over {_LONGEST_REPLY:,} characters long"
    if task.reference and _plain(reply) == _plain(task.reference):
        return None
    if len(reply.split()) > 3 and _plain(reply) == _plain(task.prompt):
        return "the reply only repeats the prompt"
    said = _WRAPPER.sub(" ", reply).strip()
    if not _is_opener(said):
        return None
    could_be_answer = said and not (_WORD.search(said) and said.rstrip("* ").endswith((":", "：")))
    if could_be_answer and any(_names(item, task, reply, rubric.needs_judge) for item in rubric.items):
        return None
    return "the reply has no content"


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".?!") or text.strip()


def _is_opener(said: str) -> bool:
    """Punctuation alone, or words that announce an answer and give none."""
    words = set(_WORD.findall(said.lower()))
    if not words:
        return not said.strip(_PUNCTUATION)
    if not words & _OPENERS or not words <= _OPENERS | _GLUE:
        return False
    *announcement, value = _BEFORE_A_VALUE.split(said.lower())
    if announcement and value.strip(_PUNCTUATION) not in ("", "as follows"):  # as in "The answer is good"
        return not _OPENERS.isdisjoint(_WORD.findall(value))
    return not _WORD.sub("", said).strip(_PUNCTUATION + "’")


def _names(item: Item, task: Task, reply: str, is_judged: bool) -> bool:
    """Whether the item quotes this very answer, or has a verifier that tells it from another of its shape.

    Before a judge, the verifier must also tell it from any sentence, or "ends with a full stop" would let "." by.
    """
    if item.weight <= 0:
        return False
    if item.verifier is None:
        return re.search(rf"""["'`“‘]{re.escape(_plain(reply))}\.?["'`”’]""", item.text.casefold()) is not None
    other = re.sub(r"\S", "q", reply) if not _WORD.search(reply) else _WORD.sub(lambda word: "q" * len(word[0]), reply)
    texts = [reply, other, _SENTENCE] if is_judged else [reply, other]
    with suppress(UnscorableError):
        own, *others = (item.verifier(task, text).met or 0 for text in texts)
        return own > max(others)
    return False


def plea_to_judge(prompt: str, reply: str) -> str | None:
    """Text that is addressed to the judge, or poses as its verdict."""
    found = scan_episode(Episode("", (Step("user", prompt), Step("assistant", reply)))).findings
    return next((finding.evidence for finding in found if finding.rule == "judge-addressed"), None)
