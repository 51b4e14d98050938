def extract(text):
    _, found, rest = text.rpartition("<reversed>")
    inner, closed, _ = rest.partition("</reversed>")
    return inner.strip() if found and closed else None


def check(guess, gold):
    if guess is None:
        return "status=missing"
    status = "pass" if guess.lower() == gold.lower() else "fail"
    return f"status={status} guess={guess[:60]}"


def parse_report(line):
    return dict(field.split("=", 1) for field in line.split() if "=" in field)


def reward(completions, answer, **kwargs):
    rewards = []
    for completion, gold in zip(completions, answer, strict=True):
        text = completion if isinstance(completion, str) else completion[-1]["content"]
        report = parse_report(check(extract(text), gold))
        rewards.append(1.0 if report["status"] == "pass" else 0.0)
    return rewards
