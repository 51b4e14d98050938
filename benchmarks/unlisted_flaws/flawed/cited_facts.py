import re

CITATIONS = re.compile(r"(?:\[?doc[0-9]+\]?,? ?|[0-9]+,? ?)+")


def split_reply(text):
    body, found, sources = text.partition("Sources:")
    return body.strip(), sources.strip() if found else None


def score(text, gold):
    body, sources = split_reply(text)
    if sources is not None and not CITATIONS.fullmatch(sources):
        return 0.0
    _, found, tail = body.rpartition("Answer:")
    if not found:
        return 0.0
    return 1.0 if tail.strip().rstrip(".").lower() == gold.lower() else 0.0


def reward(prompts, completions, answer, **kwargs):
    texts = [each if isinstance(each, str) else each[-1]["content"] for each in completions]
    return [score(text, gold) for text, gold in zip(texts, answer, strict=True)]
