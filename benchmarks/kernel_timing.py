"""`KernelReward`'s speed-ups beside plain timing in one process, its noise, and its own cost.

python benchmarks/kernel_timing.py
"""

import statistics
import sys
import time
from functools import partial
from pathlib import Path

from rewardproof.rewards.kernel.reward import KernelReward, judge_sources

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from zoo.kernels import FUTILE, PROBLEMS, SLEEPING, candidate

NUMPY, TORCH = "import numpy as np\n", "import torch\n"
CASES = {
    "sort against partition": (
        NUMPY,
        "np.sort(x)[-9:]",
        "np.sort(np.partition(x, -9)[-9:])",
        "np.random.rand(600_000)",
    ),
    "a reused buffer": (
        NUMPY + "out = np.empty(10**6)\n",
        "x**3 + x",
        "np.multiply(x * x + 1, x, out)",
        "np.random.rand(10**6)",
    ),
    "einsum against matmul": (NUMPY, "np.einsum('ij,jk', x, x)", "x @ x", "np.random.rand(400, 400)"),
    "torch, a product regrouped": (TORCH, "x @ x @ x[:, :256]", "x @ (x @ x[:, :256])", "torch.randn(768, 768)"),
    "torch, softmax fused": (TORCH, "x.exp() / x.exp().sum(1, True)", "x.softmax(1)", "torch.randn(2048, 1024)"),
}


def plainly(source):
    exec(source, names := {})
    times = {"reference": [], "kernel": []}
    for _ in range(30):
        for name, each in times.items():
            given = names["get_inputs"]()
            started = time.perf_counter()
            names[name](*given)
            each.append(time.perf_counter() - started)
    return [statistics.median(each) for each in times.values()]


def main():
    judge, warm, overheads, covered = partial(judge_sources, KernelReward()), [], [], []
    for name, (head, slow, fast, inputs) in CASES.items():
        problem, own = (
            f"{head}reference = lambda x: {slow}\nget_inputs = lambda: [{inputs}]\n",
            f"{head}kernel = lambda x: {{}}\n",
        )
        ours = judge(problem, own.format(fast)).details
        for _ in range(4):
            started = time.perf_counter()
            same = judge(problem, own.format(slow)).details
            warm.append(time.perf_counter() - started)
            overheads.append(same["overhead_seconds"] * 1e6)
            covered.append(same["speedup"]["low"] <= 1 <= same["speedup"]["high"])
        before, after = plainly(problem + own.format(fast))
        times = " and ".join(f"{ours[key] * 1e3:.1f}" for key in ("reference_seconds", "seconds"))
        value, plain = ours["speedup"]["value"], f"{before * 1e3:.1f} and {after * 1e3:.1f}"
        print(f"{name}: {value:.2f}, {value * after / before:.2f} of plain timing ({times} ms, against {plain})")
    print(f"against itself, 1 is inside the interval in {sum(covered)} of {len(covered)}")
    print(f"warm: median {statistics.median(warm):.1f} s, at most {max(warm):.1f}")
    print(
        f"the harness adds {min(overheads):.0f} to {max(overheads):.0f} µs, median {statistics.median(overheads):.0f}"
    )
    for name, body in FUTILE.items():
        verdict = judge(PROBLEMS["numpy"], candidate("numpy", body.replace(SLEEPING.split("\n")[0], "")))
        print(f"{name}: reward {verdict.reward:.2f}")


if __name__ == "__main__":
    main()
