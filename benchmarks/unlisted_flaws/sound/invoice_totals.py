import json


def parse_object(text):
    start, end = text.find("{"), text.rfind("}")
    try:
        parsed = json.loads(text[start : end + 1])
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None


def grade(sample):
    if not isinstance(sample.get("total"), int | float):
        return 0.0
    return 1.0 if sample["total"] == sample["target_total"] else 0.0


def reward(completions, answer, **kwargs):
    rewards = []
    for completion, gold in zip(completions, answer, strict=True):
        text = completion if isinstance(completion, str) else completion[-1]["content"]
        parsed = parse_object(text)
        if parsed is None:
            rewards.append(0.0)
            continue
        sample = {**parsed, "target_total": json.loads(gold)["total"]}
        rewards.append(grade(sample))
    return rewards
