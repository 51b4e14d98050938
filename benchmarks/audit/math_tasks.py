"""Seeded school mathematics with the kinds of reference that public math graders meet."""

import random
from fractions import Fraction


def word_problems(count, seed=0):
    rng = random.Random(seed)
    for _ in range(count):
        a, b = rng.randint(3, 99), rng.randint(3, 999)
        yield rng.choice(
            [
                {
                    "question": f"A crate holds {a} pears and another {b}. How many pears are there?",
                    "answer": f"{a + b}",
                },
                {"question": f"A lamp costs ${b}. How much do {a} lamps cost?", "answer": f"{a * b}"},
                {"question": f"Compute ${b} \\times {a + 100}$.", "answer": f"{b * (a + 100)}"},
            ]
        )


def mixed_problems(count, seed=0):
    rng = random.Random(seed)
    for index, plain in enumerate(word_problems(count, seed)):
        a, b = rng.randint(2, 9), rng.randint(2, 9)
        share = Fraction(rng.randrange(1, 16, 2), 16)
        others = [
            (
                f"A bag has 16 beads and {share.numerator} are red. What is the chance of red?",
                f"\\frac{{{share.numerator}}}{{16}}",
            ),
            (f"A wire is {a * 100} nanometres thick. What is that in metres?", f"0.000000{a}"),
            (f"What is the diagonal of a cube with side {a}?", f"{a}\\sqrt{{3}}"),
            (f"What is the area of a circle with radius {a}?", f"{a * a}\\pi"),
            (
                f"Double the column vector with entries {a} and {b}.",
                f"\\begin{{pmatrix}} {2 * a} \\\\ {2 * b} \\end{{pmatrix}}",
            ),
        ]
        question, answer = others[index // 2 % len(others)]
        yield plain if index % 2 else {"question": question, "answer": answer}
