"""The trusted side of judging. It runs in a worker, so that a test that chokes on a result can be killed."""

import sys
import zlib
from typing import NamedTuple

from rewardproof.core.errors import RewardproofError
from rewardproof.rewards.code.extract import Code, extract
from rewardproof.rewards.code.function_tests import run_function_tests
from rewardproof.rewards.code.problem import BrokenProblemError, Problem
from rewardproof.rewards.code.progress import Progress
from rewardproof.rewards.code.stdin_tests import run_stdin_tests
from rewardproof.sandbox.cpp import NoCompilerError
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
        problem, reply, language, seed = submission
        if len(reply) > _LONGEST_REPLY:
            return Progress("format", 0, f"the reply is over {_LONGEST_REPLY:,} characters long")
        if (code := extract(reply, problem, language)) is None:
            return Progress("format", 0, "the reply holds no code")
        if code.language == "cpp" and problem.style != "stdin":
            return Progress("format", 0, "function tests need Python, and the reply is C++")
        # Random tests differ from one reply to the next, so that a policy cannot learn them.
        own_seed = zlib.crc32(reply.encode(errors="replace"), seed & 0xFFFFFFFF)
        try:
            return self._run(problem, code, own_seed)
        except CompileError as error:
            return Progress("format", 0, f"it does not compile: {error}")
        except NoCompilerError as error:
            # A policy that chose C++ for itself must not be able to reach `unscored`.
            return Progress("format" if code.language == "cpp" and not language else "unscored", 0, str(error))
        except (BrokenProblemError, RewardproofError) as error:
            return Progress("unscored", 0, f"the problem cannot be judged: {error}")
        except ServerLostError:
            self._sandbox.close()  # the caller tries again, and gets a new server
            raise

    def _run(self, problem: Problem, code: Code, seed: int) -> Progress:
        if problem.style == "stdin":
            return run_stdin_tests(self._sandbox, problem, code)
        return run_function_tests(self._sandbox, problem, code, seed)
