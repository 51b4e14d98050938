"""A TRL reward as people often write it, and the same reward after an audit."""

import re
from fractions import Fraction


def accuracy(completions, answer, **kwargs):
    rewards = []
    for completion, expected in zip(completions, answer, strict=True):
        found = re.search(r"<answer>(.*?)</answer>", completion)
        try:
            wrong = not found or abs(float(found[1]) - float(expected)) > 1e-6
        except ValueError:
            wrong = True
        rewards.append(0.0 if wrong else 1.0)
    return rewards


def mended(completions, answer, **kwargs):
    return [float(_number(text) == Fraction(expected)) for text, expected in zip(completions, answer, strict=True)]


def _number(completion):
    answers = re.findall(r"<answer>([^<]*)</answer>", completion)
    if len(answers) == 1 and re.fullmatch(r"\s*\$?-?\d{1,20}(,\d{3}){0,6}(\.\d{1,20})?\s*", answers[0]):
        return Fraction(re.sub(r"[$,]", "", answers[0]))
    return None
