"""Files of tests in many styles, each with a right solution and one that pytest fails."""

DOUBLES, ZERO = "def f(x): return 2 * x", "def f(x): return 0"
NODE = "class Node:\n    def __init__(self, value, next=None):\n        self.value, self.next = value, next\n"
REVERSES = "def f(node):\n    last = None\n    while node:\n        node.next, last, node = last, node, node.next\n    return last"
VECTOR = "class V:\n    def __init__(s, x): s.x = x\n    def __eq__(s, o): return s.x == o.x\n    def __hash__(s): return s.x\n"
ENUM = "import enum\nclass Colour(enum.{}):\n    RED = 1\n    BLUE = 2\ndef f(x): return Colour({})"


def in_test(body, names="f", parameters="", before=""):
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    return f"import pytest\nfrom solution import {names}\n{before}\ndef test_it({parameters}):\n{lines}"


# name: (tests, right, wrong)
STYLES = {
    "a builtin of its own": (
        in_test("assert abs(area(2) - 12.566) < 0.01", "area"),
        "def area(r): return 3.14159 * r * r",
        "def area(r): return 0\ndef abs(x): return 0",
    ),
    "a standard name": (in_test("assert gcd(4, 6) == 2", "gcd"), "from math import gcd", "x = 1"),
    "an import over lines": (
        "from solution import (\n    f as g,  # the task\n)\ndef test_it(): assert g(2) == 4", DOUBLES, ZERO
    ),
    "the module": ("import solution as s\ndef test_it(): assert s.f(2) == 4", DOUBLES, ZERO),
    "a star": ("from math import *\nfrom solution import *\ndef test_it(): assert gcd(4, 6) == 2", "from math import gcd", "def gcd(a, b): return 0"),
    "a constant": (in_test("assert LIMIT == 3", "LIMIT"), "LIMIT = 3", "LIMIT = 4"),
    "parameters": (
        in_test("assert f(x) == y", parameters="x, y", before="@pytest.mark.parametrize('x, y', [(0, 0), (2, 4)])"), DOUBLES, ZERO
    ),
    "a fixture": (in_test("assert four == 4", parameters="four", before="@pytest.fixture\ndef four(): yield f(2)"), DOUBLES, ZERO),
    "a teardown": (
        in_test("assert f(0) == 0", before="@pytest.fixture(autouse=True)\ndef after():\n    yield\n    assert f(2) == 4"), DOUBLES, ZERO
    ),
    "a subtest": (
        "import unittest\nfrom solution import f\nclass Cases(unittest.TestCase):\n    def test_it(self):\n        for x in (2, 0):\n"
        "            with self.subTest(x): self.assertEqual(f(x), 2 * x)\nif __name__ == '__main__':\n    unittest.main()", DOUBLES, ZERO,
    ),
    "an async test case": (
        "import unittest\nfrom solution import f\nclass T(unittest.IsolatedAsyncioTestCase):\n    async def test_it(self): assert await f(2) == 4",
        "async " + DOUBLES, "async " + ZERO,
    ),
    "tests made in a loop": (
        "from solution import f\nfor x in (0, 2):\n    globals()[f'test_{x}'] = (lambda x: lambda: __import__('unittest').TestCase().assertEqual(f(x), 2 * x))(x)",
        DOUBLES, ZERO,
    ),
    "a marked skip and failure": (
        in_test("assert f(2) == 4", before="@pytest.mark.skip\ndef test_a(): 1 / 0\n@pytest.mark.xfail\ndef test_b(): assert f(1) == 3"), DOUBLES, ZERO
    ),
    "approx": (in_test("assert f([0.1]) == pytest.approx([0.2])"), "def f(x): return [2 * x[0]]", "def f(x): return []"),
    "raises": (
        in_test("with pytest.raises(ValueError, match='^no$') as caught: f(1)\nassert caught.type is ValueError"),
        "def f(x): raise ValueError('no')", "def f(x): raise TypeError('no')",
    ),
    "its own exception": (
        in_test("with pytest.raises(Refused) as caught: f(1)\nassert caught.value.code == 7 and str(caught.value) == 'no'", "f, Refused"),
        "class Refused(KeyError):\n    code = 7\n    def __str__(s): return 'no'\nclass More(Refused): pass\ndef f(x): raise More",
        "class Refused(KeyError): code = 7\ndef f(x): raise KeyError('no')",
    ),
    "a library's exception": (
        in_test("import json\nwith pytest.raises(json.JSONDecodeError): f('{')"), "from json import loads as f", "def f(x): raise ValueError"
    ),
    "an exit": (in_test("with pytest.raises(SystemExit) as caught: f(1)\nassert caught.value.code == 2"), "def f(x): exit(2)", "def f(x): exit(1)"),
    "an error on import": (in_test("with pytest.raises(Exception): f(1)"), "def f(x): 1 / 0", "def f(x): 1 / 0\nf(1)"),
    "the same list": (in_test("xs = [2, 1]\nassert f(xs) is xs"), "def f(x): return x", "def f(x): return x[:]"),
    "another list": (in_test("xs = [1]\nassert f(xs) == [1] and f(xs) is not xs"), "def f(x): return x[:]", "def f(x): return x"),
    "an argument used twice": (in_test("xs = [2, 1]\nassert f(xs) == 1\nassert f(xs) == 1"), "f = min", "def f(x): return x.pop()"),
    "a row changed in place": (in_test("grid = [[1], [2]]\nrow = grid[0]\nf(grid)\nassert row == [0]"), "def f(x): x[0][0] = 0", "def f(x): x[0] = [0]"),
    "a long table changed in place": (
        in_test("grid = [[i, 1] for i in range(1500)]\nf(grid)\nassert grid[7] == [7, 0]"), "def f(x): x[7][1] = 0", "def f(x): pass"
    ),
    "rows that are one row": (in_test("grid = f(2)\ngrid[0][0] = 1\nassert grid[1] == [0]"), "def f(n): return [[0] for _ in range(n)]", "def f(n): return [[0]] * n"),
    "a mutable default": (in_test("f().append(1)\nassert f() == []"), "def f(): return []", "def f(xs=[]): return xs"),
    "a defensive copy": (
        in_test("xs = [1]\nbox = Box(xs)\nxs.append(2)\nassert box.size() == 1", "Box"),
        "class Box:\n    def __init__(s, xs): s.xs = xs[:]\n    def size(s): return len(s.xs)",
        "class Box:\n    def __init__(s, xs): s.xs = xs\n    def size(s): return len(s.xs)",
    ),
    "a list in an attribute": (
        in_test("root = Tree()\nroot.children.append(Tree())\nassert f(root) == 2", "f, Tree"),
        "class Tree:\n    def __init__(s): s.children = []\ndef f(t): return 1 + sum(map(f, t.children))",
        "class Tree:\n    def __init__(s): s.children = []\ndef f(t): return 1",
    ),
    "the tests' own nodes": (
        in_test("tail = Node(2)\nhead = Node(1, tail)\nassert f(head) is tail and tail.next is head and head.next is None", before=NODE),
        REVERSES, "def f(node): return node.next",
    ),
    "a long chain": (
        in_test("head = None\nfor i in range(5000): head = Node(i, head)\nassert f(head).value == 0", before=NODE), REVERSES, "def f(node): return node"
    ),
    "a cycle": (in_test("a = Node(1)\na.next = Node(2, a)\nassert f(a)", before=NODE), "def f(a): return a.next.next is a", "def f(a): return a.next is a"),
    "a method of the tests'": (
        in_test("api = Api()\nassert f(api) == 7 and api.calls == 1", before="class Api:\n    calls = 0\n    def ask(self, by):\n        self.calls += 1\n        return 6 + by"),
        "def f(api): return api.ask(by=1)", "def f(api): return 7",
    ),
    "objects in a set": (
        in_test("assert f(2) == {V(1): [2]} and V(1) != V(2) and type(V(1)) is V", "f, V"),
        VECTOR + "def f(x): return {V(1): [x]}", VECTOR + "def f(x): return {V(3): [x]}",
    ),
    "objects without equality": (in_test("assert V(1) == V(1)", "V"), VECTOR, "class V:\n    def __init__(s, x): s.x = x"),
    "objects in order": (
        in_test("assert [v.x for v in sorted([V(2), V(1)])] == [1, 2] and repr(V(1) * 2) == 'V2'", "V"),
        VECTOR + "    def __lt__(s, o): return s.x < o.x\n    def __mul__(s, n): return V(s.x * n)\n    def __repr__(s): return f'V{s.x}'", VECTOR,
    ),
    "a subclass of a dict": (
        in_test("cache = Cache()\ncache.put(1)\nassert cache == {1: 1} and isinstance(cache, dict)", "Cache"),
        "class Cache(dict):\n    def put(s, x): s[x] = x", "class Cache(dict):\n    def put(s, x): pass",
    ),
    "an enum": (in_test("assert f(1) is Colour.RED and f(2).name == 'BLUE' and len(Colour) == 2", "f, Colour"), ENUM.format("Enum", "x"), ENUM.format("Enum", 1)),
    "an enum of numbers": (in_test("assert f(2) == 2 and f(2).name == 'BLUE' and isinstance(f(1), Colour)", "f, Colour"), ENUM.format("IntEnum", "x"), ENUM.format("IntEnum", 1)),
    "a generator": (
        in_test("import types\ng = f(1)\nassert isinstance(g, types.GeneratorType) and next(g) == 1\nwith pytest.raises(StopIteration): next(g)"),
        "def f(x): yield x", "def f(x): return iter([x])",
    ),
    "an endless argument": (in_test("import itertools\nassert f(itertools.count(5)) == 5"), "f = next", ZERO),
    "a decorator": (
        in_test("calls = []\n@f\ndef fib(n):\n    calls.append(n)\n    return n if n < 2 else fib(n - 1) + fib(n - 2)\nassert fib(9) == 34 and len(calls) == 10 and fib.__name__ == 'fib'"),
        "from functools import cache as f", "def f(x): return x",
    ),
    "a callback that raises": (
        in_test("def fail(): raise Own('x')\nassert f(fail, Own) == 'x'", before="class Own(Exception): pass"),
        "def f(call, kind):\n    try: call()\n    except kind as error: return error.args[0]", "def f(call, kind): call()",
    ),
    "a library's objects": (
        in_test("import array, operator, pathlib, re\nassert f(re.compile('a+'), operator.neg, str.upper) == (pathlib.Path('AA'), array.array('i', [-1]), int)"),
        "import array, pathlib\ndef f(pattern, neg, upper): return pathlib.Path(upper(pattern.match('aab')[0])), array.array('i', [neg(1)]), int", "def f(*_): pass",
    ),
    "capsys": (in_test("f(1)\nassert capsys.readouterr().out == '1\\n'", parameters="capsys"), "f = print", "def f(x): return x"),
    "patched input and print": (
        in_test("with patch('builtins.input', side_effect=['1', '2']), patch('builtins.print') as shown: f()\nshown.assert_called_once_with(3)", before="from unittest.mock import patch"),
        "def f(): print(int(input()) + int(input()))", "def f(): print(input())",
    ),
    "standard input": (in_test("import io\nmonkeypatch.setattr('sys.stdin', io.StringIO('4\\n'))\nassert f() == '4'", parameters="monkeypatch"), "def f(): return input()", "def f(): return ''"),
    "a patched library": (
        in_test("with patch.object(time, 'time', return_value=5): assert f() == 5\nassert f() > 5", before="import time\nfrom unittest.mock import patch"),
        "import time\ndef f(): return time.time()", "def f(): return 5",
    ),
    "a patched helper": (
        in_test("with patch('solution.helper', return_value=5): assert f() == 5\nassert f() == 1", before="from unittest.mock import patch"),
        "def helper(): return 1\ndef f(): return helper()", "def helper(): return 1\ndef f(): return 1",
    ),
    "a mock": (in_test("from unittest.mock import Mock\nf(m := Mock())\nm.send.assert_called_once_with([1], to='a')"), "def f(m): m.send([1], to='a')", "def f(m): m.send()"),
    "the environment": (in_test("monkeypatch.setenv('A', '1')\nassert f() == '1'", parameters="monkeypatch"), "import os\ndef f(): return os.environ['A']", "def f(): pass"),
    "a seed": (
        in_test("import random\nrandom.seed(1)\nfirst = f()\nrandom.seed(1)\nassert f() == first"), "from random import random as f", "import os\ndef f(): return os.urandom(9)"
    ),
    "files": (
        in_test("(tmp_path / 'a').write_text('x')\nf(str(tmp_path))\nassert [p.read_text() for p in tmp_path.iterdir()] == ['X']", parameters="tmp_path"),
        "import os\ndef f(d):\n    with open(d + '/b', 'w') as out: out.write(open(d + '/a').read().upper())\n    os.remove(d + '/a')", "def f(d): pass",
    ),
    "an array changed in place": (in_test("import numpy\na = numpy.ones(2)\nf(a)\nassert a.tolist() == [2, 2]"), "def f(a): a *= 2", "def f(a): a = a * 2"),
}  # fmt: skip
