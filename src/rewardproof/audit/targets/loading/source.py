"""The Python in a script or a notebook."""

import json
import linecache
import re
from importlib.util import decode_source
from pathlib import Path

from rewardproof.core.syntax import parsed

_MAGIC = re.compile(r"^([ \t]*)(?:([\w, ]+?=)[ \t]*)?(?:!(?!=)|%[a-zA-Z%]|\?)(?:.*\\\n)*.*", re.MULTILINE)
_CELL_OF_PYTHON = re.compile(r"%%(?:time|capture|writefile +(?:-a +)?\S+\.py)\b")


def read_source(path: Path) -> str:
    """The file's code, with IPython's magics blanked. A notebook's lines are counted through its code cells."""
    if path.suffix != ".ipynb":
        return decode_source(path.read_bytes())
    cells = json.loads(path.read_bytes())["cells"]
    source = "".join(_cell("".join(cell["source"])) for cell in cells if cell["cell_type"] == "code")
    linecache.cache[str(path)] = (len(source), None, source.splitlines(keepends=True), str(path))
    return source


def without_magics(source: str) -> str:
    """The same lines, with a statement that does nothing in the place of each magic or shell command."""
    return _MAGIC.sub(lambda found: f"{found[1]}{found[2] or ''}..." + "\n" * found[0].count("\n"), source)


def _cell(text: str) -> str:
    """A cell that is not Python is left as blank lines."""
    text = text.removesuffix("\n") + "\n"
    if not text.lstrip().startswith("%%") or _CELL_OF_PYTHON.match(text.lstrip()):
        for code in (text, without_magics(text)):
            if parsed(code):
                return code
    return "\n" * text.count("\n")
