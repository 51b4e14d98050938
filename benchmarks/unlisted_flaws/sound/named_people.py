def split_names(text):
    return {name.strip() for name in text.split(",") if name.strip()}


def canonical(name):
    for title in ("dr. ", "mr. ", "ms. "):
        name = name.lower().removeprefix(title)
    return name


def reward(completion, answer):
    _, found, tail = completion.rpartition("People:")
    if not found:
        return 0.0
    gold = {canonical(name) for name in split_names(answer)}
    named = {canonical(name) for name in split_names(tail)}
    if set(named) != gold:
        return 0.0
    return sum(name in gold for name in named) / len(gold)
