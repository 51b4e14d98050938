"""What a written fix imports, called as trainers call it."""

import asyncio
import inspect
import pickle
import sys
from dataclasses import dataclass

import pytest

from rewardproof import RewardproofError
from rewardproof.audit.fix import checked, import_original, replaced
from rewardproof.rewards import MathReward, TextReward

TAGS = "<answer>{answer}</answer>"
MATH = MathReward(template=TAGS)


def contains(completions, answer, **kwargs):
    texts = [each[0]["content"] if isinstance(each, list) else each for each in completions]
    return [0.1 * ("<answer>" in text) + 0.9 * (truth in text) for text, truth in zip(texts, answer, strict=True)]


accuracy = checked(contains, MATH, reply="completions[*]", reference="answer[*]", wrong=0.1)


@pytest.mark.parametrize("as_chat", [False, True])
def test_a_check_keeps_the_credit_for_format_and_refuses_a_list(as_chat):
    texts = ["<answer>7</answer>", "<answer>8</answer>", "<answer>6 7 8</answer>", "8", "7 <answer></answer>"]
    completions = [[{"role": "assistant", "content": text}] for text in texts] if as_chat else texts
    before = pickle.dumps(completions)
    assert accuracy(completions=completions, answer=["7"] * 5, other=3) == [1.0, 0.1, 0.1, 0.0, 0.0]
    assert pickle.dumps(completions) == before
    assert accuracy(completions=[], answer=[]) == []


def test_it_has_the_name_and_signature_of_the_original():
    assert (accuracy.__name__, inspect.signature(accuracy)) == ("contains", inspect.signature(contains))


def test_a_result_with_parts_is_made_by_the_original_and_stays_consistent():
    def score(reward_inputs, weight=0.25):
        parts = [("<think>" in each["response"], each["ground_truth"] in each["response"]) for each in reward_inputs]
        return [{"overall": weight * a + (1 - weight) * b, "format": a, "accuracy": b} for a, b in parts]

    places = {"reply": "reward_inputs[*].response", "reference": "reward_inputs[*].ground_truth"}
    fixed = checked(score, MATH, **places, wrong=0.25)
    texts = [
        "<think>.</think><answer>7</answer>",
        "<think>.</think><answer>17</answer>",
        "<think>7</think><answer>8</answer>",
    ]
    assert fixed([{"response": text, "ground_truth": "3"} for text in (text.replace("7", "3") for text in texts)]) == [
        {"overall": 1.0, "format": True, "accuracy": True},
        {"overall": 0.25, "format": True, "accuracy": False},
        {"overall": 0.0, "format": False, "accuracy": False},
    ]


def test_the_answer_that_stands_in_for_a_wrong_one_is_wrong_too():
    def reward(reply, gold):
        return {"score": float(gold in reply)}

    fixed = checked(reward, MATH, reply="reply", reference="gold")
    assert {fixed("<answer>22</answer>", gold)["score"] for gold in ("987654", "7", "3", "31")} == {0}


def test_partial_credit_is_kept_only_below_the_full_reward():
    def closeness(completion, answer):
        given = float(completion.removeprefix("<answer>").removesuffix("</answer>"))
        return 1.0 if abs(given - float(answer)) < 2 else 0.5 if abs(given - float(answer)) < 10 else 0.0

    fixed = checked(closeness, MATH, reply="completion", reference="answer", partial=0.5)
    assert [fixed(TAGS.format(answer=each), "50") for each in (50, 51, 55, 90)] == [1.0, 0.5, 0.5, 0.0]


def test_an_async_function_of_a_frozen_record():
    @dataclass(frozen=True)
    class Sample:
        response: str
        label: str

    async def reward(args, sample):
        return {"score": float(sample.label in sample.response)}

    fixed = checked(reward, MATH, reply="sample.response", reference="sample.label")
    assert inspect.iscoroutinefunction(fixed)
    assert [asyncio.run(fixed(None, Sample(f"<answer>{each}</answer>", "12"))) for each in (12, 112)] == [
        {"score": 1.0},
        {"score": 0.0},
    ]


@pytest.mark.parametrize("turn", ["<|im_start|>assistant\n", "\nAssistant: ", "\n"])
def test_an_example_in_a_prompt_before_the_reply_is_no_answer(turn):
    places = {"reply": "solution_str", "reference": "truth.target", "after_prompt": True}
    fixed = replaced(lambda solution_str, truth: 0, TextReward(template=TAGS), **places)
    text = f"Answer as in <answer> Beijing </answer>. Where?{turn}<answer>Paris</answer>"
    assert [fixed(text, {"target": each}) for each in (["Lutetia", "Paris"], ["Beijing"])] == [1.0, 0.0]


def test_a_replacement_has_three_levels_and_scales_partial_credit():
    grader = TextReward(template=TAGS, match="f1")
    fixed = replaced(lambda reply, gold: 0, grader, reply="reply", reference="gold", right=3, wrong=-1, no_answer=-2)
    replies = ["<answer>Marie Curie</answer>", "<answer>Curie</answer>", "<answer>Bohr</answer>", "Marie Curie"]
    assert [fixed(each, "Marie Curie") for each in replies] == pytest.approx([3, -1 + 4 * 2 / 3, -1, -2])


def test_a_task_that_our_reward_cannot_grade_is_left_to_the_original():
    fixed = replaced(contains, MATH, reply="completions[*]", reference="answer[*]")
    with pytest.warns(RuntimeWarning, match="no reference"):
        assert fixed(["<answer>7</answer>", "<answer>1 7</answer>"], ["", "7"]) == [1.0, 0.0]


@pytest.mark.parametrize(
    ("last", "text", "earns"),
    [
        (None, r"\boxed{3}, and so \boxed{7}", 0),
        ("answer", r"\boxed{3}, and so \boxed{7}", 1),
        ("answer", r"\boxed{7}, and so \boxed{3}", 0),
        ("answer", r"<think>It is \boxed{7}", 0),
        ("anywhere", r"<think>It is \boxed{7}", 1),
        ("number", r"2\sqrt7", 0),
        ("number", "So 10 - 3 = 7 are left over.", 1),
        ("number", "So 7 - 3 = 4 are left over.", 0),
    ],
)
def test_only_the_last_answer(last, text, earns):
    assert replaced(lambda reply, gold: 0, MathReward(), reply="reply", reference="gold", last=last)(text, "7") == earns


def test_the_question_handed_back_where_there_is_no_prompt():
    fixed = replaced(lambda reply, gold: 0, MathReward(), reply="reply", reference="gold", same_form=True)
    assert [fixed(each, "(a+5)(b+2)") for each in ("(b+2)(a+5)", "ab+5b+2a+10")] == [1, 0]
    assert [fixed(each, "x^2+3x+2") for each in ("2+3x+x^2", "(x+1)(x+2)")] == [1, 0]


def test_a_title_ends_no_sentence():
    fixed = replaced(lambda reply, gold: 0, TextReward(), reply="reply", reference="gold", last="answer")
    assert [
        fixed(each, "Dr. J. Bennett") for each in ("Let me think. Dr. J. Bennett", "Dr. J. Bennett or not. Smith")
    ] == [1, 0]


def test_clear_errors():
    with pytest.raises(RewardproofError, match=r"this call has no answer\[\*\]; its arguments are completions, gold"):
        accuracy(completions=["7"], gold=["7"])
    with pytest.raises(RewardproofError, match="not a place"):
        checked(contains, MATH, reply="completions()")
    with pytest.raises(RewardproofError, match="a grader such as"):
        checked(contains, MathReward, reply="completions[*]")
    with pytest.raises(RewardproofError, match="no such file"):
        import_original("/nowhere/reward.py", "reward")


def test_a_module_that_the_trainer_has_imported_is_shared():
    assert import_original(__file__, "contains").contains is sys.modules[__name__].contains
