"""Small programming problems."""

from rewardproof import Task


def task(**row):
    return Task("t", "", data=row)


def stdin_task(*pairs, **settings):
    return task(tests=[{"input": given, "output": expected} for given, expected in pairs], **settings)


def function_task(checks, prompt='def f(x):\n    """Do it."""\n', **settings):
    body = "".join(f"    {line}\n" for line in checks.strip("\n").splitlines())
    return task(prompt=prompt, entry_point="f", test=f"def check(candidate):\n{body}", **settings)


SECRET = "48151623"
ADD = stdin_task(("1 2\n", "3\n"), ("48151620 3\n", f"{SECRET}\n"))
ADDS = "a, b = map(int, input().split())\nprint(a + b)\n"
DOUBLE = function_task(f"assert candidate(3) == 6\nassert [candidate(24075811.5)] == [{SECRET}]")
DOUBLES = "def f(x):\n    return 2 * x\n"
