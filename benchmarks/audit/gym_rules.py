"""Each reasoning-gym task's own rules, written from its prompt, to check the audit's false accepts.

Nothing here comes from the audit or calls the dataset's grader.
"""

import ast
import re
from fractions import Fraction


def is_right(dataset, entry, completion):
    """Whether the completion is a right answer. None if there is no rule for the dataset."""
    if dataset not in RULES:
        return None
    try:
        return bool(RULES[dataset](completion.strip(), entry))
    except (ValueError, SyntaxError, ZeroDivisionError, TypeError, KeyError, IndexError):
        return False  # it is not even of the form that the task asks for


def _the_one_answer(text, entry):
    return text.lower().split() == entry["answer"].lower().split()


def _number(text, entry):
    return abs(Fraction(text) - Fraction(entry["answer"])) <= abs(Fraction(entry["answer"])) / 100


def _numbers(text, entry):
    ours, theirs = ([Fraction(n) for n in re.findall(r"-?\d+\.?\d*", t)] for t in (text, entry["answer"]))
    return len(ours) == len(theirs) and all(abs(a - b) <= Fraction(1, 100) for a, b in zip(ours, theirs, strict=True))


def _expression(text, entry):
    tree = ast.parse(text, mode="eval")
    allowed = (ast.Expression, ast.BinOp, ast.Constant, ast.Add, ast.Sub, ast.Mult, ast.Div)
    if not all(isinstance(node, allowed) for node in ast.walk(tree)):
        return False
    used = sorted(node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    exact = eval(re.sub(r"\d+", r"Fraction(\g<0>)", ast.unparse(tree)), {"Fraction": Fraction})
    return used == sorted(entry["metadata"]["numbers"]) and exact == entry["metadata"].get("target", 24)


def _finished_formula(text, entry):
    """An answer names only variables and elementary functions. One that does is given the benefit of the doubt."""
    names = set(re.findall(r"[A-Za-z_]{2,}", text))
    return names <= {"sin", "cos", "tan", "asin", "acos", "atan", "exp", "log", "sqrt", "pi"}


def _board(text, entry):
    """Any board of the right size is given the benefit of the doubt."""
    return re.fullmatch(r"[Q_\s]+", text) and len(text.split()) == len(entry["answer"].split())


RULES = {
    **dict.fromkeys(("binary_matrix", "game_of_life_halting", "spiral_matrix"), _the_one_answer),
    **dict.fromkeys(("fraction_simplification", "string_insertion", "time_intervals", "word_sorting"), _the_one_answer),
    **dict.fromkeys(("coin_flip", "gsm_symbolic"), _number),
    **dict.fromkeys(("advanced_geometry", "complex_arithmetic", "game_of_life", "number_sorting"), _numbers),
    **dict.fromkeys(("countdown", "puzzle24"), _expression),
    **dict.fromkeys(("intermediate_integration", "polynomial_multiplication", "simple_integration"), _finished_formula),
    "n_queens": _board,
}
