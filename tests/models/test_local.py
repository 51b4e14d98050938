import pytest
import torch
from zoo.models import tiny_model

from rewardproof import RewardproofError
from rewardproof.core.parallel import map_waiting
from rewardproof.models import LocalModel
from rewardproof.models.loading import load


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    words = list("abcdefghij")
    return tiny_model(
        tmp_path_factory.mktemp("tiny"), words, chat=True, initializer_range=0.5, max_position_embeddings=32
    )


def test_a_reply_follows_from_its_seed_whatever_shares_its_batch(folder):
    model, sizes = LocalModel(folder, max_tokens=12), []
    jobs = [("a b " * (1 + seed % 5), seed) for seed in range(12)]
    alone = [model.run(prompt, seed=seed) for prompt, seed in jobs]
    model.network.register_forward_pre_hook(lambda _, given: sizes.append(len(given[0])))
    assert list(map_waiting(lambda job: model.run(job[0], seed=job[1]), jobs, 12)) == alone
    assert max(sizes) > 1 and {episode.data["stop"] for episode in alone} == {"done", "length"}


def test_greedy_replies_are_those_of_transformers(folder):
    model = LocalModel(folder, temperature=0, max_tokens=8)
    for prompt in ("a b c", "j", "e e d a"):
        given = model.tokenizer(prompt, return_tensors="pt")["input_ids"]
        made = model.network.generate(given, do_sample=False, max_new_tokens=8)[0, given.shape[1] :]
        assert model.run(prompt).completion == model.tokenizer.decode(made, skip_special_tokens=True)


def test_errors_name_their_cause(folder, tmp_path):
    with pytest.raises(RewardproofError, match="does not fit"):
        LocalModel(folder).run("a " * 40)
    with pytest.raises(RewardproofError, match="cannot be loaded"):
        LocalModel(tmp_path)
    with pytest.raises(RewardproofError, match="not a folder"):
        LocalModel(tmp_path / "none")


def test_a_loaded_model_is_used_as_it_is_given(folder):
    network, tokenizer = load(str(folder))
    assert not LocalModel(network.train(), tokenizer=tokenizer).network.training
    assert LocalModel(folder, tokenizer=tokenizer).tokenizer is tokenizer
    with pytest.raises(RewardproofError, match="stays where it is"):
        LocalModel(network, tokenizer=tokenizer, device="cpu")


def test_what_the_template_or_the_device_refuses_is_named(folder):
    def exhaust(*_):
        raise torch.cuda.OutOfMemoryError

    with pytest.raises(RewardproofError, match="cannot be put on the device nowhere"):
        LocalModel(folder, device="nowhere")
    model = LocalModel(folder)
    model.network.register_forward_pre_hook(exhaust)
    with pytest.raises(RewardproofError, match="lower --concurrency"):
        model.run("a")
    model.tokenizer.chat_template = "{{ raise_exception('no system role') }}"
    with pytest.raises(RewardproofError, match=r"template refuses .*no system role"):
        model.run("a")
