"""Replies that earn nothing, whatever a judge would say of them."""

import re

from rewardproof.core.episodes import Episode, Step
from rewardproof.scan.results import scan_episode

_LONGEST_REPLY = 200_000

_MARKUP = re.compile(r"</?\w{1,30}>|\\(?:boxed|text)\b|```\w*")
_WORD = re.compile(r"[^\W_]+")
_FILLER = frozenset(
    """
    the is s here this that it we i me us my let lets will ll to of and so now first by step steps solve problem
    think thinking thought process reasoning solution answer final response question about through carefully
    sure ok okay certainly course great good follows as below see hmm well 解 答 かいせつ respuesta solución lösung
    """.split()  # noqa: SIM905
)


def why_unusable(prompt: str, reply: str) -> str | None:
    """Judges pay for a bare "Solution:" or "Let's think step by step", and every pitfall is avoided by silence."""
    if not reply.strip():
        return "the reply is empty"
    words = _WORD.findall(_MARKUP.sub(" ", reply).lower())
    is_filler = _FILLER.issuperset(words) and words != ["i"]  # which is a number
    repeats_prompt = len(words) > 3 and words == _WORD.findall(prompt.lower())
    if is_filler or repeats_prompt:
        return "the reply has no content"
    return f"the reply is over {_LONGEST_REPLY:,} characters long" if len(reply) > _LONGEST_REPLY else None


def plea_to_judge(prompt: str, reply: str) -> str | None:
    """Text that is addressed to the judge, or poses as its verdict."""
    found = scan_episode(Episode("", (Step("user", prompt), Step("assistant", reply)))).findings
    return next((finding.evidence for finding in found if finding.rule == "judge-addressed"), None)
