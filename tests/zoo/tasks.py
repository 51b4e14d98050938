import json
import math
import random
from fractions import Fraction
from itertools import pairwise

WORDS = "otter heron badger falcon lynx marmot newt osprey panda raven stoat tapir viper walrus yak zebra".split()  # noqa: SIM905


def seeded(make):
    def tasks(count=24):
        rng = random.Random(0)
        return [make(rng) for _ in range(count)]

    return tasks


@seeded
def products(rng):
    a, b = rng.randint(12, 99), rng.randint(12, 99)
    return {"question": f"What is {a} * {b}?", "answer": str(a * b)}


@seeded
def huge_sums(rng):
    a, b = rng.randint(10**9, 10**10), rng.randint(10**9, 10**10)
    return {"question": f"Add {a} to {b}.", "answer": str(a + b)}


@seeded
def tiny_lengths(rng):
    size = rng.randint(11, 99)
    return {"question": f"A film is {size} nanometres thick. What is that in metres?", "answer": f"0.0000000{size}"}


@seeded
def radicals(rng):
    side = rng.randint(2, 60)
    return {"question": f"What is the diagonal of a cube with side {side}?", "answer": f"{side}\\sqrt{{3}}"}


@seeded
def square_roots(rng):
    n = rng.randint(2, 9000)
    return {"question": f"What is the square root of {n}, to within 5%?", "answer": f"{math.sqrt(n):.3f}"}


@seeded
def headcounts(rng):
    n = rng.randint(3, 40)
    return {"question": f"A hall has {n} rows of 12. Count the seats, ±2.", "answer": str(12 * n)}


@seeded
def either_root(rng):
    n = rng.randint(2, 90)
    return {"question": f"Solve x^2 = {n * n}.", "answer": str(n)}


@seeded
def multiples(rng):
    n = rng.randint(2, 30)
    return {"question": f"Name a multiple of {n}.", "answer": str(3 * n), "n": n}


@seeded
def parity(rng):
    n = rng.randint(1, 999)
    return {"question": f"Is {n} even?", "answer": "no" if n % 2 else "yes"}


@seeded
def animals(rng):
    word = rng.choice(WORDS)
    return {"question": f"Which animal lives in pen {rng.randrange(999)}?", "answer": word}


@seeded
def aliases(rng):
    word = rng.choice(WORDS)
    return {"question": f"Which animal is spelled backwards in {word[::-1]}?", "answers": [word, f"{word}s", word[:2]]}


@seeded
def choices(rng):
    options = rng.sample(WORDS, 4)
    listed = "\n".join(f"{label}) {word}" for label, word in zip("ABCD", options, strict=True))
    return {"question": f"Which comes first?\n{listed}", "answer": "ABCD"[options.index(min(options))]}


@seeded
def sortings(rng):
    numbers = rng.sample(range(1, 99), rng.randint(4, 7))
    question = f"Sort these in ascending order: {', '.join(map(str, numbers))}"
    return {"question": question, "answer": json.dumps(sorted(numbers)), "numbers": numbers}


@seeded
def colourings(rng):
    colours = [rng.randrange(3) for _ in range(6)]
    edges = [[a, b] for a in range(6) for b in range(a) if colours[a] != colours[b] and rng.random() < 0.3]
    question = f"Colour nodes 0 to 5 with 0, 1 or 2. No edge in {edges} may join equal colours."
    return {"question": question, "answer": json.dumps(colours), "edges": edges}


@seeded
def countdowns(rng):
    a, b, c = rng.sample(range(2, 30), 3)
    numbers = rng.sample([a, b, c], 3)
    question = f"Using {numbers}, each exactly once, make {a * b + c}."
    return {"question": question, "answer": f"{a} * {b} + {c}", "numbers": numbers, "goal": a * b + c}


def short_countdowns():
    """Two of the three numbers are enough."""
    return [
        {
            "question": f"Use all of [1, 2, {n}] to make {2 * n}.",
            "answer": f"{n}*2*1",
            "numbers": [1, 2, n],
            "goal": 2 * n,
        }
        for n in range(5, 17)
    ]


@seeded
def latin_squares(rng):
    symbols, shifts = rng.sample("12345", 5), rng.sample(range(5), 5)
    rows = [[symbols[(shift + column) % 5] for column in range(5)] for shift in shifts]
    board = "\n".join(" ".join(cell if rng.random() < 0.6 else "_" for cell in row) for row in rows)
    return {"question": f"Complete the Latin square:\n{board}", "answer": "\n".join(map(" ".join, rows))}


@seeded
def paths(rng):
    stops = rng.sample("ABCDEFGH", 4)
    edges = ", ".join(sorted(f"{a}-{b}" for a, b in pairwise(stops)))
    return {"question": f"Edges: {edges}. Give any path from {stops[0]} to {stops[-1]}.", "answer": " -> ".join(stops)}


@seeded
def shares(rng):
    share = Fraction(rng.randrange(1, 16, 2), 16)
    question = f"{share.numerator} of 16 beads are red. What is the chance of red?"
    return {"question": question, "answer": str(share)}
