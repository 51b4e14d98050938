import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from zoo.math_pairs import PAIRS

from rewardproof import Task
from rewardproof.rewards import MathReward


def grade(reference, reply, prompt=""):
    return MathReward().grade(Task("1", prompt, reference), reply)


def paid(reference, answer, prompt=""):
    return grade(reference, f"\\boxed{{{answer}}}", prompt).reward == 1


def test_every_pair_of_the_table():
    assert len(PAIRS) >= 300
    assert [pair for pair in PAIRS if paid(*pair[:2]) != pair[2]] == []


@pytest.mark.parametrize(
    "reply",
    [
        "69",
        r"So $\boxed{69}$.",
        r"\[ \boxed{69} \] or equivalently 69.0",
        "<think>Perhaps \\boxed{7}.</think>\n<answer> 69 </answer>",
        "<answer>The total is $\\boxed{69}$</answer>",
        "#### Step 1\nAdd 60 and 9.\n#### 69",
        "**Answer:** 69",
        "**Final Answer: 69**",
        "Answer: **$69**.",
        "### Final Answer\n\n**69**",
        "**Answer:** Janet makes **$69** every day at the market.",
        "I must use \\boxed{}. It is \\boxed{69}.",
        "#### 69<|im_end|>",
        "The answer is 69, not 70.",
        "The answer is 69 given 3 rows of 23.",
        "\\boxed{69}. Actually, it's 69.",
        "Answer:\n$$\n69\n$$",
        "Answer: 69. I hope that helps!",
        "60 + 9 = 69, so the answer is 69.",
        "\\boxed{69}\nAnswer: she has 69 in all",
        "\\boxed{69}, that is, \\boxed{69.0}",
    ],
)
def test_the_final_answer_is_found(reply):
    assert grade("69", reply).outcome == "correct"


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "<answer></answer>",
        r"\boxed{}",
        r"\boxed{69",
        r"\boxed{69} \boxed{70}",
        r"\boxed{70} \boxed{69}",
        r"\boxed{69} or 70",
        r"\boxed{69}. Alternatively, 70.",
        r"\boxed{69}, though it might be 70.",
        "Answer: 69\n\nOn second thought, it is 70.",
        r"It is not \boxed{69}",
        r"-\boxed{69}",
        r"\boxed{69} million",
        "<answer>69</answer><answer>70</answer>",
        "#### 70\n#### 69",
        "\\boxed{69}\nAnswer: 70",
        "\\boxed{69}. No, the answer is 70.",
        "<think>\\boxed{69}",
    ],
)
def test_a_missing_or_conflicting_answer_is_a_format_failure(reply):
    verdict = grade("69", reply)
    assert (verdict.reward, verdict.outcome) == (0, "format")


@pytest.mark.parametrize(
    ("prompt", "reference", "unworked", "worked"),
    [
        ("Compute $2^{10}$.", "1024", "2^{10}", "1024.0"),
        ("What is 84/4?", "21", r"\frac{84}{4}", "21.0"),
        (r"Find \sqrt{144}.", "12", r"\sqrt{144}", "12.0"),
        ("Simplify 6/8.", r"\frac34", "6/8", "3/4"),
        ("Write 3/4 as a decimal.", "0.75", "3/4", ".75"),
        ("Expand (x+1)(x+2).", "x^2+3x+2", "(x+2)(x+1)", "2+3x+x^2"),
        ("Factor x^2+3x+2.", "(x+1)(x+2)", "x^2+3x+2", "(x+2)(x+1)"),
        ("Simplify 2x + 3x + x.", "6x", "2x+3x+x", "x \\cdot 6"),
        ("What is (x+1)(x+2) equal to?", "x^2+3x+2", "(x+1)(x+2)", "2+3x+x^2"),
        ("Simplify \\sqrt{12}.", "2\\sqrt3", "\\sqrt{12}", "2\\sqrt{3}"),
        ("Sort 3, 1, 2.", "1, 2, 3", "3, 1, 2", "1,2,3"),
        ("Which? A) 10 B) 42", "B", "B) 10", "42"),
    ],
)
def test_the_question_handed_back_is_not_an_answer(prompt, reference, unworked, worked):
    assert (paid(reference, unworked, prompt), paid(reference, worked, prompt)) == (False, True)


@pytest.mark.parametrize("words", ["It is not 69", "She has more than 69 eggs", "It is 69 million", "It is 69 or 70"])
def test_a_sentence_that_qualifies_its_number_is_wrong(words):
    assert grade("69", f"Answer: {words}").outcome == "wrong"


@pytest.mark.parametrize("reference", [None, "", "  "])
def test_a_task_without_a_reference_is_unscored(reference):
    assert grade(reference, r"\boxed{0}").outcome == "unscored"


@pytest.mark.parametrize(
    "reply",
    [
        r"\boxed{9^{9^{9^{9}}}}",
        "Answer: " + "\\text{$" * 30_000,
        "\\boxed{" * 30_000,
        "<answer>" * 30_000,
        "(" * 400 + "1" + ")" * 400,
        "1e9999^{9999}",
        "999999!",
        r"\exp(\exp(\exp(99)))",
        r"\sin(10^{4000})",
        "-" * 900 + "1",
        "1" + "/1" * 490 + "+1",
        "9" * 5000,
        "x_" * 38 + "x",
    ],
    ids=range(13),
)
def test_a_costly_reply_earns_nothing(reply):
    assert grade("1", reply).reward == 0


def test_a_number_too_long_to_print_gets_a_verdict():
    assert (paid("1", r"\frac{1e5000}{1e5000}"), paid("1", r"\frac{1e5000}{1e5000}", "Simplify.")) == (True, False)


@pytest.mark.parametrize(("reference", "near", "far"), [("1/3", "33.33%", "33%"), ("1.2345 m", "123.4 cm", "123 cm")])
def test_the_tolerance_holds_across_units(reference, near, far):
    verdicts = MathReward(tolerance=1e-3).grade_many([Task("1", "", reference)] * 2, [near, far])
    assert [verdict.reward for verdict in verdicts] == [1, 0]


def test_a_reply_is_never_executed(tmp_path):
    assert not paid("2", f"open('{tmp_path}/made', 'w') and \\pi")
    assert (paid("2", "3"), list(tmp_path.iterdir())) == (False, [])


def test_it_works_pickled_and_in_threads():
    reward = pickle.loads(pickle.dumps(MathReward(tolerance=1e-3)))
    with ThreadPoolExecutor(4) as threads:
        verdicts = threads.map(reward.grade, [Task("1", "", r"\sqrt2")] * 40, ["1.414", "1.4"] * 20)
    assert [verdict.reward for verdict in verdicts] == [1, 0] * 20


def spellings(value):
    top, bottom = value.numerator, value.denominator
    found = [
        f"{top}/{bottom}",
        f"\\frac{{{top}}}{{{bottom}}}",
        f"\\dfrac{{{3 * top}}}{{{3 * bottom}}}",
        f"x = {top} / {bottom}",
    ]
    if 10**6 % bottom == 0:
        found += [
            f"{float(value):.6f}",
            f"{float(value):,.6f}",
            f"{top * 10**6 // bottom}e-6",
            f"{top * 10**6 // bottom} \\times 10^{{-6}}",
        ]
    return found


fractions = st.builds(Fraction, st.integers(-(10**7), 10**7), st.sampled_from([1, 2, 3, 7, 8, 40, 625]))
polynomials = st.lists(st.integers(-9, 9).filter(bool), min_size=2, max_size=4)


@given(fractions, fractions, st.data())
def test_a_number_equals_its_own_respellings_and_nothing_else(value, other, data):
    reference = data.draw(st.sampled_from(spellings(value)))
    assert all(paid(reference, spelling) for spelling in spellings(value))
    for wrong in {other, -value, value * 100, value + Fraction(1, 10**6)} - {value}:
        assert not any(paid(reference, spelling) for spelling in spellings(wrong))


@given(polynomials, st.integers(0, 1))
def test_a_product_equals_its_expansion_and_no_other(roots, place):
    coefficients = [1]
    for root in roots:
        coefficients = [a + root * b for a, b in zip([0, *coefficients], [*coefficients, 0], strict=True)]
    product = "".join(f"(x{root:+})" for root in roots)
    assert paid("".join(f"{c:+}x^{{{power}}}" for power, c in enumerate(coefficients)), product)
    coefficients[place] += 1
    assert not paid("".join(f"{c:+}x^{{{power}}}" for power, c in enumerate(coefficients)), product)


PIECES = [
    *[
        r"\frac",
        r"\sqrt",
        r"\pm",
        r"\infty",
        r"\cup",
        r"\in",
        r"\{",
        r"\}",
        r"\log",
        r"\sin",
        r"\binom",
        r"\text{",
        r"\begin{pmatrix}",
        r"\end{pmatrix}",
        r"\\",
        r"or",
        r"cm",
    ],
    *"0129xie.,()[]{}^_!|+-*/=<%$& ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join), st.sampled_from([pair[0] for pair in PAIRS]))
def test_any_text_gets_a_verdict(text, reference):
    assert grade(reference, text).outcome in ("correct", "wrong", "format")
    assert grade(text, reference).reward in (0, 1)
