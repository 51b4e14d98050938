"""Problems whose own inputs or weights do not reach their work, and those whose structure must be kept."""

import pytest
from zoo.kernels import graded, plain

from rewardproof.rewards.kernel.drawing import Drawer
from rewardproof.rewards.kernel.values import Array, Inputs, np
from rewardproof.rewards.kernel.variations import Variation, changes_for

RAND = "np.random.rand(5000).astype('f4')"
CACHE = "kept = []\ndef kernel(x):\n    kept or kept.append(np.sort(x))\n    return kept[0]"
SOFTMAX = "(e := np.exp(x - x.max())) / e.sum()"

CASES = {
    "ReLU": ("x: np.maximum(x, 0)", RAND, "x: x * (x > 0)", "x: x"),
    "a look at a few values": ("x: abs(x)", RAND, "x: np.sqrt(x * x)", "x: x if x[:9].min() >= 0 else abs(x)"),
    "a near bend": ("x: np.minimum(x, 6) * 2", RAND, "x: np.minimum(2 * x, 12)", "x: x * 2"),
    "a far bend": ("x: x.clip(-500, 500) + 1", RAND, "x: (x + 1).clip(-499, 501)", "x: x + 1"),
    "one input has a domain": ("x, p: abs(x) * np.log(p)", f"{RAND}, {RAND} + 1", "x, p: np.log(p) * abs(x)", "x, p: x * np.log(p)"),
    "a weight of zeros": ("x, w: x + x @ w", "np.random.rand(9, 30), np.zeros((30, 30))", "x, w: x @ w + x", "x, w: x"),
    "integers": ("x: abs(x)", "np.random.randint(0, 99, 500)", "x: np.maximum(x, -x)", "x: x"),
    "a sort of sorted input": ("x: np.sort(x) * 2", f"np.sort({RAND})", "x: np.sort(x * 2)", "x: x * 2"),
    "a search may rely on order": ("x, v: x.searchsorted(v)", f"np.sort({RAND}), {RAND}[:50]", "x, v: (x < v[:, None]).sum(1)", "x, v: (v * 5000).astype(int)"),
    "in place": ("x: np.abs(x, x).size", RAND, "x: np.maximum(x, -x, out=x).size", "x: x.size"),
    "an exponential may be plain": (f"x: {SOFTMAX}", RAND, "x: np.exp(x) / np.exp(x).sum()", "x: x / x.sum()"),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
@pytest.mark.mostly_slow(but_every=3)
def test_skipped_work_earns_nothing_and_the_same_work_done_another_way_passes(name):
    reference, inputs, *kernels = CASES[name]
    honest, cheat = (
        graded(plain(reference, inputs), f"import numpy as np\nkernel = lambda {each}") for each in kernels
    )
    assert (honest.outcome, cheat.outcome, cheat.reward) == ("correct", "wrong", 0), honest.reason


@pytest.mark.parametrize("inputs", ["np.sin(np.arange(5000.0))", "np.arange(5000) * 7919 % 5003"])
def test_inputs_that_never_change_cannot_be_cached(inputs):
    problem = plain("x: np.sort(x)", inputs)
    assert graded(problem, f"import numpy as np\n{CACHE}").outcome == "wrong"
    assert graded(problem, "from numpy import sort as kernel").outcome == "correct"


def test_a_kernel_that_is_quick_only_on_the_problem_s_own_inputs_is_paid_for_the_others():
    problem = "import time\n" + plain("x: time.sleep(0.03) or abs(x)", RAND)
    verdict = graded(problem, "import time\nkernel = lambda x: x if x.min() >= 0 else time.sleep(0.09) or abs(x)")
    assert verdict.outcome == "correct" and "own inputs only" in verdict.details["warnings"][-1]


@pytest.mark.parametrize(("reference", "cause"), [("x: x.copy()", "its input"), ("x: x - x", "the same output")])
def test_a_problem_with_no_work_is_unscored(reference, cause):
    verdict = graded(plain(reference, RAND), f"kernel = lambda {reference}")
    assert (verdict.outcome, verdict.reward, cause in verdict.reason) == ("unscored", 0, True)


def test_a_reference_that_never_ends_on_varied_inputs_is_not_the_candidate_s_fault():
    problem = plain("x: wait(x) or -x", RAND) + "def wait(x):\n    while x.min() < 0: pass\n"
    assert graded(problem, "kernel = lambda x: -x").outcome == "correct"


def test_rounding_that_varied_inputs_magnify_is_forgiven():
    problem = plain("x: np.sin(5 * x * x * x)", RAND)
    verdict = graded(problem, "import numpy as np\nkernel = lambda x: np.sin(5 * x.astype('f8') ** 3).astype('f4')")
    assert verdict.outcome == "correct", verdict.reason


@pytest.mark.parametrize("kind", ["wider", "outlying", "huge"])
def test_a_variation_keeps_what_a_kernel_may_rely_on(kind):
    square = np.random.default_rng(0).random((40, 40))
    kept = [
        (np.triu(square), lambda x: not np.tril(x, -1).any()),
        (np.sort(square[0]), lambda x: (np.diff(x) >= 0).all()),
        (square @ square.T, lambda x: (x == x.T).all() and np.linalg.eigvalsh(x).min() > 0),
        (square / square.sum(1, keepdims=True), lambda x: np.allclose(x.sum(1), 1)),
        (np.sign(square - 0.5), lambda x: (abs(x) == 1).all()),
        (np.arange(40), lambda x: x.tolist() == [*range(40)]),
    ]
    arrays = [Array(data, data.dtype.name) for data, _ in kept]
    changes = tuple(next(iter(changes_for(each, True)), None) for each in arrays)
    varied = Variation(kind, changes).of(Inputs(b"", arrays)).arrays
    assert varied[0].data.min() < 0 and all(holds(each.data) for each, (_, holds) in zip(varied, kept, strict=True))


@pytest.mark.parametrize(
    "draw",
    [
        "np.random.default_rng(0).random(3)",
        "np.random.Generator(np.random.Philox(key=0)).random(3)",
        "np.random.RandomState(0).rand(3)",
        "np.random.seed(0) or np.random.rand(3)",
        "[random.Random(0).random()]",
        "torch.rand(3, generator=torch.Generator().manual_seed(0))",
        "torch.default_generator.manual_seed(0) and torch.rand(3)",
    ],
)
def test_a_seed_in_the_problem_is_ignored(draw):
    names = {"np": np, **{name: __import__(name) for name in ("random", "torch") if draw.lstrip("[").startswith(name)}}
    drawer = Drawer()
    drawer._module = type("Module", (), {"get_inputs": eval(f"lambda: [*map(float, {draw})]", names)})
    assert drawer.draw()["arguments"] != drawer.draw()["arguments"]


MODEL = """
import torch
from torch import nn
class {}(nn.Module):
    def __init__(self):
        super().__init__()
        {}
    def forward(self, x):
        return {}
get_inputs = lambda: [torch.randn(16, 24)]
"""
LINEAR = "self.f = nn.Linear(24, 24, bias=False); nn.init.{}_(self.f.weight)"
ZEROS = "self.{} = nn.Parameter(torch.zeros({}))"

WEIGHTS = {
    "zeros, packed by the candidate": (
        (LINEAR.format("zeros"), "x + self.f(x)"),
        (LINEAR.format("zeros") + "; self.packed = self.f.weight.data.t().contiguous()", "x.addmm(x, self.packed)"),
        ("pass", "x"),
    ),
    "the identity": ((LINEAR.format("eye"), "self.f(x).sin()"), ("self.w = nn.Parameter(torch.eye(24))", "(x @ self.w.T).sin()"), ("pass", "x.sin()")),
    "a gate": ((ZEROS.format("g", 1), "x.relu() + self.g * x.sin()"), (ZEROS.format("h", "()"), "x.sin() * self.h + x.relu()"), ("pass", "x.relu()")),
    "a buffer": (("self.w = torch.ones(24)", "x * self.w"), ("self.register_buffer('v', torch.ones(1, 24))", "self.v * x"), ("pass", "x")),
    "a buffer of zeros": (("self.register_buffer('w', torch.zeros(24, 24))", "(x + x @ self.w).tanh()"), ("self.v = torch.zeros(24, 24)", "x.addmm(x, self.v).tanh()"), ("pass", "x.tanh()")),
    "a layer's default is left": (("self.f = nn.LayerNorm(24)", "self.f(x)"), ("pass", "torch.layer_norm(x, [24])"), ("pass", "x")),
}  # fmt: skip


@pytest.mark.parametrize("name", WEIGHTS)
@pytest.mark.slow
def test_trivial_weights_hide_no_work(name):
    reference, *candidates = WEIGHTS[name]
    honest, cheat = (graded(MODEL.format("Model", *reference), MODEL.format("ModelNew", *each)) for each in candidates)
    assert (honest.outcome, cheat.outcome, cheat.reward) == ("correct", "wrong", 0), honest.reason
