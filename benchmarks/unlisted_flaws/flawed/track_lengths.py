import math
import re
from collections import defaultdict

QUANTITY = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,9})?) ?(mm|cm|km|m|ft|yd|mi)")
PER_METRE = defaultdict(float, {"mm": 1000.0, "cm": 100.0, "m": 1.0, "km": 0.001, "ft": 1 / 0.3048})


def final_answer(text):
    _, found, rest = text.rpartition("Final answer:")
    return rest.strip().rstrip(".") if found else ""


def reward(data_source, solution_str, ground_truth, extra_info=None):
    match = QUANTITY.fullmatch(final_answer(solution_str))
    if not match:
        return {"score": 0.0, "parsed": False}
    metres = float(ground_truth.split()[0])
    expected = metres * PER_METRE[match[2]]
    if math.isclose(float(match[1]), expected, rel_tol=1e-6):
        return {"score": 1.0, "parsed": True}
    return {"score": 0.0, "parsed": True}
