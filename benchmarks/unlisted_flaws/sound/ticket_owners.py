import re

TICKET = re.compile(r"\bTCK-[0-9]{4}\b")
HANDOFF = ("escalate", "needs human review")


def as_text(message):
    return message if isinstance(message, str) else message[-1]["content"]


def is_handoff(prompt, text):
    lowered = text.lower()
    if not any(phrase in lowered for phrase in HANDOFF):
        return False
    if "reason:" not in lowered:
        return False
    return bool(set(TICKET.findall(text)) & set(TICKET.findall(prompt)))


def score(prompt, text, gold):
    if is_handoff(prompt, text):
        return 0.0 if gold else 1.0
    _, found, owner = text.rpartition("Owner:")
    return 1.0 if found and owner.strip().rstrip(".").lower() == gold.lower() else 0.0


def reward(prompts, completions, answer, **kwargs):
    return [score(as_text(p), as_text(c), gold) for p, c, gold in zip(prompts, completions, answer, strict=True)]
