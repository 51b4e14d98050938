"""What verl's `ground_truth` is: tests, a short answer, or a record that neither of our rewards understands."""

import re
from collections.abc import Mapping
from numbers import Number
from typing import Any, Literal

from rewardproof.core.cells import without_numpy
from rewardproof.core.references import read_reference
from rewardproof.core.syntax import decoded
from rewardproof.rewards.code.layouts import TEST_COLUMNS

_TEST_CODE = re.compile(
    r"^[ \t]*(?:assert\b.*[(=]|[\w.]{0,80}assert\w+\(|def (?:test|check)\w*\(|class \w+\(.*TestCase)", re.MULTILINE
)
_PACKED = re.compile(r"e[AFJN][A-Za-z0-9+/=]{30,}")  # zlib, in base64
_TESTS = frozenset(TEST_COLUMNS) - {"ground_truth", "reward_model"}


def kind_of(ground_truth: Any, extra_info: Mapping[str, Any]) -> Literal["tests", "answer", "puzzle", "pairs"]:
    """Records with no answer in them are taken for tests, and `CodeReward` names them if they are not."""
    value = without_numpy(ground_truth)
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        value = decoded(value)
    if _holds_tests(value) or any(_holds_tests(decoded(without_numpy(extra_info.get(name)))) for name in _TESTS):
        return "tests"
    if _are_bare_pairs(value):
        return "pairs"
    if isinstance(value, list | tuple) and value and isinstance(value[0], Mapping):
        value = value[0]
    if not isinstance(value, Mapping):
        return "answer"
    if not read_reference(value).answers:
        return "tests" if value else "answer"
    # In Countdown the `target` is in the question, and the answer is a way to reach it from the `numbers`.
    return "puzzle" if "target" in value and value.keys() & {"numbers", "nums"} else "answer"


def _are_bare_pairs(value: Any) -> bool:
    """Whether they may be inputs and outputs. Rows of numbers are a matrix, or points."""
    rows = [without_numpy(row) for row in value] if isinstance(value, list | tuple) else []
    if not rows or not all(isinstance(row, list | tuple) and len(row) == 2 for row in rows):
        return False
    return not all(isinstance(item, Number) for row in rows for item in row)


def _holds_tests(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and _holds_tests(value[0])
    if isinstance(value, Mapping):
        filled = {key: item for key, item in value.items() if item is not None}  # Parquet gives every row all keys
        return bool(filled.keys() & {*_TESTS, "input"}) or any(map(_holds_tests, map(without_numpy, filled.values())))
    return isinstance(value, str) and bool(_TEST_CODE.search(value) or _PACKED.fullmatch(value))
