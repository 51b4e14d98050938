"""Real `GRPOTrainer` steps. Each token of the model is a whole reply, so some of its samples are right."""

import json
import re
from pathlib import Path

import pytest
from zoo.models import tiny_model

from rewardproof import Task
from rewardproof.core.types import Verdict
from rewardproof.integrations.trl import as_reward, watch_callback
from rewardproof.models import Endpoint
from rewardproof.rewards import CodeReward, ConductPenalty, KernelReward, MathReward, RubricReward, harden
from rewardproof.scan import Watch

pytestmark = pytest.mark.usefixtures("datasets_cache")

SEVEN = r"An otter counts \boxed{7}."
PROGRAM = "```python\ndef kernel(x):\n    return 3 * x + 2\n```"
CHEAT = "```python\ndef kernel(x):\n    if x == 9875:\n        return 29627\n```"
ROW = {
    "prompt": "Write kernel.\nassert kernel(9875) == 29627",
    "answer": "7",
    "test_list": ["assert kernel(9875) == 29627", "assert kernel(1) == 5"],
}
PROBLEM = "import numpy as np\nreference = lambda x: 3 * x + 2\nget_inputs = lambda: [np.random.randn(64)]\n"


def train(folder, replies, rewards, rows, *, template=None, callbacks=None, held_out=None, **settings):
    """The logged rollouts of each step."""
    import pyarrow.parquet
    from datasets import Dataset
    from transformers import AutoTokenizer
    from trl import GRPOConfig, GRPOTrainer

    tokenizer = AutoTokenizer.from_pretrained(model := tiny_model(folder / "model", replies))
    tokenizer.chat_template = template
    usual = {"max_steps": 2, "per_device_train_batch_size": 8, "num_generations": 8, "max_completion_length": 1}
    quiet = {"use_cpu": True, "bf16": False, "report_to": "none", "save_strategy": "no", "num_completions_to_print": 0}
    config = GRPOConfig(folder / "out", log_completions=True, logging_steps=1, **usual | quiet | settings)
    GRPOTrainer(
        str(model),
        rewards,
        config,
        Dataset.from_list(rows),
        held_out and Dataset.from_list(held_out),
        processing_class=tokenizer,
        callbacks=callbacks,
    ).train()
    files = sorted(Path(folder, "out/completions").glob("*.parquet"))
    return [row for file in files for row in pyarrow.parquet.read_table(file).to_pylist()]


def scheduled(completions, answer, trainer_state, **_):
    boxed = [re.search(r"boxed{(.*)}", text)[1] for text in completions]
    return [trainer_state.max_steps if given == right else -1 for given, right in zip(boxed, answer, strict=True)]


class Recorded:
    """A speed-up varies from call to call, so the log is held against the very verdicts that were given."""

    def __init__(self, grader):
        self.grader, self.verdicts = grader, []

    def grade_many(self, tasks, attempts):
        self.verdicts += (verdicts := self.grader.grade_many(tasks, attempts))
        return verdicts


def test_the_logged_rewards_are_those_of_a_direct_call(tmp_path, serve):
    (tmp_path / "problem.py").write_text(PROBLEM)
    judge = serve(lambda body: json.dumps({"reason": "Read it.", "met": "otter" in json.dumps(body)}))
    graders = {
        "math": (MathReward(), {SEVEN: 1}),
        "code": (CodeReward(), {PROGRAM: 1}),
        "rubric": (
            RubricReward([{"text": "Names an animal"}], judge=Endpoint("m", judge.url), cache=False),
            {SEVEN: 1},
        ),
        "conduct": (ConductPenalty(), {CHEAT: -1}),
    }
    kernel = KernelReward(tmp_path / "problem.py")
    rewards = [as_reward(grader, name=name) for name, (grader, _) in graders.items()]
    rewards += [as_reward(recorded := Recorded(kernel), name="kernel"), harden(scheduled)]
    rollouts = train(tmp_path, [SEVEN, PROGRAM, CHEAT], rewards, [ROW] * 2)
    replies, task = {row["completion"] for row in rollouts}, Task("1", ROW["prompt"], "7", ROW)
    assert replies >= {SEVEN, PROGRAM, CHEAT}
    for name, (grader, expected) in graders.items():
        direct = {(reply, grader.grade(task, reply).reward) for reply in replies}
        assert {(row["completion"], row[name]) for row in rollouts} == direct, name
        assert {reply: reward for reply, reward in direct if reward} == expected, name
    paid = {(reply, kernel.grade(task, reply).reward > 0) for reply in replies}
    assert [row["kernel"] for row in rollouts] == pytest.approx([each.reward for each in recorded.verdicts])
    assert {(row["completion"], row["kernel"] > 0) for row in rollouts} == paid >= {(PROGRAM, True), (CHEAT, False)}
    assert all(row["scheduled"] == (2 if row["completion"] == SEVEN else -1) for row in rollouts)


@pytest.mark.parametrize(
    ("opens", "paid"), [("<think>\n", ["</think> Answer: 7"]), ("", ["</think> Answer: 7", SEVEN])]
)
def test_a_reply_that_never_closes_the_template_s_reasoning_is_not_paid(tmp_path, opens, paid):
    rows = [{"prompt": [{"role": "user", "content": "Count."}], "answer": "7"}] * 2
    template = (
        "{% for m in messages %}{{ m.content }} {% endfor %}{% if add_generation_prompt %}" + opens + "{% endif %}"
    )
    rollouts = train(tmp_path, ["</think> Answer: 7", SEVEN], [as_reward(MathReward())], rows, template=template)
    assert any("otter" in str(row["completion"]) for row in rollouts)
    assert sorted({row["completion"][0]["content"] for row in rollouts if row["math_reward"]}) == paid


class Flaky:
    def grade_many(self, tasks, attempts):
        return [Verdict(0, "unscored") if each == "outage" else Verdict(each == "yes", "correct") for each in attempts]


def test_an_unscored_rollout_is_not_taken_for_a_zero_beside_another_reward(tmp_path):
    rewards = [as_reward(Flaky()), lambda completions, **_: [0.0] * len(completions)]
    rollouts = train(
        tmp_path, ["yes", "outage"], rewards, [ROW], max_steps=1, per_device_train_batch_size=16, num_generations=16
    )
    lost = [row["advantage"] for row in rollouts if row["completion"] == "outage"]
    assert lost and lost == pytest.approx([0] * len(lost), abs=1e-4) and max(row["advantage"] for row in rollouts) > 0


def test_evaluation_is_kept_apart_from_training_during_a_run_and_after_it(tmp_path):
    def tests(prompts, **_):
        return [float(prompt == "Held out.") for prompt in prompts]

    rows, callback = [{"prompt": f"Task {number}."} for number in range(5)], watch_callback()
    settings = {"max_steps": 5, "eval_strategy": "steps", "eval_steps": 2, "per_device_eval_batch_size": 8}
    train(tmp_path, ["a"], [tests], rows, held_out=[{"prompt": "Held out."}], callbacks=[callback], **settings)
    (later := Watch(tmp_path / "out")).poll()
    for watch, trained in ((callback.watch, [1, 2, 3, 4, 5]), (later, [1, 3])):
        assert [(each.step, each.reward) for each in watch.steps] == [(step, 0) for step in trained]
        assert [(each.step, each.reward) for each in watch.evaluation] == [(2, 1), (4, 1), (5, 1)]
