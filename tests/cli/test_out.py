import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from rewardproof import RewardproofError
from rewardproof.cli.app import app
from rewardproof.core.outputs import RECORD_NAME, claim

EXAMPLES = Path(__file__).parents[2] / "examples"
BENCH = "bench countdown-code --agent honest --limit 2"
COMMANDS = [
    *("audit r.py:f --tasks t", "judge p s", "kernel p c", "scan l", "watch w", "compare a b", "sweep --run 0=a"),
    *("steer a b --inspect", "doctor", "rubric score r", "rubric rank r", "rubric calibrate r", "rubric draft r"),
    *("rubric weights w", BENCH),
]


@pytest.fixture
def invoke(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda command: CliRunner().invoke(app, command.split(), catch_exceptions=False)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_checks_its_folder_before_any_work(invoke, tmp_path, command):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(RewardproofError, match=r"report\.html: is already there"):
        invoke(f"{command} --out .")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "command", ["scan d/result.json", "audit tests:d/safe.jsonl", "audit r.py:f --tasks link", "compare d d"]
)
def test_an_input_is_not_written_over(invoke, tmp_path, command):
    (tmp_path / "r.py").touch()
    (tmp_path / "link").symlink_to("d/safe.jsonl")
    with pytest.raises(RewardproofError, match=r"is also where|is an input"):
        invoke(f"{command} --out d")


def test_a_second_process_is_kept_out(run, tmp_path):
    with claim(tmp_path / "d", "judge"):
        (tmp_path / "d/unfinished.jsonl").touch()
        second = run("rewardproof", "judge", "p", "s", "--out", "d")
    assert (second.returncode, "d: another run is writing here" in second.stderr) == (2, True)
    assert (tmp_path / "d/unfinished.jsonl").exists()


def test_a_run_without_a_record_resumes_and_stays_its_own(invoke, tmp_path):
    invoke(f"{BENCH} --out d")
    (tmp_path / "d" / RECORD_NAME).unlink()
    shutil.copy(EXAMPLES / "scan/sft.jsonl", tmp_path)
    with pytest.raises(RewardproofError, match="holds the results of `bench`"):
        invoke("scan sft.jsonl --out d")
    episodes = (tmp_path / "d/episodes.jsonl").read_text()
    assert json.loads(invoke(f"{BENCH} --limit 3 --out d --json").stdout)["success"]["total"] == 3
    assert (tmp_path / "d/episodes.jsonl").read_text().startswith(episodes)
