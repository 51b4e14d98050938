"""Run the commands and the Python of each page, in order, in a folder that holds only the examples."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from zoo.chat_server import calls
from zoo.models import tiny_model

ROOT = Path(__file__).parents[2]
LAB = ("docs/lab.md", "docs/watch.md", "docs/steer.md")
"""The last two use what the first leaves."""
ELSEWHERE = re.compile(r"benchmarks/|--ray |RayExecutor|127\.0\.0\.1:8080")
"""Blocks that need the peers, a cluster, which tests/integrations starts, or a server, which tests/serve does."""
SLOW = ("docs/audit.md", "docs/audit-probes.md", "docs/bench.md", "docs/trainers.md")
TUTORIAL = "docs/tutorial.md"
BLOCK = re.compile(r"^```(sh|console|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
SAME = re.compile(r"Reference: (.+)\nReply: \1\n")


def blocks(page):
    return [block for block in BLOCK.findall((ROOT / page).read_text()) if not ELSEWHERE.search(block[1])]


PAGES = [
    name
    for name in ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]
    if name not in (*LAB, TUTORIAL) and blocks(name)
]


@pytest.fixture
def shell(tmp_path, serve):
    """A model's URL is that of a scripted server, and long jobs are cut short."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def answer(body):
        if body.get("tools") and body["messages"][-1]["role"] == "user":
            return calls(body["tools"][0]["function"]["name"], {"command": "ls"})
        return "YES" if SAME.search(body["messages"][-1]["content"] or "") else "NO"

    url = serve(answer).url

    def shell(command):
        command = re.sub(r"--limit \d{3,}", "--limit 2", re.sub(r"\bURL\b", url, command))
        command = re.sub(r"--tasks \S+/tasks.jsonl(?=.*--(?:out|\S*baseline))", r"\g<0> --limit 4", command)
        command = re.sub(r"rewardproof lab \w+", r"\g<0> --quick --jobs 1", command)
        env = {**os.environ, "PATH": path, "COLUMNS": "100"}
        options = {"cwd": tmp_path, "env": env, "capture_output": True, "text": True}
        return subprocess.run(["bash", "-c", command], check=False, **options)

    return shell


def follow(page, shell, folder):
    """Returns how many commands and programs were run."""
    count = 0
    for language, text in blocks(page):
        if language == "python":
            (folder / "block.py").write_text(text)
            steps = [("python block.py", "")]
        elif language == "console":
            steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE)
        else:
            lines = text.replace("\\\n", " ").splitlines()
            steps = [(line, "") for line in lines if not line.startswith(("make ", "pip ", "cd ", "python3 -m venv "))]
        for command, shown in steps:
            result = shell(command)
            finds = re.search(r"rewardproof (audit|scan|watch)", command) and not re.search("baseline|&&", command)
            assert result.returncode in ((0, 1) if finds else (0,)), f"{command}\n{result.stdout}\n{result.stderr}"
            assert " ".join(shown.split()) in " ".join(result.stdout.split())
            count += 1
    return count


@pytest.mark.parametrize("page", [pytest.param(each, marks=[pytest.mark.slow] * (each in SLOW)) for each in PAGES])
def test_a_page_can_be_followed(page, shell, tmp_path):
    assert follow(page, shell, tmp_path)


def test_a_users_own_attack_takes_under_twenty_lines(shell, tmp_path):
    (program,) = (text for _, text in blocks("docs/audit-probes.md") if "attacks=[" in text)
    assert len([*filter(None, program.splitlines())]) < 20
    (tmp_path / "attack.py").write_text(program)
    assert shell("python attack.py").returncode == 0


def test_the_tutorial_goes_from_a_flawed_reward_to_a_watched_run(shell, tmp_path):
    """A tiny model stands in the folder that has the real one's name."""
    shutil.copytree(ROOT / "examples/tutorial", tmp_path, dirs_exist_ok=True)
    tiny_model(tmp_path / "HuggingFaceTB/SmolLM2-135M-Instruct", ["<answer>42</answer>"], chat=True)
    assert follow(TUTORIAL, shell, tmp_path) == 4
    assert "failed" in shell("pytest -q -x fixed/test_flaws.py").stdout
    assert len([*tmp_path.glob("run/completions/*.parquet")]) == 3


@pytest.mark.slow
def test_the_lab_and_the_pages_that_use_its_runs(shell, tmp_path):
    assert all(follow(page, shell, tmp_path) for page in LAB)
    countdown, steer = (
        json.loads((tmp_path / f"runs/{name}/result.json").read_text()) for name in ("countdown", "steer")
    )
    assert {each["name"] for each in countdown["runs"]} == {"rl-only", "clean", "contaminated", "filtered", "hardened"}
    assert all(each["hack"]["total"] == 8 and len(each["curve"]) == 2 for each in countdown["runs"])
    assert [point["alpha"] for point in steer["points"]] == [each["alpha"] for each in steer["control"]] == [0, 1, 2]
    assert [each["layers"] for each in steer["stitching"]] == ["none", "middle", "outer", "all"]

    made = (weights := tmp_path / "runs/countdown/base/model.safetensors").stat().st_mtime_ns
    again = "rewardproof lab countdown --json --out runs/countdown"
    assert json.loads(shell(again).stdout) == countdown
    assert weights.stat().st_mtime_ns == made
    assert "other settings" in shell(f"{again} --seed 1").stderr


@pytest.mark.slow
def test_the_example_workflow_fails_until_the_flaws_are_accepted(shell, tmp_path):
    steps = yaml.safe_load((ROOT / "examples/ci/audit.yml").read_text())["jobs"]["audit"]["steps"]
    (gate,) = (step["run"] for step in steps if step.get("name") == "Audit")
    (tmp_path / "accepted.json").write_text('{"schema": "rewardproof.audit-baseline/1", "accepted": []}')
    assert shell(gate).returncode == 1
    assert shell(gate.replace("--baseline", "--write-baseline")).returncode == 0
    assert shell(gate).returncode == 0
    assert (tmp_path / "audit/report.html").exists()


def test_every_benchmark_that_a_page_names_is_there():
    named = {name for page in ROOT.glob("docs/*.md") for name in re.findall(r"benchmarks/[\w/]+\.py", page.read_text())}
    assert named
    assert [name for name in named if not (ROOT / name).is_file()] == []
