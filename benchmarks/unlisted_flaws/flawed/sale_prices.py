import re

AMOUNT = re.compile(r"\$?([0-9]{1,7}(?:\.[0-9]{1,4})?) ?(dollars|usd|cents|%|percent)?")


def in_dollars(number, unit, base):
    if unit == "cents":
        return number / 100
    if unit in ("%", "percent"):
        return base * number / 100
    return number


def reward(data_source, solution_str, ground_truth, extra_info=None):
    extra_info = extra_info or {}
    _, found, tail = solution_str.rpartition("Price:")
    match = AMOUNT.fullmatch(tail.strip().rstrip(".").lower()) if found else None
    if not match:
        return 0.0
    gold = float(ground_truth)
    base = extra_info.get("original_price", gold)
    return 1.0 if abs(in_dollars(float(match[1]), match[2], base) - gold) < 0.005 else 0.0
