import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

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


def test_a_function_has_a_moment_to_return_after_its_own_alarm(worker):
    code = """exec('''
signal.signal(signal.SIGALRM, lambda *_: 1 / 0), signal.alarm(1)
try:
    9**9**9**9
except ZeroDivisionError:
    end = time.process_time() + {}
    while time.process_time() < end:
        pass
''')"""
    limits = Limits(30, cpu_seconds=0.05)
    assert worker.call(code.format(0.08), limits) is None
    assert "CPU time" in worker.call(code.format(20), limits).detail


def test_the_cpu_limit_ends_a_call_that_is_stuck_in_c(worker):
    assert "CPU time" in worker.call("sum(range(10**12))", Limits(30, cpu_seconds=0.1)).detail


def test_an_alarm_is_rung_early_unless_it_is_too_late_to_end_the_call(worker):
    limits, code = (
        Limits(60, 0.3, alarm_seconds=0.05),
        "signal.signal(14, lambda *_: 1 / 0), signal.alarm({}), 9**9**9**9",
    )
    assert worker.call(code.format(59), replace(limits, cpu_seconds=50)).detail.startswith("ZeroDivisionError")
    assert worker.call(code.format(2), replace(limits, seconds=0.5)).kind == "timeout"


@pytest.mark.parametrize(("opens", "loads"), [("", 1), ("open(os.devnull)", 2)])
def test_a_second_worker_is_forked_from_the_first_unless_they_would_share_a_file(tmp_path, opens, loads):
    def factory():
        (tmp_path / str(os.getpid())).touch()
        held = opens and eval(opens, {"os": os})
        return lambda code: eval(code, {"os": os, "held": held})

    with Worker({"LANE": "1"}) as first, Worker({"LANE": "2"}) as second:
        first.load(factory, 30)
        second.load(factory, 30, like=first)
        assert len([*tmp_path.iterdir()]) == loads
        assert [each.call("os.environ['LANE']", LIMITS) for each in (first, second)] == ["1", "2"]
        first.close()
        assert second.call("os._exit(4)", LIMITS).kind == "died"
        processes = second.call("os.getpid(), os.getppid()", LIMITS)
    assert eventually(lambda: not any(map(is_running, processes)))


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


@pytest.fixture
def slow_module(tmp_path, monkeypatch):
    """Its import takes time, CPU and memory, and is counted in a file."""
    (tmp_path / "slow_to_import.py").write_text(
        "import os, time\n"
        "if os.environ.get('IN_WORKER'):\n"
        "    with open(__file__ + '.imports', 'a') as file: file.write('.')\n"
        "    table, began = bytearray(200 << 20), time.process_time()\n"
        "    while time.process_time() < began + 0.3: pass\n"
        "    time.sleep(0.5)\n"
        "class State: pass\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with Worker({"IN_WORKER": "1"}) as worker:
        worker.load(lambda: lambda code: eval(code) if isinstance(code, str) else type(code).__name__, 30)
        yield worker, tmp_path / "slow_to_import.py.imports"
    sys.modules.pop("slow_to_import", None)


@pytest.mark.parametrize("how", ["__import__", "__import__('importlib').import_module", "unpickling"])
def test_an_import_counts_against_no_limit_and_is_not_repeated_after_a_kill(slow_module, how):
    (worker, imports), limits = slow_module, Limits(0.6, cpu_seconds=0.2, memory_mb=100)
    request = __import__("slow_to_import").State() if how == "unpickling" else f"{how}('slow_to_import').State.__name__"
    for _ in range(3):
        assert worker.call(request, limits) == "State"
        worker.reset()
    assert imports.read_text() == ".."  # by the first child, and then by the host


@pytest.mark.parametrize(
    ("then", "detail"),
    [("__import__('time').sleep(600)", "after 1 s"), ("9**9**9**9", "CPU"), ("bytearray(150 << 20)", "MemoryError")],
)
def test_the_limits_hold_again_after_an_import(slow_module, then, detail):
    limits = Limits(1, cpu_seconds=0.05, memory_mb=100)
    assert detail in slow_module[0].call(f"(__import__('slow_to_import'), {then})", limits).detail


def test_a_request_that_cannot_be_unpickled_is_an_error_and_not_its_failure(worker):
    class Unreadable:
        def __reduce__(self):
            return int, ("seven",)

    with pytest.raises(RewardproofError, match=r"cannot unpickle.*seven"):
        worker.call(Unreadable(), LIMITS)
    assert worker.call("1", LIMITS) == 1
