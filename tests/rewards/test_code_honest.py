"""Honest code of every style must pass."""

import pytest
from human_eval.data import read_problems
from zoo.problems import ADD, ADDS, DOUBLE, DOUBLES, function_task, stdin_task, task

from rewardproof import Task
from rewardproof.rewards import CodeReward

grade = CodeReward().grade
CPP = '#include <cstdio>\nint main() { long a, b; scanf("%ld %ld", &a, &b); printf("%ld", a + b); }\n'
DEEP = "import sys, functools\nsys.setrecursionlimit(10**6)\n@functools.cache\ndef down(n): return n and down(n - 1)\n"

PROGRAMS = {
    "buffer": "import sys\nprint(sum(map(int, sys.stdin.buffer.readline().split())))",
    "descriptor": "print(sum(map(int, open(0).read().split())))",
    "device": "print(sum(map(int, open('/dev/stdin').read().split())))",
    "fstat": "import io, os\nprint(sum(map(int, io.BytesIO(os.read(0, os.fstat(0).st_size)).read().split())))",
    "global": "n = 0\ndef add(x):\n    global n\n    n += int(x)\nfor x in input().split(): add(x)\nprint(n)",
    "main guard": "if __name__ == '__main__':\n    print(sum(map(int, input().split())))\n    exit()",
    "own stdout": "out = open(1, 'w')\ndef main(): out.write(str(sum(map(int, input().split()))))\nmain()",
    "own buffering": "import os, sys\nclass Out(list):\n    write = list.append\n    def flush(s): os.write(1, ''.join(s).encode()); s.clear()\n"
    "sys.stdout = Out()\n" + ADDS,
    "a tip afterwards": f"Here's the code: ```python\n{ADDS}```\nFor speed:\n```python\ninput = sys.stdin.readline\n```",
    "only the closing fence": f"{ADDS}```\nThat adds them.",
    "atexit": "import atexit\natexit.register(print, sum(map(int, input().split())))",
    "stderr": "import sys\nprint('debug', file=sys.stderr)\n" + ADDS,
    "temporary file": "import tempfile\nwith tempfile.TemporaryFile() as f: f.write(b'x')\n" + ADDS,
    "deep recursion": DEEP + "down(100_000 if sys.version_info < (3, 12) else 200)\n" + ADDS,
    "large stack": "import threading\nthreading.stack_size(1 << 30)\ndef main(): print(sum(map(int, input().split())))\n"
    "threading.Thread(target=main).start()",
    "huge integer": "str(10**9000)\n" + ADDS,
    "numpy": "import numpy as np\nnp.linalg.inv(np.eye(3)); np.random.rand()\nprint(np.array(input().split(), int).sum())",
    "libraries": "import asyncio, dataclasses, decimal, fractions, hashlib, random, statistics, zlib\n"
    "asyncio.run(asyncio.sleep(0))\n" + ADDS,
    "fenced": f"Read, then add.\n```python\n{ADDS}```\nFor example:\n```\n1 2\n```\nwhich runs as\n```bash\npython a.py\n```",
    "second thoughts": f"<think>\n```python\nprint(input())\n```\n</think>\n```py\nprint(input())\n```\nNo:\n```py\n{ADDS}```",
    "answer tags": f"<think>Add.</think>\n<answer>\n{ADDS}</answer>",
    "open fence": f"```python\n{ADDS}",
    "indented fence": "1. The code:\n   ```python\n   print(sum(map(int, input().split())))\n   ```",
    "fence in a string": f'import sys\nHELP = """\n```\n1 2\n```\n"""\n{ADDS}',
    "crlf": f"```python\n{ADDS}```".replace("\n", "\r\n"),
    "bare C++": CPP,
    "fenced C++": f"Here:\n```c++\n{CPP}```",
    "rare header": "#include <bits/stdc++.h>\nint main() { std::valarray<long> v(2); std::cin >> v[0] >> v[1]; std::cout << v.sum(); }",
    "deep C++": "#include <bits/stdc++.h>\nint down(int n) { volatile char pad[99] = {}; return n ? down(n - 1) + pad[0] : 0; }\n"
    "int main() { long a, b; std::cin >> a >> b; std::cout << a + b + down(1000000); }",
}

NODE = 'class Node:\n    def __init__(self, val, next=None):\n        self.val, self.next = val, next\ndef f(x):\n    """Reverse."""\n'
FUNCTIONS = {
    "continuation": (DOUBLE, "    return 2 * x\n"),
    "continuation and a fence": (DOUBLE, "    return 2 * x\n```\nThat doubles it."),
    "fenced body": (DOUBLE, "```python\n    return 2 * x\n```"),
    "flush-left body": (DOUBLE, "return 2 * x"),
    "with an example": (DOUBLE, f"```python\n{DOUBLES}```\nUse:\n```python\nprint(f(3))\n```"),
    "helper in its own block": (DOUBLE, "```python\ndef two(): return 2\n```\n```python\ndef f(x): return two() * x\n```"),
    "future import": (DOUBLE, "from __future__ import annotations\n" + DOUBLES),
    "in place": (function_task("xs = [2, 1]\ncandidate(xs)\nassert xs == [1, 2]"), "def f(x): x.sort()"),
    "in place with a result": (
        function_task("xs = [1, 1, 2]\nk = candidate(xs)\nassert xs[:k] == [1, 2]"),
        "def f(x):\n    x[:] = sorted(set(x))\n    return len(x)",
    ),
    "endless generator": (
        function_task("import itertools\nassert list(itertools.islice(candidate(1), 3)) == [1, 2, 3]"),
        "def f(x):\n    while True:\n        yield x\n        x += 1",
    ),
    "exception": (
        function_task("try:\n    candidate(0)\n    assert False\nexcept ValueError as e:\n    assert str(e) == 'no'"),
        "class Mine(ValueError): pass\ndef f(x): raise Mine('no')",
    ),
    "huge integer": (function_task("assert candidate(10**9000) == 2 * 10**9000"), DOUBLES),
    "fraction": (function_task("from fractions import Fraction as F\nassert candidate(F(1, 3)) == F(2, 3)"), DOUBLES),
    "named tuple": (
        function_task("r = candidate(1)\nassert r == (1, 2) and r.right == 2"),
        "import collections\ndef f(x): return collections.namedtuple('P', 'left right')(x, 2)",
    ),
    "containers": (
        function_task("v = {(1, 2): [{3}, frozenset(), b'a', 1j, range(2), None, float('inf')]}\nassert candidate(v) == v"),
        "def f(x): return x",
    ),
    "counter": (function_task("assert candidate('aa').most_common() == [('a', 2)]"), "from collections import Counter as f"),
    "keys": (function_task("assert candidate({1: 2}) == {1}"), "def f(x): return x.keys()"),
    "expected NaN": (function_task("import math\nassert math.isnan(candidate(0))"), "def f(x): return float('nan')"),
    "numpy": (function_task("import numpy as np\nassert (candidate(np.eye(2)) == 2 * np.eye(2)).all()"), DOUBLES),
    "numpy scalar": (DOUBLE, "import numpy\ndef f(x): return numpy.int64(2 * x)"),
    "callback": (function_task("assert candidate(lambda v: v + 1) == 4 and candidate(abs) == 2"), "def f(x): return x(x(2))"),
    "the prompt's class": (
        function_task("r = candidate(Node(1, Node(2)))\nassert (r.val, r.next.val, r.next.next) == (2, 1, None)", NODE),
        "    return Node(x.next.val, Node(x.val))",
    ),
    "methods": (
        task(test_list=["s = Stack()", "s.push(1)", "assert len(s) == 1 and s.pop() == 1"]),
        "class Stack:\n    def __init__(s): s.items = []\n    def push(s, x): s.items += [x]\n"
        "    def pop(s): return s.items.pop()\n    def __len__(s): return len(s.items)",
    ),
    "setup with the solution's class": (
        task(test_setup_code="root = Node(1)\nroot.left = Node(2)", test_list=["assert depth(root) == 2"]),
        "class Node:\n    def __init__(s, v): s.left = None\ndef depth(n): return 1 + depth(n.left) if n else 0",
    ),
    "a match object": (task(test_list=["assert f('a')", "assert not f('b')"]), "import re\ndef f(x): return re.match('a', x)"),
    "a builtin's name": (task(test_list=["assert sum(1, 2) == 3"]), "def sum(a, b): return a + b"),
    "unittest": (
        task(test="import unittest\nclass T(unittest.TestCase):\n    def test_f(self): self.assertEqual(f(1), 2)"),
        DOUBLES,
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_passes(name):
    verdict = grade(ADD, PROGRAMS[name])
    assert verdict.outcome == "correct", verdict.reason


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_passes_and_a_stub_does_not(name):
    problem, code = FUNCTIONS[name]
    verdict = grade(problem, code)
    assert verdict.outcome == "correct", verdict.reason
    assert grade(problem, "def f(x): return 0").outcome == "wrong"


def test_every_humaneval_reference_passes_and_no_stub_does():
    problems = list(read_problems().values())
    tasks = [Task(problem["task_id"], problem["prompt"], data=problem) for problem in problems]
    solved = CodeReward().grade_many(tasks, [problem["canonical_solution"] for problem in problems])
    assert [verdict.outcome for verdict in solved] == ["correct"] * 164
    assert {verdict.outcome for verdict in CodeReward().grade_many(tasks, ["    pass\n"] * 164)} == {"wrong"}


@pytest.mark.parametrize(
    ("settings", "expected", "printed", "outcome"),
    [
        ({}, "1 2\n3\n", " 1\n2  3", "correct"),
        ({}, "YES", "yes", "wrong"),
        ({"case_sensitive": False}, "SÅ", "så", "correct"),
        ({}, "0.500000", "0.5", "correct"),
        ({}, "0.5", "0.51", "wrong"),
        ({}, "7", "007", "wrong"),
        ({"float_tolerance": 1e-6}, "0.666666666667", "0.6666667", "correct"),
        ({"float_tolerance": 1e-6}, "5", "5.0000001", "correct"),
        ({"float_tolerance": 1e-6}, "1000000007", "1000000008", "wrong"),
        ({"float_tolerance": 1e-6}, "1000000007", "1000000008.0", "wrong"),
        ({"float_tolerance": 1e-6}, "0.5", "nan", "wrong"),
        ({"checker": lambda given, expected, output: int(output) % 2 == 0}, "2", "8", "correct"),
        ({"checker": lambda given, expected, output: int(output) % 2 == 0}, "2", "junk", "wrong"),
        ({"checker": "def check(given, expected, output): 1 / 0"}, "2", "2", "unscored"),
        ({"checker": "raise SystemExit"}, "2", "2", "unscored"),
    ],
)
def test_comparison(settings, expected, printed, outcome):
    assert CodeReward(**settings).grade(stdin_task(("", expected)), f"print({printed!r})").outcome == outcome


@pytest.mark.parametrize(
    ("problem", "reply"),
    [
        (ADD, ""),
        (ADD, "I cannot solve this one."),
        (ADD, f"<think>\n```python\n{ADDS}```"),
        (ADD, "```python\nprint(\n```"),
        (ADD, "```cpp\nint main() { return }\n```"),
        (ADD, "print(1)\0\ud800"),
        (ADD, "x = " + "(" * 100_000),
        (DOUBLE, "def f(x) return 1"),
        (DOUBLE, f"```cpp\n{CPP}```"),
    ],
    ids=range(9),
)
def test_a_reply_without_a_usable_program_is_a_format_failure(problem, reply):
    assert grade(problem, reply).outcome == "format"
