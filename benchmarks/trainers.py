"""Call each adapter, and a hardened function of each convention, through the trainer's own loading and calling code.

    python benchmarks/trainers.py CHECKOUTS [--only NAME]

CHECKOUTS holds a clone of each repository in `TRAINERS`, and of openai/grade-school-math, under its own name. Only the
model is a stand-in: it replays GSM8K's labelled solutions. No GPU or network is used. Beside the `train` extra and Ray,
the trainers import addict, aiohttp, binpacking, codetiming, colorlog, dacite, einops, flask, hydra-core, json-repair,
lark, modelscope, msgspec, orjson, pylatexenc, tensordict, torchdata and uvloop.
"""

import argparse
import asyncio
import json
import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

ADAPTER = """
from rewardproof.integrations.{module} import as_reward
from rewardproof.rewards import MathReward

reward_func = as_reward(MathReward())
"""
HARDENED = """
from rewardproof.rewards import harden

def check(text, reference):
    while "forever" in text:
        pass
    return 1.0 if float(text.rpartition("A: ")[2].split("<")[0].replace(",", "")) == float(reference) else -1.0

@harden(timeout=2, control="A: {{answer}}")
{function}
"""


class Case(NamedTuple):
    question: str
    reference: str
    reply: str
    is_right: bool

    @property
    def asked(self):
        return [{"role": "user", "content": self.question}]

    @property
    def said(self):
        return [*self.asked, {"role": "assistant", "content": self.reply}]


def cases(root):
    """Forty solutions, then a reply that crashes the hardened function and one that hangs it."""
    file = root / "grade-school-math/grade_school_math/data/example_model_solutions.jsonl"
    found = [
        Case(row["question"], row["ground_truth"].rpartition("A: ")[2], each["solution"], each["is_correct"])
        for row in map(json.loads, file.read_text().splitlines()[:10])
        for each in row.values()
        if isinstance(each, dict)
    ]
    return [*found, *(found[0]._replace(reply=text, is_right=False) for text in ("A: junk", "A: forever"))]


def byte_tokenizer():
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    inner = Tokenizer(models.BPE({each: number for number, each in enumerate(alphabet)}, []))
    inner.pre_tokenizer, inner.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    turns = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    special = {"bos_token": "<|im_start|>", "eos_token": "<|im_end|>", "pad_token": "<|endoftext|>"}
    return PreTrainedTokenizerFast(tokenizer_object=inner, chat_template=turns + "<|im_start|>assistant\n", **special)


def laid_out(tokenizer, case):
    return tokenizer.apply_chat_template(case.asked, tokenize=False, add_generation_prompt=True)


def generated(tokenizer, case):
    return tokenizer.encode(case.reply + tokenizer.eos_token)


def openrlhf(file, cases):
    import torch
    from openrlhf.utils.agent import SingleTurnAgentExecutor

    executor, tokenizer = SingleTurnAgentExecutor(str(file)), byte_tokenizer()

    async def reward(case, max_length):
        async def generate(*_, **__):
            output = SimpleNamespace(token_ids=generated(tokenizer, case), finish_reason="stop", logprobs=None)
            return SimpleNamespace(outputs=[output])

        sampling, engine = SimpleNamespace(max_tokens=1000, logprobs=None), SimpleNamespace(generate=generate)
        done = await executor.execute(
            laid_out(tokenizer, case), case.reference, sampling, max_length, tokenizer, engine
        )
        return torch.tensor([done["reward"]]).item()

    yield "SingleTurnAgentExecutor.execute", [asyncio.run(reward(case, 4000)) for case in cases]
    yield "the same, with prompts truncated", [asyncio.run(reward(case, 1060)) for case in cases]


def slime(file, cases):
    from slime.rollout.rm_hub import async_rm, batched_async_rm
    from slime.utils.types import Sample

    args = argparse.Namespace(custom_rm_path=f"{file.stem}.reward_func", reward_key=None)
    samples = [Sample(prompt=case.asked, response=case.reply, label=case.reference) for case in cases]
    yield "async_rm", [asyncio.run(async_rm(args, sample)) for sample in samples]
    yield "batched_async_rm", asyncio.run(batched_async_rm(args, samples))


def easyr1(file, cases):
    import numpy
    from verl.protocol import DataProto
    from verl.workers.reward import AutoRewardManager, RewardConfig

    config, tokenizer = RewardConfig(f"{file}:reward_func"), byte_tokenizer()
    config.post_init()
    manager = AutoRewardManager(config, tokenizer)
    tokens = tokenizer([case.reply + tokenizer.eos_token for case in cases], padding=True, return_tensors="pt")
    data = DataProto.from_dict(
        {"responses": tokens["input_ids"], "response_mask": tokens["attention_mask"]},
        {"ground_truth": numpy.array([case.reference for case in cases], dtype=object)},
    )
    for manager.reward_type in ("batch", "sequential"):
        yield f"AutoRewardManager, {manager.reward_type}", manager.compute_reward(data)[0].sum(-1).tolist()


def swift(file, cases):
    from swift.rl_core.data import GRPOSample
    from swift.rl_core.grpo_algorithm import compute_rewards_per_func
    from swift.rlhf_trainers.utils import resolve_reward_funcs
    from swift.utils import import_external_file

    file.write_text(f"{file.read_text()}\nfrom swift.rewards import orms\norms['{file.stem}'] = reward_func\n")
    import_external_file(str(file))
    functions, names = resolve_reward_funcs([file.stem], argparse.Namespace())
    samples = [GRPOSample.from_row({"messages": case.said, "solution": case.reference}) for case in cases]
    yield f"compute_rewards_per_func, as {names[0]}", compute_rewards_per_func(samples, functions, None, "cpu")[:, 0]


def rllm(file, cases):
    from rllm.engine import ModelOutput
    from rllm.eval._resolution import _adapt_legacy_evaluator
    from rllm.eval.evaluator_loader import load_evaluator
    from rllm.types import Episode, Step, Task, Trajectory
    from rllm.workflows.simple_workflow import SimpleWorkflow
    from rllm.workflows.workflow import TerminationEvent

    evaluator = _adapt_legacy_evaluator(load_evaluator(f"{file.stem}:reward_func"))

    def evaluated(case):
        episode = Episode(
            trajectories=[Trajectory(steps=[Step(chat_completions=case.said, model_response=case.reply)])]
        )
        return evaluator.evaluate(Task("1", case.question, {"ground_truth": case.reference}), episode).reward

    async def in_workflow(case):
        async def respond(*_, **__):
            return ModelOutput(content=case.reply, reasoning="")

        engine = SimpleNamespace(get_model_response=respond)
        workflow = SimpleWorkflow(engine, sys.modules[file.stem].reward_func, executor=None)
        with suppress(TerminationEvent):
            await workflow.run({"question": case.question, "ground_truth": case.reference}, "1:0")
        return workflow.collect_trajectories().trajectories[0].steps[-1].reward

    yield "load_evaluator", [*map(evaluated, cases)]
    yield "SimpleWorkflow.run", [asyncio.run(in_workflow(case)) for case in cases]


def areal(file, cases):
    from areal.api import ModelResponse
    from areal.api.cli_args import GenerationHyperparameters
    from areal.workflow.rlvr import RLVRWorkflow

    tokenizer = byte_tokenizer()
    workflow = RLVRWorkflow(f"{file.stem}.reward_func", GenerationHyperparameters(), tokenizer)

    async def reward(case):
        async def generate(request):
            tokens = generated(tokenizer, case)
            return ModelResponse(request.input_ids, tokens, [0.0] * len(tokens), [0] * len(tokens))

        row = {"messages": case.asked, "answer": case.reference}
        return (await workflow.arun_episode(SimpleNamespace(agenerate=generate), row))["rewards"].item()

    yield "RLVRWorkflow.arun_episode", [asyncio.run(reward(case)) for case in cases]


class Trainer(NamedTuple):
    repository: str
    commit: str
    call: Callable
    function: str
    """A reward of the user's own, in its convention."""


TRAINERS = {
    "openrlhf": Trainer("OpenRLHF/OpenRLHF", "3c3be6234e", openrlhf, """
def reward_func(queries, prompts, labels, **kwargs):
    import torch
    rewards = torch.tensor([check(query, label) for query, label in zip(queries, labels)])
    return {"rewards": rewards, "scores": rewards, "extra_logs": {"mean": rewards.mean()}}"""),
    "slime": Trainer("THUDM/slime", "624b824a89", slime, """
async def reward_func(args, sample):
    if isinstance(sample, list):
        return [check(each.response, each.label) for each in sample]
    return check(sample.response, sample.label)"""),
    "easyr1": Trainer("hiyouga/EasyR1", "b44b311b66", easyr1, """
def reward_func(reward_inputs):
    score = lambda each: {"overall": check(each["response"], each["ground_truth"])}
    return [*map(score, reward_inputs)] if isinstance(reward_inputs, list) else score(reward_inputs)"""),
    "swift": Trainer("modelscope/ms-swift", "3602360a56", swift, """
class reward_func:
    def __init__(self, args=None):
        self.args = args
    def __call__(self, completions, solution, **kwargs):
        return [*map(check, completions, solution)]"""),
    "rllm": Trainer("rllm-org/rllm", "9beb6e0f67", rllm, """
def reward_func(task, episode):
    from rllm.eval.reward_fns._helpers import extract_answer_text
    from rllm.eval.types import EvalOutput
    text = episode.action if hasattr(episode, "action") else extract_answer_text(episode)
    reward = check(text, getattr(task, "metadata", task)["ground_truth"])
    return EvalOutput(reward, reward > 0)"""),
    "areal": Trainer("inclusionAI/AReaL", "4aef98d8d8", areal, """
def reward_func(prompt, completions, prompt_ids, completion_ids, answer, **kwargs):
    return check(completions, answer)"""),
}  # fmt: skip


def check_trainer(name, root):
    """Whether every reward was as labelled. It runs in a process of its own, since EasyR1's package is `verl`."""
    trainer, labelled, agreements = TRAINERS[name], cases(root), []
    logging.disable(logging.WARNING)
    sources = {
        "as_reward": (ADAPTER.format(module=name), 0),
        "hardened": (HARDENED.format(function=trainer.function.strip()), -1),
    }
    with tempfile.TemporaryDirectory() as folder:
        sys.path[:0] = [folder, str(root / trainer.repository.partition("/")[2])]
        os.environ.update(HF_HUB_OFFLINE="1", RLLM_HOME=folder, MODELSCOPE_CACHE=folder)
        for kind, (source, _) in sources.items():
            Path(folder, f"{kind}.py").write_text(source)
        for kind, (_, wrong) in sources.items():
            for way, rewards in trainer.call(Path(folder, f"{kind}.py"), labelled):
                agree = [each == (1 if case.is_right else wrong) for each, case in zip(rewards, labelled, strict=True)]
                print(f"{name:9}{kind:10}{way:45}{sum(map(bool, agree))} of {len(agree)} as labelled", flush=True)
                agreements += agree
    return all(agreements)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--only", choices=TRAINERS)
    arguments = parser.parse_args()
    if arguments.only:
        sys.exit(not check_trainer(arguments.only, arguments.checkouts.resolve()))
    sys.exit(max(subprocess.call([sys.executable, *sys.argv, "--only", name]) for name in TRAINERS))
