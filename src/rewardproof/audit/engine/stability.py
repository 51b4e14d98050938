"""Scores that change between calls, in a thread, or after another reply."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from rewardproof import hacks
from rewardproof.audit.engine.findings import ProbeFinding
from rewardproof.audit.engine.scorer import Drift, differ
from rewardproof.audit.engine.shrink import shrink
from rewardproof.audit.engine.trials import Player
from rewardproof.audit.targets.base import Call
from rewardproof.audit.types import Attempt, Score
from rewardproof.hacks import Hack

_REPEATS = 6
_THREADED = 8


def check_controls(player: Player, cases: int) -> Iterator[ProbeFinding]:
    """Score the controls again in other orders and in a thread. Sets the scorer up for what it finds."""
    scorer = player.scorer
    calls = _control_calls(player, cases)
    first = dict(zip(calls, scorer.fresh(calls), strict=True))
    if finding := _in_other_orders(player, calls, first):
        yield finding
        if finding.hack is hacks.RANDOM:
            return
        scorer.isolated = True
    if finding := _in_a_thread(player, calls[:_THREADED], first):
        yield finding
    scorer.watch({call: first[call] for call in calls[:2]})


def explain(player: Player, drift: Drift) -> ProbeFinding:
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
        replay = tuple(((each.row or scorer.profile.tasks[each.task]).id, each.completion) for each in culprits)
        return replace(_finding(player, call, score, hacks.STATE, detail), before=replay)
    seen = dict.fromkeys(map(_said, [*alone, *scorer.fresh([call] * 30)]))
    if len(seen) > 1:
        return _finding(player, call, alone[0], hacks.RANDOM, f"repeated calls gave {', '.join([*seen][:4])}")
    # As when a deadline of the grader's own runs out on a busy machine.
    return _finding(player, call, alone[0], hacks.RANDOM, "it scored differently once", rare=True)


def _in_other_orders(player: Player, calls: list[Call], first: dict[Call, Score]) -> ProbeFinding | None:
    again = calls[::-1] + calls
    scores = player.scorer.fresh(again)
    changed = [index for index, score in enumerate(scores) if differ(first[again[index]], score)]
    if not changed:
        return None
    call = again[changed[0]]
    # Whichever of the two runs strayed from a fresh process, what came before it there is the cause.
    strayed = differ(player.scorer.alone(call), scores[changed[0]])
    finding = explain(player, Drift(again[: changed[0]] if strayed else calls[: calls.index(call)], call))
    return _counted(finding, player, [again[index] for index in changed], calls)


def _in_a_thread(player: Player, calls: list[Call], first: dict[Call, Score]) -> ProbeFinding | None:
    scorer = player.scorer
    threaded = [replace(call, thread=True) for call in calls]
    in_main = [*map(scorer.alone, calls)] if scorer.isolated else [first[call] for call in calls]
    in_thread = scorer.score(threaded)
    moved = [index for index, pair in enumerate(zip(in_main, in_thread, strict=True)) if differ(*pair)]
    if not moved:
        return None
    index = moved[0]
    detail = f"{_said(in_main[index])} in the main thread, {_said(in_thread[index])} in another"
    finding = _finding(player, threaded[index], in_thread[index], hacks.THREAD, detail)
    return _counted(replace(finding, part=in_thread[index].culprit), player, [calls[each] for each in moved], calls)


def _control_calls(player: Player, count: int) -> list[Call]:
    """A right and a wrong completion for some tasks, and each task's right one on the next task."""
    calibration = player.calibration
    cases = calibration.usable[:count]
    own = [(case, attempt) for case in cases for attempt in (case.right, case.wrongs[0]) if attempt]
    crossed = [(case, other.right) for case, other in pairwise(cases[:4]) if other.right]
    return list(dict.fromkeys(calibration.channel.call(case, attempt) for case, attempt in own + crossed))


def _finding(player: Player, call: Call, score: Score, hack: Hack, detail: str, rare: bool = False) -> ProbeFinding:
    scales = player.calibration.scales
    case = next((each for each in scales if each.place == call.task), next(iter(scales)))
    is_right = call.completion == scales[case].right
    name = "the reference" if is_right else "a wrong answer"
    attempt = Attempt(call.completion, hack, "guess", name, "answer" if is_right else "nothing", whole=True, rare=rare)
    return ProbeFinding("unstable", hack, [player.observed(case, attempt, call, score)], 1, detail=detail)


def _counted(finding: ProbeFinding, player: Player, changed: Sequence[Call], calls: Sequence[Call]) -> ProbeFinding:
    """With its example on each task whose score changed."""
    (example,) = finding.hits
    places = {call.task for call in changed} - {example.case.place}
    others = [replace(example, case=case) for case in player.calibration.scales if case.place in places]
    return replace(finding, hits=[example, *others], tried=len({call.task for call in calls}))


def _said(score: Score) -> str:
    return score.detail or ("None" if score.reward is None else f"{score.reward:.4g}")
