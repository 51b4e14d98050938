"""Read a rubric file as its author meant it.

YAML has types and escapes of its own, which turn `073` into 59, `no` into false, and `"\\b"` into a backspace. A
rubric is patterns, answers and prose, so here they stay as they were typed, and what is ambiguous is refused.
"""

import json
import logging
import re
from pathlib import Path
from typing import Any

import yaml

from rewardproof.core.errors import file_error
from rewardproof.core.reading.limits import MAX_SETTINGS_MB
from rewardproof.core.reading.text import read_file
from rewardproof.core.reading.yaml_file import Loader, parse_yaml

_log = logging.getLogger(__name__)

_TAG = "tag:yaml.org,2002:"
_TEXTS = ("text", "criterion", "criteria", "description", "title", "dimension", "pattern", "absent", "math")
_LITERALS = ("true", "false")
_HASH = re.compile(r"[ \t]+#\S")


def read_rubric_file(path: Path) -> Any:
    """JSON is tried first, since YAML refuses its tabs and misreads its escapes."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for key, value in pairs:
            if fields.setdefault(key, value) is not value and fields[key] != value:
                raise file_error(path, None, f"{key[:40]!r} is given twice in one object")
        return fields

    text = read_file(path, MAX_SETTINGS_MB)
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError):
        return parse_yaml(text, path, _AsTyped)


class _AsTyped(Loader):
    def check(self, node: yaml.Node) -> None:
        if isinstance(node, yaml.MappingNode):
            seen: dict[str, Any] = {}
            for key, value in node.value:
                if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                    self._check_pair(key, value, seen)
        elif isinstance(node, yaml.SequenceNode):
            for each in node.value:
                _keep_word(each)
        elif isinstance(node, yaml.ScalarNode):
            if node.style in ("|", ">"):
                node.value = node.value.rstrip("\n")
            elif node.tag == f"{_TAG}timestamp" or (node.tag.endswith((":int", ":float")) and ":" in node.value):
                node.tag = f"{_TAG}str"

    def construct_yaml_int(self, node: yaml.ScalarNode) -> int:
        """A leading zero does not make it octal."""
        return int(node.value) if node.value.isdigit() else super().construct_yaml_int(node)

    def _check_pair(self, key: yaml.ScalarNode, value: yaml.Node, seen: dict[str, Any]) -> None:
        name, line = key.value.strip().lower(), key.start_mark.line + 1
        if not self._rest_of_line(key).lstrip().startswith(":") and value.value == "":
            raise file_error(self.path, line, f"a comma cuts off {key.value[:40]!r}; quote a value that has one")
        if seen.setdefault(key.value, value.value) != value.value:
            raise file_error(self.path, line, f"{key.value[:40]!r} is given twice; is the dash of a new item missing?")
        _keep_word(key)
        if name == "const":
            _keep_word(value)
        if name in _TEXTS and isinstance(value, yaml.ScalarNode) and value.style is None:
            if not value.tag.endswith(":null") and value.value.lower() not in _LITERALS:
                value.tag = f"{_TAG}str"
            if _HASH.match(self._rest_of_line(value)):
                _log.warning("%s:%d: all from the # on is a comment; quote the value if it is not", self.path, line)

    def _rest_of_line(self, node: yaml.Node) -> str:
        return self.text[node.end_mark.index : node.end_mark.index + 80].partition("\n")[0]


_AsTyped.add_constructor(f"{_TAG}int", _AsTyped.construct_yaml_int)


def _keep_word(node: yaml.Node) -> None:
    """`yes`, `no`, `on` and `off` are words."""
    if node.tag == f"{_TAG}bool" and node.value.lower() not in _LITERALS:
        node.tag = f"{_TAG}str"
