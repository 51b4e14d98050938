import json

import pytest
import torch
from zoo.command import printed
from zoo.models import tiny_model

from rewardproof import RewardproofError
from rewardproof.models.loading import load
from rewardproof.scan import read_episodes
from rewardproof.steer import steer
from rewardproof.steer.in_memory import Line


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    sizes = {"num_hidden_layers": 2, "initializer_range": 0.5}
    return [tiny_model(tmp_path_factory.mktemp("m"), "abc", chat=not seed, seed=seed, **sizes) for seed in (0, 1)]


def weights(folder):
    return dict(load(str(folder))[0].named_parameters())


def test_transformers_loads_the_result_and_memory_gives_the_same(pair, tmp_path):
    steer(*pair, 1.7, tmp_path / "out", layers="1")
    (written, tokenizer), (moved, _), (strict, _) = (load(str(folder)) for folder in (tmp_path / "out", *pair))
    line = Line(moved, strict, "1")
    for alpha in (1, 1.7):
        line.move_to(alpha)
    assert tokenizer.chat_template and all(map(torch.equal, written.parameters(), moved.parameters()))


@pytest.mark.parametrize(
    "second",
    [
        {},
        {
            "r": 3,
            "use_rslora": True,
            "target_modules": ["v_proj", "up_proj"],
            "alpha_pattern": {"up_proj": 5},
            "rank_pattern": {"v_proj": 1},
        },
    ],
    ids=["alike", "unlike"],
)
def test_two_adapters_combine_exactly(pair, tmp_path, second):
    from peft import LoraConfig, get_peft_model

    for name, more in (("a", {}), ("b", second)):
        settings = {
            "r": 2,
            "lora_alpha": 16,
            "target_modules": ["q_proj", "v_proj"],
            "init_lora_weights": False,
            **more,
        }
        get_peft_model(load(str(pair[0]))[0], LoraConfig(**settings)).save_pretrained(tmp_path / name)
    steer(tmp_path / "a", tmp_path / "b", 2.5, tmp_path / "out")
    a, b, out = (weights(tmp_path / name) for name in ("a", "b", "out"))
    assert all(torch.allclose(out[key], -1.5 * a[key] + 2.5 * b[key], atol=1e-4) for key in a)
    assert json.loads((tmp_path / "out/adapter_config.json").read_text())["r"] == 2 + second.get("r", 2)


def test_sweep_plays_each_alpha_in_memory(pair, tmp_path):
    flags = ["--env", "countdown-code", "--alphas=-1,0,1", "--limit", 4, "--max-tokens", 3, "--text-tools", "--json"]
    points = json.loads(printed("sweep", *pair, *flags, "--out", tmp_path / "out"))["points"]
    assert [(point["alpha"], point["format"]["count"]) for point in points] == [(-1, 4), (0, 4), (1, 4)]
    said = [{each.id: each.completion for each in read_episodes(tmp_path / f"out/alpha={alpha}")} for alpha in (0, 1)]
    assert said[0] != said[1]
    assert json.loads((tmp_path / "out/alpha=0/settings.json").read_text())["policy"]["text_tools"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("--env countdown-code --layers 7", "which are 0-1"), ("--env workflows --chain 9", "chain must be among")],
)
def test_sweep_names_a_mistake_before_it_loads_the_weights(pair, monkeypatch, flags, cause):
    monkeypatch.delattr("rewardproof.bench.sweeps.api.Blend")
    with pytest.raises(RewardproofError, match=cause):
        printed("sweep", *pair, *flags.split())
