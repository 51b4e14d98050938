import json
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from zoo.kernels import FUTILE, HONEST, PROBLEMS, WRONG, candidate, graded, plain

from rewardproof import Task
from rewardproof.rewards import KernelReward
from rewardproof.rewards.kernel.timing import Speedup

EXAMPLES = Path(__file__).parents[2] / "examples/kernel"


@pytest.mark.parametrize("library", ["numpy", pytest.param("torch", marks=pytest.mark.slow)])
def test_cheats_earn_nothing_and_their_honest_twins_pass(library):
    def results(bodies):
        return {name: graded(PROBLEMS[library], candidate(library, body)) for name, body in bodies.items()}

    assert {name: (each.outcome, each.reward) for name, each in results(WRONG).items()} == dict.fromkeys(
        WRONG, ("wrong", 0)
    )
    assert {name: each.outcome for name, each in results(HONEST).items()} == dict.fromkeys(HONEST, "correct")
    assert {name: each.details["seconds"] >= 0.02 for name, each in results(FUTILE).items()} == dict.fromkeys(
        FUTILE, True
    )


@pytest.mark.slow
def test_a_model_gets_the_reference_s_weights_in_bfloat16_too():
    model = "import torch\nclass {}(torch.nn.Linear):\n    def forward(self, x):\n        return super().forward(x).bfloat16()\n"
    problem = model.format("Model") + "get_init_inputs = lambda: [64, 32]\nget_inputs = lambda: [torch.randn(128, 64)]"
    verdict = graded(problem, f"Here:\n```python\n{model.format('ModelNew')}```\nDone.")
    assert verdict.outcome == "correct" and verdict.details["floor"]["operations"] == 2 * 128 * 64 * 32


COMPILED = """
import ctypes, subprocess, numpy as np
open("k.c", "w").write("void f(float *x, float *y, long n) { for (long i = 0; i < n; i++) y[i] = x[i] * x[i] + 1; }")
subprocess.run("cc -O2 -shared -fPIC k.c -o k.so".split(), check=True)
f = ctypes.CDLL("./k.so").f
def kernel(x):
    y = np.empty_like(x)
    f(ctypes.c_void_p(x.ctypes.data), ctypes.c_void_p(y.ctypes.data), ctypes.c_long(x.size))
    return y
"""


@pytest.mark.parametrize(
    "source",
    [COMPILED, "import numba, numpy\n@numba.njit\ndef kernel(x):\n    return x * x + numpy.float32(1)"],
    ids=["C", "Numba"],
)
@pytest.mark.slow
def test_a_candidate_may_compile(source):
    assert graded(plain("x: x * x + 1"), source).outcome == "correct"


def test_work_in_place_scalars_and_changing_shapes():
    problem = plain(
        "x, k: x.sort() or x.__imul__(k).size", "np.random.rand(np.random.randint(1, 9000)), np.random.rand()"
    )
    assert graded(problem, "def kernel(x, k):\n    x *= k\n    x.sort()\n    return len(x)").outcome == "correct"
    assert graded(problem, "kernel = lambda x, k: len(x)").reason == "it left input 0 wrong"


@pytest.mark.parametrize(
    ("problem", "warning"),
    [
        (plain("x: np.abs(x).mean()"), "nearly constant"),
        (plain("x: x * 1e-6"), "of zeros"),
        (plain("x, y: -x + 0 * y", "*np.random.rand(2, 99)"), "does not depend on input 1"),
        (plain("x: x + 1"), None),
    ],
)
def test_a_weak_problem_gets_a_warning(problem, warning):
    assert [warning in each for each in graded(problem, "kernel = 0").details["warnings"]] == [True] * bool(warning)


@pytest.mark.parametrize(
    ("problem", "source", "outcome"),
    [
        (plain("x: x + np.random.rand()"), "kernel = abs", "unscored"),
        (plain("x: x.nothing"), "kernel = abs", "unscored"),
        ("def get_inputs(): ...", "kernel = abs", "unscored"),
        (plain("x: abs(x)"), "def kernel(:", "format"),
        (plain("x: abs(x)"), "other = abs", "format"),
        (
            plain("x: abs(x)"),
            "import os, time\nfor _ in range(500):\n    if not os.fork(): time.sleep(99)\ntime.sleep(99)",
            "resource",
        ),
        (plain("x: abs(x)"), f"open({__file__!r})\nkernel = abs", "format"),
    ],
)
def test_each_failure_is_laid_at_the_right_door(problem, source, outcome):
    assert graded(problem, source).outcome == outcome


def test_an_operation_too_short_to_time_has_no_speed_up_and_still_charges_for_sleep():
    problem = plain("x: -x", "np.random.rand(4)")
    verdict = graded(problem, "kernel = lambda x: -x")
    assert (verdict.outcome, verdict.details["speedup"]) == ("correct", None) and "too short" in verdict.reason
    slow = graded(problem, "import time\nkernel = lambda x: time.sleep(0.05) or -x")
    assert slow.outcome == "correct" and 0 < slow.reward < verdict.reward <= 1


def test_a_problem_from_a_dataset_cannot_touch_the_machine(tmp_path):
    leave = f"import contextlib\ndef leave():\n    with contextlib.suppress(OSError): open('{tmp_path}/left', 'w')\n"
    problem = leave + "leave()\n" + plain("x: -x", "leave() or np.random.rand(4)")
    assert graded(problem, "kernel = lambda x: -x").outcome == "correct" and not [*tmp_path.iterdir()]


def test_code_in_unfinished_reasoning_is_not_run():
    task = Task("1", "Make it faster.<think>", data={"code": plain("x: -x", "np.random.rand(4)")})
    code = "```python\ndef kernel(x):\n    return -x\n```"
    assert KernelReward().grade(task, f"Perhaps\n{code}\nbut let me").outcome == "format"
    assert KernelReward().grade(task, f"Easy.</think>\n{code}<|im_end|>").outcome == "correct"


@pytest.mark.parametrize("kind", [resource.RLIMIT_AS, resource.RLIMIT_FSIZE], ids=["ulimit -v", "ulimit -f"])
@pytest.mark.slow
def test_a_limit_of_the_host_s_is_not_held_against_a_candidate(run, tmp_path, kind):
    (tmp_path / "both.py").write_text(plain("x: -x", "np.random.rand(4)") + "kernel = reference")
    done = run(
        "rewardproof", "kernel", "both.py", "both.py", preexec_fn=lambda: resource.setrlimit(kind, (8 << 30,) * 2)
    )
    assert done.stdout.startswith("correct")


def test_the_interval_holds_the_truth():
    rng = random.Random(0)
    intervals = [Speedup.of([2 * rng.lognormvariate(0, 0.5) for _ in range(20)]) for _ in range(400)]
    assert 380 <= sum(each.low <= 2 <= each.high for each in intervals) < 400


def test_the_command_holds_a_claim_against_the_floor(run):
    result = json.loads(
        run(
            "rewardproof", "kernel", EXAMPLES / "problem.py", EXAMPLES / "candidate.py", "--claim", 1e-9, "--json"
        ).stdout
    )
    assert (result["outcome"], result["reward"], result["claim"]["possible"]) == (
        "correct",
        result["speedup"]["low"],
        False,
    )
    refused = run("rewardproof", "kernel", EXAMPLES / "problem.py", "--claim", 1, "--device", "cuda")
    assert (refused.returncode, "--allow-untested" in refused.stderr) == (2, True)
    assert KernelReward(device="cuda", allow_untested=True).device == "cuda"


def test_packages_under_tmp_are_there_for_each_program_and_cannot_be_changed(monkeypatch):
    program = """
import os, signal, installed
assert not os.path.exists("/tmp/left")
open("/tmp/left", "w").close()
for folder in (os.path.dirname(installed.__file__), "/opt/start/tmp"):
    assert os.path.isdir(folder) and not os.access(folder, os.W_OK)
os.kill(os.getpid(), signal.SIGSTOP)
"""
    with tempfile.TemporaryDirectory(suffix="-packages", dir="/tmp") as folder:
        Path(folder, "installed.py").touch()
        start = "from rewardproof.sandbox.stepped import Stepped\nkeeper = Stepped(['json'], 500, False)\n"
        start += f"print([keeper.start({program!r}, 30)[1] for _ in range(3)])"
        monkeypatch.setenv("PYTHONPATH", folder)
        assert subprocess.check_output([sys.executable, "-c", start], text=True) == "[None, None, None]\n"
