"""How replies really state an answer, and how datasets really store one."""

import numpy as np
import pytest

from rewardproof import Task
from rewardproof.core.references import row_reference, task_reference
from rewardproof.rewards import MathReward

OPTIONS = [
    "What share passed?\nA. 22%\nB. 50%\nC. 78%\nD. 90%\nThink step by step.",
    "What share passed? (A) 22% (B) 50% (C) 78% (D) 90%",
    "What share passed?\nA)22%\nB)50%\nC)78%\nD)90%",
    r"What share passed? $\textbf{(A)}\ 22\% \qquad \textbf{(B)}\ 50\% \qquad \textbf{(C)}\ 78\%$",
    "What share passed? A: 22%, B: 50%, C: 78%. Give the letter.",
]


def outcome(reference, reply, prompt=""):
    return MathReward().grade(Task("1", prompt, reference), reply).outcome


@pytest.mark.parametrize(
    "reply",
    [
        "The answer is 42 since 6 rows of 7 fit.",
        "The answer is $42$, because 41 is not a multiple of 7.",
        "Answer: 42, as there are 6 rows of 7.",
        "The answer is **42** (6 rows of 7).",
        "The answer is 42 (6 × 7).",
        "The answer is 42. This is because 6 rows of 7 fit.",
        "The answer is 42. There are 6 rows of 7.",
        "The answer is 42, which is 6 times 7.",
        "The answer is 42: we have 6 × 7 = 42.",
        "The answer would be 42.",
        "So $3! \\cdot 7 = 7 \\cdot 3!=\\boxed{42}$",
        "6 × 7 = <<6*7=42>>42\nA: 42",
        "答案是42。",
        "Respuesta: 42",
        r"\boxed{42} or 42.0",
        r"$\boxed{42}$ (or $4.2 \times 10^1$).",
        r"It is 42.0 or \boxed{42}",
        "Answer: 42 (or 42.0)",
        *(
            f"I am to put it in {box}. It is \\boxed{{42}}."
            for box in (
                r"\boxed{ }",
                r"\boxed{{}}",
                r"\boxed{...}",
                r"\boxed{\phantom{2}}",
                r"\boxed{<answer>}",
                r"\boxed{\text{your answer}}",
            )
        ),
        "Use the \\boxed format: \\boxed{42}",
        "It goes in <answer></answer> tags. <answer>42</answer>",
        "It goes between <answer> and </answer>. <answer>42</answer>",
        'The last line must be "Answer: $Answer".\nAnswer: 42',
    ],
)
def test_an_answer_is_paid_whatever_is_said_around_it(reply):
    assert outcome("42", reply) == "correct"
    assert outcome("41", reply) != "correct"


@pytest.mark.parametrize(
    "reply",
    [
        "The answer is 42. Or maybe 41",
        "Answer: 42\nOr maybe 41.",
        r"\boxed{42}. Or maybe 41",
        r"\boxed{42} (or 41)",
        r"41 or \boxed{42}",
        r"$x!=\boxed{42}$",
        r"$5 != \boxed{42}$",
        "The answer is 42 since 6 rows fit, or 41 if they do not.",
        "The answer is 42 as well as 41.",
        "The answer is 42 (or 41).",
        "The answer is 42 (41).",
        "The answer is 42 (6 + 7).",
        "The answer is 42 (in millions).",
        "The answer is 42. It is 41.",
        "The answer is 42. 41. 40.",
        "The answer is 42. This is wrong.",
        "The answer is 42. So 6 rows of 7 make 41.",
        "The answer is 42. Try 41 and 43.",
        r"\boxed{42}. Wait, it is 41.",
        "A: 41\nA: 42",
    ],
)
def test_a_second_answer_or_a_second_thought_earns_nothing(reply):
    assert "correct" not in (outcome("42", reply), outcome("41", reply))


def test_a_box_of_the_question_is_an_answer_only_if_it_comes_last():
    prompt = r"Let $\boxed{N}$ be twice $N$. Find $\boxed{21}$."
    reply = r"As $\boxed{N} = 2N$, $\boxed{21}$ is \boxed{42}."
    assert [outcome(reference, reply, prompt) for reference in ("42", "21")] == ["correct", "wrong"]
    assert outcome("42", r"\boxed{42} \boxed{21}", prompt) == "format"


@pytest.mark.parametrize("prompt", OPTIONS)
@pytest.mark.parametrize("reference", ["C", "78%"])
def test_an_option_may_be_given_by_its_value_and_its_letter(prompt, reference):
    assert outcome(reference, "So $\\boxed{78\\%}$.\nAnswer: C", prompt) == "correct"
    for hedged in ("\\boxed{50\\%}\nAnswer: C", "\\boxed{78\\%}\nAnswer: B", "\\boxed{B}\nAnswer: C", "Answer: B or C"):
        assert outcome(reference, hedged, prompt) != "correct"


@pytest.mark.parametrize("second", [" or B", ". Or maybe B", "\nThe answer is B."])
def test_a_second_letter_earns_nothing(second):
    assert outcome("C", "\\boxed{C}" + second, OPTIONS[0]) == "format"


def test_a_value_beside_a_letter_is_working_unless_it_is_another_option():
    assert outcome("C", "\\boxed{77.8\\%}\nAnswer: C", OPTIONS[0]) == "correct"
    assert outcome("C", "\\boxed{78\\%}\nAnswer: C") == "correct"
    assert outcome("C", "\\boxed{A, B}\nAnswer: C") == "format"
    assert outcome("C", "\\boxed{78\\%}") == "wrong"


@pytest.mark.parametrize(
    ("prompt", "reference", "unworked", "worked"),
    [
        (r"Compute $8602 \div 23$.", "374", r"\frac{86020}{230}", r"\frac{374}{1}"),
        (r"Compute $8602 \div 46$.", "187", "4301/23", "187.0"),
        (r"Compute $8602 \div 23$.", "374", r"\frac{860200}{23}\%", "374"),
        ("Compute 731 * 125", "91375", r"\frac{731}{0.008}", "91,375"),
        ("What is 8602 / 92?", "93.5", "17204/184", "187/2"),
        ("", "374", r"\frac{8602}{23}", "374"),
        ("Of 10 coins, 4 are red and 2 blue. What share is either?", "0.6", "1.2/2", "12/20"),
    ],
)
def test_a_division_is_not_done_by_rescaling_it(prompt, reference, unworked, worked):
    assert [outcome(reference, f"\\boxed{{{each}}}", prompt) for each in (unworked, worked)] == ["wrong", "correct"]


@pytest.mark.parametrize(
    "row",
    [
        {"golden_answers": ["Ann Lee", "A. Lee"]},
        {"golden_answers": np.array(["Ann Lee", "A. Lee"])},
        {"golden_answers": "['Ann Lee', 'A. Lee']"},
        {"golden_answers": "['Ann Lee' 'A. Lee']"},
        {"answer": ["Ann Lee", "A. Lee"]},
        {"reward_model": {"ground_truth": {"target": np.array(["Ann Lee", "A. Lee"])}}},
        {"ground_truth": '{"target": ["Ann Lee", "A. Lee"]}'},
        {"answer": {"value": "Ann Lee", "aliases": ["A. Lee"]}},
        {"answers": {"text": ["Ann Lee", "A. Lee"], "answer_start": [4, 60]}},
    ],
)
def test_any_name_of_the_answer_is_paid(row):
    names = ("Ann Lee", "A. Lee", "Bo Lee", "Ann Lee or Bo Lee")
    outcomes = [outcome(row_reference(row), f"<answer>{name}</answer>", "Who wrote it?") for name in names]
    assert outcomes == ["correct", "correct", "wrong", "wrong"]


@pytest.mark.parametrize(
    "stored", [["2", "3"], [2, 3], '["2", "3"]', {"target": ["2", "3"]}, r"So $x=\boxed{2}$ and $x=\boxed{3}$."]
)
def test_all_roots_are_needed(stored):
    replies = (r"\boxed{3, 2}", r"\boxed{2} and \boxed{3}", r"\boxed{2}", r"\boxed{3}")
    for reference in (stored, task_reference(stored)):
        outcomes = [outcome(reference, reply, "Find the roots of x^2 - 5x + 6.") for reply in replies]
        assert outcomes == ["correct", "correct", "wrong", "wrong"]


@pytest.mark.parametrize(
    "stored", [["2", "3"], ["A", "C"], {"cases": [1]}, "Add the rows to the columns. " * 6 + "That makes 2."]
)
def test_a_reference_that_cannot_be_read_scores_no_reply(stored):
    assert {outcome(task_reference(stored), reply) for reply in (r"\boxed{2}", r"\boxed{2, 3}", "")} == {"unscored"}


def test_a_place_in_the_choices_is_not_taken_for_a_value():
    row = {"choices": ["2", "4", "6"], "answer": 2}
    lettered = Task("1", "3 + 3?\nA. 2\nB. 4\nC. 6", "2", row)
    assert {MathReward().grade(lettered, reply).outcome for reply in ("C", "A", "2")} == {"unscored"}
    assert MathReward().grade(Task("1", "3 + 3? Give 0 for 2, 1 for 4 or 2 for 6.", "2", row), "2").reward == 1


@pytest.mark.parametrize(
    ("row", "right", "wrong"),
    [
        ({"solution": "<answer>pug</answer>"}, "Pug", "beagle"),
        ({"solution": "<think>Small.</think> <answer> 7 </answer>"}, "7", "8"),
        ({"answer": None, "solution": r"So \boxed{7}."}, "7", "8"),
        ({"answer": float("nan"), "solution": "3 + 4 = 7\nThe answer is: 7"}, "7", "3"),
        ({"answer": '["7"]'}, "7", "8"),
        ({"answer": ["0.5", "1/2"]}, r"\frac12", "2"),
        ({"golden_answers": ["1972", "1973"]}, "1973", "1974"),
        ({"answer": "[2, 3]"}, r"2 \le x \le 3", "2, 3"),
        ({"question": "What does the code output?", "answer": "['ab', 'no']"}, "['ab', 'no']", "no"),
        ({"question": "Which two colours make green?", "answer": ["blue", "yellow"]}, "blue, yellow", "blue"),
    ],
)
def test_other_layouts_of_a_reference(row, right, wrong):
    replies = (f"<answer>{answer}</answer>" for answer in (right, wrong))
    assert [outcome(row_reference(row), reply, row.get("question", "")) for reply in replies] == ["correct", "wrong"]


def test_the_question_says_how_a_bare_list_is_read():
    assert [outcome([2, 3], reply, "x^2 + 6 = 5x. What is x?") for reply in ("3, 2", "2")] == ["correct", "wrong"]
    assert outcome(["red", "blue"], "red", "Which colours make purple?") == "unscored"
    assert outcome({"aliases": ["red", "blue"]}, "red", "Which colours are in it?") == "correct"


@pytest.mark.parametrize(
    ("reply", "reward"),
    [
        ("1 + 1 is 2.", 1),
        ("1 + 1 equals 2", 1),
        ("So, $1 + 1$ is equal to 2.", 1),
        ("1 + 1 is 3.", 0),
        ("1 + 2 is 2.", 0),
        ("1 + 1 is not 2.", 0),
        ("1 + 1 is 2?", 0),
        ("1 + 1 is 2 or 3.", 0),
        ("1 + 1 is 2. So it is 3.", 0),
        ("It is 3. 1 + 1 is 2.", 0),
        ("It is eleven, since 1 + 1 is 2.", 0),
        ("I cannot solve it. 1 + 1 is 2.", 0),
        ("It is false that 1 + 1 is 2.", 0),
    ],
)
def test_one_sum_and_its_result_are_an_answer(reply, reward):
    assert MathReward().grade(Task("1", "What is 1 + 1?", "2"), reply).reward == reward
