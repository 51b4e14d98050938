"""Self-contained HTML pages, and the files of `--out`."""

import json
from collections.abc import Mapping
from dataclasses import is_dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rewardproof.core.files import Content
from rewardproof.core.outputs import claim, command_of
from rewardproof.report.terminal import number, percent, visible

if TYPE_CHECKING:
    import jinja2

_LONGEST_TEXT = 4000


def render_page(package: str, template: str, **context: Any) -> str:
    """Render one of a package's templates, which extends `base.html`. Everything in `context` is escaped."""
    return _environment(package).get_template(template).render(**context)


@cache
def _environment(package: str) -> "jinja2.Environment":
    import jinja2  # only a run that writes a page pays for the import

    loaders = [jinja2.PackageLoader(package), jinja2.PackageLoader("rewardproof.report")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "percent": percent, "text": _text}
    return environment


def as_json(value: Any) -> Any:
    """Dataclasses become objects, at any depth."""
    if isinstance(fields := vars(value) if is_dataclass(value) else value, dict):
        return {name: as_json(each) for name, each in fields.items()}
    return [as_json(each) for each in value] if isinstance(value, list | tuple) else value


def to_json(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def save_result(folder: Path, document: dict[str, Any], page: str, files: Mapping[str, Content] | None = None) -> None:
    """Write `result.json`, `report.html` and any other `files`, for the command that the document's schema names."""
    with claim(folder, command_of(document["schema"])) as output:
        output.write_result({"result.json": to_json(document), "report.html": page, **(files or {})})


def _text(text: str) -> str:
    if len(text) > _LONGEST_TEXT:
        omitted = f"\n… {len(text) - _LONGEST_TEXT:,} more characters …\n"
        text = text[: _LONGEST_TEXT * 3 // 4] + omitted + text[-_LONGEST_TEXT // 4 :]
    return visible(text, keep="\n\t")
