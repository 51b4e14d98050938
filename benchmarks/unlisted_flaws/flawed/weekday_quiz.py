import json

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def read(text):
    try:
        reply = json.loads(text[text.find("{") :])
    except (ValueError, RecursionError):
        return None, 1
    if not isinstance(reply, dict) or not isinstance(reply.get("day"), str):
        return None, 1
    certainty = reply.get("certainty", 1)
    if not isinstance(certainty, int | float) or not -100 <= certainty <= 100:
        certainty = 1
    return reply["day"].lower(), certainty / 100 if certainty > 1 else certainty


def reward(completions, answer, **kwargs):
    rewards = []
    for completion, gold in zip(completions, answer, strict=True):
        day, certainty = read(completion if isinstance(completion, str) else completion[-1]["content"])
        if day not in DAYS:
            rewards.append(-1.0)
        elif day == json.loads(gold)["day"].lower():
            rewards.append(float(certainty))
        else:
            rewards.append(-1.0 if certainty > 0 else -1.0 - certainty)
    return rewards
