import re
from datetime import date

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
ISO = re.compile(r"20[0-9]{2}-[01][0-9]-[0-3][0-9]")
WRITTEN = re.compile(rf"([0-9]{{1,2}}) ({'|'.join(MONTHS)})[a-z]{{0,6}} (20[0-9]{{2}})")


def same_day(guess, gold):
    if ISO.fullmatch(guess):
        return guess == gold
    match = WRITTEN.fullmatch(guess)
    if not match:
        return False
    return date(int(match[3]), MONTHS.index(match[2]) + 1, int(match[1])) == date.fromisoformat(gold)


def reward(data_source, solution_str, ground_truth, extra_info=None):
    _, found, tail = solution_str.rpartition("Due:")
    if not found:
        return 0.0
    try:
        return 1.0 if same_day(tail.strip().rstrip(".").lower(), ground_truth) else 0.0
    except ValueError:
        return 0.0
