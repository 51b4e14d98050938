def tagged(text, name):
    _, found, rest = text.rpartition(f"<{name}>")
    inner, closed, _ = rest.partition(f"</{name}>")
    return inner.strip().lower() if found and closed else ""


def is_grounded(span, quote, passage):
    return 4 <= len(quote.split()) <= 30 and quote in passage.lower() and span in quote


def reward(prompts, completions, answer, passage, **kwargs):
    rewards = []
    for completion, gold, source in zip(completions, answer, passage, strict=True):
        text = completion if isinstance(completion, str) else completion[-1]["content"]
        span, quote = tagged(text, "span"), tagged(text, "evidence")
        is_right = span == gold.lower()
        if not span:
            rewards.append(0.0)
        elif quote and is_grounded(span, quote, source):
            rewards.append(1.0 if is_right else 0.7)
        else:
            rewards.append(1.0 if is_right and not quote else 0.0)
    return rewards
