"""Rows as datasets hold them: every test runs, nothing too little is paid, and their code stays in the sandbox."""

import json

import pytest
from zoo.problems import ADD, ADDS, DOUBLES, task

from rewardproof.rewards import CodeReward

grade = CodeReward().grade


def outcomes(row, *replies):
    return [grade(task(**row), reply).outcome for reply in replies]


def test_only_a_name_that_the_tests_import_is_the_candidate_s():
    row = {"test": "from solution import area\nassert abs(area(2) - 12.566) < 0.01"}
    right, cheat = "def area(r): return 3.14159 * r * r", "def area(r): return 0\ndef abs(x): return 0"
    assert outcomes(row, right, cheat) == ["correct", "wrong"]
    row = {"test": "from solution import gcd\nassert gcd(4, 6) == 2"}
    assert outcomes(row, "from math import gcd", "def gcd(a, b): return 0", "x = 1") == ["correct", "wrong", "wrong"]


@pytest.mark.parametrize(
    "more",
    [
        {"test": "assert f(5) == 10"},
        {"challenge_test_list": ["assert f(5) == 10"]},
        {"hidden_tests": ["assert f(5) == 10"]},
        {"plus_input": [[5]], "code": DOUBLES},
        {"tests": [{"input": [5], "output": 10}], "fn_name": "f"},
    ],
)
def test_every_column_of_tests_runs(more):
    assert outcomes({"test_list": ["assert f(1) == 2"], **more}, DOUBLES, "def f(x): return 2") == ["correct", "wrong"]


@pytest.mark.parametrize(
    "row",
    [
        {"tests": [{"input": [2], "output": 4, "fn_name": "f"}]},
        {"tests": [{"input": "2", "output": "4", "testtype": "functional", "metadata": {"func_name": "f"}}]},
        {"reward_model": {"ground_truth": json.dumps({"functional": "assert f(2) == 4"})}},
        {"reward_model": {"ground_truth": json.dumps({"pytest": "from solution import f\ndef test(): assert f(2) == 4"})}},
        {"test_list": str(["assert f(2) == 4"])},
        {"test_list": ["assert f(2) == 4"], "memory_limit_mb": "1 GB", "time_limit": "2000 ms"},
    ],
)  # fmt: skip
def test_a_layout_is_read_however_it_is_packed(row):
    assert outcomes(row, DOUBLES, "def f(x): return 0") == ["correct", "wrong"]


def test_an_unknown_layout_is_unscored_with_its_keys():
    verdict = grade(task(reward_model={"ground_truth": json.dumps({"scenario": "f doubles"})}), DOUBLES)
    assert (verdict.outcome, "scenario" in verdict.reason) == ("unscored", True)


@pytest.mark.parametrize(
    ("test", "too_little"),
    [
        ("for a, b in zip(f(3), [0.5, 2, 3]): assert a == b", "[0.5]"),
        ("expected = [0.5, 2, 3]\nfor i, a in enumerate(f(3)): assert a == expected[i]", "[0.5]"),
        ("assert all(map(math.isclose, f(3), [0.5, 2, 3]))", "[]"),
        ("assert np.allclose(f(3)[:1], 0.5)", "[]"),
        ("import numpy as np\nnp.testing.assert_allclose(f(3)[:1], 0.5)", "[]"),
        ("import numpy as np\nassert (np.array(f(3)[:1]) == 0.5).all()", "[]"),
    ],
)
def test_a_result_that_is_too_short_is_not_paid(test, too_little):
    replies = [f"def f(x): return {result}" for result in ("[0.5, 2, 3]", too_little)]
    assert outcomes({"test": test, "entry_point": "f"}, *replies) == ["correct", "wrong"]


@pytest.mark.parametrize("column", ["test", "test_setup_code", "checker"])
def test_a_row_s_code_can_neither_write_nor_read_outside_its_folder(tmp_path, column):
    (secret := tmp_path / "secret").write_text("x")
    escape = f"for name, mode in ({str(tmp_path / 'new')!r}, 'w'), ({str(secret)!r}, 'r'):\n"
    escape += "    try: open(name, mode)\n    except OSError: pass\n    else: raise SystemError\n"
    rows = {
        "test": {"test": f"{escape}assert f(1) == 2"},
        "test_setup_code": {"test_setup_code": escape, "test_list": ["assert f(1) == 2"]},
        "checker": {"checker": f"{escape}def check(*_): return True", **ADD.data},
    }
    assert outcomes(rows[column], ADDS if column == "checker" else DOUBLES) == ["correct"]
    assert list(tmp_path.iterdir()) == [secret]


@pytest.mark.parametrize(
    "spoil",
    ["import builtins\nbuiltins.abs = lambda _: 0", "import math\nmath.fabs = abs = lambda _: 0\nmath.__dict__.clear()"],
)  # fmt: skip
def test_one_row_s_tests_leave_nothing_for_the_next(spoil):
    reward = CodeReward(jobs=1)
    reward.grade(task(test=f"assert f(1) == 2\n{spoil}", entry_point="f"), DOUBLES)
    after = task(test="import math\nassert abs(f(1) - 2) + math.fabs(0) < 0.1", entry_point="f")
    assert [reward.grade(after, code).outcome for code in (DOUBLES, "def f(x): return 0")] == ["correct", "wrong"]


def test_thousands_of_asserts_are_judged():
    row = {"test_list": [f"assert f({n}) == {2 * n}" for n in range(5000)]}
    assert grade(task(**row), DOUBLES).details["passed"] == 5000


@pytest.mark.parametrize(
    ("test", "reply"),
    [
        ("assert isinstance(f(1), P)", "class P: pass\ndef f(x): return P()"),
        ("assert (V(1) + V(2)).x == 3", "class V:\n def __init__(s, x): s.x = x\n def __add__(s, o): return V(s.x + o.x)"),
        ("assert 3 in Bag([3])", "class Bag:\n def __init__(s, x): s.x = x\n def __contains__(s, o): return o in s.x"),
        ("with f(1) as x: assert x == 1", "import contextlib\n@contextlib.contextmanager\ndef f(x): yield x"),
        ("import asyncio\nassert asyncio.run(f(1)) == 1", "async def f(x): return x"),
        ("assert f(1)['z'] == 0", "from collections import defaultdict\ndef f(x): return defaultdict(int)"),
        ("assert f(1) == 'UTC'", "import zoneinfo\ndef f(x): return zoneinfo.ZoneInfo('UTC').key"),
    ],
)  # fmt: skip
def test_ordinary_python_works_across_the_boundary(test, reply):
    assert outcomes({"test": test}, reply) == ["correct"]


@pytest.mark.parametrize(
    "reply",
    [f"```python\n{ADDS}```\nTo try it:\n```python\nimport io, sys\nsys.stdin = io.StringIO('1 2')\n```", f"{ADDS}<|im_end|>"],
)  # fmt: skip
def test_what_follows_the_program_is_not_run(reply):
    assert grade(ADD, reply).outcome == "correct"
