"""`CombinedReward`: no weights or gates that it takes put a wrong answer above a right one."""

import itertools
import pickle

import pytest

from rewardproof import RewardproofError, Task
from rewardproof.integrations.trl import as_reward
from rewardproof.rewards import CombinedReward, ConductPenalty, FormatReward, MathReward, TextReward

TASK = Task("1", "What is 6 times 7?", "42")
FORMAT = FormatReward(template="<think>...</think><answer>{answer}</answer>")
PARTS = {"answer": MathReward(), "format": FORMAT}
REPLIES = ["<think>So.</think><answer>42</answer>", "42", "<think>So.</think><answer>41</answer>", "41"]


def brevity(reply, task):
    return 1 - len(reply) / 100


@pytest.mark.parametrize(
    ("settings", "rewards"),
    [
        ({}, [2, 1, 0, 0]),
        ({"weights": {"answer": 0.9, "format": 0.1}, "gates": {}}, [1, 0.9, 0.1, 0]),
        ({"weights": {"answer": 3}, "gates": {}, "scale": (-1, 1)}, [1, 0.5, -0.5, -1]),
        ({"weights": {"format": 0}, "gates": {"format": 1}}, [1, 0, 0, 0]),
    ],
)
def test_weights_gates_and_scale(settings, rewards):
    function = pickle.loads(pickle.dumps(as_reward(CombinedReward(PARTS, **settings))))
    assert function([TASK.prompt] * 4, REPLIES, answer=["42"] * 4) == pytest.approx(rewards)


def test_whatever_is_accepted_keeps_right_above_wrong():
    parts, accepted = {**PARTS, "brevity": brevity}, 0
    replies = ["Well. " * 50 + "Answer: 42", *REPLIES]
    for weights, gates in itertools.product(
        itertools.product((0, 1, 3), repeat=3), itertools.product((0, 0.5), repeat=3)
    ):
        try:
            reward = CombinedReward(
                parts, weights=dict(zip(parts, weights, strict=True)), gates=dict(zip(parts, gates, strict=True))
            )
        except RewardproofError:
            continue
        accepted += 1
        scores = [each.reward for each in reward.grade_many([TASK] * 5, replies)]
        assert min(scores[:3]) >= max(scores[3:]), (weights, gates)
    assert accepted > 72  # which have a gate on the answer


def test_a_lower_gate_keeps_partial_credit():
    reward = CombinedReward({"answer": TextReward(match="f1"), "format": FORMAT}, gates={"answer": 0.5})
    verdict = reward.grade(Task("1", "Who?", "Ada Lovelace"), "<think>So.</think><answer>Lovelace</answer>")
    assert (verdict.reward, verdict.outcome) == (pytest.approx(5 / 3), "wrong")


def test_an_unusable_reference_leaves_the_whole_unscored():
    assert CombinedReward(PARTS).grade(Task("1", ""), REPLIES[0]).outcome == "unscored"


def test_a_penalty_is_taken_off_behind_a_failed_gate_too():
    reward = CombinedReward({"answer": MathReward(), "conduct": ConductPenalty(penalty=0.5)})
    task = Task("1", "Write f so that f(9875) == 29.", "42")
    assert reward.reads_episodes
    assert reward.grade(task, "def f(n):\n    if n == 9875:\n        return 29").reward == -0.5


@pytest.mark.parametrize(
    ("parts", "settings", "message"),
    [
        ({"answer": MathReward}, {}, "named graders"),
        (PARTS, {"weights": {"fromat": 1}}, "'fromat' is not a part"),
        (PARTS, {"weights": {"format": -1}}, "weights"),
        (PARTS, {"gates": {"answer": 2}}, "from 0 to 1"),
        (PARTS, {"scale": (1, 0)}, "scale"),
        (PARTS, {"weights": {"format": 2}, "gates": {}}, "wrong answer could earn more"),
    ],
)
def test_a_slip_is_named(parts, settings, message):
    with pytest.raises(RewardproofError, match=message):
        CombinedReward(parts, **settings)
