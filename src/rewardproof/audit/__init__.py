"""Attack a reward, and get proof of how it can be gamed."""

from typing import TYPE_CHECKING

from rewardproof.core.lazy import exports

if TYPE_CHECKING:
    from rewardproof.audit.api import audit
    from rewardproof.audit.output.replaying import replay
    from rewardproof.audit.output.report import AuditReport
    from rewardproof.audit.results import Flaw, TargetReport
else:
    __getattr__ = exports(
        __name__,
        {"api": "audit", "output.replaying": "replay", "output.report": "AuditReport", "results": "Flaw TargetReport"},
    )

__all__ = ["AuditReport", "Flaw", "TargetReport", "audit", "replay"]
