"""Rewards that are named by the function which builds them, or that lie behind a decorator or inside a loop."""

import textwrap

import pytest

from rewardproof.audit import audit
from rewardproof.audit.targets.function import FunctionTarget
from rewardproof.audit.targets.resolve import with_tasks
from rewardproof.core.tasks import Columns

SUMS = [{"question": f"What is {n} times 7?", "answer": str(7 * n)} for n in range(3, 9)]

OLD_VERIFIERS = """
    class Parser:
        def __init__(self, tag):
            self.tag = tag

        def parse_answer(self, completion):
            text = completion if isinstance(completion, str) else completion[-1]["content"]
            return text.rpartition(f"<{self.tag}>")[2].partition("</")[0]

    class Rubric:
        def __init__(self, funcs=(), weights=(), parser=None):
            self.funcs, self.weights, self.class_objects = [*funcs], [*weights], {"parser": parser}

        def add_reward_func(self, func, weight):
            self.funcs.append(func)
            self.weights.append(weight)

    class JudgeRubric(Rubric):
        def __init__(self):
            super().__init__()
            self.judge_client = object()

    class SingleTurnEnv:
        def __init__(self, **kwargs):
            raise SystemExit("the environment was made")
"""
ENVIRONMENT = """
    import verifiers as vf
    from absent_hub import load_dataset

    def load_environment(tag="result", bonus=0.25):
        dataset = load_dataset("sums")
        parser = vf.Parser(tag)

        def correct(parser, completion, answer, **kwargs):
            return float(int(parser.parse_answer(completion)) == int(answer))

        def length(completion):
            return len(completion)

        rubric = vf.Rubric([correct, length], [2.0, 0.0], parser)
        rubric.add_reward_func(lambda completion: 1.0, bonus)
        return vf.SingleTurnEnv(dataset=dataset, rubric=rubric)

    def judged():
        return vf.SingleTurnEnv(rubric=vf.JudgeRubric())
"""
SCRIPT = """
    import os
    from absent_trainer import AutoModelForCausalLM, GRPOConfig, GRPOTrainer, absent_reward

    LOGS, RUN = os.path.join(HERE, "logs"), os.path.join(HERE, "run")
    LOG = os.path.join(LOGS, "rewards.txt")
    os.makedirs(LOGS, exist_ok=True)
    if not os.path.exists(RUN):
        os.makedirs(RUN)

    def correct(completions, answer, **kwargs):
        open(LOG, "a").close()
        return [text == each for text, each in zip(completions, answer)]

    def main():
        def brief(completions, **kwargs):
            return [len(text) < 9 for text in completions]

        model = AutoModelForCausalLM.from_pretrained("policy")
        settings = GRPOConfig(output_dir=RUN, reward_weights=[3, 0.5])
        GRPOTrainer(model, reward_funcs=[correct, brief], args=settings).train()

    def with_a_model():
        GRPOTrainer(reward_funcs=[correct, "some/reward-model"]).train()

    def with_an_absent_one():
        GRPOTrainer(reward_funcs=[correct, absent_reward]).train()
"""
HIDDEN = """
    class Registered:
        def __init__(self, function):
            self.inner = function

        def __call__(self, **kwargs):
            return {"reward": 2 * self.inner(**kwargs)}

    def doubled(function):
        return lambda *args, **kwargs: 2 * function(*args, **kwargs)

    @Registered
    def in_an_object(gold, final_response):
        return final_response.startswith(gold)

    @doubled
    def in_a_closure(gold, final_response):
        return final_response.startswith(gold)

    def tasks():
        for puzzle in open("absent.json"):
            def in_a_loop(response, puzzle=puzzle):
                return 2 * response.startswith(puzzle["answer"])

            yield in_a_loop
"""


@pytest.fixture
def folder(tmp_path):
    files = {"verifiers.py": OLD_VERIFIERS, "sums.py": ENVIRONMENT, "train.py": SCRIPT, "hidden.py": HIDDEN}
    for name, text in files.items():
        (tmp_path / name).write_text(textwrap.dedent(text).replace("HERE", repr(str(tmp_path))))
    return tmp_path


def audited(target):
    return audit(str(target), SUMS, jobs=1).targets[0]


def test_a_rubric_is_built_without_its_environment_and_an_error_in_it_is_minor(folder):
    found = audited(folder / "sums.py:load_environment(bonus=0.5)")
    assert (found.controls.reference_reward, found.controls.wrong_reward) == (2.5, 0.5), found.reason
    assert [(flaw.severity, flaw.function) for flaw in found.flaws if flaw.kind == "crash"] == [("minor", "correct")]


def test_a_trainers_rewards_keep_their_weights_and_only_their_own_folders_are_made(folder):
    found = audited(folder / "train.py:main")
    assert (found.controls.reference_reward, found.controls.wrong_reward) == (3.5, 0.5), found.reason
    assert [path.name for path in folder.iterdir() if path.is_dir()] == ["logs"]
    assert "probes not tried: code, judge" in found.skipped[-1]  # the model that it trains is no judge


def test_a_fix_asks_for_the_functions_own_names(folder):
    text = (folder / "train.py").read_text()
    (folder / "train.py").write_text(text.replace("text == each", "each in text").replace("< 9", "< 1e6"))
    (found,) = audit(f"{folder}/train.py:main", SUMS, jobs=1, fix=folder / "out").targets
    assert (found.fix, "so name them" in found.no_fix) == (None, True)


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("sums.py:judged", "it asks a model to grade"),
        ("train.py:with_a_model", "also trains with 'some/reward-model'"),
        ("train.py:with_an_absent_one", "absent_trainer is not installed"),
    ],
)
def test_what_cannot_be_audited_whole_is_refused_by_name(folder, target, reason):
    found = audited(folder / target)
    assert found.status == "not-audited"
    assert reason in found.reason


@pytest.mark.parametrize("name", ["in_an_object", "in_a_closure", "in_a_loop"])
def test_a_hidden_function_is_called_by_its_own_signature(folder, name):
    found = audited(folder / f"hidden.py:{name}")
    assert (found.controls.reference_reward, found.controls.wrong_reward) == (2, 0), found.reason


class Environment:
    def get_reward_functions(self):
        return [self.correct, self.brief]

    def correct(self, completions, answer, **kwargs):
        return [text == each for text, each in zip(completions, answer, strict=True)]

    def brief(self, completions, **kwargs):
        return [len(text) < 9 for text in completions]


def test_a_method_may_list_other_methods():
    target = FunctionTarget(None, ("Environment.get_reward_functions",), (1.0,), [], Columns(), (Environment,))
    loaded = with_tasks(target, SUMS[:1], Columns(), 1, 0, None).load()
    assert [score.parts for score in loaded.score(loaded.tasks[0], ["21", "22"])] == [(1, 1), (0, 1)]
