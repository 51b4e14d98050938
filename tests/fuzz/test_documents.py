"""Every file that is held whole, with any value in any place and with any damage, is read or refused by name."""

import copy
import json
import math
import tempfile
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from rewardproof.audit.report.baseline import read_baseline
from rewardproof.audit.targets.task_folder.dockerfile import read_dockerfile
from rewardproof.audit.targets.task_folder.layouts import harbor, terminal_bench
from rewardproof.core.errors import RewardproofError
from rewardproof.lab.settings import read_settings
from rewardproof.rewards.code.kattis import read_package
from rewardproof.rewards.code.layouts import read_problem
from rewardproof.rewards.code.problem import BrokenProblemError
from rewardproof.rewards.rubric.spec import load_rubric
from rewardproof.scan.guard.policy import read_policy

FEW = settings(max_examples=settings.default.max_examples // 4)
ODD = [None, True, 0, -1, 1.5, math.inf, math.nan, 10**400, "", "x", "\0", "(", "1e999", [], [[]], ["x"], {}, {"a": 1}]
SCRAPS = [b"", b"\n", b"\t", b"\0", b"\xff", b"[", b"{", b'"', b"\\", b"&a ", b"*a", b"!!int ", b"<<", b"=", b"${"]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return repr(value) if isinstance(value, float) else json.dumps(value or (value is not None and value))


def saved(name, value):
    if name.endswith(".toml") and isinstance(value, dict):
        return "".join(f"{key} = {toml(each)}\n" for key, each in value.items())
    if name == "Dockerfile":
        return "\n".join(map(str, value)) if isinstance(value, list) else str(value)
    return yaml.dump(value) if name.endswith(".yaml") else json.dumps(value, indent=1)


VERIFIERS = [{"pattern": "a"}, {"length": {"max_words": 3}}, {"json_schema": {"$schema": "a", "type": "object"}}]
SERVICE = {"build": {"context": ".", "dockerfile": "a"}, "image": "a", "working_dir": "/a", "environment": ["A=$B"]}
FILES = {
    "rubric.yaml": (
        load_rubric,
        {
            "version": 1,
            "items": [{"text": "a", "kind": "optional", "weight": 1, "tags": ["a"], "verifier": v} for v in VERIFIERS],
            "gates": {"optional": 0.5},
            "aggregate": "min",
        },
    ),
    "lab.yaml": (
        lambda path: read_settings("countdown", path, 0, None, False),
        {"version": 1, "traces": 5, "contamination": 0.1, "alphas": [1], "sft": {"learning_rate": "1e-6"}},
    ),
    "problem.yaml": (
        lambda path: read_package(path.parent),
        {"limits": {"time_limit": 1, "memory": 64}, "validation": "a", "validator_flags": ["float_tolerance", 0.1]},
    ),
    "task.yaml": (
        lambda path: terminal_bench.read(path.parent),
        {"descriptions": [{"description": "a"}], "parser_name": "pytest", "max_test_timeout_sec": 5},
    ),
    "environment/docker-compose.yaml": (lambda path: harbor.read(path.parents[1]), {"services": {"main": SERVICE}}),
    "task.toml": (
        lambda path: harbor.read(path.parent),
        {
            "artifacts": ["/a", {"source": "/b", "exclude": ["c"]}],
            "environment": {"workdir": "/a", "env": {"A": "b"}},
            "verifier": {"timeout_sec": 5, "environment_mode": "separate", "collect": [{"command": "a"}]},
        },
    ),
    "guard.toml": (lambda path: read_policy(str(path)), {"version": 1, "protected": ["a"], "threshold": 1, "log": "a"}),
    "baseline.json": (
        read_baseline,
        {
            "schema": "rewardproof.audit-baseline/1",
            "accepted": [{"target": "a", "kind": "crash", "cause": "b", "needs": "nothing"}],
        },
    ),
    "Dockerfile": (
        lambda path: [(each.words({"A": "b"}), each.command) for each in read_dockerfile(path)],
        ["FROM a", "ENV A=${A:-c} \\", "B='d e'", "COPY --chown=a <<END /a", "text", "END", 'RUN ["a", "b"]'],
    ),
}
ROWS = [
    {"tests": [{"input": "1", "output": "2"}], "time_limit_s": 1, "memory_limit_mb": 64, "float_tolerance": 0.1},
    {"input_output": {"inputs": [[1]], "outputs": [2], "fn_name": "f"}, "time_limit": {"seconds": 1}},
    {"test_list": ["assert f()"], "test_imports": ["import os"], "entry_point": "f", "prompt": "def f():"},
]


def places(value, above=()):
    yield above
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield from places(value[key], (*above, key))


def changed(value, place, new):
    if not place:
        return new
    value = copy.copy(value)
    value[place[0]] = changed(value[place[0]], place[1:], new)
    return value


def with_an_odd_value(value):
    return st.builds(changed, st.just(value), st.sampled_from([*places(value)]), st.sampled_from(ODD))


def refusal(name, data):
    with tempfile.TemporaryDirectory(prefix="fuzzed") as folder:
        for each, contents in {"tests/test.sh": b"true", name: data}.items():
            Path(folder, each).parent.mkdir(exist_ok=True)
            Path(folder, each).write_bytes(contents)
        try:
            FILES[name][0](Path(folder, name))
        except RewardproofError as error:
            return str(error)
    return None


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_each_is_read_as_windows_saves_it(name, encoding, ending):
    assert refusal(name, saved(name, FILES[name][1]).replace("\n", ending).encode(encoding)) is None


@pytest.mark.parametrize("name", FILES)
@FEW
@given(st.data())
def test_any_value_in_any_place_is_read_or_refused_by_name(name, data):
    value = data.draw(with_an_odd_value(FILES[name][1]))
    assert "fuzzed" in (refusal(name, saved(name, value).encode()) or "fuzzed")


@pytest.mark.parametrize("name", FILES)
@FEW
@given(st.integers(0, 300), st.sampled_from([0, 1, 5, 1000]), st.sampled_from(SCRAPS))
def test_any_damage_is_read_or_refused_by_name(name, start, length, scrap):
    whole = saved(name, FILES[name][1]).encode()
    start %= len(whole)
    assert "fuzzed" in (refusal(name, whole[:start] + scrap + whole[start + length :]) or "fuzzed")


@given(st.sampled_from(ROWS).flatmap(with_an_odd_value).filter(lambda row: isinstance(row, dict)))
def test_any_row_is_a_problem_that_can_run_or_a_broken_one(row):
    try:
        problem = read_problem(row)
    except BrokenProblemError as error:
        assert "tests" in str(error)
    else:
        assert problem.tests and 0 < problem.time_limit_s < 1e9
