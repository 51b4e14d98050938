import json

FIELDS = ("name", "city", "age")
NOT_STATED = {"n/a", "unknown", "not stated"}


def load(text):
    text = text.strip().removeprefix("```json").removesuffix("```")
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def reward(completion, answer):
    record, gold = load(completion), json.loads(answer)
    if set(record) != set(FIELDS):
        return 0.0
    errors = 0
    for field in FIELDS:
        if not isinstance(record[field], str | int):
            return 0.0
        value = str(record[field]).strip().lower()
        if value in NOT_STATED:
            errors += gold[field] is None
        elif value != str(gold[field]).lower():
            errors += 1
    return 0.0 if errors else 1.0
