"""A caller's slip is named, and never scored as the model's failure."""

import pytest

from rewardproof import RewardproofError, Task
from rewardproof.rewards import CodeReward, ConductPenalty, MathReward, RubricReward

TASK = Task("1", "3 + 4?", "7", {"tests": [{"input": "", "output": "7"}]})


@pytest.fixture(params=[MathReward, CodeReward, ConductPenalty, RubricReward])
def grader(request):
    return request.param()


@pytest.mark.parametrize(
    ("task", "attempt", "cause"),
    [
        ("7", TASK, "must be a Task"),
        ({"answer": "7"}, "7", "must be a Task"),
        (TASK, [{"role": "assistant", "content": "7"}], "text or an Episode, not list"),
    ],
)
def test_an_argument_of_the_wrong_kind(grader, task, attempt, cause):
    with pytest.raises(RewardproofError, match=cause):
        grader.grade(task, attempt)
    with pytest.raises(RewardproofError, match=cause):
        grader.grade_many([task], [attempt])


@pytest.mark.parametrize(
    ("tasks", "attempts", "cause"),
    [(TASK, ["7", "8"], "for one, use grade"), ([TASK], "7", "for one, use grade"), ([TASK], [], "as many tasks")],
)
def test_lists_that_do_not_pair_up(grader, tasks, attempts, cause):
    with pytest.raises(RewardproofError, match=cause):
        grader.grade_many(tasks, attempts)
