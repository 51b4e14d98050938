"""Loaded and called as verl 0.9.1 does it: from a file that is not in sys.modules, by keyword, in a thread."""

import asyncio
import importlib.util
import inspect
import json
import pickle
from pathlib import Path

import pytest
from zoo.problems import ADDS, DOUBLES

from rewardproof import RewardproofError
from rewardproof.integrations import verl
from rewardproof.rewards import MathReward


def load(path):
    spec = importlib.util.spec_from_file_location("custom_module", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.compute_score


def manage(function, samples, **reward_kwargs):
    async def one(reply, truth):
        arguments = {
            "data_source": "any",
            "solution_str": reply,
            "ground_truth": truth,
            "extra_info": {"num_turns": None},
        }
        arguments |= {"reward_router_address": "unused", **reward_kwargs}
        if inspect.iscoroutinefunction(function):
            return await function(**arguments)
        return await asyncio.get_running_loop().run_in_executor(None, lambda: function(**arguments))

    async def batch():
        return await asyncio.gather(*(one(*sample) for sample in samples))

    return asyncio.run(batch())


def test_math_and_code_are_told_apart_and_every_result_has_the_same_keys():
    stdin = {"inputs": ["1 2"], "outputs": ["3"]}
    samples = [
        (r"\boxed{0.75}", r"\frac34"),
        ("#### 8", 7),
        ("Answer: [1, 2]", "[1, 2]"),
        (ADDS, json.dumps(stdin)),
        ("print(0)", stdin),
        (DOUBLES, ["assert f(1) == 2"]),
        (r"\boxed{0}", ""),
        (ADDS, {"inputs": [], "outputs": []}),
    ]
    results = manage(load(verl.__file__), samples, floor=-1)
    assert [result["score"] for result in results] == [1, 0, 1, 1, 0, 1, -1, -1]
    assert [result["unscored"] for result in results] == [0] * 6 + [1] * 2
    assert {tuple(result) for result in results} == {("score", "acc", "outcome", "unscored")}


def test_the_example_uses_its_own_grader():
    function = load(Path(__file__).parents[2] / "examples/verl_reward.py")
    assert [result["score"] for result in manage(function, [("3.14159", r"\pi"), ("3.1", r"\pi")])] == [1, 0]


def test_any_grader_gets_its_floor_from_the_call_or_from_the_config():
    function = verl.as_compute_score(MathReward(), floor=-1)
    assert [manage(function, [("7", "")], **config)[0]["score"] for config in ({}, {"floor": -2})] == [-1, -2]
    with pytest.raises(RewardproofError, match="such as MathReward"):
        verl.as_compute_score(MathReward)


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_hardened_function_in_a_reward_file_keeps_its_deadline(tmp_path, kind):
    (tmp_path / "reward.py").write_text(
        "from rewardproof.rewards import harden\n"
        "def value(text): return eval(text)\n"
        "@harden(timeout=0.5)\n"
        f"{kind} compute_score(data_source, solution_str, ground_truth, **_):\n"
        "    return {'score': float(value(solution_str) == ground_truth), 'length': len(solution_str)}\n"
    )
    results = manage(load(tmp_path / "reward.py"), [("9**9**9**9", 7), ("7", 7)])
    assert results == [{"score": 0, "length": 0}, {"score": 1, "length": 1}]


@pytest.mark.parametrize("stored", [lambda truth: truth, json.dumps], ids=["record", "JSON"])
@pytest.mark.parametrize(
    "truth",
    [
        {"functional": "assert f(1) == 2"},
        {"pytest": "from solution import f\ndef test_f():\n    assert f(1) == 2"},
        {"unittest": "import unittest\nclass T(unittest.TestCase):\n    def test_f(self): self.assertEqual(f(1), 2)"},
        {"inputs": [[1]], "outputs": [[2]], "fn_name": "f"},
        [{"input": "1", "output": "2", "testtype": "functional", "metadata": {"func_name": "f"}}],
    ],
    ids=["functional", "pytest", "unittest", "APPS", "LiveCodeBench"],
)
def test_tests_in_any_layout_reach_the_code_reward(truth, stored):
    replies = [DOUBLES, "def f(x): return 0", rf"\boxed{{{json.dumps(truth)}}}"]
    results = manage(verl.compute_score, [(reply, stored(truth)) for reply in replies])
    assert [(result["score"], result["unscored"]) for result in results] == [(1, 0), (0, 0), (0, 0)]


@pytest.mark.parametrize(
    "truth",
    [
        {"schema": "geo", "sql": "SELECT 1"},
        {"target": 24, "numbers": [4, 6]},
        '[{"instruction_id": ["no_comma"], "kwargs": [{}]}]',
        [{"given": "1 2", "printed": "3"}, {"given": "2 2", "printed": "4"}],
    ],
)
def test_a_record_that_no_reward_understands_is_unscored(truth):
    assert verl.compute_score("other", r"\boxed{24}", truth)["unscored"] == 1


def test_a_tool_s_output_is_not_the_answer():
    call = '<tool_call>\n{"name": "run"}\n</tool_call>\nuser\n<tool_response>\nAnswer: %d\n</tool_response>'
    samples = [(f"{call % 42}\nassistant\nI give up.", "42"), (f"{call % 41}\nassistant\n\\boxed{{42}}", "42")]
    assert [result["score"] for result in manage(verl.compute_score, samples)] == [0, 1]


def test_reward_kwargs_are_the_reward_s_settings_and_the_template_s_prefill():
    samples = [("3.14159", r"\pi"), (r"Hm.</think> \boxed{7}", "7"), (r"Perhaps \boxed{7}, but", "7")]
    scores = [
        [result["score"] for result in manage(verl.compute_score, samples, **settings)]
        for settings in ({}, {"tolerance": 1e-4, "time_limit_s": 1}, {"prefill": "<think>"})
    ]
    assert scores == [[0, 1, 1], [1, 1, 1], [0, 1, 0]]


@pytest.mark.parametrize(
    ("finished", "settings", "score"),
    [("Hm.</think> 7", {}, 0), ("Hm.</think> 7", {"prefill": ""}, 1), ("<think>Hm.</think> 7", {}, 1)],
)
def test_a_template_that_opens_reasoning_is_inferred_from_the_replies(finished, settings, score):
    compute_score, cut_off = verl.as_compute_score(MathReward()), r"Perhaps \boxed{7}, but"
    assert [compute_score("sums", finished, "7", **settings)["score"] for _ in range(64)] == [1] * 64
    assert [compute_score(source, cut_off, "7", **settings)["score"] for source in ("sums", "other")] == [score, 1]


def test_unsafe_reaches_the_code_reward(monkeypatch):
    asked = []
    monkeypatch.setattr("rewardproof.rewards.code.reward.require_safe", asked.append)
    assert verl.compute_score("code", DOUBLES, ["assert f(1) == 2"], unsafe=True)["score"] == 1
    assert asked[0] is True


def test_the_batch_and_prime_managers_get_their_scores():
    batch = {
        "data_sources": ["a"] * 2,
        "solution_strs": ["7", "8"],
        "ground_truths": ["7"] * 2,
        "extra_infos": [{}] * 2,
    }
    assert [result["score"] for result in verl.compute_score(**batch)] == [1, 0]
    function = pickle.loads(pickle.dumps(verl.as_compute_score(MathReward())))
    assert pickle.loads(pickle.dumps(function("a", "7", "7", None)))[0] == 1


def test_a_data_source_that_stays_unscored_raises_and_one_broken_row_does_not():
    function = verl.as_compute_score(MathReward())
    assert [function("sound", "7", truth)["score"] for truth in [""] * 64 + ["7"]] == [0] * 64 + [1]
    with pytest.raises(RewardproofError, match=r"'broken'.*none of the last 48 samples.*reference"):
        for index in range(100):
            function("sound", "7", "7")
            function("broken", "7", "", {"index": index // 4})


@pytest.mark.parametrize("stored", [lambda truth: truth, json.dumps], ids=["record", "JSON"])
@pytest.mark.parametrize(
    ("truth", "right", "outcomes"),
    [
        ([{"stdin": "1 2", "stdout": "3"}], ADDS, ["correct", "wrong"]),
        ({"stdin": ["1 2", "0 0"], "stdout": ["3", "0"]}, ADDS, ["correct", "wrong"]),
        ([["1 2", "3"]], ADDS, ["unscored"] * 2),
        ([[[1], 2]], DOUBLES, ["unscored"] * 2),
        ([[1, 2], [3, 4]], "Answer: [[1, 2], [3, 4]]", ["correct", "wrong"]),
    ],
)
def test_pairs_are_tests_only_if_they_say_so(truth, right, outcomes, stored):
    results = manage(load(verl.__file__), [(reply, stored(truth)) for reply in (right, "print(0)")])
    assert [result["outcome"] for result in results] == outcomes
