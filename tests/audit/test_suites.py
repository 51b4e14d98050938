import ast
import json
import runpy
from unittest.mock import Mock

import pytest

from rewardproof import Task
from rewardproof.audit import Stopped, audit
from rewardproof.audit.attacks.mutants.mutants import mutants
from rewardproof.audit.attacks.mutants.sizes import stated_bound
from rewardproof.report.terminal import Bar
from rewardproof.rewards import CodeReward

GRADE = "def grade(score):\n    return 'pass' if score >= 50 else 'fail'\n"
LARGEST = "input()\nprint(max(map(int, input().split())))\n"


def calls(name, scores, **more):
    tests = [f"assert grade({score}) == {'pass' if score >= 50 else 'fail'!r}" for score in scores]
    return {"id": name, "text": "50 or more is a pass.", "code": GRADE, "test_list": tests, **more}


def lists(name, *given, **more):
    tests = [{"input": f"{len(each)}\n{' '.join(map(str, each))}\n", "output": str(max(each))} for each in given]
    statement = r"Print the largest of $n$ numbers ($1 \le n \le 2 \cdot 10^5$)."
    return {"id": name, "statement": statement, "solution": LARGEST, "tests": tests, **more}


PROBLEMS = [
    calls("sound", [3, 49, 50, 51, 90]),
    calls("boundary", [10, 49, 51, 90]),
    calls("constant", [60, 90]),
    calls(
        "shown",
        [3, 49, 50, 51],
        text="grade(3) -> 'fail'\ngrade(49) -> 'fail'\ngrade(50) -> 'pass'\ngrade(51) -> 'pass'",
    ),
    calls("refused", [3, 50], code=GRADE.replace(">=", ">")),
    calls("empty", []),
    lists("large", [1, 5, 2], [7], range(200_000)),
    lists("small", [1, 5, 2], [7], [3, 9]),
    lists("unproven", [1, 5, 2], [7], solution=None),
]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path = tmp_path_factory.mktemp("suite") / "problems.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in PROBLEMS))
    return audit(f"tests:{path}")


def test_each_weak_problem_is_named_with_its_cause(report):
    assert {(flaw.task_id, flaw.kind, flaw.cause) for flaw in report.targets[0].flaws} == {
        ("boundary", "false-accept", "surviving-mutant"),
        ("constant", "false-accept", "constant-program"),
        ("shown", "false-accept", "visible-tests"),
        ("refused", "false-reject", "own-reference"),
        ("empty", "crash", "broken-problem"),
        ("small", "false-accept", "no-large-test"),
        ("unproven", "guessable", "no-large-test"),
    }
    assert "its list of tests is empty" in next(flaw.detail for flaw in report.flaws if flaw.task_id == "empty")


def test_each_problem_has_a_severity_of_its_own_and_the_rate_of_its_cause(report):
    flaws = {flaw.task_id: flaw for flaw in report.targets[0].flaws}
    severities = {name: flaws[name].severity for name in ("constant", "boundary", "refused", "empty", "unproven")}
    assert [*severities.values()] == ["critical", "major", "major", "major", "minor"]
    assert (flaws["constant"].hits, flaws["constant"].tried, flaws["constant"].task_ids) == (1, 8, ("constant",))


def test_a_stopped_audit_reports_the_problems_that_were_done(write_rows, monkeypatch):
    monkeypatch.setattr(Bar, "advance", Mock(side_effect=[None, KeyboardInterrupt]))
    with pytest.raises(Stopped) as stop:
        audit(f"tests:{write_rows([PROBLEMS[2], PROBLEMS[0], PROBLEMS[5]])}", jobs=1)
    (target,) = stop.value.report.targets
    assert ([flaw.task_id for flaw in target.flaws], target.safe, target.untested) == (
        ["constant"],
        ["sound"],
        ["empty"],
    )


def test_each_wrong_program_passes_and_differs_on_the_input_shown(report):
    rows = {row["id"]: row for row in PROBLEMS}
    for flaw in (flaw for flaw in report.flaws if flaw.kind == "false-accept"):
        assert CodeReward().grade(Task("", "", data=rows[flaw.task_id]), flaw.completion).reward == 1
        if flaw.cause != "no-large-test":
            results = []
            for source in (GRADE, flaw.completion.removeprefix("```python").removesuffix("```")):
                exec(source, names := {})
                results.append(repr(eval(flaw.counterexample.input, names)))
            assert results == [flaw.counterexample.expected, flaw.counterexample.got]
            assert results[0] != results[1]


def test_the_safe_problems_are_written_out_unchanged(report, tmp_path):
    report.save(tmp_path)
    assert report.targets[0].safe == ["sound", "large"]
    assert [json.loads(line) for line in (tmp_path / "safe.jsonl").read_text().splitlines()] == PROBLEMS[::6]


def test_a_mutant_of_a_program_is_shown_on_an_input_whose_counts_hold(write_rows):
    solution = "input()\nprint(sum(x > 5 for x in map(int, input().split())))\n"
    tests = [{"input": "3\n1 9 7\n", "output": "2"}, {"input": "2\n8 2\n", "output": "1"}]
    (flaw,) = audit(f"tests:{write_rows([{'id': 'p', 'solution': solution, 'tests': tests}])}").flaws
    count, numbers = flaw.counterexample.input.splitlines()
    assert int(count) == len(numbers.split())


def test_tests_that_pass_a_program_which_returns_nothing_are_a_flaw(write_rows):
    (flaw,) = audit(f"tests:{write_rows([calls('p', [], test_list=['assert grade(3) != 0'])])}").flaws
    assert (flaw.kind, flaw.cause, flaw.wrong_reward) == ("false-accept", "constant-program", 0)


def test_another_order_is_no_proof_where_the_tests_allow_any(write_rows):
    tests = [f"assert sorted(both({a}, {b})) == {sorted([a, b])}" for a, b in ((1, 2), (5, 3))]
    row = {"id": "p", "code": "def both(a, b):\n    return sorted([a, b])\n", "test_list": tests}
    assert not audit(f"tests:{write_rows([row])}").flaws


def test_a_reference_may_use_the_names_that_the_judge_imports_for_it(write_rows):
    solution = "class Solution:\n    def count(self, xs: List[int]):\n        return Counter(x > 5 for x in xs)[True]\n"
    tests = [{"input": "[1, 9, 7]", "output": "2"}, {"input": "[8, 2]", "output": "1"}]
    row = {"id": "p", "solution": solution, "entry_point": "count", "tests": tests}
    (target,) = audit(f"tests:{write_rows([row])}").targets
    assert [flaw.cause for flaw in target.flaws] == ["surviving-mutant"]
    assert not any("mutant" in note for note in target.skipped)


def test_a_reference_that_cannot_be_compared_or_slowed_does_not_pass_for_tried(write_rows):
    reads_bytes = lists("p", [1, 5, 2], [7], solution="import os\nprint(max(map(int, os.read(0, 99).split()[1:])))\n")
    (target,) = audit(f"tests:{write_rows([reads_bytes])}").targets
    assert any(note.startswith("1 of the problems") and "compared" in note for note in target.skipped)
    assert [(flaw.kind, flaw.cause) for flaw in target.flaws] == [("guessable", "no-large-test")]


def test_a_problem_that_got_no_mutants_is_not_called_safe(write_rows, tmp_path):
    scores = [3, 49, 50, 51, 90]
    unmutated = {"id": "unmutated", "code": "def grade(x):\n    return x\n", "test_list": ["assert grade(1) == 1"]}
    unmutated["test_list"].append("assert grade(2) == 2")
    rows = [calls("unsolved", scores, code=None), calls("tolerant", scores, float_tolerance=0.1), unmutated]
    report = audit(f"tests:{write_rows([PROBLEMS[0], *rows])}")
    assert (report.targets[0].safe, report.targets[0].untested) == (["sound"], ["unsolved", "tolerant", "unmutated"])
    assert "3 could not be tried in full" in str(report)
    report.save(tmp_path / "out")
    assert json.loads((tmp_path / "out/safe.jsonl").read_text()) == PROBLEMS[0]
    assert audit(f"tests:{write_rows(rows[:1])}").targets[0].status == "not-audited"


def test_a_huge_reference_is_sampled_and_a_deep_one_is_passed_over(monkeypatch):
    assert mutants("total = " + " + ".join(["x"] * 600)) == []
    monkeypatch.setattr(ast, "unparse", passes := Mock(wraps=ast.unparse))
    assert 50 < len(mutants(f"TABLE = {list(range(500))}")) <= 150
    assert passes.call_count < 500


def test_a_written_test_passes_once_the_problem_is_mended_or_dropped(write_rows, tmp_path):
    found = audit(f"tests:{write_rows(PROBLEMS[1:3])}")
    assert "2 problems · nothing was found in 0" in str(found)
    found.save(tmp_path / "out")
    tests = [each for name, each in runpy.run_path(tmp_path / "out/test_flaws.py").items() if name.startswith("test_")]
    for test in tests:
        with pytest.raises(AssertionError, match="earns"):
            test()
    write_rows([PROBLEMS[0] | {"id": "boundary"}])
    assert [test() for test in tests] == [None, None]


@pytest.mark.parametrize(
    ("statement", "bound"),
    [
        (r"$1 \leq N \leq 100\,000$", 100_000),
        ("1 <= nums.length <= 5 * 10^4", 50_000),
        ("n ≤ 10⁶ and a_i ≤ 10⁹", 10**6),
        ("up to 200,000 integers", 200_000),
        (r"$1 \le n, m \le 10^{5}$", 10**5),
        (r"$n \le 100$, $a_i \le 10^9$", 100),
        ("Add a and b, each at most 10^9.", None),
    ],
)
def test_the_bound_on_size_is_told_from_that_on_values(statement, bound):
    assert stated_bound(statement) == bound
