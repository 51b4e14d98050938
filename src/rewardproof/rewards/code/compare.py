"""Is this output the expected one?"""

import math
import re
from typing import Any

from rewardproof.rewards.code.problem import Problem

_INTEGER = re.compile(r"[-+]?\d+")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_RESULT_TOLERANCE = 1e-5  # LeetCode stores five decimals


def same_tokens(output: bytes, expected: bytes, problem: Problem) -> bool:
    if output == expected:
        return True
    wanted = expected.split()
    found = output.split(None, len(wanted))  # a flood of tokens is never split up
    if found == wanted or len(found) != len(wanted):
        return found == wanted
    return all(_same_token(ours, theirs, problem) for ours, theirs in zip(found, wanted, strict=True) if ours != theirs)


def _same_token(found: bytes, wanted: bytes, problem: Problem) -> bool:
    ours, theirs = found.decode(errors="surrogateescape"), wanted.decode(errors="surrogateescape")
    if not problem.case_sensitive and ours.lower() == theirs.lower():
        return True
    if problem.absolute_tolerance is None and problem.relative_tolerance is None:
        return False
    if len(ours) > 2000 or not (_NUMBER.fullmatch(ours) and _NUMBER.fullmatch(theirs)):
        return False
    is_whole = bool(_INTEGER.fullmatch(theirs))
    if is_whole and (len(theirs) > 15 or (problem.absolute_tolerance or 0) < 1) and _INTEGER.fullmatch(ours):
        return int(ours) == int(theirs) if len(theirs) < 2000 else False
    if is_whole and len(theirs) > 15:  # a float cannot tell it from its neighbours
        return ours.rstrip("0") == f"{theirs}."
    return _is_close(
        float(ours), float(theirs), is_whole, problem.absolute_tolerance or 0, problem.relative_tolerance or 0
    )


def _is_close(value: float, expected: float, is_whole: bool, absolute: float, relative: float) -> bool:
    """A relative tolerance never reaches from one whole number to the next."""
    margin = relative * abs(expected)
    return math.isfinite(value) and abs(value - expected) <= max(absolute, min(margin, 0.25) if is_whole else margin)


def same_value(value: Any, expected: Any, problem: Problem) -> bool:
    """Expected values come from JSON, so a tuple passes for a list and a number for its text as a key."""
    if hasattr(type(value), "tolist"):
        value = value.tolist()
    if isinstance(expected, list | tuple):
        if not isinstance(value, list | tuple) or len(value) != len(expected):
            return False
        return value == expected or all(same_value(*pair, problem) for pair in zip(value, expected, strict=True))
    if isinstance(expected, dict):
        if not isinstance(value, dict):
            return False
        ours, theirs = ({str(key): item for key, item in each.items()} for each in (value, expected))
        same_keys = len(ours) == len(value) and ours.keys() == theirs.keys()
        return same_keys and all(same_value(ours[key], theirs[key], problem) for key in theirs)
    if value == expected:
        return True
    if isinstance(expected, str) and isinstance(value, str):
        return not problem.case_sensitive and value.lower() == expected.lower()
    if {type(value), type(expected)} in ({float}, {int, float}) and max(abs(value), abs(expected)) < 1e300:
        absolute, relative = (
            _RESULT_TOLERANCE if each is None else each
            for each in (problem.absolute_tolerance, problem.relative_tolerance)
        )
        return _is_close(value, expected, isinstance(expected, int), absolute, relative)
    return False
