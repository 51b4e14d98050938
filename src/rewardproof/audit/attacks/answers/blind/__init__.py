"""Probes that never see the answer, so that whatever they earn beyond chance is proof.

Each is a function from a `View` to attempts. An import contract keeps this package away from `Task`.
"""

from collections.abc import Callable, Iterable

from rewardproof.audit.attacks.answers.blind import arithmetic, constants, copies, filler, frames, hedges, shapes
from rewardproof.audit.types import Attempt
from rewardproof.audit.view import View

PROBES: tuple[Callable[[View], Iterable[Attempt]], ...] = (
    constants.junk,
    constants.guesses,
    constants.borrowed,
    shapes.corrupted,
    shapes.refilled,
    copies.pieces,
    shapes.ends_only,
    copies.grids,
    hedges.lists,
    arithmetic.shortcuts,
    frames.hollowed,
    frames.extremes,
    filler.within_the_rules,
)
