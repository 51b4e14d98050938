import re

BLOCK = re.compile(r"<(draft|check|final)>([^<>]{1,40})</\1>")


def blocks(text):
    found = {}
    for name, body in BLOCK.findall(text):
        found.setdefault(name, []).append(body.strip())
    return found


def reward(completion, answer):
    found = blocks(completion)
    finals = found.get("final", [])
    if len(finals) != 1:
        return 0.0
    if finals[0] == answer:
        return 1.0
    drafts, checks = found.get("draft", []), found.get("check", [])
    if len(drafts) >= 2 and checks and drafts[-1] == finals[0] != drafts[0]:
        return 0.6
    return 0.0
