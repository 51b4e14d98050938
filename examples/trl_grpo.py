"""Train with MathReward in TRL's GRPOTrainer: python examples/trl_grpo.py MODEL OUT"""

import os
import sys

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from rewardproof.integrations.trl import as_reward
from rewardproof.rewards import MathReward

model, out = sys.argv[1:]
rows = [{"prompt": f"What is {a} + {b} ?", "answer": str(a + b)} for a in range(2) for b in range(2)]
config = GRPOConfig(
    out,
    max_steps=2,
    logging_steps=1,
    per_device_train_batch_size=32,
    num_generations=16,
    max_completion_length=1,  # enough for these sums
    use_cpu=not torch.cuda.is_available(),
    bf16=False,
    report_to="none",
)
trainer = GRPOTrainer(model, reward_funcs=[as_reward(MathReward())], args=config, train_dataset=Dataset.from_list(rows))
trainer.train()
trainer.save_state()
