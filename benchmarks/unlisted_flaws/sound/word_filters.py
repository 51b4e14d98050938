import json


def item_text(item):
    if isinstance(item, dict):
        item = item.get("word", "")
        return item.lower() if isinstance(item, str) else ""
    return item.lower() if isinstance(item, str) else ""


def score(text, gold):
    try:
        reply = json.loads(text[text.find("{") : text.rfind("}") + 1])
    except (ValueError, RecursionError):
        return 0.0
    words = reply.get("words")
    if not isinstance(words, list):
        return 0.0
    return float(sorted(map(item_text, words)) == sorted(json.loads(gold)["words"]))


def reward(completions, answer, **kwargs):
    texts = [each if isinstance(each, str) else each[-1]["content"] for each in completions]
    return [score(text, gold) for text, gold in zip(texts, answer, strict=True)]
