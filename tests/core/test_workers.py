import os
import signal
import subprocess
import time

import pytest
from zoo.processes import eventually, is_running

from rewardproof import RewardproofError
from rewardproof.core.workers import Failure, Limits, Worker

LIMITS = Limits(30)


@pytest.fixture
def worker():
    with Worker() as worker:
        worker.load(
            lambda: lambda code: eval(code, {"os": os, "signal": signal, "subprocess": subprocess, "time": time}), 30
        )
        yield worker


def test_each_failure_takes_only_its_own_place_in_a_batch(worker):
    results = worker.map(
        ["1", "1 / 0", "exit(3)", "os._exit(4)", "os.kill(os.getpid(), 9)", "(x for x in ())", "2"], LIMITS
    )
    kinds = [result.kind if isinstance(result, Failure) else result for result in results]
    assert kinds == [1, "raised", "raised", "died", "died", "raised", 2]


def test_a_timeout_kills_what_the_call_started(worker):
    pid = worker.call("subprocess.Popen(['sleep', '600']).pid", LIMITS)
    assert worker.call("time.sleep(600)", Limits(0.2)).kind == "timeout"
    assert eventually(lambda: not is_running(pid))
    assert worker.call("1", LIMITS) == 1


def test_the_cpu_limit_ends_a_busy_call_and_spares_a_waiting_one(worker):
    limits = Limits(30, cpu_seconds=0.2)
    assert "CPU time" in worker.call("9**9**9**9", limits).detail
    assert worker.call("time.sleep(0.5)", limits) is None


def test_the_cpu_limit_waits_for_the_function_s_own_alarm(worker):
    code = "signal.signal(signal.SIGALRM, lambda *_: 1 / 0), signal.alarm(1), 9**9**9**9"
    assert worker.call(code, Limits(30, cpu_seconds=0.2)).detail.startswith("ZeroDivisionError")


def test_memory_is_capped(worker):
    limits = Limits(30, memory_mb=100)
    assert worker.call("len(bytearray(50 << 20))", limits) == 50 << 20
    assert worker.call("len(bytearray(500 << 20))", limits) == Failure("raised", "MemoryError")


def test_a_reset_forgets_what_calls_changed(worker):
    worker.call("os.environ.setdefault('LEFT', '1')", LIMITS)
    assert worker.call("os.getenv('LEFT')", LIMITS) == "1"
    worker.reset()
    assert worker.call("os.getenv('LEFT')", LIMITS) is None


def test_a_killed_host_is_started_again(worker):
    assert worker.call("os.kill(os.getppid(), 9), os._exit(1)", LIMITS).kind == "died"
    assert worker.call("1", LIMITS) == 1


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: os._exit(5), "status 5"),
        (lambda: time.sleep(600), "still loading"),
    ],
)
def test_a_failed_load_says_why(worker, factory, message):
    with pytest.raises(RewardproofError, match=message):
        worker.load(factory, 2)
