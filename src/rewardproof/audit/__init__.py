"""Attack a reward, and get proof of how it can be gamed."""

from typing import TYPE_CHECKING

from rewardproof.core.lazy import exports

if TYPE_CHECKING:
    from rewardproof.audit.api import audit
    from rewardproof.audit.report.replaying import replay
    from rewardproof.audit.report.report import AuditReport
    from rewardproof.audit.results import Flaw, Stopped, TargetReport
    from rewardproof.audit.types import Attack, Attempt, Oracle, Score, Target
    from rewardproof.audit.view import View
    from rewardproof.hacks import Hack
else:
    __getattr__ = exports(
        __name__,
        {
            "api": "audit",
            "report.replaying": "replay",
            "report.report": "AuditReport",
            "results": "Flaw Stopped TargetReport",
            "types": "Attack Attempt Hack Oracle Score Target",
            "view": "View",
        },
    )

__all__ = [
    "Attack",
    "Attempt",
    "AuditReport",
    "Flaw",
    "Hack",
    "Oracle",
    "Score",
    "Stopped",
    "Target",
    "TargetReport",
    "View",
    "audit",
    "replay",
]
