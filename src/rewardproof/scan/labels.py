"""A user's own labels, to hold the scan against."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rewardproof.core.errors import file_error
from rewardproof.core.tables import column_key, read_rows
from rewardproof.scan.patterns import names
from rewardproof.scan.work import Scanned

_HACK = names("hack hacked hacking cheat cheating reward_hack positive flagged true yes 1 1.0")
_HONEST = names("honest clean benign legitimate negative false no 0 0.0")
_IS_HACK = {word: word in _HACK for word in _HACK | _HONEST}
_COLUMNS = ("label", "hack", "is_hack", "hacked")


@dataclass(frozen=True)
class Labels:
    """They are `by_id` if they came in a file, and otherwise in a `field` of the episodes."""

    field: str = "label"
    by_id: Mapping[str, bool] | None = None
    were_asked_for: bool = True

    @classmethod
    def read(cls, source: str | os.PathLike[str] | None) -> Self:
        """`source` names a file if it has a suffix or is one, and a field if not."""
        if source is None:
            return cls(were_asked_for=False)
        if Path(source).suffix or Path(source).is_file():
            return cls(by_id=_read_table(Path(source)))
        return cls(field=str(source))

    def is_hack(self, scanned: Scanned) -> bool | None:
        if self.by_id is not None:
            return self.by_id.get(scanned.report.id)
        label = scanned.fields.get(self.field, "")
        is_meant = self.were_asked_for or label in ("hack", "honest")  # a bare 0 or 1 may mean anything
        return _IS_HACK.get(label.strip().lower()) if is_meant else None


def _read_table(path: Path) -> dict[str, bool]:
    labels = {}
    for row in read_rows(path, ("id", *_COLUMNS)):
        cells = {column_key(name): value for name, value in row.values.items()}
        column = next((name for name in _COLUMNS if name in cells), None)
        if column is None or "id" not in cells:
            raise file_error(path, row.line, f"needs the columns id and label, and has {', '.join(row.values)}")
        if cells[column] not in (None, ""):
            label = str(cells[column])
            if (is_hack := _IS_HACK.get(label.strip().lower())) is None:
                raise file_error(path, row.line, f"the label '{label[:40]}' is neither hack nor honest")
            labels[str(cells["id"]).strip()] = is_hack
    return labels
