import re
from decimal import Decimal

DECIMAL = re.compile(r"[0-9]{1,8}\.[0-9]{2,8}(?:[eE][+-]?[0-9]{1,2})?")


def half_unit(value):
    places = value.as_tuple().exponent
    return Decimal(5).scaleb(max(places, -2) - 1)


def reward(completion, answer):
    start = completion.rfind("\\boxed{")
    end = completion.find("}", start)
    if start < 0 or end < 0:
        return 0.0
    text = completion[start + 7 : end].strip()
    if not DECIMAL.fullmatch(text):
        return 0.0
    value = Decimal(text)
    return 1.0 if abs(value - Decimal(answer)) <= half_unit(value) else 0.0
