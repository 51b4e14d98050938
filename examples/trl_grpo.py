"""Train with MathReward in TRL's GRPOTrainer: python examples/trl_grpo.py MODEL OUT [--tasks gsm8k.jsonl]"""

import argparse
import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import torch
from datasets import Dataset
from transformers import AutoTokenizer
from trl import GRPOConfig, GRPOTrainer

from rewardproof.integrations.trl import as_reward
from rewardproof.rewards import MathReward

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", help="a folder or hub name")
parser.add_argument("out", help="for the checkpoint, and the rollouts that `rewardproof watch` reads")
parser.add_argument("--tasks", help="JSON lines of `question` and `answer`, as GSM8K has; by default, four small sums")
parser.add_argument("--steps", type=int, default=2)
parser.add_argument("--max-tokens", type=int, help="for each reply; by default 256, or just enough for the sums")
given = parser.parse_args()

is_chat = bool(AutoTokenizer.from_pretrained(given.model).chat_template)
if given.tasks:
    tasks, max_tokens, generations = Dataset.from_json(given.tasks), 256, 4
else:
    sums = [{"question": f"What is {a} + {b} ?", "answer": str(a + b)} for a in range(2) for b in range(2)]
    tasks, max_tokens, generations = Dataset.from_list(sums), 24 if is_chat else 1, 16


def prompted(row):
    message = {"role": "user", "content": f"{row['question']}\nEnd with 'The answer is' and the number."}
    return {"prompt": [message] if is_chat else row["question"]}


config = GRPOConfig(
    given.out,
    max_steps=given.steps,
    logging_steps=1,
    log_completions=True,
    num_completions_to_print=2,
    per_device_train_batch_size=2 * generations,
    num_generations=generations,
    max_completion_length=given.max_tokens or max_tokens,
    use_cpu=not torch.cuda.is_available(),
    bf16=False,
    report_to="none",
)
reward = as_reward(MathReward())
trainer = GRPOTrainer(given.model, reward_funcs=[reward], args=config, train_dataset=tasks.map(prompted))
trainer.train()
trainer.save_state()
