"""Tests that are a list of arguments and an expected result."""

from collections.abc import Callable
from typing import Any

from rewardproof.rewards.code.compare import same_value
from rewardproof.rewards.code.problem import Problem
from rewardproof.sandbox.channel.remote import Remote


def runner(problem: Problem, candidate: Remote) -> Callable[[int], None]:
    candidate.accepts_nan = True  # it equals nothing
    function = candidate.mirrors.function(str(problem.entry_point))

    def run(place: int) -> None:
        test = problem.tests[place]
        if not returns(function, test.given, test.expected, problem):
            raise AssertionError

    return run


def returns(function: Callable[..., Any], arguments: list[Any], expected: Any, problem: Problem) -> bool:
    result = function(*arguments)
    if result is None and expected not in (None, [None]) and arguments and isinstance(arguments[0], list):
        result = arguments[0]  # a procedure, whose answer is its first argument
    accepted = [expected]
    if problem.boxed_results and isinstance(expected, list) and len(expected) == 1:
        accepted += expected
    return any(same_value(result, each, problem) for each in accepted)
