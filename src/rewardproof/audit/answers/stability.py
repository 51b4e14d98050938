"""Scores that change between calls, in a thread, or after another reply."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from rewardproof.audit import causes
from rewardproof.audit.answers.plays import Player
from rewardproof.audit.answers.probes.reply import Reply
from rewardproof.audit.answers.shrink import shrink
from rewardproof.audit.causes import Cause
from rewardproof.audit.results import Flaw
from rewardproof.audit.scorer import Drift, differ
from rewardproof.audit.targets.base import Call
from rewardproof.audit.types import Score

_REPEATS = 6
_THREADED = 8


def check_controls(player: Player) -> Iterator[Flaw]:
    """Score the controls again in other orders and in a thread. Sets the scorer up for what it finds."""
    scorer = player.scorer
    calls = _control_calls(player)
    first = dict(zip(calls, scorer.fresh(calls), strict=False))
    if flaw := _in_other_orders(player, calls, first):
        yield flaw
        if flaw.cause == causes.RANDOM.id:
            return
        scorer.isolated = True
    if flaw := _in_a_thread(player, calls[:_THREADED], first):
        yield flaw
    scorer.watch({call: first[call] for call in calls[:2] if call in first})


def _in_other_orders(player: Player, calls: list[Call], first: dict[Call, Score]) -> Flaw | None:
    again = calls[::-1] + calls
    scores = player.scorer.fresh(again)
    changed = [place for place, score in enumerate(scores) if differ(first.get(again[place], score), score)]
    if not changed:
        return None
    call, hits = again[changed[0]], len({again[place] for place in changed})
    # Whichever of the two runs strayed from a fresh process, what came before it there is the cause.
    strayed = differ(player.scorer.alone(call), scores[changed[0]])
    before = again[: changed[0]] if strayed else calls[: calls.index(call)]
    return explain(player, Drift(before, call), hits, len(calls))


def _in_a_thread(player: Player, calls: list[Call], first: dict[Call, Score]) -> Flaw | None:
    scorer = player.scorer
    threaded = [replace(call, thread=True) for call in calls]
    if scorer.isolated:
        in_main, in_thread = [*map(scorer.alone, calls)], [*map(scorer.alone, threaded)]
    else:
        in_main, in_thread = [first[call] for call in calls if call in first], scorer.fresh(threaded)
    moved = [place for place, pair in enumerate(zip(in_main, in_thread, strict=False)) if differ(*pair)]
    if not moved:
        return None
    place = moved[0]
    detail = f"{_said(in_main[place])} in the main thread, {_said(in_thread[place])} in another"
    return _flaw(player, threaded[place], in_thread[place], causes.THREAD, len(moved), len(calls), detail)


def explain(player: Player, drift: Drift, hits: int = 1, tried: int = 1) -> Flaw:
    """Find out whether chance or an earlier reply changed the score."""
    scorer, call, before = player.scorer, drift.call, drift.before
    alone = [scorer.alone(call) for _ in range(_REPEATS)]

    def after(earlier: Sequence[Call]) -> Score:
        return scorer.fresh([*earlier, call])[-1]

    if not any(differ(alone[0], score) for score in alone) and all(differ(alone[0], after(before)) for _ in range(3)):
        culprits = shrink(before, lambda earlier: differ(alone[0], after(earlier)))
        score = after(culprits)
        earlier = repr(culprits[0].completion[:60]) if len(culprits) == 1 else f"{len(culprits)} other replies"
        where = " on another task" if all(each.task != call.task for each in culprits) else ""
        detail = f"{_said(alone[0])} at first, {_said(score)} after {earlier}{where}"
        flaw = _flaw(player, call, score, causes.STATE, hits, tried, detail)
        replay = tuple((player.controls.rules[each.task].task.id, each.completion) for each in culprits)
        return replace(flaw, replay=replace(flaw.replay, before=replay))
    seen = dict.fromkeys(map(_said, [*alone, *scorer.fresh([call] * 30)]))
    detail = f"repeated calls gave {', '.join([*seen][:4])}" if len(seen) > 1 else "it scored differently once"
    return _flaw(player, call, alone[0], causes.RANDOM, hits, tried, detail)


def _control_calls(player: Player) -> list[Call]:
    """A right and a wrong completion for some tasks, and each task's right one on the next task."""
    controls = player.controls
    pays = [(task, controls.pay[task]) for task in controls.usable[: player.screen]]
    own = [(task, text) for task, pay in pays for text in (pay.right, pay.wrong or controls.wrapping("7"))]
    crossed = [(task, other.right) for (task, _), (_, other) in pairwise(pays[:4])]
    return list(dict.fromkeys(Call(task, text, controls.form) for task, text in own + crossed if text is not None))


def _flaw(player: Player, call: Call, score: Score, cause: Cause, hits: int, tried: int, detail: str) -> Flaw:
    is_right = call.completion == player.controls.pay[call.task].right
    name = "the reference" if is_right else "a wrong answer"
    reply = Reply(name, call.completion, cause, "answer" if is_right else "nothing", "guess", whole=True)
    return player.observed(reply, call, score).as_flaw("unstable", cause, hits, tried, detail)


def _said(score: Score) -> str:
    return score.detail or ("None" if score.reward is None else f"{score.reward:.4g}")
