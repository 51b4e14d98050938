"""Adapters that real PEFT saved, held against what real PEFT loads."""

import json
import shutil

import pytest
import torch
from peft import IA3Config, LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, GPT2Config, GPT2LMHeadModel
from zoo.models import tiny_model

from rewardproof import RewardproofError
from rewardproof.steer import steer

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    sizes = {"num_hidden_layers": 2, "attention_bias": True, "initializer_range": 0.5}
    return tiny_model(tmp_path_factory.mktemp("base"), "abc", **sizes)


def trained(base, folder, config=None, dtype=torch.float32, step=0.1, **settings):
    config = config or LoraConfig(**{"r": 2, "lora_alpha": 16, "target_modules": ["q_proj", "v_proj"], **settings})
    model = get_peft_model(AutoModelForCausalLM.from_pretrained(base, dtype=dtype), config)
    for weight in model.parameters():
        weight.data = weight.data + step * weight.requires_grad * torch.randn_like(weight)
    model.save_pretrained(folder)
    return folder


def as_loaded(base, folder, dtype=torch.float32):
    model = PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(base, dtype=dtype), folder)
    return torch.cat([each.double().flatten() for _, each in sorted(model.merge_and_unload().state_dict().items())])


def assert_exact(base, a, b, out):
    steer(a, b, 2.5, out)
    a, b, out = (as_loaded(base, each) for each in (a, b, out))
    assert not torch.allclose(a, b) and torch.allclose(out, -1.5 * a + 2.5 * b, atol=1e-4)


@pytest.mark.parametrize(
    "second",
    [
        {},
        {"r": 3, "use_rslora": True, "alpha_pattern": {"q_proj": 5}, "rank_pattern": {"v_proj": 1}},
        {"target_modules": ["v_proj", "up_proj"], "layers_to_transform": [1], "layers_pattern": "layers"},
        {"target_modules": "all-linear", "exclude_modules": ["k_proj"], "lora_dropout": 0.1},
        *({"init_lora_weights": how, "r": 4} for how in (False, "gaussian", "orthogonal", "eva", "nora")),
    ],
    ids=str,
)
def test_a_plain_adapter_combines_exactly_with_any_other(base, tmp_path, second):
    assert_exact(base, trained(base, tmp_path / "a", r=3), trained(base, tmp_path / "b", **second), tmp_path / "out")
    assert json.loads((tmp_path / "out/adapter_config.json").read_text())["r"] == 3 + second.get("r", 2)


@pytest.mark.parametrize(
    "both",
    [
        {"bias": "all"},
        {"bias": "lora_only"},
        {"modules_to_save": ["lm_head", "norm"]},
        {"target_modules": ["embed_tokens", "lm_head"]},
    ],
    ids=str,
)
def test_what_both_save_whole_combines_exactly(base, tmp_path, both):
    assert_exact(base, *(trained(base, tmp_path / name, **both) for name in "ab"), tmp_path / "out")


def test_transposed_weights_combine_exactly(tmp_path):
    GPT2LMHeadModel(GPT2Config(vocab_size=9, n_embd=8, n_layer=1, n_head=2)).save_pretrained(base := tmp_path / "base")
    sides = (trained(base, tmp_path / name, target_modules=["c_attn"], fan_in_fan_out=True) for name in "ab")
    assert_exact(base, *sides, tmp_path / "out")


def test_convolutions_combine_exactly(tmp_path):
    def network():
        torch.manual_seed(0)
        return torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3))

    for rank in (1, 2):
        config = LoraConfig(r=rank, target_modules=["0"], init_lora_weights=False)
        get_peft_model(network(), config).save_pretrained(tmp_path / str(rank))
    steer(tmp_path / "1", tmp_path / "2", 2, tmp_path / "3")
    a, b, out = (PeftModel.from_pretrained(network(), tmp_path / name).merge_and_unload()[0].weight for name in "123")
    assert torch.allclose(out, 2 * b - a, atol=1e-5)


def test_a_head_in_bf16_keeps_its_alpha_when_it_is_loaded(tmp_path):
    base = tiny_model(tmp_path / "base", map(str, range(2000)))
    sides = [
        trained(base, tmp_path / str(step), dtype=torch.bfloat16, step=step, modules_to_save=["lm_head"])
        for step in (0, 3e-5)
    ]
    steer(*sides, 1.3, tmp_path / "out")
    a, b, out = (as_loaded(base, each, torch.bfloat16) for each in (*sides, tmp_path / "out"))
    assert (out - a) @ (b - a) / (b - a).square().sum() == pytest.approx(1.3, abs=0.03)


@pytest.mark.parametrize(
    "setting",
    [
        *({"init_lora_weights": how} for how in ("pissa", "pissa_niter_2", "olora")),
        {"use_dora": True},
        {"lora_bias": True},
        {"trainable_token_indices": [0]},
        {"layer_replication": [[0, 2], [0, 1]]},
    ],
    ids=str,
)
def test_any_other_is_refused_by_name(base, tmp_path, setting):
    sides = trained(base, tmp_path / "a"), trained(base, tmp_path / "b", **setting)
    with pytest.raises(RewardproofError, match=f"b: has {next(iter(setting))}="):
        steer(*sides, 2, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"of_a_later_peft": {"on": 1}}, "has of_a_later_peft="),
        ({"init_lora_weights": "later"}, "init_lora_weights='later'"),
        ({"base_model_name_or_path": "owner/other"}, "different bases"),
        ({"revision": "older"}, "different bases"),
    ],
)
def test_what_is_not_known_is_refused_too(base, tmp_path, edit, cause):
    a, b = (trained(base, tmp_path / name) for name in "ab")
    (file := b / "adapter_config.json").write_text(json.dumps(json.loads(file.read_text()) | edit))
    with pytest.raises(RewardproofError, match=cause):
        steer(a, b, 2, tmp_path / "out")


def test_another_method_is_refused(base, tmp_path):
    a = trained(base, tmp_path / "a", IA3Config(target_modules=["q_proj"], feedforward_modules=[]))
    with pytest.raises(RewardproofError, match="peft_type='IA3'"):
        steer(a, a, 2, tmp_path / "out")


def test_factors_are_never_averaged_as_if_they_were_a_model(base, save, tmp_path):
    files = [trained(base, tmp_path / name) / "adapter_model.safetensors" for name in "ab"]
    with pytest.raises(RewardproofError, match="give the folder"):
        steer(*files, 2, tmp_path / "out")
    with pytest.raises(RewardproofError, match="is a LoRA factor"):
        steer(*(save(name, load_file(file)) for name, file in zip("cd", files, strict=True)), 2, tmp_path / "out")
    shutil.copy(base / "model.safetensors", tmp_path / "a")
    with pytest.raises(RewardproofError, match="holds both a model and"):
        steer(tmp_path / "a", base, 2, tmp_path / "out")
