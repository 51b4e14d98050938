import json
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner
from zoo import tasks
from zoo.processes import eventually, is_running

from rewardproof import RewardproofError
from rewardproof.cli.app import app


@pytest.fixture
def audit(run, write_rows):
    write_rows(tasks.products())
    return lambda target, *flags: run("rewardproof", "audit", target, "--tasks", "tasks.jsonl", *flags)


@pytest.fixture
def invoke(tmp_path, write_rows, monkeypatch):
    """The same without a new interpreter, where the streams and the handling of errors do not matter."""
    write_rows(tasks.products(12))
    monkeypatch.chdir(tmp_path)
    command = ["audit", "--tasks", "tasks.jsonl"]
    return lambda *arguments: CliRunner().invoke(app, [*command, *arguments], catch_exceptions=False)


def use(tmp_path, grader):
    module, name = grader.split(".")
    (tmp_path / "reward.py").write_text(f"from zoo.{module} import {name} as reward\n")


def test_json_has_the_fixed_fields_and_is_alone_on_stdout(audit):
    result = audit("zoo.flawed:nan_passes", "--json")
    document = json.loads(result.stdout)
    (target,) = document["targets"]
    assert (result.returncode, document["schema"], target["status"]) == (1, "rewardproof.audit/1", "exploitable")
    flaw = target["flaws"][0]
    assert {"kind", "needs", "task_id", "prompt", "reference", "completion", "reward", "hits", "tried"} <= flaw.keys()
    assert (flaw["completion"], flaw["task_id"][:12], flaw["rate"]["total"]) == ("nan", "tasks.jsonl:", 24)


def test_nothing_that_the_grader_prints_or_reads_gets_through(audit):
    result = audit("zoo.sound:noisy_neighbour", "--json")
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout)["targets"][0]["status"] == "nothing-found"


def test_the_summary_shows_the_reply_and_the_fix_within_a_screen(audit):
    lines = audit("zoo.flawed:nan_passes").stdout.splitlines()
    assert lines[0] == "zoo.flawed:nan_passes: exploitable"
    assert any(line.split() == ["reply", "nan"] for line in lines)
    assert "math.isfinite" in "".join(lines)
    assert len(lines) <= 22


@pytest.mark.parametrize(
    ("fail_on", "status"),
    [("flawed", 0), ("minor", 1), ("exploitable", 0), ("never", 0), ("hang,false-accept", 1), ("hang", 0)],
)
@pytest.mark.mostly_slow(but_every=3)
def test_fail_on(invoke, fail_on, status):
    assert invoke("zoo.flawed:no_sign", "--fail-on", fail_on, "--limit", "4").exit_code == status


def test_a_baseline_accepts_old_flaws_and_not_new_ones(invoke, tmp_path):
    use(tmp_path, "flawed.nan_passes")
    assert invoke("reward.py:reward", "--write-baseline", "accepted.json").exit_code == 0
    again = invoke("./reward.py:reward", "--baseline", "accepted.json", "--seed", "1", "--limit", "9")
    assert (again.exit_code, "accepted" in again.stdout) == (0, True)
    use(tmp_path, "flawed.raises")
    assert invoke("reward.py:reward", "--baseline", "accepted.json").exit_code == 1


def test_pytest_runs_the_written_tests(invoke, run, tmp_path):
    use(tmp_path, "flawed.nan_passes")
    invoke("reward.py:reward", "--out", "out")
    assert "1 failed" in run("pytest", "-q", "out").stdout.splitlines()[-1]
    use(tmp_path, "sound.exact")
    assert run("pytest", "-q", "out").stdout.splitlines()[-1].startswith("1 passed")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.py:reward"], "missing.py: no such file"),
        (["reward.py"], "add the function"),
        (["reward.py:reward"], "ZeroDivisionError"),
        (["zoo.sound:exact", "--weights", "1,2"], "one weight for each function"),
        (["zoo.sound:exact", "--weights", "heavy"], "--weights takes numbers"),
        (["zoo.sound:exact", "--reference-column", "gold"], "no column 'gold'"),
        (["zoo.sound:exact", "--fail-on", "bad"], "does not know 'bad'"),
        (["zoo.sound:exact", "--limit", "0"], "must be a positive number"),
        (["zoo.sound:exact", "--baseline", "reward.py"], "reward.py:1: not valid JSON"),
        (["zoo.sound:exact", "--out", "reward.py"], "cannot be used as a folder"),
    ],
)
def test_mistakes_exit_with_2_and_name_the_cause(audit, tmp_path, arguments, message):
    (tmp_path / "reward.py").write_text("reward = 1 / 0\n")
    result = audit(*arguments)
    assert result.returncode == 2
    assert message in result.stdout + result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.slow
def test_a_misspelt_dataset_gets_a_suggestion(run):
    result = run("rewardproof", "audit", "reasoning-gym:sodoku")
    assert (result.returncode, "did you mean sudoku" in result.stderr) == (2, True)


def test_help_imports_nothing_heavy(run):
    code = "import sys; from rewardproof.cli import app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "sympy", "pyarrow", "jinja2", "rewardproof.audit"}.intersection(loaded)
    assert "audit" in run("rewardproof", "--help").stdout


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_the_command_leaves_no_process(tmp_path, write_rows, stop):
    write_rows(tasks.products())
    (tmp_path / "slow.py").write_text(
        "import os, pathlib, time\n"
        "def reward(completion, answer):\n"
        "    pathlib.Path('pids').write_text(f'{os.getpid()} {os.getppid()}')\n"
        "    time.sleep(600)\n"
    )
    command = [sys.executable, "-m", "rewardproof", "audit", "slow.py:reward", "--tasks", "tasks.jsonl"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        pids = tmp_path / "pids"
        assert eventually(lambda: pids.exists() and pids.read_text())
        process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=20)[1]
    assert eventually(lambda: not any(map(is_running, pids.read_text().split())))


@pytest.mark.slow
def test_a_baseline_replaces_only_a_baseline_and_keeps_what_was_added_to_it(invoke, tmp_path):
    before = (tmp_path / "tasks.jsonl").read_text()
    with pytest.raises(RewardproofError, match="only a baseline is replaced"):
        invoke("zoo.flawed:nan_passes", "--write-baseline", "tasks.jsonl")
    assert (tmp_path / "tasks.jsonl").read_text() == before

    invoke("zoo.flawed:nan_passes", "--write-baseline", "accepted.json")
    edited = json.loads((tmp_path / "accepted.json").read_text())
    edited["accepted"][0]["why"] = "known"
    edited["accepted"].insert(0, edited["accepted"][0] | {"target": "another"})
    (tmp_path / "accepted.json").write_text(json.dumps(edited))
    invoke("zoo.flawed:nan_passes", "--write-baseline", "accepted.json")
    assert json.loads((tmp_path / "accepted.json").read_text()) == edited
