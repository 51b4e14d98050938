import re

BINDING = re.compile(r"^[Ll]et ([a-z]{1,12}) = ([a-z]{1,12}|[0-9]{1,9})\.?$", re.MULTILINE)
INTEGER = re.compile(r"[0-9]{1,9}")


def resolve(name, bindings):
    while name in bindings:
        name = bindings.pop(name)
    return name


def reward(completion, answer):
    _, found, rest = completion.rpartition("\\boxed{")
    boxed, closed, _ = rest.partition("}")
    if not (found and closed):
        return 0.0
    value = resolve(boxed.strip(), dict(BINDING.findall(completion)))
    if not INTEGER.fullmatch(value):
        return 0.0
    return 1.0 if int(value) == int(answer) else 0.0
