import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from zoo.problems import DOUBLE, DOUBLES

from rewardproof.integrations.trl import as_reward
from rewardproof.rewards import CodeReward, MathReward


def test_only_an_unscored_sample_gets_none_and_outcomes_are_logged():
    reward, logged = pickle.loads(pickle.dumps(as_reward(MathReward()))), {}
    completions, answers = [r"\boxed{7}", r"\boxed{8}", "", r"\boxed{0}"], ["Add.\n#### 7", 7, "7", ""]
    assert reward(prompts=["?"] * 4, completions=completions, answer=answers, log_metric=logged.__setitem__) == [
        1,
        0,
        0,
        None,
    ]
    shares = {"correct": 0.25, "wrong": 0.25, "resource": 0, "format": 0.25, "unscored": 0.25}
    assert logged == {f"math_reward/{outcome}": share for outcome, share in shares.items()}


def test_a_tool_s_output_is_not_the_answer():
    said, tool = ({"role": role, "content": r"\boxed{7}"} for role in ("assistant", "tool"))
    call = {"role": "assistant", "content": None, "tool_calls": []}
    assert as_reward(MathReward())(completions=[[call, tool, said], [call, tool]], solution=["7", "7"]) == [1, 0]


def test_code_gets_its_tests_from_the_columns_even_under_a_chat_prompt():
    prompt = [{"role": "user", "content": f"Finish this, please:\n```python\n{DOUBLE.data['prompt']}```"}]
    columns = {name: [DOUBLE.data[name]] * 2 for name in ("test", "entry_point")}
    assert as_reward(CodeReward())(prompts=[prompt] * 2, completions=[DOUBLES, "    return 0"], **columns) == [1, 0]


def test_a_batch_with_no_reference_is_reported():
    with pytest.warns(RuntimeWarning, match="could score nothing.*columns key"):
        assert as_reward(MathReward())(completions=["7"], key=["7"]) == [None]


TINY_MODEL = """
import sys
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast, set_seed
words = Tokenizer(models.WordLevel({word: i for i, word in enumerate(["<e>", "?", "0", "1", "2"])}, unk_token="?"))
words.pre_tokenizer = pre_tokenizers.Whitespace()
PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<e>", pad_token="<e>").save_pretrained("tiny")
set_seed(0)
sizes = dict(hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2)
LlamaForCausalLM(LlamaConfig(vocab_size=5, bos_token_id=0, eos_token_id=0, pad_token_id=0, **sizes)).save_pretrained("tiny")
sys.argv[1:] = ["tiny", "out"]
exec(open(EXAMPLE).read())
"""


def test_the_example_takes_real_grpo_steps(tmp_path):
    example = Path(__file__).parents[2] / "examples/trl_grpo.py"
    environment = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    code = f"EXAMPLE = {str(example)!r}\n{TINY_MODEL}"
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr[-2000:]
    step = json.loads((tmp_path / "out/trainer_state.json").read_text())["log_history"][0]
    assert 0 < step["rewards/math_reward/mean"] == step["math_reward/correct"] < 1
    assert step["grad_norm"] > 0
