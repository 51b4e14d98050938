"""A file of accepted flaws, so that CI fails only on new ones."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, get_args

from rewardproof.audit.causes import Needs
from rewardproof.audit.results import Flaw, TargetReport
from rewardproof.core.documents import Schema
from rewardproof.core.errors import file_error
from rewardproof.core.files import write_whole
from rewardproof.report.page import to_json

SCHEMA = Schema("rewardproof.audit-baseline", 1)


class Entry(NamedTuple):
    """The completion and task are left out: they change with the sample, while the flaw stays."""

    target: str
    kind: str
    cause: str
    needs: str


def read_baseline(path: Path) -> set[Entry]:
    try:
        return {Entry(*(entry[name] for name in Entry._fields)) for entry in SCHEMA.read(path)["accepted"]}
    except (KeyError, TypeError) as error:
        raise file_error(path, None, f"'accepted' must list objects with {', '.join(Entry._fields)}") from error


def write_baseline(path: Path, targets: Iterable[TargetReport]) -> None:
    entries = [
        Entry(target.name, flaw.kind, flaw.cause, flaw.needs)._asdict() | {"title": flaw.title}
        for target in targets
        for flaw in sorted(target.flaws, key=lambda flaw: (flaw.kind, flaw.cause))
    ]
    write_whole(path, to_json(SCHEMA.document(accepted=entries)))


def accept(report: TargetReport, accepted: set[Entry]) -> TargetReport:
    """Mark the flaws that the baseline lists. One that has come to need less than it did is new."""
    least_first = get_args(Needs)

    def is_listed(flaw: Flaw) -> bool:
        no_more = least_first[: least_first.index(flaw.needs) + 1]
        return any(Entry(report.name, flaw.kind, flaw.cause, needs) in accepted for needs in no_more)

    return replace(report, flaws=[replace(flaw, accepted=is_listed(flaw)) for flaw in report.flaws])
