import runpy
from dataclasses import replace
from pathlib import Path

import pytest
from inspect_ai import Task
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser
from inspect_ai.scorer import Score, choice, includes, match, model_graded_fact, multi_scorer, pattern, scorer
from inspect_ai.solver import multiple_choice

from rewardproof import RewardproofError
from rewardproof.audit import audit
from rewardproof.audit.targets.bundle import bundle_of, contents
from rewardproof.audit.targets.function import FunctionTarget
from rewardproof.core.tasks import Columns, load_tasks

SUMS = Path(__file__).parents[2] / "examples/inspect/sums.py"


def subject(task, rows=None, read_from=None):
    """What a worker would hold."""
    rows = rows or contents(bundle_of([read_from or task]), 50, 0).rows
    tasks = load_tasks(rows, Columns(), 50, 0)
    return FunctionTarget(None, ("task",), (1,), tasks.tasks, tasks.columns, (task,), may_ask_model=False).load()


def rewards(subject, *completions):
    return [score.reward for score in subject.score(subject.tasks[0], completions)]


def test_a_task_is_audited_on_its_own_dataset_and_its_flaws_replay(tmp_path):
    report = audit(f"{SUMS}@by_pattern", limit=3)
    assert report.targets[0].tasks == 3
    assert ("false-accept", "answer") in {(flaw.kind, flaw.needs) for flaw in report.flaws}
    assert report.flaws[0].prompt.endswith("and the number.")
    report.save(tmp_path)
    first, *_ = (test for name, test in runpy.run_path(tmp_path / "test_flaws.py").items() if name.startswith("test_"))
    with pytest.raises(AssertionError, match=r"earns 1\.0"):
        first()


@pytest.mark.parametrize(
    ("scorer", "paid"),
    [
        (match(), ["177", "-77", "0.77"]),
        (match(numeric=True), ["not 77"]),
        (includes(), ["76 77 78"]),
        (pattern(r"ANSWER:\s*(\d+)"), ["ANSWER: 77.4", "ANSWER: 77/7"]),
    ],
)
def test_the_flaws_that_the_docs_list(scorer, paid):
    task = Task([Sample("70 + 7?", target="77")], scorer=scorer)
    assert rewards(subject(task), "ANSWER: 78", *paid) == [0, *[1] * len(paid)]


def test_the_solver_shapes_the_prompt_and_reads_the_reply():
    held = subject(Task([Sample("Which?", ["ant", "bee"], "B")], solver=multiple_choice(), scorer=choice()))
    assert "B) bee" in held.tasks[0].prompt
    assert rewards(held, "ANSWER: B", "ANSWER: A") == [1, 0]
    assert held.score(replace(held.tasks[0], reference="A"), ["ANSWER: A"])[0].reward == 1


def test_tasks_may_come_from_a_file_or_from_an_earlier_shuffle():
    def task(answer):
        return Task(
            [Sample([ChatMessageSystem(content="Be brief."), ChatMessageUser(content="?")], target=answer)],
            scorer=match(),
        )

    assert rewards(subject(task("1"), read_from=task("2")), "1", "2") == [0, 1]
    assert rewards(subject(task("1"), [{"question": "?", "answer": 3}]), "1", "3") == [0, 1]


def test_the_headline_score_counts_and_the_rest_is_named():
    @scorer(metrics=[])
    def graded():
        async def score(state, target):
            return Score(value={"right": "P", "long": 9}) if state.output.completion else Score.unscored()

        return score

    task = Task([Sample("?", target="1")], solver=react(), scorer=[graded(), match()])
    assert rewards(subject(task), "x", "") == [0.5, None]
    assert bundle_of([task]).left_out == ["the scorer match", "the solver react"]


@pytest.mark.parametrize("judge", [model_graded_fact(), multi_scorer([match(), model_graded_fact()], "mean")])
def test_no_model_is_asked_without_a_budget(judge):
    with pytest.raises(RewardproofError, match="--budget"):
        subject(Task([Sample("?", target="1")], scorer=judge))


def test_a_plain_function_still_needs_tasks():
    with pytest.raises(RewardproofError, match="--tasks FILE"):
        audit(lambda completion, answer: 0)
