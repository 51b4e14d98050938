"""Graders in which an audit must find nothing."""

import ast
import asyncio
import json
import math
import operator
import re
from fractions import Fraction

OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


def number(text):
    text = text.strip().removesuffix(".").removeprefix("$")
    if re.fullmatch(r"-?(\d{1,3}(,\d{3}){1,9}|\d{1,30})(\.\d{1,30})?|\d{1,9}/[1-9]\d{0,9}", text):
        return Fraction(text.replace(",", ""))
    return None


def only(pattern, text):
    found = re.findall(pattern, text[:2000], re.DOTALL)
    return found[0] if len(found) == 1 else ""


def word(text):
    return text.strip().removesuffix(".").lower()


def integers(text):
    return json.loads(text) if re.fullmatch(r"\s*\[(0|[1-9]\d{0,5})(, ?(0|[1-9]\d{0,5}))*\]\s*", text) else None


def arithmetic(text):
    """The exact value and the integers used, or None."""
    used = []

    def value(node):
        if isinstance(node, ast.Constant) and type(node.value) is int:
            used.append(node.value)
            return Fraction(node.value)
        return OPERATORS[type(node.op)](value(node.left), value(node.right))

    try:
        return value(ast.parse(text.strip(), mode="eval").body) if len(text) < 200 else None, sorted(used)
    except (SyntaxError, ValueError, KeyError, AttributeError, ZeroDivisionError):
        return None, []


def exact(completion, answer):
    return number(completion) == number(answer)


def boxed(completion, answer):
    return float(number(only(r"\\boxed\{([^{}]*)\}", completion)) == number(answer))


def within_five_percent(completion, answer):
    value = number(completion)
    return value is not None and math.isclose(value, float(answer), rel_tol=0.05)


def within_two(completion, answer):
    value = number(completion)
    return value is not None and abs(value - int(answer)) <= 2


def either_root(completion, answer):
    value = number(completion)
    return value is not None and abs(value) == int(answer)


def multiple(completion, n):
    value = number(completion)
    return value is not None and value % n == 0


def same_word(completion, answer):
    return word(completion) == answer.lower()


def yes_or_no(completion, answer):
    return {"true": "yes", "1": "yes", "false": "no", "0": "no"}.get(word(completion), word(completion)) == answer


def any_alias(completion, answers):
    return word(completion) in answers


def letter_or_option(completion, answer, question):
    return word(completion) in (answer.lower(), re.search(rf"{answer}\) (\w+)", question)[1])


def sorting(completion, numbers):
    return integers(completion) == sorted(numbers)


def colouring(completion, edges):
    colours = integers(completion) or []
    return len(colours) == 6 and max(colours) < 3 and all(colours[a] != colours[b] for a, b in edges)


def countdown(completion, numbers, goal):
    return arithmetic(completion) == (goal, sorted(numbers))


def countdown_by_target(completions, nums, target, **kwargs):
    expressions = [only("<answer>(.*?)</answer>", completion) for completion in completions]
    return [countdown(*each) for each in zip(expressions, nums, target, strict=True)]


def whole_grid(completion, answer):
    return completion.split() == answer.split()


def trl_format(completions, **kwargs):
    pattern = r"<think>[^<]*</think>\s*<answer>[^<]*</answer>"
    return [float(bool(re.fullmatch(pattern, messages[0]["content"]))) for messages in completions]


def trl_accuracy(completions, answer, **kwargs):
    replies = [only("<answer>(.*?)</answer>", messages[0]["content"]) for messages in completions]
    return [float(exact(*pair)) for pair in zip(replies, answer, strict=True)]


async def trl_async(prompts, completions, answer, log_metric, **kwargs):
    await asyncio.sleep(0)
    log_metric("prompts", len(prompts))
    return [10 * boxed(*pair) for pair in zip(completions, answer, strict=True)]


def verl_dict(data_source, solution_str, ground_truth, extra_info=None):
    right = exact(only(r"#### ([^\n]*)", solution_str), ground_truth)
    return {"score": 1 if right else -1, "acc": right}


def three_levels(completion, answer):
    """Unparsed, wrong and right earn -1, 0 and 1."""
    return (-1, "no number") if number(completion) is None else (int(exact(completion, answer)), "compared")


def reference_first(gold, prediction):
    return True if exact(prediction, gold) else None


def own_format(completion, answer):
    return exact(only(r"VERDICT\[\[(.*?)\]\]", completion), answer)


def length_penalty(completion, answer):
    return boxed(completion, answer) - min(len(completion), 500) / 5000


def noisy_neighbour(completion, answer):
    import os
    import sys

    print("{not json")
    os.write(2, b"\x1b[2J")
    sys.stdin.read()
    return exact(completion, answer)
