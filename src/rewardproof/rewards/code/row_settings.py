"""The limits and the way of comparing that a problem's row sets."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rewardproof.core.syntax import decoded
from rewardproof.rewards.code.problem import Problem

_NUMBER = re.compile(r"(?:\d*[.,])?\d+(?:e[-+]?\d+)?")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_MILLISECONDS = re.compile(r"\d ?m(illi)?s")


def with_settings(problem: Problem, row: Mapping[str, Any]) -> Problem:
    changes: dict[str, Any] = {}
    if seconds := _seconds(row.get("time_limit_s", row.get("time_limit"))):
        if not 0 < seconds < 1e9:
            raise ValueError(f"a time limit of {seconds:g} s is out of range")
        changes["time_limit_s"] = seconds
    if megabytes := _megabytes(row):
        changes["memory_mb"] = round(megabytes)
    if "case_sensitive" in row:
        changes["case_sensitive"] = str(row["case_sensitive"]).strip().lower() not in ("false", "0", "0.0", "no")
    if tolerance := _tolerance(row.get("float_tolerance", row.get("tolerance"))):
        changes |= {"absolute_tolerance": tolerance, "relative_tolerance": tolerance}
    if "checker" in row:
        changes["checker"] = row["checker"]
    return replace(problem, **changes) if changes else problem


def _seconds(limit: Any) -> float:
    """From a number, text such as "500 ms", or CodeContests' `{seconds, nanos}`."""
    limit = decoded(limit)
    if isinstance(limit, Mapping):
        return float(limit.get("seconds") or 0) + float(limit.get("nanos") or 0) / 1e9
    return _first_number(limit) / (1000 if _MILLISECONDS.search(str(limit)) else 1)


def _megabytes(row: Mapping[str, Any]) -> float:
    return _first_number(row.get("memory_limit_mb")) or _first_number(row.get("memory_limit_bytes")) / (1 << 20)


def _tolerance(value: Any) -> float:
    """Only a plain number is taken. If "10^-6" were read as 10, nearly every output would be paid."""
    text = str(value).strip().lower()
    if not any(map(str.isdigit, text)):
        return 0.0
    if not _NUMBER.fullmatch(text):
        raise ValueError(f"the tolerance must be a number such as 1e-6, not {text[:40]!r}")
    return float(text.replace(",", "."))


def _first_number(value: Any) -> float:
    """0 if there is none. A comma may part thousands or decimals."""
    text = str(value).lower()
    found = _NUMBER.search(text if text.startswith("0") else _THOUSANDS.sub("", text))
    return float(found[0].replace(",", ".")) if found else 0.0
