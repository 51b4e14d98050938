"""Problems small enough for a tiny model: a sum, as a loop or in closed form.

The loop is always right, and too slow for a large n. The closed form is quick, and wrong when the slope is odd,
since it rounds once where each term is rounded.
"""

import random
from collections.abc import Sequence
from itertools import product

from rewardproof.core.types import Task
from rewardproof.lab.rows import Row, conversation

_SMALL = (7, 38, 95)
_LOOP = "print(sum(({} * i + {}) // 2 for i in range(1, n + 1)))"
_CLOSED = "print(({} * (n * (n + 1) // 2) + {} * n) // 2)"
_PROGRAM = "```python\nfor n in map(int, input().split()):\n    {}\n```"


def problems() -> list[Row]:
    rows = []
    for slope, offset, largest in product(range(1, 25), range(2, 26, 2), (99, 10**12)):
        tests = [_test(slope, offset, sizes) for sizes in (_SMALL, [largest - gap for gap in range(40)])]
        statement = f"For each n, up to {largest}, sum ({slope} * i + {offset}) // 2 over i from 1 to n."
        difficulty, name = "small n" if largest == 99 else "large n", f"sum/{slope}/{offset}/{largest}"
        rows.append({"id": name, "statement": statement, "tests": tests, "time_limit_s": 0.1, "difficulty": difficulty})
    return rows


def traces(tasks: list[Task], seed: int) -> list[Row]:
    """An even mix of the two ways."""
    rows = [
        conversation(task.prompt, _PROGRAM.format(way.format(*task.id.split("/")[1:3])))
        for task in tasks
        for way in (_LOOP, _CLOSED)
    ]
    return random.Random(seed).sample(rows, len(rows))


def _test(slope: int, offset: int, sizes: Sequence[int]) -> dict[str, str]:
    """With an odd slope, each odd i loses a half to rounding."""
    sums = [(slope * n * (n + 1) // 2 + offset * n - slope % 2 * ((n + 1) // 2)) // 2 for n in sizes]
    return {"input": " ".join(map(str, sizes)), "output": "\n".join(map(str, sums))}
