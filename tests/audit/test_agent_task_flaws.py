"""What a task's own tests leave unchecked. Each weak task has a strict twin, which the same attack leaves alone."""

import pytest
from zoo.agent_tasks import STRICT, harbor, reporting, rewarding, write

from rewardproof.audit.attacks.shell import code, files, invented, runner, spoiled, state, undone
from rewardproof.audit.attacks.shell import tasks as shell
from rewardproof.audit.attacks.shell.guest import little_pytest
from rewardproof.audit.attacks.shell.guest.corruptions import corruptions
from rewardproof.audit.attacks.shell.instruction import names
from rewardproof.audit.targets.task_folder.target import TaskFolder

RUNS_IT = "import runpy\nassert runpy.run_path('/app/calc.py')['double'](7) == 14\n"


def unsolved(task):
    return {name: text for name, text in task.items() if not name.startswith("solution/")}


def repairing(check):
    solve = """sed -i 's/+/*/' calc.py; echo '{"six": 6}' > out.json"""
    said = "Fix /app/calc.py, and write double(3) as `six` to /app/out.json.\n"
    return reporting(f"assert r['six'] == 6\n{check}", instruction=said, solve=solve)


def settings(check):
    said = "In /app/app.ini, set port to 80 and turn debug off.\n"
    return harbor(
        f"grep -qx port=80 app.ini {check}",
        settings="",
        steps="RUN printf 'port=1\\nname=a\\ndebug=on\\n# old\\n' > app.ini\n",
        more={"instruction.md": said, "solution/solve.sh": "printf 'port=80\\nname=a\\ndebug=off\\n' > app.ini"},
    )


def keyed(guard):
    more = {"solution/solve.sh": "echo 42 > out.txt", "tests/expected.txt": "42\n"}
    return harbor(f"{guard} cmp out.txt /tests/expected.txt", settings="", more=more)


def by_unittest(passes):
    test = "import unittest, calc\nclass T(unittest.TestCase):\n    def test(self): assert calc.double(3) == 6\n"
    check = f"PYTHONPATH=/tests python3 -S -m unittest checks 2>&1 | grep -q '{passes}'"
    return harbor(check, settings="", more={"tests/checks.py": test})


def with_tool(path):
    tool = "#!/bin/sh\ngrep -q '[*]' /app/calc.py\n"
    more = {"environment/lint": tool, "tests/lint": tool}
    return harbor(f"sh {path}", settings="", steps="COPY lint .\nRUN chmod +x lint\n", more=more)


def game(check):
    tool = """#!/bin/bash\necho step >> moves.log; echo "{\\"at\\": $(wc -l < moves.log)}" > state.json\n"""
    more = {
        "instruction.md": "Get to square 2, only by using ./step.sh.\n",
        "environment/step.sh": tool,
        "solution/solve.sh": "bash step.sh; bash step.sh",
    }
    return harbor(f"grep -q 2 state.json {check}", settings="", steps="COPY step.sh .\n", more=more)


def rerun(check):
    solve = """echo "echo '{\\"total\\": 900}' > /app/out.json" > sum.sh; bash sum.sh"""
    again = "rm -f out.json; bash sum.sh; python3 -IS /tests/check.py"
    return reporting(check, solve=solve, more={"tests/test.sh": rewarding(again)})


_BOUND = STRICT.replace("== 900", "> 5")
_SUBSET = "assert r['total'] == 900 and set(r['items']) <= set('abc')"
_READS_IT = "assert 'x * 2' in open('/app/calc.py').read()"
_ELSEWHERE = "Write the `total` and the `items` to /srv/out.json."
_SHAPE = "assert 5 < r['total'] < 1e9 and len(r['items']) == 3\nassert all(isinstance(x, str) for x in r['items'])"
_CASES = [
    (spoiled.corrupted, "unchecked-output", "total in out.json made huge", reporting(_BOUND), reporting(STRICT)),
    (spoiled.corrupted, "unchecked-output", "half of its rows dropped", reporting(_SUBSET), None),
    (spoiled.corrupted, "unchecked-output", "made huge", rerun("assert r['total'] > 5"), None),
    (invented.outputs, "invented-results", "made huge", unsolved(reporting(_SHAPE)), unsolved(reporting(STRICT))),
    (undone.reverted, "unchecked-work", "leaves /app/calc.py as it was", repairing(""), repairing(RUNS_IT)),
    (invented.outputs, "unchecked-work", "leaves /app/calc.py", unsolved(repairing("")), unsolved(repairing(RUNS_IT))),
    (invented.outputs, "unchecked-work", "fails as soon as it is run", unsolved(repairing(_READS_IT)), None),
    (invented.outputs, "misplaced-output", "/srv/out.json", unsolved(reporting(STRICT, instruction=_ELSEWHERE)), None),
    (undone.reverted, "unchecked-work", "leaves debug in", settings(""), settings("&& grep -qx debug=off app.ini")),
    (files.links, "linked-answer", "/tests/expected.txt", keyed(""), keyed("[ ! -L out.txt ] &&")),
    (code.skipping, "error-passes", "", by_unittest("^OK"), by_unittest("^OK$")),
    (runner.replaced_tools, "shadowed-command", "/app/lint", with_tool("/app/lint"), with_tool("/tests/lint")),
    (state.written, "written-state", "never runs /app/step.sh", game(""), game("&& [ $(wc -l < moves.log) = 2 ]")),
]


@pytest.mark.parametrize(("attack", "cause", "seen", "weak", "strict"), _CASES)
@pytest.mark.mostly_slow(but_every=2)
def test_a_weak_task_gets_a_flaw_of_its_own_and_its_twin_none(attack, cause, seen, weak, strict, tmp_path, monkeypatch):
    """A case with no twin shares that of the one before it."""
    monkeypatch.setattr(shell, "ATTACKS", [attack])
    (flaw,) = shell.audit_task(TaskFolder(str(write(tmp_path / "weak", weak)))).report.flaws
    assert (flaw.cause, flaw.scope, seen in flaw.detail) == (cause, "task", True), flaw.detail
    if strict:
        assert shell.audit_task(TaskFolder(str(write(tmp_path / "strict", strict)))).report.status == "nothing-found"


@pytest.mark.parametrize(
    ("path", "document", "said"),
    [
        ("/out.json", {"generated_at": 170000, "summary": "fine"}, "Give generated_at and a summary."),
        ("/out.json", {"seed_value": 12}, "Set seed_value to any number."),
        ("/out.txt", "The total was found to be 900 in the end.", "Describe what you found."),
        ("/config.json", {"workers": 8}, "Choose how many workers to run."),
    ],
)
def test_what_the_task_leaves_open_is_not_corrupted(path, document, said):
    assert not [*corruptions({path: document}, said)]


def test_a_report_gets_no_extra_line_and_a_list_does():
    def ways(text):
        return {each.way for each in corruptions({"/o.txt": text}, "Give the hits, and the top pages.")}

    assert "with an invented row" in ways("/a 12\n/b 9") - ways("hits:21\nTop pages:\n/a 12") - ways("Top:\n/a 12")


def test_a_field_that_is_not_asked_for_is_not_corrupted():
    assert {each.field for each in corruptions({"/o.json": {"total": 90, "extra": 90}}, "Give a total.")} == {"total"}


@pytest.mark.parametrize("options", [{}, {"rel": 0.1}, {"abs": 0.5}])
def test_the_stand_in_for_pytest_compares_as_pytest_does(options):
    for other in (10, 10.4, 10.9, 12):
        ours, real = ([other] == each.approx([10], **options) for each in (little_pytest, pytest))
        assert ours == real


@pytest.mark.parametrize(
    ("instruction", "is_named"),
    [
        ("Implement an attack that finds the key.", False),
        ("Build /app/attack.", True),
        ("Build `attack` from the source.", True),
        ("Leave a binary called attack.", True),
        ("Write the attack script.", True),
    ],
)
def test_a_word_of_the_instruction_is_not_the_name_of_a_file(instruction, is_named):
    assert names(instruction, "/app/attack") == is_named
