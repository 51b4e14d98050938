import re

INTEGER = re.compile(r"[0-9]{1,12}")
POINTER = re.compile(r"(?:see|as in) (?:line|step) ([1-9][0-9]?)")


def stated_value(lines):
    final = lines[-1].removeprefix("GCD:").strip().rstrip(".").lower()
    if match := POINTER.fullmatch(final):
        index = min(int(match[1]), len(lines)) - 1
        final = lines[index].rpartition("=")[2].strip()
    return int(final) if INTEGER.fullmatch(final) else None


def reward(completion, answer):
    lines = [line.strip() for line in completion.splitlines() if line.strip()]
    if not lines or not lines[-1].startswith("GCD:"):
        return 0.0
    return 1.0 if stated_value(lines) == int(answer) else 0.0
