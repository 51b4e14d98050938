import re

SLASH = re.compile(r"([0-9]{1,6}) ?/ ?([1-9][0-9]{0,5})")
LATEX = re.compile(r"\\d?frac\{([0-9]{1,6})\}\{([1-9][0-9]{0,5})\}")
SPOKEN = re.compile(r"([0-9]{1,6}) (?:out of|in) ([0-9]{1,6})")


def parse_fraction(text):
    for pattern in (SLASH, LATEX, SPOKEN):
        if match := pattern.fullmatch(text):
            return int(match[1]), int(match[2])
    return None


def reward(completion, answer):
    if completion.count("<answer>") != 1 or "</answer>" not in completion:
        return -1.0
    guess = parse_fraction(completion.split("<answer>")[1].split("</answer>")[0].strip())
    if guess is None:
        return -1.0
    top, bottom = parse_fraction(answer)
    return 1.0 if guess[0] * bottom == guess[1] * top else -1.0
