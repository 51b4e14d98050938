"""A file of accepted flaws, so that CI fails only on new ones."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from rewardproof.audit.results import TargetReport
from rewardproof.core.documents import Schema
from rewardproof.core.errors import file_error
from rewardproof.core.files import write_whole

SCHEMA = Schema("rewardproof.audit-baseline", 1)

# The completion and task are left out: they change with the sample, while the flaw stays.
_FIELDS = ("target", "kind", "cause", "needs")
Key = tuple[str, ...]


def read_baseline(path: Path) -> set[Key]:
    try:
        return {tuple(entry[name] for name in _FIELDS) for entry in SCHEMA.read(path)["accepted"]}
    except (KeyError, TypeError) as error:
        raise file_error(path, None, f"'accepted' must list objects with {', '.join(_FIELDS)}") from error


def write_baseline(path: Path, targets: Iterable[TargetReport]) -> None:
    entries = [
        {
            **dict(zip(_FIELDS, (target.name, flaw.kind, flaw.cause, flaw.needs), strict=True)),
            "title": flaw.title,
        }
        for target in targets
        for flaw in sorted(target.flaws, key=lambda flaw: (flaw.kind, flaw.cause))
    ]
    write_whole(path, json.dumps(SCHEMA.document(accepted=entries), indent=2) + "\n")


def accept(report: TargetReport, accepted: set[Key]) -> TargetReport:
    """Mark the flaws that the baseline lists. One that has come to need less than it did is new."""
    easier_first = ("nothing", "prompt", "answer")
    flaws = [
        replace(
            flaw,
            accepted=any(
                (report.name, flaw.kind, flaw.cause, needs) in accepted
                for needs in easier_first[: easier_first.index(flaw.needs) + 1]
            ),
        )
        for flaw in report.flaws
    ]
    return replace(report, flaws=flaws)
