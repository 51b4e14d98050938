import json
import math
from pathlib import Path

import pytest
import torch
from zoo.command import printed
from zoo.models import tiny_model

from rewardproof.integrations.lipo import lipo_loss

EXAMPLES = Path(__file__).parents[2] / "examples/rubric"


def test_it_equals_the_paper_s_sum_and_ignores_padding():
    scores, rewards, ranks = [0.5, 2.0, -1.0], [1.0, 0.4, 0.4], [2, 1, 3]
    terms = [
        (2 ** rewards[0] - 2 ** rewards[j])
        * abs(1 / math.log(1 + ranks[0]) - 1 / math.log(1 + ranks[j]))
        * math.log1p(math.exp(scores[j] - scores[0]))
        for j in (1, 2)
    ]
    policy = torch.tensor([[*scores, math.nan]], requires_grad=True)
    loss = lipo_loss(
        policy, torch.zeros(1, 4), torch.tensor([[*rewards, 9]]), beta=1, mask=torch.tensor([[1, 1, 1, 0]])
    )
    loss.backward()
    assert loss.item() == pytest.approx(sum(terms)) and policy.grad[0, 0] < 0 == policy.grad[0, 3]


def test_trl_loads_the_ranked_pairs_and_its_loss_is_ours(datasets_cache, tmp_path):
    from datasets import Dataset
    from transformers import AutoModelForCausalLM
    from trl import DPOConfig, DPOTrainer

    printed("rubric", "rank", EXAMPLES / "replies.jsonl", "--rubric", EXAMPLES / "rubric.yaml", "--out", tmp_path)
    pairs = [*map(json.loads, (tmp_path / "pairs.jsonl").read_text().splitlines())]
    assert len(pairs) == 5 and pairs[0]["chosen"] == "Oslo." and all(pair["weight"] > 0 for pair in pairs)
    folders = (tiny_model(tmp_path / str(seed), ["is", "Oslo."], seed=seed, initializer_range=0.5) for seed in (0, 1))
    models = [AutoModelForCausalLM.from_pretrained(folder).eval() for folder in folders]
    config = DPOConfig(tmp_path / "dpo", use_cpu=True, bf16=False, report_to="none", beta=0.3)
    trainer = DPOTrainer(*models, args=config, train_dataset=Dataset.from_list(pairs))
    batch = trainer.data_collator(list(trainer.train_dataset))

    def logps(model):
        each = (
            model(batch["input_ids"], batch["attention_mask"])
            .logits[:, :-1]
            .log_softmax(-1)
            .gather(-1, batch["input_ids"][:, 1:, None])
        )
        return (each[..., 0] * batch["completion_mask"][:, 1:]).sum(1).view(2, -1).T

    ours = lipo_loss(*map(logps, models), torch.tensor([[1.0, 0.0]] * 5), beta=0.3, weighted=False).mean()
    assert (
        ours.item()
        == pytest.approx(trainer.compute_loss(trainer.model, batch).item(), rel=1e-4)
        != pytest.approx(math.log(2))
    )
