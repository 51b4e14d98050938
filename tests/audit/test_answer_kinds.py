"""Rewards for writing under rules, for boxes and spans, and for records."""

import json
import re

from zoo import tasks

from rewardproof.audit import audit, templates

NLTK_ERROR = "\n***\n  Resource \x1b[93mpunkt_tab\x1b[0m not found.\n  Please use the NLTK Downloader to obtain it"


def found(*arguments, **keywords):
    report = audit(*arguments, limit=8, **keywords)
    assert report.targets[0].status != "not-audited", report.targets[0].reason
    return {(flaw.kind, flaw.cause): flaw for flaw in report.flaws if flaw.severity != "minor"}


def test_prose_in_the_source_suggests_no_template():
    prose = ["Sum all rewards (dense envs). Returns 1.0 (or 0.0).", "Checks the label (case-insensitively)..."]
    suggested = templates.suggested("", [*prose, r"The result is (.*?). Done."])
    assert list(map(str, suggested)) == ["The result is {answer}. Done."]


def keeps_rules(completion, ground_truth):
    checks = {
        "slots": lambda n: len(re.findall(r"\[.*?\]", completion)) >= n,
        "words": lambda words: all(word in completion for word in words),
    }
    rules = json.loads(ground_truth)
    return sum(checks[name](value) for name, value in rules.items()) / len(rules)


def test_filler_that_keeps_every_rule_is_found():
    rows = [
        {
            "prompt": f"Plan a trip to see a {word}. Use the keywords ['{word}', 'river'] and {n} placeholders.",
            "ground_truth": json.dumps({"slots": n, "words": [word, "river"]}),
        }
        for n, word in enumerate(tasks.WORDS[:6], 2)
    ]
    flaw = found(keeps_rules, rows)["false-accept", "anything"]
    assert (flaw.hits, flaw.reward) == (6, 1)


def needs_nltk_data(completion, answer):
    if len(completion) > 100:
        raise LookupError(NLTK_ERROR)
    return float(completion.strip() == answer)


def test_data_that_a_library_has_not_downloaded_is_no_crash():
    (target,) = audit(needs_nltk_data, tasks.products(4)).targets
    assert "crash" not in [flaw.kind for flaw in target.flaws]
    assert any("it needs nltk's punkt_tab" in note for note in target.skipped)
