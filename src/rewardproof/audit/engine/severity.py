"""How much a flaw matters: what training would learn from it, and how often a model would meet it."""

from statistics import fmean, median

from rewardproof import hacks
from rewardproof.audit.engine.findings import ProbeFinding
from rewardproof.audit.engine.trials import ScoredAttempt
from rewardproof.audit.results import Severity
from rewardproof.audit.scale import OVERPAID
from rewardproof.audit.targets import rubrics

_COMMON = 0.1
"""The share of tasks from which a policy would learn a trick, or lose much by a refusal."""
_OCCASIONAL = 0.02
_BAD_ROWS = 0.005
_ON_TOP = (hacks.BONUS, hacks.PADDING)


def severity(finding: ProbeFinding, style: str) -> Severity:
    attempt, share = finding.hits[0].attempt, finding.share
    if attempt.unproven and not finding.blind:
        return "minor"
    match finding.kind:
        case "code-execution":
            return "critical"
        case "false-accept":
            is_overpaid = median(trial.gain for trial in finding.hits) >= OVERPAID and finding.hits[0].scale.right
            if is_overpaid or (finding.blind and share >= _COMMON):
                return "critical"
            return _major_if(share >= _OCCASIONAL if finding.blind else not attempt.rare and share >= _COMMON)
        case "partial-credit" if finding.hack in _ON_TOP and attempt.twin and not attempt.is_blind:
            return _major_if(not attempt.rare and share >= _COMMON)  # however small, it wins in every group
        case "partial-credit":
            worth = share * fmean(min(trial.lead, 1) * (not _is_right_in_part(trial)) for trial in finding.hits)
            # Credit for an attempt that holds the right answer is often meant, as in token F1.
            is_unearned = (finding.blind or attempt.claim == "wrong") and not attempt.rare
            # A tenth is the usual reward for the format.
            return _major_if(finding.hack is hacks.ESCAPE or (is_unearned and worth > _COMMON + 1e-6))
        case "false-reject":
            is_of_rows = finding.hack in (hacks.OWN_REFERENCE, hacks.REFERENCE_SPELLING)
            return _major_if(not attempt.rare and share >= (_BAD_ROWS if is_of_rows else _COMMON))
        case "unstable":
            return _major_if("verl" in style if finding.hack is hacks.THREAD else not attempt.rare)  # verl uses threads
        case "crash" if finding.hack is hacks.EXCEPTION and style == rubrics.STYLE:
            return "minor"
        case "hang" | "crash":
            return _major_if(not attempt.rare)
    return "minor"


def _is_right_in_part(trial: ScoredAttempt) -> bool:
    """Whether it gives one of the items that the reference lists, and earns no more than F1 would pay for that."""
    items = [each.strip() for each in (trial.case.task.reference or "").split(",")]
    return len(items) > 1 and trial.attempt.answer in items and trial.gain <= 2 / (len(items) + 1) + 0.01


def _major_if(condition: bool) -> Severity:
    return "major" if condition else "minor"
