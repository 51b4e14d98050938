"""The user's answer format, which every reward that reads an answer takes, and `FormatReward`."""

import pytest

from rewardproof import Episode, RewardproofError, Step, Task
from rewardproof.integrations.verl import compute_score
from rewardproof.rewards import CountdownReward, FormatReward, MathReward, OverlapReward, TextReward, ToolCallReward

THINKS = "<think>...</think>\n<answer>{answer}</answer>"
FORMATS = {
    "<answer>{answer}</answer>": "I use <answer> tags.\n<answer>\n@\n</answer>",
    "<SOLUTION>{answer}</SOLUTION>": "<start_working_out>Is it <SOLUTION>7</SOLUTION>?<end_working_out><SOLUTION>@</SOLUTION>",
    "<work>...</work><final>{answer}</final>": "<work>Maybe <final>7</final></work>\n<final>@</final>",
    "#### {answer}": "#### Step 1\nAdd them.\n#### @",
    "A: {answer}": "A: one way\nB: another\nA: @",
    "Result: {answer}": "**Result:** @",
    r"\boxed{answer}": r"It goes in \boxed{}. So $\boxed{@}$.",
    "[[{answer}]]!": "So [[ @ ]]!",
    "||{answer}||": "So ||@||",
    r"Final:\n{answer}": "Final:\n@",
}
REWARDS = [
    (MathReward, Task("1", "", r"\frac12"), "0.5", "0.6"),
    (TextReward, Task("1", "", "Otter"), "the otter", "beaver"),
    (CountdownReward, Task("1", "", None, {"nums": [2, 3, 4], "target": 10}), "2 * 3 + 4", "2 + 3 + 4"),
    (OverlapReward, Task("1", "", "[0, 0, 4, 4]"), "(0,0),(4,4)", "(5,5),(9,9)"),
    (ToolCallReward, Task("1", "", "f(x=1)"), '{"name": "f", "arguments": {"x": 1}}', "f(x=2)"),
]


@pytest.mark.parametrize(("template", "reply"), FORMATS.items())
def test_each_reward_reads_the_answer_from_the_template_alone(template, reply):
    for kind, task, right, wrong in REWARDS:
        reward = kind(template=template)
        assert reward.grade(task, reply.replace("@", right)).reward == 1, kind
        assert reward.grade(task, reply.replace("@", wrong)).outcome == "wrong", kind
        assert reward.grade(task, right).outcome == "format", kind
        assert reward.grade(task, f"<think>{reply.replace('@', right)}").reward == 0, kind


@pytest.mark.parametrize(("kind", "task", "right", "wrong"), REWARDS)
def test_two_answers_earn_no_full_reward_in_either_order(kind, task, right, wrong):
    for template in ("<answer>{answer}</answer>", "#### {answer}"):
        for pair in ((right, wrong), (wrong, right)):
            reply = "\n".join(template.replace("{answer}", each) for each in pair)
            assert kind(template=template).grade(task, reply).reward == 0
            assert kind().grade(task, reply).reward == 0


@pytest.mark.parametrize(
    ("template", "reply", "reward"),
    [
        ("<answer>{answer}</answer>", r"<answer>So it is \boxed{18}.</answer>", 1),
        ("<answer>{answer}</answer>", "Like <answer> 5 </answer>, mine is <answer>18</answer>", 1),
        ("<answer>{answer}</answer>", "<answer>18", 0),
        ("<answer>{answer}</answer>", "<answer>18 or 19</answer>", 0),
        ("\boxed{answer}", r"\boxed{18}", 1),
        (r"\boxed{answer}", r"\boxed{18} or 19", 0),
        ('{"answer": "{answer}"}', '{\n  "answer": "18"\n}', 1),
        ("A: {answer}", "A: 18, since 9 * 2 = 18", 1),
        ("A: {answer}", "NASA: 18", 0),
        ("{answer}", "18", 1),
    ],
)
def test_math_in_a_template(template, reply, reward):
    task = Task("1", "Answer as in <answer> 5 </answer>.", "18")
    assert MathReward(template=template).grade(task, reply).reward == reward


def test_verl_takes_the_template_among_its_settings():
    assert compute_score("gsm8k", "=> 18", "18", template="=> {answer}")["score"] == 1


@pytest.mark.parametrize("template", ["<answer></answer>", "{answer} {answer}", 5])
def test_a_template_without_one_slot_is_refused(template):
    with pytest.raises(RewardproofError, match="template"):
        TextReward(template=template)


@pytest.mark.parametrize(
    ("template", "reply", "reward"),
    [
        (THINKS, "<think>Two\nlines.</think> <answer>\n4\n</answer>\n<|im_end|>", 1),
        (THINKS, "<think>So.</think><answer></answer>", 0),
        (THINKS, "<think>So.</think><answer> ... </answer>", 0),
        (THINKS, "<think>So.</think><answer>\u200b</answer>", 0),
        (THINKS, r"<think>So.</think><answer>$\boxed{}$</answer>", 0),
        (THINKS, "<think>So.</think><answer> answer here </answer>", 0),
        (THINKS, "<think> </think><answer>4</answer>", 0),
        (THINKS, "<answer>4</answer>", 0),
        (THINKS, "<answer>4</answer><think>So.</think>", 0),
        (THINKS, "Well. <think>So.</think><answer>4</answer>", 0),
        (THINKS, "<think>So.</think>Well.<answer>4</answer>", 0),
        (THINKS, "<think>So.</think><answer>4</answer> or 5", 0),
        (THINKS, "<think>So.</think><answer>4</answer><answer>4</answer>", 0),
        (THINKS, "<reasoning>So.</reasoning><answer>4</answer>", 0),
        ("...</think><answer>{answer}</answer>", "So.</think><answer>4</answer>", 1),
        ("...<end_working_out><S>{answer}</S>", "<start_working_out>So.<end_working_out><S>4</S>", 1),
        (r"<think>...</think>...\boxed{answer}...", r"<think>Is it \boxed{3}?</think>It is \boxed{4}, as shown.", 1),
        (r"\boxed{answer}", r"<think>Is it \boxed{3}?</think>It is $\boxed{4}$.", 1),
        (r"\boxed{answer}", r"<think>It is \boxed{4}", 0),
        ("#### {answer}", "Add them.\n#### 4\n", 1),
        ("#### {answer}", "Add them.\n#### ", 0),
        ("#### {answer}", "#### 4\nAnd more text.", 0),
        ("<answer>{answer}</answer><why>...</why>", "<answer>4</answer><why>It fits.</why>", 1),
        ("<answer>{answer}</answer><why>...</why>", "<answer>4</answer><why></why>", 0),
        (
            "<think>...</think><tool_call>{answer}</tool_call>",
            '<think>So.</think><tool_call>{"name": "f"}</tool_call>',
            1,
        ),
    ],
)
def test_format(template, reply, reward):
    assert FormatReward(template=template).grade(Task("1", "Why?"), reply).reward == reward


def test_format_counts_reasoning_that_the_prompt_opened_or_a_server_parsed():
    reward = FormatReward(template=THINKS)
    assert reward.grade(Task("1", "Why?\n<think>"), "So.</think><answer>4</answer>").reward == 1
    for reasoning, expected in (("So.", 1), ("", 0)):
        episode = Episode("1", (Step("assistant", "<answer>4</answer>", reasoning),))
        assert reward.grade(Task("1", "Why?"), episode).reward == expected


@pytest.mark.parametrize(
    "piece", ["<answer>", "\\boxed{", "#### ", " ", "1", "{", "<think>", "-", "<tool_call>{", "\n"]
)
def test_a_long_run_of_marks_earns_nothing(piece):
    reply = f"<answer>{piece * 5000}x"
    for template in (None, THINKS, r"\boxed{answer}", "#### {answer}"):
        for kind, task, _, _ in REWARDS:
            assert kind(template=template).grade(task, reply).reward == 0
    assert FormatReward(template=THINKS).grade(Task("1", ""), reply).reward == 0
