"""YAML, as plain data of a bounded size."""

import logging
from pathlib import Path
from typing import Any

import yaml

from rewardproof.core.errors import file_error
from rewardproof.core.reading.limits import MAX_DEPTH, MAX_SETTINGS_MB, TOO_DEEP, is_too_deep
from rewardproof.core.reading.text import read_file

_log = logging.getLogger(__name__)

MAX_VALUES = 50_000
_MAX_DIGITS = 1000


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_file(path, MAX_SETTINGS_MB), path)


def parse_yaml(text: str, path: Path, loader: "type[Loader] | None" = None) -> Any:
    try:
        value = (loader or Loader)(text.rstrip("\x1a"), path).get_single_data()
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(filter(None, (error.context, error.problem)))
        cause = "it has a tab where YAML allows only spaces" if "'\\t'" in cause else cause[:200]
        cause += "; put text with backslashes in single quotes" if "escape" in cause else ""
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise file_error(path, line, f"is not valid YAML ({cause})") from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise file_error(path, line, f"is not valid YAML (it holds the character U+{error.character:04X})") from error
    except (ValueError, OverflowError) as error:
        raise file_error(path, None, f"is not valid YAML ({error})") from error
    if is_too_deep(value):
        raise file_error(path, None, f"is {TOO_DEEP}")
    return value


class Loader(yaml.SafeLoader):
    """Counts an alias as all that it stands for, since a few lines of them can stand for a billion values."""

    def __init__(self, text: str, path: Path) -> None:
        super().__init__(text)
        self.text, self.path = text, path
        self._depth = self._values = self._characters = 0
        self._sizes: dict[yaml.Node, tuple[int, int]] = {}

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        event: yaml.Event = self.peek_event()  # type: ignore[no-untyped-call]
        before, line = (self._values, self._characters), self.line + 1
        self._depth += 1
        if self._depth > MAX_DEPTH + 1:
            raise file_error(self.path, line, f"is {TOO_DEEP}")
        node = super().compose_node(parent, index)
        assert node is not None
        self._depth -= 1
        if not isinstance(event, yaml.AliasEvent):
            self._count(1, len(node.value) if isinstance(node, yaml.ScalarNode) else 0, line)
            self._sizes[node] = self._values - before[0], self._characters - before[1]
            self.check(node)
        elif node in self._sizes:
            self._count(*self._sizes[node], line)
        else:
            raise file_error(self.path, line, "has an alias inside its own anchor")
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        line = node.start_mark.line + 1
        if node.tag.endswith((":int", ":float")) and len(node.value) > _MAX_DIGITS:
            raise file_error(self.path, line, f"holds a number of over {_MAX_DIGITS:,} digits")
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, TypeError, OverflowError) as error:
            cause = f"{str(node.value)[:40]!r} is not a valid {node.tag.rpartition(':')[2]}; quote it if it is text"
            raise file_error(self.path, line, cause) from error

    def _count(self, values: int, characters: int, line: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > MAX_VALUES or self._characters > MAX_SETTINGS_MB << 20:
            cause = f"holds over {MAX_VALUES:,} values or {MAX_SETTINGS_MB} MB, with any aliases written out"
            raise file_error(self.path, line, cause)

    def check(self, node: yaml.Node) -> None:
        """Called on each node once it is whole."""
        seen: set[str] = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    line = key.start_mark.line + 1
                    _log.warning("%s:%d: %r is given twice, and only the last counts", self.path, line, key.value[:40])
                seen.add(key.value)
