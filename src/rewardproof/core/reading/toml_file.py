"""TOML."""

import re
import tomllib
from os import PathLike
from typing import Any

from rewardproof.core.errors import file_error
from rewardproof.core.reading.limits import MAX_DEPTH, TOO_DEEP, is_too_deep

_KEY_PART = r"""(?:[\w-]++|"(?>(?:[^"\\\n]++|\\.)*)"|'[^'\n]*+')"""
_LONG_KEY = rf"(?m)(?:^[ \t]*+\[{{0,2}}|[{{,])(?:[ \t]*+{_KEY_PART}[ \t]*+\.){{{MAX_DEPTH}}}"


def parse_toml(text: str, path: str | PathLike[str]) -> dict[str, Any]:
    # tomllib's time and memory grow with the square of a dotted key's length.
    if text.count(".") >= MAX_DEPTH and re.search(_LONG_KEY, text):
        raise file_error(path, None, f"is {TOO_DEEP}")
    try:
        settings = tomllib.loads(text)
    except RecursionError as error:
        raise file_error(path, None, f"is {TOO_DEEP}") from error
    except ValueError as error:
        raise file_error(path, None, f"is not valid TOML: {error}") from error
    if is_too_deep(settings):
        raise file_error(path, None, f"is {TOO_DEEP}")
    return settings
