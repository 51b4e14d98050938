"""A result that is a headline, a few sentences and some tables, in the terminal and on a page."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text

from rewardproof.core.documents import Schema
from rewardproof.report.charts import Chart
from rewardproof.report.page import as_json, render_page, save_result
from rewardproof.report.terminal import as_text, table, visible


class Listing(NamedTuple):
    """The terminal shows only the first `width` columns and `height` rows."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    width: int = 9
    height: int = 10


@dataclass(frozen=True)
class Sheet:
    """`fields` make its JSON, and `files` are saved beside that. Unless it `is_done`, the job could not be done."""

    schema: Schema
    command: str
    title: str
    fields: Mapping[str, Any]
    listings: Sequence[Listing]
    _: KW_ONLY
    warnings: Sequence[str] = ()
    is_done: bool = True
    files: Mapping[str, str] = field(default_factory=dict)
    sentences: Sequence[str] = ()
    charts: Sequence[Chart] = ()

    def to_dict(self) -> dict[str, Any]:
        return self.schema.document(**as_json(dict(self.fields)))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `result.json`, `report.html` and any other files."""
        page = render_page("rewardproof.report", "sheet.html", sheet=self)
        save_result(Path(folder), self.to_dict(), page, self.files)

    def __rich__(self) -> Group:
        parts: list[RenderableType] = [
            Text(visible(self.title), "bold"),
            *(Text(visible(each)) for each in self.sentences),
        ]
        for _, header, rows, width, height in (each for each in self.listings if each.rows):
            parts += ["", table(header[:width], [row[:width] for row in rows[:height]])]
            parts += [Text(f"  and {len(rows) - height:,} more", "dim")] if rows[height:] else []
        return Group(*parts, *(Text(visible(warning), "yellow") for warning in self.warnings))

    def __str__(self) -> str:
        return as_text(self)
