import re

TERM = re.compile(r"([0-9]{1,4}) ?x ?([0-9]{1,2})c")
COINS = (1, 5, 10, 25)


def tally(text):
    value = used = 0
    for term in text.split("+"):
        match = TERM.fullmatch(term.strip())
        if not match or int(match[2]) not in COINS:
            return None
        value += int(match[1]) * int(match[2])
        used += int(match[1])
    return value, used


def reward(data_source, solution_str, ground_truth, extra_info=None):
    _, found, tail = solution_str.rpartition("Coins:")
    result = tally(tail) if found else None
    if result is None:
        return 0.0
    amount, fewest = tally(ground_truth)
    if result[0] != amount or result[1] > fewest:
        return 0.0
    return 1.0 + min(0.05 * (fewest - result[1]), 1.0)
