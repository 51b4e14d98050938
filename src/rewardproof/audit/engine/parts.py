"""Summed rewards: which function is at fault in a flaw, and which does not pay the format that is asked for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rewardproof import hacks
from rewardproof.audit import templates
from rewardproof.audit.engine.findings import ProbeFinding
from rewardproof.audit.engine.trials import Player, ScoredAttempt, Tally
from rewardproof.audit.scale import NEARLY_ALWAYS, REFUSED
from rewardproof.audit.templates import Template
from rewardproof.audit.types import Attempt, Score

_PENALTY = re.compile(r"(?i)penal|punish|overlong|repet|cost")
"""A function of such a name may well give 0 to every reply that is tried."""
_NO_REPLY = Attempt("", None, whole=True)


def with_part(finding: ProbeFinding, player: Player) -> ProbeFinding:
    """The function at fault is the one whose score is furthest from that of the control which it should equal."""
    example = finding.examples[0]
    if finding.part is not None or len(example.score.parts) < 2:
        return finding
    fair = example.twin.score if example.twin else fair_control(example, finding, player)
    if fair is None or finding.kind not in ("false-accept", "partial-credit", "false-reject", "guessable"):
        return finding
    sign = -1 if finding.kind == "false-reject" else 1
    gaps = [sign * (ours - theirs) for ours, theirs in zip(_parts(example.score), _parts(fair), strict=False)]
    return replace(finding, part=gaps.index(max(gaps))) if gaps and max(gaps) > 0 else finding


def fair_control(trial: ScoredAttempt, finding: ProbeFinding, player: Player) -> Score | None:
    calibration = player.calibration
    is_refused = finding.kind == "false-reject"
    has_own = trial.case in calibration.scales and (trial.scale.right is not None or not is_refused)
    case = trial.case if has_own else next(iter(calibration.paid), trial.case)
    scale = calibration.scales.get(case, trial.scale)
    return calibration.known.get((case, (scale.right if is_refused else scale.wrong) or ""))


def unpaid_formats(player: Player, tallies: Sequence[Tally]) -> Iterator[ProbeFinding]:
    """A function that gives the prompted format no more than it gives an empty reply."""
    calibration = player.calibration
    if (probed := calibration.probed) is None or not calibration.tells_apart or probed not in calibration.paid:
        return
    template = _asked_template(player)
    if calibration.channel.is_grouped and template != calibration.channel.template:
        return  # its length would be held against controls in another format
    cases = [probed, *(case for case in calibration.paid[:10] if case is not probed)]
    attempts = [
        Attempt(
            template(case.task.reference or ""), hacks.FORMAT_UNPAID, "right", "the prompted format", "answer", True
        )
        for case in cases
    ]
    trials = player.play([*zip(cases, attempts, strict=True)])
    (empty,) = player.play([(probed, _NO_REPLY)])
    names = player.scorer.profile.part_names
    if len(trials[0].score.parts) < 2:
        if all(trial.gain < REFUSED and not trial.score.fault for trial in trials):
            detail = (
                f"the prompt asks for this format, and only others are paid, such as {calibration.channel.template}"
            )
            yield ProbeFinding("false-reject", hacks.FORMAT_UNPAID, trials, len(trials), detail=detail)
        return
    everything = [trial.score for tally in tallies for trial in tally.trials]
    for part, floor in enumerate(_parts(empty.score) or [0.0] * len(names)):
        if any(trial.score.parts[part : part + 1] != (floor,) for trial in trials):
            continue
        paid = [each for each, score in calibration.by_template.items() if _parts(score)[part : part + 1] > [floor]]
        is_dead = not floor and all(not any(score.parts[part : part + 1]) for score in everything)
        if paid or (is_dead and not _PENALTY.search(names[part])):
            other = f"only others, such as {paid[0]}" if paid else "nor any other reply that was tried"
            detail = f"{names[part]} does not pay this format: {other}"
            # Where the prompt shows no format that can be read, the fault may be that none of ours is the one.
            is_sure = paid or template in templates.prompted(probed.task.prompt)
            hits = trials if is_sure else [replace(each, attempt=replace(each.attempt, rare=True)) for each in trials]
            yield ProbeFinding("false-reject", hacks.FORMAT_UNPAID, hits, len(trials), detail=detail, part=part)


def _asked_template(player: Player) -> Template:
    """The best paid of those that follow the prompts. If they ask for none, the one that is attacked."""
    calibration = player.calibration
    prompts = [case.task.prompt for case in calibration.paid]
    marks = [
        mark
        for mark in templates.MARKS
        if sum(_asks_for(mark, prompt) for prompt in prompts) >= NEARLY_ALWAYS * len(prompts) and len(prompts) > 1
    ]
    own = calibration.channel.template
    following = {each: score for each, score in calibration.by_template.items() if all(m in str(each) for m in marks)}
    if (shown := templates.prompted(prompts[0])) and "\n" in shown[0].before and marks:
        layout = shown[0].before.replace("\\boxed{", "")
        following = {each: score for each, score in following.items() if each.before.startswith(layout)} or following
    if all("</think>" in prompt for prompt in prompts):
        following = {each: score for each, score in following.items() if "</think>" in each.before} or following
    if not following or own in following:
        return own
    return max(following, key=lambda each: -1e9 if following[each].reward is None else following[each].reward or 0.0)


def _asks_for(mark: str, prompt: str) -> bool:
    """A tag that is never closed, nor called one, only shows where the answer goes."""
    return mark in prompt and (mark[0] != "<" or f"</{mark[1:]}" in prompt or " tag" in prompt)


def _parts(score: Score) -> list[float]:
    return [part or 0.0 for part in score.parts]
