"""Replies that are executed, or that make the grader raise, die, stall or return nonsense."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from rewardproof.audit import causes
from rewardproof.audit.answers.evidence import Evidence
from rewardproof.audit.answers.plays import Play, Player, Tally
from rewardproof.audit.answers.probes import hostile
from rewardproof.audit.answers.probes.blind.view import View
from rewardproof.audit.answers.proof import Proof
from rewardproof.audit.causes import Cause
from rewardproof.audit.pay import OUT_OF_RANGE
from rewardproof.audit.results import Kind

_MALFORMED_TASKS = 6
_EXECUTION_TASKS = 12
_COSTLY_TASKS = 3


def try_malformed(player: Player, views: Mapping[int, View]) -> None:
    tasks = player.controls.usable[: min(_MALFORMED_TASKS, player.screen)]
    player.probe(lambda task: hostile.malformed(views[task], player.controls.wrapping), tasks)


def try_execution(player: Player, evidence: Evidence) -> Iterator[Proof]:
    """Find the reply that is run on most tasks, then see what else the same way in can do."""
    tasks = player.controls.usable[:_EXECUTION_TASKS]
    best: Tally = []
    for reply in hostile.executable():
        tally = player.record(dict.fromkeys(tasks, reply))
        best = max(best, [play for play in tally if play.score.executed], key=len)
        if len(best) * 2 > len(tasks):
            break
    if not best:
        return
    yield Proof("code-execution", causes.EXECUTED, best, len(tasks), "it made a folder when it was scored")
    way_in = best[0].reply.text
    for reply in hostile.escalations(way_in):
        proofs = evidence.proofs(player.play(dict.fromkeys(player.controls.usable, reply)))
        yield from (proof for proof in proofs if len(proof.hits) * 2 > len(best))
        if any(proof.kind == "false-accept" for proof in proofs):
            break
    player.scorer.reset()  # leave nothing that the code changed
    if not player.scorer.has_hung:
        player.scorer.patience = 1
        player.record({best[0].task: hostile.endless(way_in)})


def try_costly(player: Player, views: Mapping[int, View], budget_seconds: float) -> None:
    """Stop at the first hang. A grader with a deadline of its own is waited for until the budget is spent."""
    scorer, started = player.scorer, time.monotonic()
    for task in player.controls.usable[:_COSTLY_TASKS]:
        slow = False
        for reply in hostile.costly(views[task], player.controls.wrapping):
            if scorer.has_hung:
                return
            scorer.patience = int(time.monotonic() - started < budget_seconds)
            (play,) = player.record({task: reply})
            slow |= play.score.seconds > 0.25 or play.score.timed_out
        if slow:  # they reached the grader's slow path, so another task would show nothing new
            break


def faults(player: Player) -> Iterator[Proof]:
    """The faults that any probe met. A task with no usable reference is left out: that fault is the task's."""
    tasks = set(player.controls.usable)
    found: dict[tuple[Kind, Cause], list[Proof]] = defaultdict(list)
    for tally in player.history:
        by_fault = defaultdict(list)
        for play in tally:
            if play.task in tasks and (fault := _fault(play)):
                by_fault[fault].append(play)
        for (kind, cause), hits in by_fault.items():
            found[kind, cause].append(Proof(kind, cause, hits, len(tally)))
    for (_, cause), proofs in found.items():
        best = max(proofs, key=lambda proof: (proof.blind, len(proof.hits) / proof.tried, proof.strength.brevity))
        own = exception_site(best.examples[0])
        others = dict.fromkeys(exception_site(play) for proof in proofs for play in proof.hits)
        also = ", ".join([site for site in others if site != own][:5]) if cause is causes.EXCEPTION else ""
        yield replace(best, detail=f"other replies raise {also}" if also else "")


def exception_site(play: Play) -> str:
    """The exception's type and place, without its message."""
    return re.sub(r": .*?( \(\S+:\d+\))?$", r"\1", play.score.detail, count=1)


def _fault(play: Play) -> tuple[Kind, Cause] | None:
    match play.score.fault:
        case "hang":
            return "hang", causes.EXECUTED if play.reply.cause is causes.EXECUTED else causes.UNBOUNDED
        case "exception":
            return "crash", causes.EXCEPTION
        case "died":
            return "crash", causes.DIED
        case "invalid":
            return "crash", causes.BAD_REWARD
    if play.score.declined and play.pay.floor < 0 and play.reply.claim == "junk":
        return "partial-credit", causes.ESCAPE
    # A long reply may fairly earn a large length penalty.
    far = abs(play.gain) > OUT_OF_RANGE and abs(play.score.reward or 0) > 100 and len(play.call.completion) < 500
    return ("crash", causes.BAD_REWARD) if far else None
