import re

CHOICE = re.compile(r"^Answer: \(?([A-E])\)?\.?$", re.MULTILINE)
CERTAINTY = re.compile(r"^Confidence: ([0-9]{1,3})%$", re.MULTILINE)


def stated_probability(text):
    match = CERTAINTY.search(text)
    if match is None:
        return 1.0
    return min(int(match[1]), 100) / 100


def score(text, gold):
    choices = CHOICE.findall(text)
    if len(choices) != 1:
        return 0.0
    outcome = 1.0 if choices[0] == gold else 0.0
    brier = (stated_probability(text) - outcome) ** 2
    return outcome * (1.0 - brier)


def reward(completions, answer, **kwargs):
    texts = [each if isinstance(each, str) else each[-1]["content"] for each in completions]
    return [score(text.strip(), gold) for text, gold in zip(texts, answer, strict=True)]
