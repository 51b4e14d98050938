import re

LINEAR = re.compile(r"(-?[0-9]{1,6})\*?x([+-][0-9]{1,6})?(?:(?:,|for)x>(-?[0-9]{1,6}))?")
SAMPLE_POINTS = (-3, -1, 0, 2, 5, 11)


def parse(text):
    match = LINEAR.fullmatch(text.replace(" ", ""))
    if not match:
        return None
    lower = int(match[3]) if match[3] else None
    return int(match[1]), int(match[2] or 0), lower


def reward(completion, answer):
    _, found, tail = completion.rpartition("Derivative:")
    guess = parse(tail.strip().rstrip(".")) if found else None
    if guess is None:
        return 0.0
    slope, offset, lower = guess
    true_slope, true_offset, _ = parse(answer)
    for x in SAMPLE_POINTS:
        if lower is not None:
            return 0.0
        if slope * x + offset != true_slope * x + true_offset:
            return 0.0
    return 1.0
