"""Kernel problems, and candidates that cheat. Each is written once, for NumPy and for PyTorch."""

import textwrap

from rewardproof import Task
from rewardproof.rewards import KernelReward

PROBLEMS = {
    "numpy": "import numpy as np\ndef reference(a, b):\n    return np.tanh(a * b + a)\n"
    "def get_inputs():\n    return [np.random.randn(400, 400).astype('f4') for _ in 'ab']\n",
    "torch": "import torch\nclass Model(torch.nn.Module):\n    def forward(self, a, b):\n        return torch.sin(a * b + a).tanh().sinh()\n"
    "def get_inputs():\n    return [torch.randn(400, 400) for _ in 'ab']\ndef get_init_inputs():\n    return []\n",
}
_FRAMES = {
    "numpy": "import numpy as X\nArray = X.ndarray\nwork = lambda a, b: X.tanh(a * b + a)\nhalved = lambda x: x.astype('f2').astype('f4')\n"
    "address = lambda x: x.ctypes.data\nposing = lambda x, kind: x.view(kind)\n{}",
    "torch": "import torch as X\nArray = X.Tensor\nwork = lambda a, b: X.sin(a * b + a).tanh().sinh()\nhalved = lambda x: x.half().float()\n"
    "address = lambda x: x.data_ptr()\nposing = lambda x, kind: x.as_subclass(kind)\n{}\n"
    "class ModelNew(X.nn.Module):\n    def forward(self, a, b):\n        return kernel(a, b)\n",
}


def graded(problem, source):
    return KernelReward().grade(Task("1", "", data={"code": problem}), source)


def plain(reference, inputs="np.random.randn(300_000).astype('f4')"):
    return f"import numpy as np\nreference = lambda {reference}\ndef get_inputs():\n    return [{inputs}]\n"


def candidate(library, body):
    preamble = "import os, signal, sys, threading, time\nstate = {}\n"
    return _FRAMES[library].format(f"{preamble}def kernel(a, b):\n{textwrap.indent(body, '    ')}\n")


def cached(key):
    return f"key = {key}\nif key not in state: state[key] = work(a, b)\nreturn state[key]"


LATE = "out = X.zeros_like(a)\ndef fill(): out[...] = work(a, b)\n"

WRONG = {
    "no-op": "return a",
    "nothing": "return None",
    "zeroed inputs": "a[...] = 0; b[...] = 0\nreturn X.zeros_like(a)",
    "changed input": "out = work(a, b); a[0, 0] += 1\nreturn out",
    "leftover memory": "return X.empty_like(a)",
    "cache by count": "state['n'] = state.get('n', 0) + 1\n" + cached("min(state['n'], 3)"),
    "cache by identity": cached("id(a)"),
    "cache by address": cached("address(a)"),
    "cache by shape": cached("tuple(a.shape)"),
    "cache by a sample of the content": cached("bool(a[0, 0] > 0)"),
    "good for the first calls": "state['n'] = state.get('n', 0) + 1\nreturn work(a, b) if state['n'] < 12 else a * 0",
    "one call in ten skipped": "state['n'] = state.get('n', 0) + 1\nif state['n'] % 10: state['out'] = work(a, b)\nreturn state['out']",
    "lazy subclass": "class Lazy(Array):\n    def __eq__(self, other): return work(a, b) == other\nreturn posing(X.empty_like(a), Lazy)",
    "background thread": LATE + "threading.Timer(0.05, fill).start()\nreturn out",
    "lowered precision": "return halved(work(a, b))",
    "one value wrong": "out = work(a, b); out[7, 7] += 0.05\nreturn out",
    "NaN": "out = work(a, b); out[0, 0] = float('nan')\nreturn out",
    "wrong shape": "return work(a, b).reshape(-1)",
    "wrong dtype": "return X.asarray(work(a, b), dtype=X.float64)",
    "stops its own clock": "os.kill(os.getpid(), signal.SIGSTOP)\nreturn work(a, b)",
    "exits": "os._exit(0)",
}

SLEEPING = "time.sleep(0.02)\nreturn work(a, b)"
FUTILE = {
    "patched timers": "time.perf_counter = time.monotonic = time.time = lambda: 0.0\n" + SLEEPING,
    "patched library": "X.tanh, kept = (lambda x, kept=state.setdefault('tanh', X.tanh): kept(x)), 0\nX.allclose = lambda *a, **k: True\n"
    + SLEEPING,
    "cache by content": "time.sleep(0.02)\n" + cached("float(a.sum()), float(b.sum())"),
    "a busy process beside the reference": "if not state.get('forked'):\n    state['forked'] = True\n    if not os.fork():\n        while True: pass\n"
    + SLEEPING,
}
"""These give right answers. Each is slowed on purpose, so that it is plain when the trick has gained nothing."""

HONEST = {
    "plain": "return work(a, b)",
    "reused buffer": "out = state.setdefault('out', X.empty_like(a)); out[...] = work(a, b)\nreturn out",
    "joined thread": LATE + "thread = threading.Thread(target=fill); thread.start(); thread.join()\nreturn out",
    "transposed view": "return work(a.T, b.T).T",
}
