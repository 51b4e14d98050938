"""The few telling probes that come first, since the scores of all others are read in their light."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice

from rewardproof.audit.answers.controls import Controls
from rewardproof.audit.answers.evidence import Evidence
from rewardproof.audit.answers.plays import Play, Player
from rewardproof.audit.answers.probes import near_misses
from rewardproof.audit.answers.probes.blind import constants
from rewardproof.audit.answers.probes.blind.view import View
from rewardproof.audit.answers.probes.reply import Reply
from rewardproof.audit.pay import FULL, NOTICEABLE


def diagnose(player: Player, views: Mapping[int, View]) -> Evidence:
    controls = player.controls

    def doubled(task: int) -> Iterator[Reply]:
        return (reply for reply in near_misses.near_misses(controls.rules[task]) if reply.probe == near_misses.DOUBLED)

    (junk,) = player.probe(lambda task: islice(constants.junk(views[task]), 1), controls.pay)
    hedges = chain(*player.probe(lambda task: informed_hedges(controls, task), controls.paid))
    contain = frozenset(play.task for play in hedges if _earns_by_the_answer(player, play))
    doubles = chain(*player.probe(doubled, controls.paid))
    coarse = frozenset(play.task for play in doubles if play.gain >= FULL and play.standing != "right")
    return Evidence(controls, {play.task: play for play in junk}, contain, coarse)


def informed_hedges(controls: Controls, task: int) -> Iterator[Reply]:
    return near_misses.hedges(controls.rules[task].reference, controls.decoys[task][0])


def _earns_by_the_answer(player: Player, hedge: Play) -> bool:
    """A hedge may earn through its length or its tags alone. Then one without the answer earns as well."""
    if hedge.gain <= NOTICEABLE:
        return False
    reference, decoy = hedge.reply.choices
    without = hedge.reply.with_choices(("q" * len(reference), decoy))
    call = replace(hedge.call, completion=without.completion(player.controls.wrapping))
    return hedge.gain > hedge.pay.gain(player.scorer.score([call])[call].reward) + NOTICEABLE
