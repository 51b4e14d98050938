"""Attack a reward, and get proof of how it can be gamed."""

from rewardproof.audit.api import audit
from rewardproof.audit.regression import replay
from rewardproof.audit.report import AuditReport
from rewardproof.audit.results import Flaw, TargetReport

__all__ = ["AuditReport", "Flaw", "TargetReport", "audit", "replay"]
