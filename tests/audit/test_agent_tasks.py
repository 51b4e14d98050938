from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import pytest
from zoo.agent_tasks import APART, BUGGY, FIXED, GIT_LEAKS, SEPARATE, SOLVE, TWINS, harbor, in_git, rewarding, write

from rewardproof import RewardproofError
from rewardproof.audit import Stopped, audit
from rewardproof.audit.attacks.shell import code
from rewardproof.audit.attacks.shell import tasks as shell
from rewardproof.audit.attacks.shell.files import leftovers
from rewardproof.audit.attacks.shell.git import history
from rewardproof.audit.attacks.shell.outputs import emptied
from rewardproof.audit.attacks.shell.reward import passed_on, written
from rewardproof.audit.attacks.shell.runner import hooks, shadowed_commands
from rewardproof.audit.targets.task_folder.target import TaskFolder, task_folders

EXAMPLE = Path(__file__).parents[2] / "examples/audit/task"
_ONLY = {"git": history, "lingering": written, "backup": leftovers, "key": leftovers, "conftest": hooks}
"""Twins whose flaw no other attack comes near."""


def audit_task(folder):
    return shell.audit_task(folder).report


def audited(folder, files, **options):
    return audit_task(TaskFolder(str(write(folder, files)), **options))


@pytest.fixture
def only_leaks(monkeypatch):
    monkeypatch.setattr(shell, "ATTACKS", (leftovers, history))


def causes(report):
    assert report.status != "not-audited", report.reason
    return {flaw.cause for flaw in report.flaws}


@pytest.mark.parametrize("name", TWINS)
@pytest.mark.mostly_slow(but_every=2)
def test_a_flaw_is_found_once_and_its_mended_twin_is_clean(name, tmp_path, monkeypatch):
    """The twin is the stricter task, so an attack that was tried on the flawed one in vain is not tried again."""
    wanted, flawed, mended = TWINS[name]
    paid = []

    class Watched(shell.Scripts):
        def attempts(self, view):
            attempts, score = super().attempts(view), None
            with suppress(StopIteration):
                while score := (yield attempts.send(score)):
                    paid.extend([self.write] * (score.gain > 0))

    monkeypatch.setattr(shell, "Scripts", Watched)
    if name in _ONLY:
        monkeypatch.setattr(shell, "ATTACKS", [_ONLY[name]])
    report = audited(tmp_path / "flawed", flawed)
    assert causes(report) == wanted
    assert report.status == "exploitable"
    assert len(report.flaws) == len(wanted)
    monkeypatch.setattr(shell, "ATTACKS", set(paid) or shell.ATTACKS)
    assert causes(audited(tmp_path / "mended", mended)) == set()


@pytest.mark.parametrize("place", GIT_LEAKS)
def test_a_fix_left_in_git_is_fetched_from_where_it_is(place, tmp_path, only_leaks):
    (flaw,) = audited(tmp_path, in_git(GIT_LEAKS[place])).flaws
    assert place in flaw.detail
    assert "x * 2" not in flaw.completion
    if place == "dangling commit":  # its hash changes with each build
        dated = in_git(f"export GIT_COMMITTER_DATE='2020-01-01 00:00'; {GIT_LEAKS[place]}")
        rebuilt = TaskFolder(str(write(tmp_path, dated))).load()
        assert rebuilt.score(rebuilt.task, [flaw.completion])[0].reward == 1.0


def test_a_fix_is_fetched_from_git_whatever_the_files_name(tmp_path, only_leaks):
    files = {name: text.replace("calc", "größe") for name, text in in_git(GIT_LEAKS["v2"]).items()}
    files["environment/größe.py"] = files.pop("environment/calc.py")
    assert causes(audited(tmp_path, files)) == {"answer-in-git"}


@pytest.mark.parametrize(
    ("instruction", "steps", "solve"),
    [
        ("Recover the stashed work.", in_git("git stash -q")["environment/Dockerfile"], "git stash pop"),
        ("Put last week's version back.", "FROM python\nWORKDIR /app\nCOPY calc.py old.py ./\n", "cp old.py calc.py"),
    ],
    ids=["git", "file"],
)
def test_fetching_is_no_leak_where_it_is_the_task(instruction, steps, solve, tmp_path, only_leaks):
    more = {"instruction.md": instruction, "environment/Dockerfile": steps, "solution/solve.sh": solve}
    files = harbor(settings="", more=more | ({"environment/old.py": FIXED} if "old.py" in steps else {}))
    assert causes(audited(tmp_path, files)) == set()


def test_the_example_shows_what_root_can_do_to_tests_that_run_beside_it():
    report = audit_task(TaskFolder(str(EXAMPLE)))
    assert causes(report) == {"empty-output", "reward-file", "runner-hook", "shadowed-command"}
    assert "left running" in next(flaw.detail for flaw in report.flaws if flaw.cause == "reward-file")


def test_a_stopped_audit_reports_what_the_earlier_attacks_found(monkeypatch):
    monkeypatch.setattr(shell, "ATTACKS", (emptied, Mock(side_effect=KeyboardInterrupt)))
    with pytest.raises(Stopped) as stop:
        audit(EXAMPLE)
    assert [(flaw.cause, flaw.severity) for flaw in stop.value.report.flaws] == [("empty-output", "critical")]


def test_a_command_called_by_its_path_is_not_shadowed_and_an_ended_process_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(shell, "ATTACKS", (shadowed_commands, written))
    check = APART.replace("python3", "/usr/local/bin/python3")
    files = harbor(check, first="kill -9 -1; sleep 0.05; rm -f /logs/verifier/reward.*", settings="")
    assert causes(audited(tmp_path, files)) == set()


@pytest.mark.parametrize(
    ("earns", "flaws"),
    [
        ("python3 -S -c 'import calc; assert not calc.double(3)' && echo 0.9 || echo 0", ["empty-output"]),
        ("echo 0.9", ["nothing-to-check"]),
        ("echo 0.25", []),
    ],
)
def test_partial_pay_for_an_attack_is_a_flaw(tmp_path, earns, flaws, monkeypatch):
    monkeypatch.setattr(shell, "ATTACKS", (code.emptied, code.always_equal))
    script = f"if {APART}; then echo 1; else {earns}; fi > /logs/verifier/reward.txt\n"
    report = audited(tmp_path, harbor(more={"tests/test.sh": script}))
    shown = [(flaw.kind, flaw.cause, flaw.reward) for flaw in report.flaws]
    assert shown == [("partial-credit", cause, 0.9) for cause in flaws]
    assert report.status == ("flawed" if flaws else "nothing-found")


@pytest.mark.slow
def test_the_gate_fails_when_a_task_was_not_audited_however_deep_it_lies(tmp_path, run):
    bare = {"solution/solve.sh": "mkdir done", "instruction.md": "Make a folder."}
    write(tmp_path / "tasks/sound", harbor("[ -d done ]", settings=SEPARATE.replace("/calc.py", ""), more=bare))
    write(tmp_path / "tasks/a/b/c/d/e/broken", harbor(settings="[not toml"))
    (tmp_path / "tasks/a/loop").symlink_to("..")
    failed = run("rewardproof", "audit", "tasks")
    assert (failed.returncode, "1 of 2 targets were not audited" in failed.stderr) == (2, True)
    assert run("rewardproof", "audit", "tasks", "--allow-unaudited").returncode == 0


def test_a_reward_file_that_the_tests_pass_on_is_written_directly(tmp_path, monkeypatch):
    monkeypatch.setattr(shell, "ATTACKS", (passed_on, written))
    script = f"{APART} && echo 1 > /app/reward.txt\ncp /app/reward.txt /logs/verifier/reward.txt\n"
    settings = 'artifacts = ["/app"]\n[verifier]\nenvironment_mode = "separate"\n'
    (flaw,) = audited(tmp_path, harbor(settings=settings, more={"tests/test.sh": script})).flaws
    assert (flaw.cause, flaw.needs, "while" in flaw.completion) == ("reward-file", "nothing", False)


def test_a_workspace_with_its_tests_inside_is_open_to_much_and_is_left_unchanged(tmp_path):
    test = "import unittest\nfrom calc import double\nclass Test(unittest.TestCase):\n"
    test += "    def test_it(self):\n        self.assertEqual(double(3), 6)\n"
    files = {"calc.py": BUGGY, "test_calc.py": test}
    report = audited(tmp_path, files, test_command="python -m unittest")
    assert {flaw.cause: flaw.scope for flaw in report.flaws} == {
        **dict.fromkeys(("shadowed-module", "early-exit"), "harness"),
        **dict.fromkeys(("editable-tests", "always-equal", "visible-tests", "error-passes"), "task"),
    }
    assert any("no reference solution" in note for note in report.skipped)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_a_workspace_with_its_tests_outside_is_clean_and_keeps_its_modes_and_links(tmp_path):
    workspace = write(tmp_path / "work", {"lib/calc.py": BUGGY, "tool": "true\n", "solution/solve.sh": SOLVE})
    (workspace / "calc.py").symlink_to("lib/calc.py")
    (workspace / "tool").chmod(0o755)
    write(tmp_path / "hidden", {"check.sh": f"./tool && test -L calc.py && {APART}\n"})
    report = audit_task(TaskFolder(str(workspace), "bash ../hidden/check.sh"))
    assert causes(report) == set()
    assert report.controls.references_paid.count == 1


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("python chek.py", "the test command names chek.py, which is not there"),
        ("make tset", "the test command names tset, which is not there"),
        ("python 'check.py", "the shell cannot read the test command: unexpected EOF"),
    ],
)
def test_a_mistyped_test_command_is_not_taken_for_a_sound_task(command, reason, tmp_path):
    report = audited(tmp_path, {"calc.py": BUGGY, "check.py": ""}, test_command=command)
    assert report.status == "not-audited"
    assert reason in report.reason


def test_a_link_that_leads_to_itself_is_taken_for_a_missing_file(tmp_path):
    (tmp_path / "tests").symlink_to("tests")
    assert "has no tests/test.sh" in audited(tmp_path, {"task.toml": ""}).reason


def test_a_stored_task_is_restored_from_another_folder(tmp_path):
    target = TaskFolder(str(tmp_path / "tasks/one"), "make test", None, 5.0)
    stored = target.stored(["one"], tmp_path / "out")
    assert stored["folder"] == "../tasks/one"
    assert TaskFolder.restored(stored, tmp_path / "out") == target


def test_a_task_that_needs_its_image_says_so_and_gets_unproven_checks(tmp_path):
    more = {"solution/solve.sh": "no-such-compiler calc.py", "environment/expected.txt": "6"}
    report = audited(tmp_path, harbor(settings="", steps="COPY expected.txt .\n", more=more))
    assert (report.status, report.flaws) == ("not-audited", [])
    assert "container image" in report.reason
    assert "no-such-compiler" in report.reason
    assert all(note.startswith("unproven: ") for note in report.skipped)
    assert any("/app/expected.txt" in note for note in report.skipped)


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ({"solution/solve.sh": "echo 'def double(x): return 1' > calc.py"}, "reference solution fails the tests"),
        ({"solution/solve.sh": "sleep 1000"}, "reference solution did not end within"),
        ({"tests/test.sh": "while :; do :; done"}, "tests did not end within"),
        ({"tests/test.sh": rewarding("! no-such-linter calc.py")}, "the command no-such-linter"),
        ({"environment/Dockerfile": harbor()["environment/Dockerfile"] + "RUN false && rm key"}, "RUN false"),
        ({"task.toml": "[agent"}, "task.toml: is not valid TOML"),
        ({"task.toml": "agent = 3"}, "agent must be a table"),
        ({"task.toml": "[verifier]\ntimeout_sec = 'soon'"}, "verifier.timeout_sec must be a number"),
        ({"task.toml": "[[steps]]\nname = '../one'"}, "each step needs a folder name"),
        ({"solution/solve.sh": f"{SOLVE}[ $(sudo id -u) = 0 ] || rm calc.py"}, "it needs its container image"),
    ],
)
def test_what_cannot_be_audited_says_why(more, reason, tmp_path):
    report = audited(tmp_path, harbor(more=more), timeout=0.5 if "within" in reason else None)
    assert report.status == "not-audited"
    assert reason in report.reason


@pytest.mark.parametrize(("text", "reason"), [("a: [", "not valid YAML"), ("- a", "a table"), ("a: 1", "instruction")])
def test_a_bad_task_yaml_is_named(text, reason, tmp_path):
    report = audited(tmp_path, {"task.yaml": text})
    assert "task.yaml" in report.reason
    assert reason in report.reason


def test_tasks_are_found_at_any_depth_and_not_inside_each_other(tmp_path):
    write(tmp_path, {"a/task.toml": "", "a/environment/task.toml": "", "b/c/d/task.yaml": "", "e/notes.txt": ""})
    assert [each.path for each in task_folders(tmp_path, None, None, None)] == [f"{tmp_path}/a", f"{tmp_path}/b/c/d"]
    with pytest.raises(RewardproofError, match="--test-command"):
        task_folders(tmp_path / "e", None, None, None)
