"""Run function tests here, on the trusted side, with the candidate's functions behind a channel."""

from collections.abc import Callable

from rewardproof.core.errors import RewardproofError, describe
from rewardproof.rewards.code.asserts import Asserts
from rewardproof.rewards.code.compare import same_value
from rewardproof.rewards.code.extract import Code
from rewardproof.rewards.code.problem import BrokenProblemError, Problem, Test
from rewardproof.rewards.code.progress import Progress, failure, success
from rewardproof.sandbox import remote
from rewardproof.sandbox.process import Caps, ServerLostError
from rewardproof.sandbox.programs import CompileError, Sandbox
from rewardproof.sandbox.remote import CandidateLost, FromCandidate, Remote


def run_function_tests(sandbox: Sandbox, problem: Problem, code: Code, seed: int) -> Progress:
    asserts = Asserts(problem, seed) if problem.style == "asserts" else None
    caps = Caps(problem.time_limit_s, problem.memory_mb, laps=len(problem.tests))
    shared = asserts.classes if asserts else {}
    passed, reason = 0, None
    with remote.load(sandbox, code.sources, caps, shared, conveniences=asserts is None) as candidate:
        run = asserts.bound_to(candidate) if asserts else lambda test: _call(candidate, problem, test)
        for test in problem.tests:
            reason = _failure_of(run, test, candidate)
            candidate.process.lap()
            if reason or candidate.process.exceeded:
                break
            passed += 1
    ending = candidate.process.finish()
    if candidate.compile_error is not None:
        raise CompileError(candidate.compile_error)
    if not candidate.requests:
        fault = f"fail before they call the code: {reason}" if reason else "never call the code"
        raise BrokenProblemError(f"its tests {fault}")
    if ending.exceeded or reason:
        return failure(problem, min(passed, len(problem.tests) - 1), ending, reason or "", ending.cpu_seconds)
    return success(problem, ending.cpu_seconds)


def _failure_of(run: Callable[[Test], None], test: Test, candidate: Remote) -> str | None:
    """Why the test fails, or None if it passes."""
    try:
        run(test)
    except (BrokenProblemError, RewardproofError, ServerLostError):
        raise
    except CandidateLost:
        pass
    except (Exception, SystemExit) as error:
        if isinstance(error, FromCandidate):
            return candidate.lost or f"it raised {vars(error)['description']}"
        if isinstance(error, MemoryError):
            candidate.process.exceeded = "output"
        if not candidate.requests:
            return describe(error)
        # Never the error's message, which may give the expected value away.
        kind = "" if type(error) is AssertionError else f" ({type(error).__name__})"
        return candidate.lost or f"wrong result{kind}"
    return candidate.lost


def _call(candidate: Remote, problem: Problem, test: Test) -> None:
    """Run an input/output pair, and fail as an assert would."""
    changes = []
    candidate.inspect = lambda _result, _arguments, changed: changes.append(changed)
    result = candidate.call(problem.entry_point or "", test.given, {})
    if result is None and test.expected not in (None, [None]) and test.given and isinstance(test.given[0], list):
        result = (changes[0] or test.given)[0]  # a procedure, whose answer is its first argument
    accepted = [test.expected]
    if problem.boxed_results and isinstance(test.expected, list) and len(test.expected) == 1:
        accepted += test.expected
    if not any(same_value(result, expected, problem) for expected in accepted):
        raise AssertionError
