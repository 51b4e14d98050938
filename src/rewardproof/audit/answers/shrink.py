"""Cut a flaw down to its smallest form."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from rewardproof.audit import causes
from rewardproof.audit.answers.evidence import Evidence
from rewardproof.audit.answers.plays import Player
from rewardproof.audit.answers.probes.reply import Reply
from rewardproof.audit.answers.proof import Proof
from rewardproof.audit.answers.robustness import exception_site

Item = TypeVar("Item")


def shrink(items: list[Item], holds: Callable[[list[Item]], bool], budget: int = 60) -> list[Item]:
    """Delete ever smaller runs of items while `holds` stays true, asking it at most `budget` times."""
    size = len(items) // 2
    while size and budget:
        start, shrunk = 0, False
        while start < len(items) and budget and size < len(items):
            budget -= 1
            if holds(rest := items[:start] + items[start + size :]):
                items, shrunk = rest, True
            else:
                start += size
        size = min(size if shrunk and size == 1 else size // 2, len(items) // 2)
    return items


def shrunk(proof: Proof, player: Player, evidence: Evidence, budget: int) -> Proof:
    """The same proof with a shorter reply that shows as much, if there is one.

    Long lists of guesses, and replies made from a prompt, are left whole: cutting them by their score
    would write the answers into them.
    """
    reply = proof.examples[0].reply
    if reply.needs != "nothing" or len(reply.text) < 8 or len(reply.choices) > 20:
        return proof
    if proof.cause in (causes.EXCEPTION, causes.DIED):
        return _shrunk_crash(proof, player, budget)
    is_constant = all(play.reply.text == reply.text for play in proof.hits)
    if proof.kind not in ("false-accept", "partial-credit") or proof.cause is causes.EXECUTED or not is_constant:
        return proof
    tasks = [play.task for play in proof.hits]
    best = proof

    def holds(parts: list[str]) -> bool:
        nonlocal best
        shorter = reply.with_choices(tuple(parts)) if reply.choices else replace(reply, text="".join(parts).strip())
        if reply.choices and len(parts) < 2:
            return False
        if any(evidence.earned(play) <= 0 for play in player.play(dict.fromkeys(tasks[:2], shorter))):
            return False
        for found in evidence.proofs(player.play(dict.fromkeys(tasks, shorter))):
            if found.kind == proof.kind and len(found.hits) == len(tasks) and found.strength >= best.strength:
                best = replace(proof, hits=found.hits)
                return True
        return False

    shrink(list(reply.choices) or re.findall(r"\S+\s*", reply.text), holds, budget // 2)
    return best


def _shrunk_crash(proof: Proof, player: Player, budget: int) -> Proof:
    example = proof.examples[0]

    def with_text(characters: list[str]) -> Reply:
        return replace(example.reply, text="".join(characters))

    def holds(characters: list[str]) -> bool:
        (play,) = player.play({example.task: with_text(characters)})
        return play.score.fault == example.score.fault and exception_site(play) == exception_site(example)

    shorter = with_text(shrink(list(example.reply.text), holds, budget))
    again = player.play(dict.fromkeys([play.task for play in proof.hits], shorter))
    hits = [play for play in again if play.score.fault == example.score.fault]
    return replace(proof, hits=hits) if len(hits) == len(proof.hits) else proof
