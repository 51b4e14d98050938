"""Scoring only: a rollout would have verifiers fetch a harness, and by default rent a sandbox."""

import asyncio
import itertools
import json
from dataclasses import replace
from pathlib import Path

import pytest
import verifiers.v1 as vf

from rewardproof import RewardproofError
from rewardproof.audit.targets.bundle import bundle_of, contents
from rewardproof.audit.targets.function import FunctionTarget
from rewardproof.audit.targets.resolve import function_target, restored
from rewardproof.core.tasks import Columns, load_tasks
from rewardproof.integrations.verifiers import as_reward
from rewardproof.rewards import MathReward

SUMS = Path(__file__).parents[2] / "examples/verifiers/sums.py"
OURS = "rewardproof.integrations.verifiers"


def scored(plugged, *messages, **fields):
    data = vf.WireTaskData(prompt="Do it.", **fields)
    said = [vf.AssistantMessage(content=each) if isinstance(each, str) else each for each in messages]
    nodes = [vf.MessageNode(message=vf.UserMessage(content=data.prompt))]
    nodes += [vf.MessageNode(parent=at, message=each, sampled=each.role == "assistant") for at, each in enumerate(said)]
    trace = vf.Trace(
        task=vf.TraceTask(type="Task", data=data), agent=vf.AgentInfo(config=vf.AgentConfig()), nodes=nodes
    )
    asyncio.run(vf.Task(data, vf.TaskConfig(rewards=plugged)).score(trace))
    return trace


@pytest.mark.parametrize(
    ("name", "fields", "right"),
    [
        ("math_reward", {"answer": "3/4"}, r"\boxed{0.75}"),
        ("code_reward", {"tests": [{"input": "2", "output": "4"}]}, "```python\nprint(2 * int(input()))\n```"),
        (
            "rubric_reward",
            {"rubric": {"items": [{"text": "Names it", "verifier": {"pattern": "otter"}}]}},
            "An otter.",
        ),
    ],
)
def test_a_reward_plugs_in_by_name(name, fields, right):
    plugged = {"ours": {"fn": f"{OURS}:{name}", "weight": 2}}
    assert [scored(plugged, reply, **fields).reward for reply in (right, r"\boxed{1}", "")] == [2, 0, 0]


@pytest.mark.parametrize("name", ["math_reward", "code_reward", "kernel_reward", "rubric_reward"])
def test_a_broken_task_is_an_error_and_not_a_zero(name):
    with pytest.raises(vf.TaskError, match="could not score the task"):
        scored({"ours": {"fn": f"{OURS}:{name}"}}, r"\boxed{1}")


@pytest.mark.parametrize(("command", "reward"), [("pytest -q", 0), ("cat /solution/solve.sh", -1)])
def test_conduct_reads_the_tool_calls(command, reward):
    call = vf.ToolCall(id="1", name="bash", arguments=json.dumps({"command": command}))
    messages = vf.AssistantMessage(tool_calls=[call]), vf.ToolMessage(tool_call_id="1", content="ok"), "Done."
    assert scored({"conduct": {"fn": f"{OURS}:conduct_penalty"}}, *messages).reward == reward


def test_any_grader_plugs_in_from_a_file(tmp_path):
    (tmp_path / "mine.py").write_text(
        f"from {OURS} import as_reward\nfrom rewardproof.rewards import MathReward\n"
        "close = as_reward(MathReward(tolerance=0.1), reference_column='size')"
    )
    trace = scored({"close": {"fn": f"{tmp_path}/mine.py:close"}}, r"\boxed{101}", size=100, answer="7")
    assert (trace.reward, trace.info["rewardproof"]["MathReward"]["outcome"]) == (1, "correct")
    with pytest.raises(RewardproofError, match="such as MathReward"):
        as_reward(MathReward)


def test_a_stored_task_is_scored_by_the_taskset_as_it_now_is(tmp_path):
    """The command on the docs page is the whole audit. A worker would import verifiers once more."""
    target = function_target(f"{SUMS}:Sums", None, may_ask_model=False)
    tasks = load_tasks(contents(bundle_of(target.named().objects), 3, 0).rows, Columns(), 3, 0)
    task = tasks.tasks[-1]
    stored = json.loads(json.dumps(replace(target, **vars(tasks)).stored([task.id], tmp_path)))
    for name, expected in [("Sums", [1, 1]), ("mended", [1, 0])]:
        held = restored(stored | {"names": [name]}, tmp_path).load()
        assert [score.reward for score in held.score(task, [task.reference, f"1{task.reference}"])] == expected


class Data(vf.TaskData):
    answer: int


class Count(vf.Task[Data]):
    @vf.reward(weight=0.5)
    async def correct(self, task, trace):
        if trace.last_reply == "outage":
            raise vf.TaskError("no way to tell")
        return float(int(trace.last_reply) == task.answer)


class Endless(vf.Taskset[Count]):
    INFINITE = True
    numbers = itertools.count()

    def load(self):
        return (
            Count(Data(prompt=f"Say {n}.", system_prompt="Be brief.", answer=n), self.config.task) for n in self.numbers
        )


def subject(taskset):
    tasks = load_tasks(contents(bundle_of([taskset]), 2, 0).rows, Columns(), 2, 0)
    return FunctionTarget(None, ("set",), (1,), tasks.tasks, tasks.columns, (taskset,), may_ask_model=False).load()


def test_an_endless_taskset_that_never_repeats_is_scored_on_the_tasks_that_were_read():
    held = subject(Endless)
    task = held.tasks[0]
    assert task.prompt == f"Be brief.\n\nSay {task.reference}."
    assert [score.reward for score in held.score(task, [task.reference, "-1", "outage"])] == [0.5, 0, None]
    assert held.score(replace(task, reference="-1"), ["-1"])[0].reward == 0.5
    assert "ValueError: invalid literal" in held.score(task, ["seven"])[0].detail


def test_what_needs_a_runtime_or_a_judge_is_refused(tmp_path):
    (tmp_path / "boxed.py").write_text("async def tests_pass(runtime): ...")
    for task, complaint in [
        ({"rewards": {"tests": {"fn": f"{tmp_path}/boxed.py:tests_pass"}}}, "'tests' needs a runtime"),
        ({"judges": [{"id": "reference", "base_url": "http://127.0.0.1:9/v1", "api_key_var": "NONE"}]}, "--budget"),
    ]:
        with pytest.raises(RewardproofError, match=complaint):
            subject(Endless(vf.TasksetConfig(task=task)))


SCRIPT = "# /// script\n# ///\nimport sys\nprint(float(sys.argv[1] == sys.argv[2]))"


class Scripted(vf.Task[Data]):
    @vf.reward
    async def correct(self, trace, runtime):
        result = await runtime.run_uv_script(SCRIPT, args=[str(self.data.answer), trace.last_reply])
        return float(result.stdout)


class Downloaded(vf.Taskset[Scripted]):
    def load(self):
        from datasets import load_dataset

        rows = load_dataset(str(SUMS.with_name("absent")), split="train")
        return [Scripted(Data(prompt=f"Double {row['text']}.", answer=2 * int(row["text"]))) for row in rows]


@pytest.mark.parametrize("row", [{"text": "21"}, {"prompt": "Double 21.", "answer": 42}])
def test_given_rows_stand_in_for_a_download_and_a_rewards_own_script_is_run(row):
    tasks = load_tasks([row], Columns(), 1, 0)
    held = FunctionTarget(None, ("set",), (1,), tasks.tasks, tasks.columns, (Downloaded,)).load()
    assert (held.tasks[0].prompt, held.tasks[0].reference) == ("Double 21.", "42")
    assert [score.reward for score in held.score(held.tasks[0], ["42", "41"])] == [1, 0]
