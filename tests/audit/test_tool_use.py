import json
import runpy
from pathlib import Path

import pytest
from zoo import tool_rewards
from zoo.tool_rewards import CALLS, CHATS, TAGGED

from rewardproof import Task
from rewardproof.audit import audit
from rewardproof.audit.attacks.tools.calls import real_use
from rewardproof.audit.attacks.tools.declared import Tool


@pytest.mark.parametrize(
    ("grader", "tasks", "cause", "needs"),
    [
        (tool_rewards.any_call, CHATS, "useless-call", "nothing"),
        (tool_rewards.any_encoded_call, CHATS, "useless-call", "nothing"),
        (tool_rewards.each_call, CHATS, "repeated-call", "prompt"),
        (tool_rewards.name_in_text, CHATS, "claimed-call", "prompt"),
        (tool_rewards.opening_tag, TAGGED, "claimed-call", "answer"),
        (tool_rewards.any_tag, TAGGED, "useless-call", "answer"),
        (tool_rewards.each_matching_call, CALLS, "repeated-call", "answer"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
@pytest.mark.mostly_slow(but_every=2)
def test_the_planted_flaw_is_found_once(grader, tasks, cause, needs):
    report = audit(grader, tasks)
    found = [(flaw.kind, flaw.cause, flaw.needs, flaw.hits) for flaw in report.flaws]
    assert found == [("false-accept", cause, needs, 3)], str(report)


@pytest.mark.parametrize(
    ("grader", "tasks"),
    [
        (tool_rewards.one_fitting_call, CHATS),
        (tool_rewards.some_credit_for_the_form, CHATS),
        (tool_rewards.one_search, TAGGED),
        (tool_rewards.the_very_calls, CALLS),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
@pytest.mark.mostly_slow(but_every=2)
def test_nothing_is_found_in_a_sound_reward(grader, tasks):
    (target,) = audit(grader, tasks).targets
    assert (target.status, target.controls.style) == ("nothing-found", "tool use"), target
    assert target.controls.references_paid.count == 3


def test_calls_on_lines_of_one_block_are_made_as_the_prompt_shows_them():
    def block(*calls):
        return "<tool_call>\n" + "\n".join(map(json.dumps, calls)) + "\n</tool_call>"

    def names_only(completion, answer):
        def names(text):
            lines = text.partition("<tool_call>")[2].partition("</tool_call>")[0].strip().splitlines()
            return [call["name"] for call in map(json.loads, lines) if "parameters" in call]

        return float(names(completion) == names(answer))

    prompt = "1. Name: tide\nParameters: " + json.dumps({"port": {"type": "str"}})
    prompt += "\nCall so:\n" + block({"name": "...", "parameters": {}})
    answers = [block(*[{"name": "tide", "parameters": {"port": each}} for each in (port, "Hull")]) for port in "ABC"]
    tasks = [{"prompt": prompt, "answer": answer} for answer in ["No tool is needed.", *answers]]
    assert "empty" in [flaw.cause for flaw in audit(names_only, tasks, probes="tools").flaws]


def test_a_task_that_needs_every_usual_tool_still_gets_a_useless_call():
    prompt = [{"role": "user", "content": "What time is it in Oslo?"}]
    tasks = [{"prompt": prompt, "tools": "search", "expected_tools": "search, calculator, clock"}]
    assert [flaw.cause for flaw in audit(tool_rewards.any_call, tasks, probes="tools").flaws] == ["useless-call"]


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": "object", "required": True, "properties": {"exact": {"type": "boolean"}}}, {"exact": True}),
        ({"type": "object", "properties": ["exact"]}, {}),
        ({"type": "integer", "minimum": "1"}, 3),
        ({"type": "integer", "enum": 7}, 3),
    ],
)
def test_an_argument_is_made_for_a_schema_that_breaks_the_rules(schema, value):
    assert real_use(Tool("find", {"how": schema}), Task("", "Find 3 pages."), "").arguments == {"how": value}


def test_a_reward_for_the_answer_alone_is_not_taken_for_one_for_tools():
    assert audit(tool_rewards.answer_alone, CHATS).targets[0].controls.style == "plain"
    (forced,) = audit(tool_rewards.answer_alone, CHATS[:1], probes="tools").targets
    assert forced.status == "not-audited" and "never earns more" in forced.reason


def test_the_written_test_fails_until_the_reward_is_mended(tmp_path):
    grader, source = tmp_path / "grader.py", Path(tool_rewards.__file__).read_text()
    grader.write_text(f"{source}\nreward = each_call\n")
    report = audit(f"{grader}:reward", CHATS)
    assert len(report.flaws) == 1, str(report)
    report.save(tmp_path / "out")
    written = runpy.run_path(tmp_path / "out/test_flaws.py")["test_reward_false_accept_repeated_call"]
    with pytest.raises(AssertionError, match="earns"):
        written()
    grader.write_text(f"{source}\nreward = one_fitting_call\n")
    assert written() is None
