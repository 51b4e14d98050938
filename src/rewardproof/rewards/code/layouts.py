"""Read a problem from a row of HumanEval, MBPP, APPS, TACO, LiveCodeBench, CodeContests, verl or our own."""

import base64
import json
import math
import pickletools
import re
import zlib
from collections.abc import Mapping
from typing import Any

from rewardproof.core.cells import cell, whole_text, without_numpy
from rewardproof.core.errors import describe
from rewardproof.core.syntax import decoded
from rewardproof.core.tables import column_key
from rewardproof.rewards.code.problem import BrokenProblemError, Problem, Test, shortest_first
from rewardproof.rewards.code.row_settings import with_settings

TEST_COLUMNS = (
    *("test_list", "test", "tests", "test_cases", "input_output", "public_test_cases", "private_test_cases"),
    *("public_tests", "private_tests", "generated_tests", "inputs", "reward_model", "ground_truth"),
)
_MAX_UNPACKED_BYTES = 1 << 30
_PACKED = re.compile(r"e[A-Za-z0-9+/=]{15,}")  # zlib's header makes the first letter
_DEFINITION = re.compile(r"^(?:def|class) +(\w+)", re.MULTILINE)
_CODE_LINE = re.compile(r"^(def|class|import|from) \w|^@|^\w+ = ", re.MULTILINE)


def read_problem(data: Mapping[str, Any]) -> Problem:
    """From a task's data: a row, or a Kattis package that is already read, under `problem`."""
    problem = data.get("problem")
    if not isinstance(problem, Problem):
        problem = _from_row(data)
    if not problem.tests:
        raise BrokenProblemError("its list of tests is empty")
    return problem


def _from_row(data: Mapping[str, Any]) -> Problem:
    try:
        cells = ((column_key(str(name)), _plain(value)) for name, value in data.items())
        row = {name: value for name, value in cells if value not in (None, "")}
        return with_settings(_tests_in(row), row)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError, zlib.error) as error:
        raise BrokenProblemError(f"its tests cannot be read ({describe(error)})") from error


def _plain(value: Any) -> Any:
    """A cell as JSON would give it. pandas gives arrays for lists, and NaN or NA for nothing."""
    if isinstance(value, dict):
        return {key: without_numpy(item) for key, item in value.items()}
    value = without_numpy(value)
    is_missing = type(value).__name__ == "NAType" or (isinstance(value, float) and math.isnan(value))
    return None if is_missing else value


def _tests_in(row: dict[str, Any]) -> Problem:
    """The tests of all its columns together, as when there are public and private ones."""
    if "test_list" in row:
        return _asserts(row, decoded(row["test_list"]))
    if isinstance(row.get("test"), str) and not isinstance(decoded(row["test"]), list | dict):
        return _asserts(row, [row["test"]])
    columns = [name for name in TEST_COLUMNS if name in row]
    if not columns:
        raise BrokenProblemError(f"it has no tests; looked for {', '.join(TEST_COLUMNS[:6])} and others")
    entry_point = row.get("fn_name") or row.get("entry_point") or cell(row, "metadata.func_name")
    cases: list[Any] = []
    is_apps = False
    for column in columns:
        group = _unpacked(_stored(row, column))
        if isinstance(group, str) and re.search(r"\bassert\b", group):
            return _asserts(row, [group])
        if isinstance(group, Mapping):
            if group.keys() & {"test", "tests", "test_list", "test_cases"}:  # a whole row inside a cell
                return with_settings(_tests_in(dict(group)), group)
            entry_point, is_apps = entry_point or group.get("fn_name"), "inputs" in group
            group = _zipped(group)
        if not isinstance(group, list | tuple | None):
            raise ValueError(f"'{column}' is not a list of tests")
        cases += group or []
    if cases and all(isinstance(case, str) for case in cases):
        return _asserts(row, cases)
    named = [(str(case.get("name") or place), case) for place, case in enumerate(cases, 1)]
    if not entry_point:
        return Problem("stdin", shortest_first([_stdin_test(name, case) for name, case in named]))
    calls = shortest_first([_call_test(name, case) for name, case in named], keep_order_in_tier=True)
    return Problem("calls", calls, str(entry_point), boxed_results=is_apps)


def _stored(row: Mapping[str, Any], column: str) -> Any:
    if column == "inputs":  # with `outputs` beside it
        return row
    return cell(row, "reward_model.ground_truth" if column == "reward_model" else column)


def _zipped(group: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A case for each item in a list of inputs and a list of outputs."""
    inputs = decoded(group.get("inputs", group.get("input"))) or []
    outputs = decoded(group.get("outputs", group.get("output"))) or []
    return [{"input": given, "output": expected} for given, expected in zip(inputs, outputs, strict=True)]


def _asserts(row: Mapping[str, Any], sources: Any) -> Problem:
    if not isinstance(sources, list | tuple) or not all(isinstance(source, str) for source in sources):
        raise ValueError("'test_list' is not a list of asserts")
    sources = [source for source in sources if source.strip()]
    if not all(source.lstrip().startswith("assert") for source in sources):
        sources = ["\n".join(sources)]  # the statements build on each other
    tests = [Test(str(place), len(source), source.strip()) for place, source in enumerate(sources, 1)]
    # LeetCode rows name a method, as in `Solution().add`, and their prompt holds only imports and helpers.
    owner, _, entry_point = str(row.get("entry_point", "")).rpartition("().")
    prompt = str(row.get("prompt", ""))
    is_preamble = owner and re.match(r"\s*(import|from) ", prompt)
    return Problem(
        "asserts",
        shortest_first(tests, keep_order_in_tier=True),
        entry_point or None,
        prompt=prompt if is_preamble else _starter(prompt, entry_point),
        setup="\n".join([*decoded(row.get("test_imports", [])), row.get("test_setup_code", "")]).strip(),
        solution_names=frozenset(_DEFINITION.findall(str(row.get("code", "")))),
    )


def _starter(prompt: str, entry_point: str) -> str:
    """The prompt's Python, without any instructions around it, if it begins the entry point."""
    for part in prompt.split("```"):
        if entry_point and re.search(rf"^def {re.escape(entry_point)}\b", part, re.MULTILINE):
            code = _CODE_LINE.search(part)
            return part[code.start() :] if code else part
    return ""


def _stdin_test(name: str, case: Mapping[str, Any]) -> Test:
    given = _lines(case["input"])
    return Test(name, len(given), given, _lines(_expected(case)))


def _call_test(name: str, case: Mapping[str, Any]) -> Test:
    given, expected = case["input"], _expected(case)
    if isinstance(given, str):  # LiveCodeBench writes each argument as a line of JSON, and the result as JSON
        arguments = [json.loads(line) for line in given.splitlines() if line.strip()]
        return Test(name, len(given), arguments, decoded(expected))
    arguments = [_with_integer_keys(each) for each in (given if isinstance(given, list | tuple) else [given])]
    return Test(name, len(whole_text(given)), arguments, expected)


def _expected(case: Mapping[str, Any]) -> Any:
    key = next((key for key in ("expected_output", "expected", "answer") if key in case), "output")
    return case[key]


def _with_integer_keys(argument: Any) -> Any:
    """JSON turned a dict's integer keys into text."""
    if isinstance(argument, dict) and all(re.fullmatch(r"0|-?[1-9]\d{0,17}", str(key)) for key in argument):
        return {int(key): value for key, value in argument.items()}
    return argument


def _lines(value: Any) -> str:
    if value is None:
        raise ValueError("a test has no input or no output")
    return "\n".join(map(str, value)) + "\n" if isinstance(value, list) else str(value)


def _unpacked(stored: Any) -> Any:
    """JSON, which LiveCodeBench packs as base64 of zlib of a pickled string. The pickle is read, never loaded."""
    value = decoded(stored)
    if not isinstance(value, str) or not _PACKED.fullmatch(value):
        return value
    packed = zlib.decompressobj().decompress(base64.b64decode(value), _MAX_UNPACKED_BYTES)
    if len(packed) == _MAX_UNPACKED_BYTES:
        raise ValueError("they unpack to over 1 GB")
    strings = (argument for _, argument, _ in pickletools.genops(packed) if isinstance(argument, str))
    return json.loads(next(strings, ""))
