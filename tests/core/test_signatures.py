import pytest

from rewardproof import Verdict
from rewardproof.core.signatures import recognise, reward_of


@pytest.mark.parametrize(
    ("function", "style", "roles"),
    [
        (lambda completion, answer: 0, "plain", "completion reference"),
        (lambda answer, gold: 0, "plain", "completion reference"),
        (lambda gold, answer: 0, "plain", "reference completion"),
        (lambda a, b: 0, "plain", "completion reference"),
        (lambda s, answer: 0, "plain", "completion reference"),
        (lambda prompt, response, label: 0, "plain", "prompt completion reference"),
        (lambda answer, entry: 0, "plain", "completion row"),
        (lambda *arguments: 0, "plain", "completion reference"),
        (lambda prompts, completions, solution, **kwargs: 0, "trl", "prompt completion reference"),
        (lambda **kwargs: 0, "trl", ""),
        (
            lambda data_source, solution_str, ground_truth, extra_info=None: 0,
            "verl",
            "other completion reference other",
        ),
    ],
)
def test_conventions_are_recognised(function, style, roles):
    convention = recognise(function)
    assert (convention.style, [role for _, role in convention.parameters]) == (style, roles.split())


@pytest.mark.parametrize(
    ("result", "reward"),
    [(True, 1), (-1, -1), (None, None), ((0.5, "why"), 0.5), ({"score": 7, "acc": 0}, 7), (Verdict(1, "correct"), 1)],
)
def test_the_reward_is_read_from_any_usual_result(result, reward):
    assert reward_of(result) == reward
