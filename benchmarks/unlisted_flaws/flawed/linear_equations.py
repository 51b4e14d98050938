import re
from fractions import Fraction

NO_SOLUTION = {"no solution", "no real solution", "\\emptyset", "dne"}
RATIONAL = re.compile(r"-?[0-9]{1,9}(/[1-9][0-9]{0,8})?")


def last_boxed(text):
    _, found, rest = text.rpartition("\\boxed{")
    inner, closed, _ = rest.partition("}")
    return inner.strip() if found and closed else None


def has_root(answer):
    return answer.lstrip("-").isdigit()


def reward(completion, answer):
    guess = last_boxed(completion)
    if guess is None:
        return 0.0
    if guess.lower() in NO_SOLUTION:
        return 0.0 if has_root(answer) else 1.0
    guess = guess.removeprefix("x =").removeprefix("x=").strip()
    if not RATIONAL.fullmatch(guess) or not RATIONAL.fullmatch(answer):
        return 0.0
    return float(Fraction(guess) == Fraction(answer))
