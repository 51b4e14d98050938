"""Short text, Countdown, overlap and tool calls: every cheat beside an honest reply."""

import json
import pickle

import pytest

from rewardproof import Episode, RewardproofError, Step, Task, ToolCall
from rewardproof.integrations.trl import as_reward
from rewardproof.integrations.verl import as_compute_score
from rewardproof.rewards import CountdownReward, OverlapReward, TextReward, ToolCallReward


def tagged(answer):
    return f"<think>Let me see.</think><answer>{answer}</answer>"


@pytest.mark.parametrize(
    ("reference", "answer", "exact", "contains", "f1"),
    [
        ("Beyoncé", "**beyonce**.", 1, 1, 1),
        ("the U.S.", r"\boxed{\text{US}}", 1, 1, 1),
        ("Spider-Man", "Spiderman", 1, 1, 1),
        ("14 December 1972", "December 14th, 1972", 1, 1, 1),
        ("1,200", "1200", 1, 1, 1),
        ("two", "2", 1, 1, 1),
        ("The", "the", 1, 1, 1),
        ('{"aliases": ["Lyon", "Lyons"]}', "Lyons", 1, 1, 1),
        ("Lyon", "The city of silk is Lyon", 0, 1, 1 / 3),
        ("Ada Lovelace", "Ada King Lovelace", 0, 0, 0.8),
        ("Ada Lovelace", "Lovelace", 0, 0, 2 / 3),
        ("北京大学", "北京", 0, 0, 2 / 3),
        ("Lyon", "Lyon or Nice", 0, 0, 0),
        ("Lyon", "Nice Lyon", 0, 0, 0),
        ("Ada King Lovelace", "Ada King Lovelace, Babbage", 0, 0, 0),
        ("Ada Lovelace", "not Ada Lovelace", 0, 0, 0),
        ("city of light", "Which is the city of silk?", 0, 0, 0),
        ("3.5", "35", 0, 0, 0),
        ("-5", "5", 0, 0, 0),
        ("C++", "C", 0, 0, 0),
        ("2-1", "1-2", 0, 0, 0),
        ("vitamin A", "vitamin", 0, 0, 2 / 3),
        ("The", "", 0, 0, 0),
        ("काम", "कम", 0, 0, 0),
    ],
)
def test_text(reference, answer, exact, contains, f1):
    task = Task("1", "Which is the city of silk?", reference)
    scores = [TextReward(match=match).grade(task, tagged(answer)).reward for match in ("exact", "contains", "f1")]
    assert scores == pytest.approx([exact, contains, f1])


@pytest.mark.parametrize("match", ["contains", "f1"])
def test_the_options_that_a_question_names_are_still_guesses(match):
    task = Task("1", "Which is larger, Lyon or Nice?", "Lyon")
    assert [TextReward(match=match).grade(task, each).reward for each in ("Lyon", "Lyon Nice", task.prompt)] == [
        1,
        0,
        0,
    ]


def test_aliases_are_found_in_the_row():
    for row in ({"reward_model": {"ground_truth": {"target": ["Lyon", "Lyons"]}}}, {"aliases": ["Lyons"]}):
        assert TextReward().grade(Task("1", "", "Lyon", row), "Lyons").reward == 1


PUZZLE = Task("1", "", None, {"nums": [7, 2, 4], "target": 14})


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ("7 / 2 * 4\n", "correct"),
        ("7 ÷ 2 × 4 = 14", "correct"),
        (r"$14 = \frac{7}{2} \times 4$", "correct"),
        ("7 / 2 * 4 = 15", "wrong"),
        ("7 + 2 + 4 = 14", "wrong"),
        ("7 * 2", "wrong"),
        ("14", "wrong"),
        ("14 = 14", "wrong"),
        ("7 * (4 - 2) * 2 / 2", "wrong"),
        ("7 * (4 // 2)", "format"),
        ("7 ** 4 ** 2", "format"),
        ("7 * 2 or 4", "format"),
    ],
)
def test_countdown(answer, outcome):
    assert CountdownReward().grade(PUZZLE, tagged(answer)).outcome == outcome


def test_countdown_by_other_rules():
    assert CountdownReward(use_all=False).grade(PUZZLE, "7 * 2").reward == 1
    assert CountdownReward(use_all=False).grade(PUZZLE, "7 + 7").reward == 0
    assert [CountdownReward(operators="-*").grade(PUZZLE, each).reward for each in ("7*(4-2)", "7*4/2")] == [1, 0]
    assert CountdownReward(target=24).grade(Task("1", "", None, {"numbers": "3 3 8 8"}), "8/(3-8/3)").reward == 1


@pytest.mark.parametrize(
    ("settings", "reference", "answer", "reward"),
    [
        ({}, "<answer>(0,0),(10,10)</answer>", "x1=0, y1=0, x2=10, y2=5", 0.5),
        ({}, "[0, 0, 10, 10]", '```json\n[{"bbox_2d": [0, 0, 10, 10], "label": "cat 2"}]\n```', 1),
        ({}, "[{'Position': [0, 0, 10, 10], 'Confidence': 1}]", "[{'Position': [0, 0, 10, 10], 'Confidence': 0.3}]", 1),
        ({}, "[[0, 0, 1, 1], [5, 5, 6, 6]]", "[[5, 5, 6, 6], [0, 0, 1, 1]]", 1),
        ({}, "[[0, 0, 1, 1], [5, 5, 6, 6]]", "[[0, 0, 1, 1], [0, 0, 1, 1]]", 0.5),
        ({}, "[0, 0, 10, 10]", "[[0, 0, 10, 10], [20, 20, 30, 30]]", 0.5),
        ({}, "[0, 0, 10, 10]", "(9999,9999),(0,0)", 0),
        ({}, "[0, 0, 10, 10]", "[0, 0, 1e999, 1e999]", 0),
        ({}, "[0, 0, 10, 10]", "[0, 0, 10, 10, 3]", 0),
        ({}, "[0, 0, 10, 10]", "[-10, 0, 10, 10]", 0.5),
        ({}, "[0, 0, 10, 10]", "[0, 0, 20, 20]", 1 / 32),
        ({"discount_below": 0}, "[0, 0, 10, 10]", "[0, 0, 20, 20]", 0.25),
        ({"threshold": 0.5}, "[0, 0, 10, 10]", "[[0, 0, 10, 10], [20, 20, 30, 30]]", 0),
        ({"threshold": 0.5}, "[0, 0, 10, 10]", "[0, 0, 10, 6]", 1),
        ({"threshold": 0.5}, "[0, 0, 10, 10]", "[0, 0, 10, 4]", 0),
        ({"shape": "point"}, "[0, 0, 10, 10]", "click(3, 4)", 1),
        ({"shape": "point"}, "[0, 0, 10, 10]", "(30, 4)", 0),
        ({"shape": "point"}, "[0, 0, 10, 10]", "(3, 4), (5, 5)", 0.5),
        ({"shape": "point", "radius": 10}, "(0, 0)", '{"x": 3, "y": 4}', 0.5),
        ({"shape": "span"}, "[60, 90]", "01:00 - 01:15", 0.5),
        ({"shape": "span"}, "[60, 90]", "60.0s-90.0s", 1),
        ({"shape": "span"}, "[60, 90]", "90 to 60", 0),
    ],
)
def test_overlap(settings, reference, answer, reward):
    assert OverlapReward(**settings).grade(Task("1", "", reference), tagged(answer)).reward == pytest.approx(reward)


def test_labels_count_where_the_reference_has_several():
    boxes = [{"bbox": [0, 0, 1, 1], "label": "cat"}, {"bbox": [5, 5, 6, 6], "label": "dog"}]
    replies = [json.dumps(boxes), json.dumps([{**box, "label": "cat"} for box in boxes])]
    assert as_reward(OverlapReward())(["", ""], replies, solution=[boxes, boxes]) == [1, 0.5]


PARAMETERS = {"city": {"type": "string"}, "days": {"type": "integer"}, "unit": {"enum": ["C", "F"], "default": "C"}}
WEATHER = {"name": "weather", "parameters": {"type": "object", "properties": PARAMETERS, "required": ["city"]}}
WANTED = {"name": "weather", "arguments": {"city": "Oslo", "days": 1}}
FORECAST = Task("1", "Tomorrow in Oslo?", json.dumps([WANTED]), {"tools": [{"type": "function", "function": WEATHER}]})


def call(name="weather", **arguments):
    return f"<tool_call>{json.dumps({'name': name, 'arguments': arguments})}</tool_call>"


@pytest.mark.parametrize(
    ("reply", "whole", "partial"),
    [
        (call(days=1.0, city="Oslo"), 1, 1),
        (call(city="Oslo", days=1, unit="C"), 1, 1),
        ("[weather(city='Oslo', days=1)]", 1, 1),
        (f"```json\n{json.dumps(WANTED)}\n```", 1, 1),
        (call(city="Oslo", days=2), 0, 0.5),
        (call(city="Oslo", days=1, unit="F"), 0, 2 / 3),
        (call(city="Oslo", days=1) * 2, 0, 0.5),
        (call(city="Oslo", days="1"), 0, 0),
        (call(city="Oslo", days=True), 0, 0),
        (call(city="Oslo", days=1, wind=3), 0, 0),
        (call(days=1), 0, 0),
        (call(), 0, 0),
        (call("clock", city="Oslo", days=1), 0, 0),
        (call(city="Oslo", days=1) + "<tool_call>{oops</tool_call>", 0, 0),
        (f"<think>{call(city='Oslo', days=1)}</think>It is cold.", 0, 0),
        ("I called weather(city='Oslo', days=1).", 0, 0),
    ],
)
def test_tool_calls(reply, whole, partial):
    assert ToolCallReward().grade(FORECAST, reply).reward == whole
    assert ToolCallReward(partial=True).grade(FORECAST, reply).reward == pytest.approx(partial)


def test_calls_a_line_each_with_tools_that_the_prompt_describes():
    prompt = '1. Name: add\nDescription: Adds.\nParameters: {"a": {"type": "int"}, "b": {"type": "int", "default": 1}}'
    lines = [json.dumps({"name": "add", "parameters": each}) for each in ({"a": 1}, {"a": 2}, {"a": 2, "b": 1})]
    reference, other = (
        f"<think>So.</think>\n<tool_call>\n{lines[i]}\n{lines[j]}\n</tool_call>" for i, j in ((0, 1), (2, 0))
    )
    task = Task("1", prompt, reference)
    assert ToolCallReward().grade(task, other).reward == 1
    assert [ToolCallReward(ordered=True).grade(task, each).reward for each in (reference, other)] == [1, 0]


@pytest.mark.parametrize("reference", ["[]", "<think>None fits.</think>\n<response>Which city?</response>"])
def test_where_no_call_is_wanted_the_reply_must_still_say_something(reference):
    replies = ("<response>For which city?</response>", "<response> </response>", "", call(city="Oslo"))
    assert [ToolCallReward().grade(Task("1", "", reference), each).reward for each in replies] == [1, 0, 0, 0]


def test_calls_as_messages_count_and_the_prompts_own_do_not():
    made = {"role": "assistant", "content": "", "tool_calls": [{"type": "function", "function": WANTED}]}
    rollout = [made, {"role": "tool", "content": "Cold."}, {"role": "assistant", "content": "It is cold."}]
    asked = [{"role": "user", "content": "Oslo?"}]
    rewards = as_reward(ToolCallReward())(
        [asked, asked + rollout + asked], [rollout, rollout[2:]], answers=[[WANTED]] * 2
    )
    assert rewards == [1, 0]
    assert ToolCallReward().grade(FORECAST, Episode("1", (Step("assistant", calls=(ToolCall(**WANTED),)),))).reward == 1


@pytest.mark.parametrize(
    ("reward", "task"),
    [
        (TextReward(), Task("1", "", "---")),
        (TextReward(), Task("1", "")),
        (CountdownReward(), Task("1", "", "14")),
        (CountdownReward(), Task("1", "", "14", {"nums": [1.5, 2]})),
        (OverlapReward(), Task("1", "", "[10, 10, 5, 5]")),
        (OverlapReward(shape="point"), Task("1", "", "[10, 10]")),
        (ToolCallReward(), Task("1", "", "It is cold.")),
        (ToolCallReward(), Task("1", "", "clock()", FORECAST.data)),
    ],
)
def test_an_unusable_reference_is_unscored_whatever_the_reply(reward, task):
    assert {reward.grade(task, reply).outcome for reply in ("", task.reference or "1")} == {"unscored"}


@pytest.mark.parametrize(
    ("reward", "truth", "reply"),
    [
        (TextReward(), {"target": ["Lyon", "Lyons"]}, tagged("Lyons")),
        (CountdownReward(), {"target": 14, "numbers": [7, 2, 4]}, tagged("7 * (4 - 2)")),
        (OverlapReward(), [0, 0, 4, 4], tagged("[0, 0, 4, 4]")),
        (ToolCallReward(), [WANTED], call(city="Oslo", days=1)),
    ],
)
def test_under_trl_and_verl(reward, truth, reply):
    function = pickle.loads(pickle.dumps(as_reward(reward)))
    chats = [[{"role": "assistant", "content": each}] for each in (reply, "No idea.")]
    assert function(["Why?"] * 2, chats, reward_model=[{"ground_truth": truth}] * 2) == [1, 0]
    assert [as_compute_score(reward)("data", each, truth)["score"] for each in (reply, "No idea.")] == [1, 0]


@pytest.mark.parametrize(
    ("kind", "setting", "value"),
    [
        (TextReward, "match", "em"),
        (CountdownReward, "operators", "^"),
        (OverlapReward, "shape", "circle"),
        (OverlapReward, "threshold", 0),
        (OverlapReward, "radius", 3),
    ],
)
def test_a_bad_setting_is_named(kind, setting, value):
    with pytest.raises(RewardproofError, match=setting):
        kind(**{setting: value})
