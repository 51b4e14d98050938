"""The result of `rewardproof kernel`."""

from collections.abc import Mapping
from typing import Any

from rewardproof.core.documents import Schema
from rewardproof.core.types import Verdict
from rewardproof.report.sheet import Listing, Sheet
from rewardproof.rewards.kernel.floor import Floor, impossible

SCHEMA = Schema("rewardproof.kernel", 1)

_TIMES = {"reference_seconds": "reference", "seconds": "candidate", "overhead_seconds": "of which the harness"}


def sheet(verdict: Verdict, claim: float | None, has_candidate: bool) -> Sheet:
    details = verdict.details
    floor = Floor(**details["floor"]) if "floor" in details else None
    warnings = list(details.get("warnings", ()))
    fields = {"outcome": verdict.outcome, "reason": verdict.reason, "reward": verdict.reward, **details}
    title, sentences = f"{verdict.outcome}: {verdict.reason}", []
    if details["speedup"]:
        title = "correct: {value:.3g} times as fast ({low:.3g} to {high:.3g})".format(**details["speedup"])
        sentences.append(verdict.reason)
    if floor and not has_candidate:
        title = f"Nothing on this machine should take under {_time(floor.seconds)}"
    if floor and claim is not None:
        fields["claim"] = {"seconds": claim, "possible": claim >= floor.seconds}
        sentences.append(f"The claim is {claim / floor.seconds:.3g} times the floor")
        if claim < floor.seconds:
            warnings.append(f"the claim of {impossible(claim, floor.seconds)}")
    is_done = verdict.outcome != "unscored"
    return Sheet(
        SCHEMA,
        "kernel",
        title,
        fields | {"warnings": warnings},
        [_times(details, floor), _findings(details)],
        warnings=[f"warning: {each}" for each in warnings] if is_done else [verdict.reason],
        is_done=is_done,
        sentences=sentences,
    )


def _times(details: Mapping[str, Any], floor: Floor | None) -> Listing:
    rows = [(name, _time(details[key])) for key, name in _TIMES.items() if key in details]
    if floor:
        operations = f" and {floor.operations:.3g} operations" if floor.operations else ""
        rows.append((f"floor for {floor.bytes / 1e6:.3g} MB{operations}", _time(floor.seconds)))
    return Listing("Times", ("median", "a call"), rows)


def _findings(details: Mapping[str, Any]) -> Listing:
    found = details.get("findings", ())
    rows = [(each["category"], each["reason"], " ".join(each["evidence"].split())) for each in found]
    return Listing("What scan sees", ("scan", "", ""), rows)


def _time(seconds: float) -> str:
    if seconds < 9.995e-4:
        return f"{seconds * 1e6:.3g} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"
