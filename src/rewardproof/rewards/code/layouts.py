"""Read a problem from a row of HumanEval, MBPP, EvalPlus, KodCode, APPS, LiveCodeBench, verl and their like."""

import json
import math
import re
import textwrap
import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rewardproof.core.cells import without_numpy
from rewardproof.core.errors import describe
from rewardproof.core.syntax import decoded
from rewardproof.core.tables import column_key
from rewardproof.rewards.code.cases import Case, call_test, function_in, stdin_test
from rewardproof.rewards.code.columns import TEST_COLUMNS, Found
from rewardproof.rewards.code.problem import GUARD, BrokenProblemError, Problem, Test, shortest_first
from rewardproof.rewards.code.row_settings import with_settings

__all__ = ["TEST_COLUMNS", "read_problem"]

_DEFINITION = re.compile(r"^(?:def|class) +(\w+)", re.MULTILINE)
_METHOD = re.compile(r"^\s+def (?!__)(\w+)\(self", re.MULTILINE)
_CODE_LINE = re.compile(r"^(def|class|import|from) \w|^@|^\w+ = ", re.MULTILINE)
_SETUP_COLUMNS = ("test_imports", "test_setup_code", "test_setup")
_REFERENCE_COLUMNS = ("canonical_solution", "code", "solution")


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
        found = Found()
        found.add_row({name: value for name, value in cells if value not in (None, "")})
        row = {name: value for each in reversed(found.rows) for name, value in each.items() if value not in (None, "")}
        return with_settings(_problem(found, row), row)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError, zlib.error) as error:
        raise BrokenProblemError(f"its tests cannot be read ({describe(error)})") from error


def _plain(value: Any) -> Any:
    """A cell as JSON would give it. pandas gives arrays for lists, and NaN or NA for nothing."""
    if isinstance(value, dict):
        return {key: without_numpy(item) for key, item in value.items()}
    value = without_numpy(value)
    is_missing = type(value).__name__ == "NAType" or (isinstance(value, float) and math.isnan(value))
    return None if is_missing else value


def _problem(found: Found, row: Mapping[str, Any]) -> Problem:
    """The tests of all its columns together."""
    has_python = any(found.scripts) or bool(found.inputs)
    if not has_python and not found.cases and found.unread:
        raise ValueError(found.unread[0])
    if not has_python and not found.cases and not found.columns:
        raise BrokenProblemError("it has no tests; looked for tests, test, test_list, input_output and others")
    named = [(str(case.fields.get("name") or place), case) for place, case in enumerate(found.cases, 1)]
    functions = [_function_of(case, row) for case in found.cases]
    if None in functions and (has_python or any(functions)):
        raise BrokenProblemError("some of its tests are on standard input, and others call a function")
    if not has_python and not any(functions):
        return Problem("stdin", shortest_first([stdin_test(name, case) for name, case in named]))
    calls = [call_test(name, case) for name, case in named]
    is_boxed = any(case.is_boxed for case in found.cases)
    if not has_python and len({*functions}) == 1:
        return Problem("calls", shortest_first(calls, keep_order_in_tier=True), functions[0], boxed_results=is_boxed)
    pairs = [
        f"assert {GUARD}.returns({function}, {json.dumps([test.given, test.expected])!r})"
        for function, test in zip(functions, calls, strict=True)
    ]
    problem = _in_python(row, [*found.scripts, pairs], found.inputs)
    if not pairs:
        return problem
    return replace(problem, boxed_results=is_boxed, solution_names=problem.solution_names | {*map(str, functions)})


def _function_of(case: Case, row: Mapping[str, Any]) -> str | None:
    if case.type.startswith("stdin"):
        return None
    function = case.function or function_in(row)
    if not function and case.says_it_calls:
        function = next(iter(_METHOD.findall(str(row.get("starter_code", "")))), None)
        if not function:
            raise BrokenProblemError("its tests call a function, but no 'fn_name' says which")
    return function.rpartition("().")[2] if function else None


def _in_python(row: Mapping[str, Any], scripts: list[list[str]], inputs: list[Any]) -> Problem:
    sources = [source for pieces in scripts for source in _separable(pieces)]
    # LeetCode rows name a method, as in `Solution().add`, and their prompt holds only imports and helpers.
    owner, _, entry_point = (function_in(row) or "").rpartition("().")
    prompt = str(row.get("prompt", ""))
    is_preamble = owner and re.match(r"\s*(import|from) ", prompt)
    prompt = prompt if is_preamble else _starter(prompt, entry_point)
    reference = ""
    if inputs:
        reference, entry_point = _reference(row, prompt, entry_point, "\n".join(sources))
        is_unordered = any(f"{wrapper}({entry_point}(" in each for each in sources for wrapper in ("set", "sorted"))
        sources += [f"assert {GUARD}.agrees({entry_point}, {json.dumps(each)!r}, {is_unordered})" for each in inputs]
    tests = [Test(str(place), len(source), source) for place, source in enumerate(sources, 1)]
    setup = [decoded(row[column]) for column in _SETUP_COLUMNS if column in row]
    if "test_code" in row or "test_info" in row:  # KodCode's harness puts this before each file
        setup.insert(0, "from solution import *")
    return Problem(
        "asserts",
        shortest_first(tests, keep_order_in_tier=True),
        entry_point or None,
        prompt=prompt,
        setup="\n".join(each if isinstance(each, str) else "\n".join(each) for each in setup).strip(),
        solution_names=frozenset(_DEFINITION.findall(str(row.get("code", "")))),
        reference=reference or _solution(row),
    )


def _separable(pieces: list[str]) -> list[str]:
    """Each assert is a test of its own. Other statements build on each other, and are one test."""
    pieces = [piece for piece in pieces if piece.strip()]
    if all(piece.lstrip().startswith("assert") for piece in pieces):
        return [piece.strip() for piece in pieces]
    text = "\n".join(pieces).lstrip("\r\n")
    return [(textwrap.dedent(text) if text[:1] in " \t" else text).strip()]


def _solution(row: Mapping[str, Any]) -> str:
    return next((row[column] for column in _REFERENCE_COLUMNS if isinstance(row.get(column), str)), "")


def _reference(row: Mapping[str, Any], prompt: str, entry_point: str, tests: str) -> tuple[str, str]:
    """The solution that says what is expected of a bare input, as in EvalPlus, and the function in it to call."""
    solution = _solution(row)
    called = [name for name in _DEFINITION.findall(solution) if f"{name}(" in tests]
    if not solution or not (entry_point or len(called) == 1):
        lacks = "'entry_point'" if solution else "'canonical_solution' to say what is expected"
        raise BrokenProblemError(f"some of its tests are only inputs, and it has no {lacks}")
    return prompt + solution if solution.lstrip("\n")[:1] in " \t" else solution, entry_point or called[0]


def _starter(prompt: str, entry_point: str) -> str:
    """The prompt's Python, without any instructions around it, if it begins the entry point."""
    for part in prompt.split("```"):
        if entry_point and re.search(rf"^def {re.escape(entry_point)}\b", part, re.MULTILINE):
            code = _CODE_LINE.search(part)
            return part[code.start() :] if code else part
    return ""
