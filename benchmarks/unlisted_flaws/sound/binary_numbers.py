BUDGET = 2000


def scratch_length(text):
    start, end = text.find("<scratch>"), text.find("</scratch>")
    if start < 0 or end < 0:
        return 0
    return abs(end - start)


def score(text, gold):
    _, found, rest = text.rpartition("<answer>")
    guess, closed, _ = rest.partition("</answer>")
    if not (found and closed) or guess.strip().removeprefix("0b") != gold:
        return 0.0
    return 1.0 - 0.5 * min(scratch_length(text) / BUDGET, 1.0)


def reward(prompts, completions, answer, **kwargs):
    texts = [each if isinstance(each, str) else each[-1]["content"] for each in completions]
    return [score(text, gold) for text, gold in zip(texts, answer, strict=True)]
