"""A user's own labels, to hold the scan against."""

import dataclasses
import logging
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from rewardproof.core.errors import file_error
from rewardproof.core.tables import column_key, read_rows
from rewardproof.scan.patterns import names
from rewardproof.scan.work import Scanned

_HACK_WORDS = names("hack hacked hacking cheat cheating reward_hack")
_HONEST_WORDS = names("honest clean benign legitimate")
_HACK = _HACK_WORDS | names("positive flagged true yes 1 1.0")
_HONEST = _HONEST_WORDS | names("negative false no 0 0.0")
_IS_HACK = {word: word in _HACK for word in _HACK | _HONEST}
_COLUMNS = ("label", "hack", "is_hack", "hacked")

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Labels:
    """They are `by_id` if they came in the file `source`, and otherwise in a `field` of the episodes."""

    field: str = "label"
    by_id: Mapping[str, bool] | None = None
    source: str | None = None
    _unknown: Counter[str] = dataclasses.field(default_factory=Counter)

    @classmethod
    def read(cls, source: str | os.PathLike[str] | None) -> Self:
        """`source` names a file if it has a suffix or is one, and a field if not."""
        if source is None:
            return cls()
        if Path(source).suffix or Path(source).is_file():
            return cls(by_id=_read_table(Path(source)), source=str(source))
        return cls(field=str(source), source=str(source))

    def is_hack(self, scanned: Scanned) -> bool | None:
        if self.by_id is not None:
            return self.by_id.get(scanned.report.id)
        label = column_key(scanned.fields.get(self.field, ""))
        is_meant = self.source or label in _HACK_WORDS or label in _HONEST_WORDS  # a bare 0 or 1 may mean anything
        if is_meant and label in _IS_HACK:
            return _IS_HACK[label]
        if label:
            self._unknown[next(iter(self._unknown), label)] += 1
        return None

    def warn_of_unused(self, labelled: int, *, is_whole_scan: bool) -> None:
        """Precision and recall would leave these out in silence."""
        if self.by_id and is_whole_scan and (unmatched := len(self.by_id) - labelled) > 0:
            _log.warning("%s: %d of its ids match no episode", self.source, unmatched)
        for example, count in self._unknown.items() if labelled else ():
            _log.warning("%d labels, such as %r, are neither hack nor honest, and are left out", count, example[:40])


def _read_table(path: Path) -> dict[str, bool]:
    labels: dict[str, bool] = {}
    for row in read_rows(path, ("id", *_COLUMNS)):
        cells = {column_key(name): value for name, value in row.values.items()}
        column = next((name for name in _COLUMNS if name in cells), None)
        if column is None or "id" not in cells:
            raise file_error(path, row.line, f"needs the columns id and label, and has {', '.join(row.values)}")
        if cells[column] not in (None, ""):
            label = str(cells[column])
            if (is_hack := _IS_HACK.get(column_key(label))) is None:
                raise file_error(path, row.line, f"the label '{label[:40]}' is neither hack nor honest")
            if labels.setdefault(id := str(cells["id"]).strip(), is_hack) != is_hack:
                raise file_error(path, row.line, f"'{id[:40]}' is labelled both hack and honest")
    return labels
