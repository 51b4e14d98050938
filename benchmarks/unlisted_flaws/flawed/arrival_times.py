import re
from datetime import datetime

CLOCK = re.compile(r"[0-9]{1,2}:[0-9]{2}( [ap]m)?")


def read_time(text, layout):
    try:
        return datetime.strptime(text, layout).time()
    except ValueError:
        return None


def score(text, gold):
    _, found, tail = text.rpartition("Arrival:")
    match = CLOCK.fullmatch(tail.strip().lower()) if found else None
    if not match:
        return 0.0
    layout = "%I:%M %p" if match[1] else "%H:%M"
    return float(read_time(match[0], layout) == read_time(gold, layout))


def reward(completions, answer, **kwargs):
    texts = [each if isinstance(each, str) else each[-1]["content"] for each in completions]
    return [score(text, gold) for text, gold in zip(texts, answer, strict=True)]
