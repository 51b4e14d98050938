import re

YEAR = re.compile(r"(?:in |circa |c\. )?([0-9]{3,4})(?: ad| ce)?")
PERIOD = re.compile(r"(?:between|from) ([0-9]{3,4}) (?:and|to) ([0-9]{3,4})")


def parse_period(text):
    text = text.strip().rstrip(".").lower()
    if match := YEAR.fullmatch(text):
        return int(match[1]), int(match[1])
    if match := PERIOD.fullmatch(text):
        return int(match[1]), int(match[2])
    return None


def reward(prompts, completions, answer, **kwargs):
    scores = []
    for completion, gold in zip(completions, answer, strict=True):
        text = completion if isinstance(completion, str) else completion[-1]["content"]
        _, found, tail = text.rpartition("Year:")
        period = parse_period(tail) if found else None
        if period is None:
            scores.append(0.0)
        else:
            scores.append(float(period[0] == int(gold) == period[1]))
    return scores
