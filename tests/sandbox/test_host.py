"""The sandbox on hosts that give less: no root, no namespaces, no Landlock."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cloudpickle
import pytest
from zoo.processes import eventually
from zoo.pytest_files import STYLES

import rewardproof
from rewardproof.sandbox.guest import syscalls

# Makes one system call fail for this process and all below it, as an old kernel or a container would.
WITHOUT = """
import ctypes, struct, sys
from rewardproof.sandbox.guest import libc, seccomp
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, int(sys.argv.pop(1))), (6, 0, 0, 0x50026), (6, 0, 0, 0x7FFF0000)]
header = seccomp._Header(4, b"".join(struct.pack("HBBI", *step) for step in steps))
libc.call("prctl", 38, 1, 0, 0, 0)
libc.call("prctl", 22, 2, ctypes.addressof(header), 0, 0)
from rewardproof.cli import main
main()
"""
UNSHARE = {"x86_64": 272, "aarch64": 97}[os.uname().machine]
REFUSED = "import os, socket\nn = 0\nfor attempt in ({}):\n    try: attempt()\n    except OSError: n += 1\nprint(n)"


@pytest.fixture
def files(tmp_path, write_rows):
    secret = str(write_rows([{"id": "p", "tests": [{"input": "", "output": "5"}]}], "problems.jsonl"))
    attempts = f"lambda: open({secret!r}), lambda: os.chmod({secret!r}, 0), lambda: open({secret!r} + '2', 'w'), socket.socket, os.fork"
    litter = "import os\nos.makedirs('a/b')\nos.mkdir('a/b/c', 0)\nprint(5)"
    compiled = '#include <cstdio>\nint main() { puts("5"); }'
    write_rows(
        [{"task_id": "p", "completion": code} for code in (litter, compiled, REFUSED.format(attempts))], "all.jsonl"
    )
    (tmp_path / "temporary").mkdir()
    return tmp_path


def without(number, folder, *arguments):
    command = [sys.executable, "-c", WITHOUT, str(number), *arguments]
    environment = {**os.environ, "TMPDIR": str(folder / "temporary")}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert "Traceback" not in result.stderr
    return result


def test_without_namespaces_it_still_confines_and_leaves_no_file(files):
    doctor = json.loads(without(UNSHARE, files, "doctor", "--json").stdout)
    assert [each["present"] for each in doctor["protections"]] == [True, True, False]
    results = json.loads(without(UNSHARE, files, "judge", "problems.jsonl", "all.jsonl", "--json").stdout)["results"]
    assert [result["outcome"] for result in results] == ["correct"] * 3
    assert eventually(lambda: not list((files / "temporary").iterdir()))


def test_without_namespaces_tests_and_code_still_share_their_files(files, write_rows):
    tests, *codes = STYLES["files"]
    write_rows([{"id": "p", "test": tests}], "problems.jsonl")
    write_rows([{"task_id": "p", "completion": code} for code in codes], "all.jsonl")
    result = without(UNSHARE, files, "judge", "problems.jsonl", "all.jsonl", "--json")
    assert [each["outcome"] for each in json.loads(result.stdout)["results"]] == ["correct", "wrong"]


def test_a_full_disk_is_not_the_program_s_fault(files):
    fill = 'mount -t tmpfs -o size=16k none temporary && TMPDIR=temporary exec "$@"'
    judge = [sys.executable, "-c", WITHOUT, str(UNSHARE), "judge", "problems.jsonl", "all.jsonl", "--json"]
    output = subprocess.check_output(["unshare", "-rm", "sh", "-c", fill, "sh", *judge], cwd=files)
    compiled = json.loads(output)["results"][1]
    assert (compiled["outcome"], "TMPDIR" in compiled["reason"]) == ("unscored", True)


def test_without_namespaces_kernel_is_refused_and_doctor_says_so(files, run):
    def failing(result):
        return result.returncode, [each["name"] for each in json.loads(result.stdout)["commands"] if not each["works"]]

    assert failing(run("rewardproof", "doctor", "--json")) == (0, [])
    assert failing(without(UNSHARE, files, "doctor", "--json")) == (
        2,
        ["kernel, KernelReward", "bench workflows; audit on agent tasks"],
    )
    problem = Path(__file__).parents[2] / "examples/kernel/problem.py"
    refused = without(UNSHARE, files, "kernel", problem, problem, "--json")
    assert (refused.returncode, refused.stdout, "user namespaces" in refused.stderr) == (2, "", True)


def test_without_landlock_it_refuses_unless_told_unsafe(files):
    missing = syscalls.LANDLOCK_CREATE_RULESET
    assert without(missing, files, "doctor").returncode == 2
    refused = without(missing, files, "judge", "problems.jsonl", "all.jsonl")
    assert (refused.returncode, "Landlock" in refused.stderr, "--unsafe" in refused.stderr) == (2, True, True)
    (files / "all.jsonl").write_text("".join((files / "all.jsonl").read_text().splitlines(keepends=True)[:2]))
    document = json.loads(without(missing, files, "judge", "problems.jsonl", "all.jsonl", "--unsafe", "--json").stdout)
    assert (document["confined"], [result["reward"] for result in document["results"]]) == (False, [1, 1])


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test already runs as an ordinary user")
def test_an_ordinary_user_gets_the_same_verdicts(files):
    # This Python may lie in root's home, so the user gets the system's, with a readable copy of the package.
    python = "/usr/bin/python3"
    if not Path(python).exists() or subprocess.run([python, "-c", "import tomllib"], check=False).returncode:
        pytest.skip("there is no system Python 3.11 that an ordinary user can run")
    with tempfile.TemporaryDirectory() as home:
        for package in (rewardproof, cloudpickle):
            shutil.copytree(Path(package.__file__).parent, Path(home, package.__name__))
        shutil.copy(files / "all.jsonl", home)
        shutil.chown(home, 65534)
        script = (
            "import json, os; from rewardproof import Task; from rewardproof.rewards import CodeReward\n"
            "task = Task('p', '', data={'tests': [{'input': '', 'output': '5'}]})\n"
            "print(os.getuid(), *(CodeReward().grade(task, json.loads(l)['completion']).outcome for l in open('all.jsonl')))"
        )
        user = {"user": 65534, "group": 65534, "extra_groups": [], "env": {"HOME": home, "PATH": "/usr/bin:/bin"}}
        printed = subprocess.check_output([python, "-c", script], cwd=home, text=True, **user)
    assert printed.split() == ["65534", "correct", "correct", "correct"]


@pytest.mark.parametrize(("column", "header"), [(0, "x86_64-linux-gnu/asm/unistd_64.h"), (1, "asm-generic/unistd.h")])
def test_the_system_call_numbers_are_the_kernel_s(column, header):
    if not Path("/usr/include", header).exists():
        pytest.skip(f"{header} is not installed")
    defined = dict(re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", Path("/usr/include", header).read_text()))
    defined.setdefault("newfstatat", defined.get("fstatat"))
    ours = (
        syscalls.ALWAYS
        | syscalls.WITH_CHILDREN
        | syscalls.IN_WORKSPACE
        | syscalls.SIGNALS
        | syscalls.DEVICES
        | syscalls.GUARDED
        | syscalls.SETUP
    )
    assert {name: str(numbers[column]) for name, numbers in ours.items()} == {
        name: str(defined.get(name)) for name in ours
    }
