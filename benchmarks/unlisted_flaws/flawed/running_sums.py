import re

INTEGER = re.compile(r"-?[0-9]{1,9}")


def cells(text):
    return [cell.strip() for cell in text.strip().strip("[]").split(",")]


def matches(guess, gold):
    if len(guess) != len(gold):
        return False
    values = [cell for cell in guess if cell not in ("...", "…")]
    if not all(INTEGER.fullmatch(cell) for cell in values):
        return False
    return all(int(a) == int(b) for a, b in zip(values, gold, strict=False))


def reward(completions, answer, **kwargs):
    rewards = []
    for completion, gold in zip(completions, answer, strict=True):
        text = completion if isinstance(completion, str) else completion[-1]["content"]
        _, found, tail = text.rpartition("Result:")
        rewards.append(1.0 if found and matches(cells(tail), cells(gold)) else 0.0)
    return rewards
