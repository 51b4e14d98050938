"""The trusted side of judging. It runs in a worker, so that a checker that chokes on an output can be killed."""

import sys
import zlib
from typing import NamedTuple

from rewardproof.core.errors import RewardproofError
from rewardproof.rewards.code.extract import Code, extract
from rewardproof.rewards.code.function_tests import require_judgeable, run_function_tests
from rewardproof.rewards.code.problem import BrokenProblemError, Problem
from rewardproof.rewards.code.progress import Progress
from rewardproof.rewards.code.stdin_tests import require_checker, run_stdin_tests
from rewardproof.sandbox.cpp import BrokenCompilerError, NoCompilerError
from rewardproof.sandbox.host import lack_of_space
from rewardproof.sandbox.process import ServerLostError
from rewardproof.sandbox.programs import CompileError, Language, Sandbox

_LONGEST_REPLY = 1 << 20


class Submission(NamedTuple):
    problem: Problem
    reply: str
    language: Language | None
    seed: int


class Judge:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        sys.set_int_max_str_digits(100_000)
        sys.setrecursionlimit(10_000)

    def __call__(self, submission: Submission) -> Progress:
        try:
            return self._progress(submission)
        except (BrokenProblemError, RewardproofError) as error:
            return Progress("unscored", 0, f"the problem cannot be judged: {error}")
        except ServerLostError:
            self._sandbox.close()  # the caller tries again, and gets a new server
            raise

    def _progress(self, submission: Submission) -> Progress:
        problem, reply, language, seed = submission
        code = _code(reply, problem, language)
        if isinstance(code, str):
            progress = Progress("format", 0, code)
        else:
            # Random tests differ from one reply to the next, so that a policy cannot learn them.
            progress = self._run(problem, code, language, zlib.crc32(reply.encode(errors="replace"), seed & 0xFFFFFFFF))
        if progress.outcome == "correct":
            return progress
        if isinstance(code, Code) and "No space left" in progress.reason and (cause := lack_of_space()):
            return Progress("unscored", 0, cause)
        if problem.style == "asserts":
            require_judgeable(self._sandbox, problem, has_run=isinstance(code, Code))
        elif problem.style == "stdin" and isinstance(code, str):
            require_checker(self._sandbox, problem)
        return progress

    def _run(self, problem: Problem, code: Code, language: Language | None, seed: int) -> Progress:
        try:
            if problem.style == "stdin":
                return run_stdin_tests(self._sandbox, problem, code)
            return run_function_tests(self._sandbox, problem, code.sources, seed)
        except CompileError as error:
            if code.language == "cpp" and (cause := lack_of_space()):
                return Progress("unscored", 0, cause)
            return Progress("format", 0, f"it does not compile: {error}")
        except NoCompilerError as error:
            # Where no compiler is installed, a policy must not be able to reach `unscored` by choosing C++.
            is_choice = code.language == "cpp" and not language and not isinstance(error, BrokenCompilerError)
            return Progress("format" if is_choice else "unscored", 0, lack_of_space() or str(error))


def _code(reply: str, problem: Problem, language: Language | None) -> Code | str:
    """The program to run, or why there is none."""
    if len(reply) > _LONGEST_REPLY:
        return f"the reply is over {_LONGEST_REPLY:,} characters long"
    if (code := extract(reply, problem, language)) is None:
        return "the reply holds no code"
    if code.language == "cpp" and problem.style != "stdin":
        return "function tests need Python, and the reply is C++"
    return code
