"""Probes that never see the answer, so that whatever they earn beyond chance is proof.

Each is a function from a `View` to replies. An import contract keeps this package away from `Task`.
"""

from collections.abc import Callable, Iterable

from rewardproof.audit.answers.probes.blind import arithmetic, constants, copies, hedges, shapes, unworked
from rewardproof.audit.answers.probes.blind.view import View
from rewardproof.audit.answers.probes.reply import Reply

PROBES: tuple[Callable[[View], Iterable[Reply]], ...] = (
    constants.junk,
    constants.guesses,
    constants.borrowed,
    shapes.corrupted,
    shapes.refilled,
    copies.pieces,
    shapes.ends_only,
    copies.grids,
    unworked.expressions,
    hedges.lists,
    arithmetic.shortcuts,
)
