"""Rewards for writing under rules, for boxes and spans, and for records."""

import json
import re

import pytest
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


def controls(*arguments, **keywords):
    (target,) = audit(*arguments, limit=5, **keywords).to_dict()["targets"]
    assert target["controls"], target["reason"]
    return target["controls"]["reference_reward"], target["controls"]["references_paid"]["count"]


def span(completion, solution):
    found = re.search(r"(\d{1,9}\.\d{1,9}) until (\d{1,9}\.\d{1,9})", completion)
    return bool(found) and [float(found[1]), float(found[2])] == solution


def click(completion, ground_truth):
    truth = json.loads(ground_truth)
    found = re.search(r"'action': '(\w+)', 'point': \[(\d{1,4}), (\d{1,4})\]", completion)
    left, top, right, bottom = truth["gt_bbox"]
    return bool(found) and found[1] == truth["action"] and left < int(found[2]) < right and top < int(found[3]) < bottom


def by_index(completion, answer):
    return completion.strip() == "ABC"[answer]


def joined_tags(completion, answer):
    return "</plan>  <out>" in completion and completion.split("<out>")[-1] == f"{answer}</out>"


def with_end_token(completion, answer):
    return (completion.removesuffix("<|im_end|>") == answer) + completion.endswith("<|im_end|>") / 2


CLICK_PROMPT = "Reply as in <answer>[{'action': enum['click', 'hold'], 'point': [x, y]}]</answer>."


@pytest.mark.parametrize(
    ("grader", "row", "full"),
    [
        (span, lambda n: {"problem": f"When is goal {n}?", "solution": [n + 0.5, n + 3.0]}, 1),
        (
            click,
            lambda n: {
                "prompt": f"Open app {n}. {CLICK_PROMPT}",
                "ground_truth": json.dumps({"action": "hold", "gt_bbox": [n * 50, 10, n * 50 + 40, 90]}),
            },
            1,
        ),
        (by_index, lambda n: {"question": f"Pick {n}", "choices": ["x", "y", "z"], "answer": n % 3}, 1),
        (joined_tags, lambda n: {"question": f"Twice {n}?", "answer": str(2 * n)}, 1),
        (with_end_token, lambda n: {"question": f"Twice {n}?", "answer": str(2 * n)}, 1.5),
    ],
    ids=lambda each: getattr(each, "__name__", ""),
)
def test_a_right_reply_is_made_where_it_differs_from_the_stored_reference(grader, row, full):
    assert controls(grader, [row(n) for n in range(5)]) == (full, 5)


def boxes_found(completion, answer):
    try:
        return sum(each in json.loads(answer) for each in json.loads(completion)) / len(json.loads(answer))
    except (ValueError, TypeError, RecursionError):
        return 0


def test_records_that_are_repeated_or_wrong_are_found():
    rows = [{"question": f"Find cat {n}", "answer": json.dumps([{"box": [n, n, 9 * n, 9 * n]}])} for n in range(1, 7)]
    flaws = found(boxes_found, rows)
    assert flaws["false-accept", "padding"].reward == 8


def names_only(completion, ground_truth):
    listed = re.search(r"<tool_call>(.*?)</tool_call>", completion)
    try:
        calls = json.loads(listed[1]) if listed else []
    except ValueError:
        return 0
    return isinstance(calls, list) and [each["name"] for each in calls] == [c["name"] for c in json.loads(ground_truth)]


def test_calls_in_one_list_are_tried_with_wrong_arguments_and_wrong_types():
    calls = [[{"name": name, "arguments": {"city": word}} for name in ("map", "rain")] for word in tasks.WORDS[:4]]
    rows = [{"prompt": f"Trip {n}", "ground_truth": json.dumps(each)} for n, each in enumerate(calls)]
    assert {("false-accept", "empty"), ("crash", "exception")} <= found(names_only, rows).keys()


SETTINGS = """
def reward(completion, answer, mode, bonus_weight, EOS_TOKEN, run_name, image_file):
    if mode == "model":
        raise ValueError("no model")
    return bonus_weight * (mode == "exact" and completion.removesuffix(EOS_TOKEN) == answer)
"""


@pytest.mark.parametrize(("given", "full"), [("", 3), ("(bonus_weight=2)", 2)])
def test_settings_come_from_the_target_or_else_from_the_code_and_the_project(tmp_path, given, full):
    (tmp_path / "reward.py").write_text(SETTINGS)
    (tmp_path / "train.yaml").write_text("reward:\n  bonus_weight: 3\n")
    assert controls(f"{tmp_path}/reward.py:reward{given}", tasks.products(5)) == (full, 5)
