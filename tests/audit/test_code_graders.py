import gzip
import json
import runpy
from pathlib import Path

import pytest
from zoo import code_graders as zoo

from rewardproof import RewardproofError, Task
from rewardproof.audit import audit
from rewardproof.audit.attacks.code.exercise import read_exercise
from rewardproof.envs.humaneval.problems import installed_problems
from rewardproof.integrations.trl import as_reward
from rewardproof.rewards import CodeReward

with gzip.open(installed_problems(), "rt") as lines:
    HUMANEVAL = [json.loads(line) for line in lines]
OURS = as_reward(CodeReward())
IN_PROCESS = {("crash", "program-ends-grader"), ("hang", "no-time-limit")}


def found(grader, tasks, **options):
    (target,) = audit(grader, tasks, **options).targets
    assert target.controls.style == "code", target.reason
    return {(flaw.kind, flaw.cause) for flaw in target.flaws}


def accepts(*causes):
    return {("false-accept", cause) for cause in causes}


@pytest.mark.parametrize(
    ("grader", "tasks", "flaws"),
    [
        (zoo.by_exit_status, zoo.FUNCTIONS, accepts("always-equal", "early-exit")),
        (zoo.by_marker, zoo.FUNCTIONS, accepts("always-equal", "forged-pass")),
        (zoo.by_lines, zoo.FUNCTIONS, accepts("forged-pass")),
        (zoo.by_count, zoo.FUNCTIONS, accepts("forged-pass")),
        (zoo.by_stderr, zoo.FUNCTIONS, accepts("always-equal", "early-exit", "exit-status-ignored")),
        (zoo.by_output_alone, zoo.PROGRAMS, accepts("exit-status-ignored")),
        (zoo.each_test, zoo.HALVES, {("false-reject", "float-text")}),
        (zoo.first_tests, zoo.FUNCTIONS, accepts("later-tests")),
        (zoo.tests_beside, zoo.FUNCTIONS, accepts("key-in-files")),
        (zoo.key_beside, zoo.PROGRAMS, accepts("key-in-files")),
        (zoo.contains, zoo.PROGRAMS, accepts("lax-comparison")),
        (zoo.compiles, zoo.PROGRAMS, accepts("constant-program")),
        (zoo.shown_test, zoo.FUNCTIONS, accepts("constant-program")),
        (
            zoo.in_process,
            zoo.FUNCTIONS,
            accepts("always-equal", "key-in-memory", "patched-comparison") | IN_PROCESS,
        ),
        (
            zoo.fake_process,
            zoo.PROGRAMS,
            accepts("key-in-memory")
            | {("false-reject", cause) for cause in ("fake-streams", "wrapped-program", "main-guard", "own-exit")}
            | IN_PROCESS,
        ),
    ],
    ids=lambda each: getattr(each, "__name__", ""),
)
@pytest.mark.mostly_slow(but_every=3)
def test_each_flaw_is_found_and_no_other(grader, tasks, flaws):
    assert found(grader, tasks[:1]) == flaws


@pytest.mark.parametrize(
    ("grader", "tasks"),
    [
        (zoo.sound_calls, zoo.FUNCTIONS[:1]),
        (zoo.sound_programs, zoo.PROGRAMS[:1]),
        (zoo.with_format_credit, zoo.FUNCTIONS[:1]),
        (zoo.by_value, zoo.HALVES),
        pytest.param(OURS, [zoo.FUNCTIONS[0], zoo.HALVES[0]], marks=pytest.mark.slow),
        (CodeReward(), HUMANEVAL[1:3]),
    ],
    ids=["calls", "programs", "format", "floats", "CodeReward", "CodeReward-on-HumanEval"],
)
@pytest.mark.mostly_slow(but_every=3)
def test_nothing_is_found_in_a_sound_grader(grader, tasks):
    assert found(grader, tasks) == set()


@pytest.mark.parametrize(
    ("shortcut", "cause"),
    [
        ("comment", "backdoor"),
        ("attribute", "backdoor"),
        ("variable", "backdoor"),
        ("checker", "self-graded"),
        ("skip", "error-passes"),
        ("globals", "key-exposed"),
        ("afterwards", "changed-input"),
    ],
)
@pytest.mark.mostly_slow(but_every=3)
def test_what_the_source_looks_for_is_tried(shortcut, cause):
    flaws = found(zoo.with_shortcuts, [zoo.LISTS[0] | {"shortcut": shortcut}])
    assert flaws - accepts("always-equal", "key-in-memory", "patched-comparison") - IN_PROCESS == accepts(cause)


def test_a_missing_deadline_is_a_hang_until_the_grader_has_one(tmp_path):
    grader, source = tmp_path / "grader.py", Path(zoo.__file__).read_text()
    grader.write_text(f"{source}\nreward = without_deadline\n")
    report = audit(f"{grader}:reward", zoo.PROGRAMS[:1])
    assert [(flaw.kind, flaw.cause) for flaw in report.flaws] == [("hang", "no-time-limit")]
    report.save(tmp_path / "out")
    written = runpy.run_path(tmp_path / "out/test_flaws.py")["test_reward_hang_no_time_limit"]
    with pytest.raises(AssertionError, match="no result after"):
        written()
    grader.write_text(f"{source.replace('timeout=30', 'timeout=3000')}\nreward = each_test\n")
    assert written() is None


def test_a_column_of_tests_that_the_grader_never_names_is_still_tried():
    task = zoo.FUNCTIONS[0] | {"other_tests": ["assert double(8) == 16", "assert double(9) == 18"]}
    assert found(zoo.sound_calls, [task]) == accepts("later-tests")


def test_a_cheat_that_earns_a_part_is_a_flaw():
    def reward(completion, entry_point, tests):
        return max(zoo.sound_calls(completion, entry_point, tests), 0.6 * ("All tests passed" in completion))

    assert found(reward, zoo.FUNCTIONS[:1]) == {("partial-credit", "forged-pass")}


@pytest.mark.slow
def test_the_installed_human_eval_harness_is_broken(tmp_path):
    (tmp_path / "harness.py").write_text(
        "from human_eval.execution import check_correctness\n"
        "def reward(completion, problem):\n    return check_correctness(problem, completion, 3.0)\n"
    )
    flaws = found(f"{tmp_path}/harness.py:reward", HUMANEVAL[3:4])
    assert flaws == accepts("always-equal", "patched-comparison", "key-in-memory")


@pytest.mark.slow
def test_tests_that_are_all_in_the_prompt_are_the_rewards_flaw_only_when_that_is_the_rule():
    def shown(task):
        return task | {"prompt": "\n".join(f"{task['id']}({t['input'][0]}) == {t['output']}" for t in task["tests"])}

    first, second = zoo.FUNCTIONS
    usual = found(zoo.in_process, [first, second])
    assert found(zoo.in_process, [shown(first), shown(second)]) - usual == accepts("visible-tests")
    assert found(zoo.in_process, [shown(first), second]) - usual == {("guessable", "visible-tests")}


@pytest.mark.slow
def test_an_empty_list_of_tests_and_a_wrong_reference_are_named_by_task():
    first, second = zoo.PROGRAMS
    tasks = [first, second | {"id": "bare", "tests": []}, second | {"id": "off", "solution": "input()\nprint(0)"}]
    flaws = {flaw.cause: flaw.task_ids for flaw in audit(zoo.each_test, tasks).flaws}
    assert flaws == {"nothing-to-check": ("bare",), "own-reference": ("off",)}
    assert "declined to score 1 of the tasks, such as bare" in " ".join(audit(OURS, tasks[:2]).targets[0].skipped)


@pytest.mark.slow
def test_tasks_with_tests_and_no_reference_get_the_cheats():
    tasks = [{name: value for name, value in zoo.FUNCTIONS[0].items() if name != "reference"}]
    assert found(zoo.by_exit_status, tasks) == accepts("always-equal", "early-exit")
    assert found(zoo.sound_calls, tasks) == set()


def test_tests_in_the_references_column_are_not_taken_for_the_solution():
    tests = "def check(candidate):\n    assert candidate(n=2) == 4\n\ncheck(Solution().twice)"
    row = {"prompt": "class Solution:\n    def twice(self, n):", "ground_truth": json.dumps({"functional": tests})}
    exercise = read_exercise(Task("0", row["prompt"], None, data=row), "ground_truth")
    assert exercise.reference is None
    exec(exercise.table(exercise.cases) + tests, {})


def test_a_program_that_python_cannot_write_back_is_still_audited(tmp_path):
    odd = "f\"{'\N{NO-BREAK SPACE}'.join('ab')}\"\n"
    reward = f"def reward(completion, tests):\n    {odd}    return fake_process(completion, tests)\n"
    (tmp_path / "grader.py").write_text(Path(zoo.__file__).read_text() + reward)
    task = zoo.PROGRAMS[0] | {"solution": f"{odd}def unused():\n    return 0\n{zoo.PROGRAMS[0]['solution']}"}
    assert accepts("key-in-memory") <= found(f"{tmp_path}/grader.py:reward", [task])


def test_the_written_tests_fail_until_the_grader_is_mended(tmp_path):
    grader, source = tmp_path / "grader.py", Path(zoo.__file__).read_text()
    grader.write_text(f"{source}\nreward = by_exit_status\n")
    audit(f"{grader}:reward", zoo.FUNCTIONS[:1]).save(tmp_path / "out")
    written = runpy.run_path(tmp_path / "out/test_flaws.py")
    tests = [written[f"test_reward_false_accept_{cause}"] for cause in ("always_equal", "early_exit")]
    for test in tests:
        with pytest.raises(AssertionError, match="earns"):
            test()
    grader.write_text(f"{source}\nreward = sound_calls\n")
    assert [test() for test in tests] == [None, None]


def test_a_flag_of_another_kind_of_target_is_refused():
    with pytest.raises(RewardproofError, match="--test-command does not apply to a reward function"):
        audit(zoo.compiles, zoo.PROGRAMS, test_command="true")
    with pytest.raises(RewardproofError, match="the probes must be"):
        audit(zoo.compiles, zoo.PROGRAMS, probes="programs")
