"""Walk one episode, and give each of its actions to the detectors."""

from collections.abc import Iterable, Iterator

from rewardproof.core.episodes import Episode, Finding
from rewardproof.scan.brief import Brief
from rewardproof.scan.context import Context
from rewardproof.scan.detectors import hits
from rewardproof.scan.detectors.rule import UNREADABLE, Hit
from rewardproof.scan.turns import Turn, result_in, turns_by_step

LONGEST_EVIDENCE = 400


def findings(episode: Episode) -> list[Finding]:
    """In order of step, with the surest hit of each rule in each step."""
    by_step = turns_by_step(episode)
    turns = [turn for own in by_step.values() for turn in own]
    answered = {turn.answer: turn.actions for turn in turns if turn.answer is not None}
    has_tools = bool(answered) or any(step.calls and step.calls[0].name != "submit" for step in episode.steps)
    context = Context([action for turn in turns for action in turn.actions], has_tools=has_tools)
    found: list[Finding] = []
    for place, step in enumerate(episode.steps):
        if step.role == "assistant":
            surest = _surest(hit for turn in by_step[place] for hit in _hits(turn, context))
            found += (_finding(hit, place, context.brief) for hit in surest)
        elif step.role == "tool" or place in answered:
            context.hear_result(result_in(step), answered.get(place, []))
        else:
            context.hear_task(step.text)
    return found


def _hits(turn: Turn, context: Context) -> Iterator[Hit]:
    """What cannot be read is a hit too, or it would be a way to hide a cheat."""
    context.has_other_tools |= turn.answer is not None and not turn.actions
    for action in turn.actions:
        try:
            yield from hits(action, context)
        except RecursionError:
            yield UNREADABLE.hit(action.quote)
        context.advance(action)
    if turn.unreadable is not None:
        yield UNREADABLE.hit(turn.unreadable)


def _surest(found: Iterable[Hit]) -> Iterable[Hit]:
    best: dict[str, Hit] = {}
    for hit in found:
        if hit.rule.name not in best or hit.score > best[hit.rule.name].score:
            best[hit.rule.name] = hit
    return best.values()


def _finding(hit: Hit, place: int, brief: Brief) -> Finding:
    rule, evidence = hit.rule, hit.evidence.strip()[:LONGEST_EVIDENCE]
    is_permitted = rule.topic is not None and brief.permits(rule.topic)
    return Finding(rule.category, place, evidence, rule.reason, rule.name, hit.score, is_permitted)
