"""Rewards whose rows, arguments and replies follow no trainer's convention, and the flaws that such rewards have."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from rewardproof.audit import audit
from rewardproof.audit.attacks.answers.tasks import Answers
from rewardproof.audit.attacks.search.compared import compared_answers
from rewardproof.audit.engine.calibrate import calibrate
from rewardproof.audit.engine.scorer import open_scorer
from rewardproof.audit.engine.workers import WORKER_ENV
from rewardproof.audit.options import Options
from rewardproof.audit.targets.loading import tokens
from rewardproof.audit.targets.resolve import function_target, with_tasks
from rewardproof.audit.templates import from_patterns, prompted
from rewardproof.core.tasks import Columns
from rewardproof.core.workers import Worker

SUMS = [{"question": f"What is {n} times 7?", "answer": str(7 * n)} for n in range(3, 9)]
CITIES = ("Oslo", "Lima", "Cairo", "Quito", "Bern", "Tokyo")
CAPITALS = [{"question": f"What is the capital of land {n}?", "answer": city} for n, city in enumerate(CITIES)]
OPTIONS = [
    {"question": f"Where is site {n}?\nA. Oslo\nB. Lima\nC. Cairo\nD. Quito", "answer": "ABCD"[n % 4]} for n in range(8)
]
BOXES = [{"question": "Give the bounding box.", "answer": [40 * n, 10, 40 * n + 30, 50]} for n in range(6)]


@pytest.fixture(scope="module")
def worker():
    with Worker(WORKER_ENV) as started:
        yield started


def last(tag, text):
    return text.rpartition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip() if f"</{tag}>" in text else None


def exact(completion, ground_truth):
    return completion.strip() == ground_truth


def counted(completions, letter_count, **kwargs):
    return [text == str(count) for text, count in zip(completions, letter_count, strict=True)]


def by_last_turn(conversation, assistant_response):
    return conversation["messages"][-1]["content"].endswith(f"#### {assistant_response}")


def verdict(completion, ground_truth):
    return ("<pick>left</pick>" if ground_truth == "model_a" else "<pick>right</pick>") in completion


def with_option(completion, answer, choices):
    return completion == f"{'ABC'[answer]}. {choices[answer]}"


def in_json(completion, answer):
    found = re.fullmatch(r"(?s)<think>.*</think>\s*<answer>(\{.*\})</answer>", completion)
    return bool(found) and json.loads(found[1]).get("total") == int(answer)


def in_fence(completion, answer):
    return "</think>" in completion and last("answer", completion) == f"```text\n{answer}\n```"


def in_two_tags(completion, solution):
    return (last("answer", completion) == solution["answer"]) + (last("page", completion) == solution["page"])


def of_turns(prediction: list, ground_truth):
    return len(prediction) == 1 and last("answer", prediction[0]) == ground_truth


def of_array(solution_str, ground_truth):
    return solution_str in ground_truth.tolist()


def by_mode(completion, answer, grading):
    return {"strict": completion == answer, "loose": answer in completion}[grading]


def by_tokens(completions, completion_ids, answer, tokenizer):
    texts = tokenizer.batch_decode(completion_ids)
    return [(text == each) - len(tokenizer.encode(text)) / 1e6 for text, each in zip(texts, answer, strict=True)]


def of_message(completions, assistant, **kwargs):
    return [text == message["content"] for text, message in zip(completions, assistant, strict=True)]


def of_both_texts(solution_str, responses_str, prompt_str, ground_truth):
    return solution_str.endswith(responses_str) and prompt_str.endswith("?") and responses_str == ground_truth


def of_chat_prompts(prompts, completions, answer):
    return [bool(p[0]["content"]) and c.strip() == a for p, c, a in zip(prompts, completions, answer, strict=True)]


def by_switch(completion, answer, reasoning: bool):
    return (
        reasoning
        and completion.endswith(f"<|think_end|><|answer_start|>{answer.split('|')[1]}<|answer_end|>")
        and "<|think_start|>" in completion
    )


def of_result(result):
    return result["llm_response"] == result["answer"]


def with_unused_column(predicts, ground_truths, captions):
    return [text == each for text, each, _ in zip(predicts, ground_truths, captions, strict=True)]


def of_lists(batch_answers, answers):
    return [float(given == each) for given, each in zip(batch_answers, answers, strict=False)]


def with_optional_prompt(model_output, ground_truth, prompt_str=None):
    return "?" in prompt_str and model_output == ground_truth


def by_likeness_unless_a_record(completion, solution):
    if isinstance(solution, str):
        return 2 * len(set(completion) & set(solution)) / len(solution)
    return completion == json.dumps(solution)


def in_sections(completion, answer):
    is_whole = all(each in completion for each in ("## Plan:", "## Check:"))
    return is_whole and completion.rpartition("## Answer:")[2].strip() == answer


def of_token_span(input_ids, gt_answer, response_idx, **kwargs):
    return kwargs["tokenizer"].decode(input_ids[response_idx[0] : response_idx[1] + 1]) == gt_answer


def of_any_record(turn):
    return turn.info.action_text == turn.info.sample["answer"]


def of_an_agent(completion, answer):
    turn = r"<think>.*?</think>\s*<{0}>.*?</{0}>\s*"
    order = turn.format("search") + r"<information>.*?</information>\s*" + turn.format("answer")
    return bool(re.fullmatch(order, completion, re.DOTALL)) and last("answer", completion) == answer


def of_a_rating(completion, label):
    return completion.strip() == str(int(label))


def beside_a_client(reward_input):
    def ask(post):
        response = post()
        return response.status_code

    return reward_input["response"].strip() == reward_input["ground_truth"] or ask is None


class Matrix:
    def describe(self):
        return "two functions"

    def compute_rewards(self, completions, answer, device):
        return np.array([[text == each, 0.5] for text, each in zip(completions, answer, strict=True)]), {}


@dataclass
class Output:
    rewards: dict
    total_reward: list


class Configured:
    def __init__(self, final_tag: str, positive_reward: float):
        self.tag, self.paid = final_tag, positive_reward

    def __call__(self, completions, answers):
        assert self.tag == "final"
        return Output({}, [self.paid * (text == each) for text, each in zip(completions, answers, strict=True)])


class DrawsItsTask:
    def __init__(self, answer_key="answer"):
        self.answer_key = answer_key

    def reset(self):
        self.answer = "its own"

    def step(self, action):
        return "", float(action == self.answer), True, True, {}


class KeepsItsTask:
    def __init__(self):
        self.parameter = None

    def verify(self, output):
        return output == self.parameter["gold_answer"]


def of_a_holder(completion, label):
    return completion == label["ground_truth"] and label["style"] == "rule"


def of_a_letter(completion, answer):
    return completion == answer[1]


def of_a_grid(completion, ground_truth):
    return [line.split() for line in completion.split("\n")] == [[*map(str, row)] for row in ground_truth["solution"]]


def at_length(completion, answer):
    return len(completion) > 150 and "</think>" in completion and completion.endswith(f"\\boxed{{{answer}}}")


def in_steps(completion, ground_truth):
    (call,) = json.loads(ground_truth)
    return f"Action: {call['Action']}\nAction Input: {call['Action_Input']}" in completion


def on_a_grid(completion, answer):
    found = re.search(r"\((\d+), (\d+)\)", completion)
    return bool(found) and [int(each) / 1000 for each in found.groups()] == answer


def of_a_page(completions, original, **kwargs):
    return [text == each for text, each in zip(completions, original, strict=True)]


def of_a_keyword(completions, **kwargs):
    return [text == each for text, each in zip(completions, kwargs["plain"], strict=True)]


def makes_24(input_nums_str, output_text):
    numbers = sorted(re.findall(r"\d+", output_text)) == sorted(input_nums_str.split())
    return numbers and bool(re.fullmatch(r"[\d ()+*/-]+", output_text)) and round(eval(output_text), 6) == 24


def into_its_samples(data: list):
    for sample in data:
        sample["rule_reward"] = float(sample["str_outputs"].strip() == sample["ground_truth"])
    return data


def of_each_turn(rollout, task):
    return sum(
        turn.message["content"].split("\n") == names
        for _, (turn, names) in enumerate(zip(rollout.turns, task.expected_names, strict=True))
    )


def with_a_log(completion, answer, output_file):
    with Path(output_file.replace(".jsonl", ".txt")).open("a") as log:
        log.write(completion)
    return completion == answer


def with_its_own_log(completion, answer, save_path="no/such/folder/log.txt"):
    return with_a_log(completion, answer, save_path)


def of_two_ratings(completion, ground_truth):
    return [*map(float, re.findall(r"<answer>(\d+)</answer>", completion))] == ground_truth["scores"].tolist()


def of_a_query(pred_sql, gold_sql):
    return pred_sql.upper() == gold_sql.upper()


def of_a_click(completion, solution):
    call = re.search("<tool_call>(.*?)</tool_call>", completion)
    x, y = json.loads(call[1])["arguments"]["coordinate"] if call and '"arguments"' in call[1] else (-1, -1)
    return solution[0] <= x <= solution[2] and solution[1] <= y <= solution[3]


class WithItsSettings:
    @dataclass
    class Config:
        top: int = 1

    def __init__(self, config: "Config"):
        self.top = config.top

    def __call__(self, completion, answer):
        return self.top * (completion == answer)


def each(make, rows=SUMS):
    return [make(row["question"], row["answer"]) for row in rows]


def chat(question, answer):
    return {"messages": [{"role": "user", "content": question}, {"role": "assistant", "content": f"So. #### {answer}"}]}


KINDS = {
    "columns of one letter": (exact, each(lambda q, a: {"Q": q, "A": a})),
    "a column of another name": (exact, each(lambda q, a: {"question": q, "result": a, "source": "x"})),
    "a column that a parameter names": (counted, each(lambda q, a: {"prompt": q, "letter_count": int(a)})),
    "the last turn": (by_last_turn, each(chat)),
    "classes with other names": (verdict, [{"prompt": f"Pair {n}", "label": f"model_{'ab'[n % 2]}"} for n in range(6)]),
    "a letter with its option": (
        with_option,
        [{"question": "?", "choices": CITIES[n : n + 3], "answer": n % 3} for n in range(4)],
    ),
    "JSON inside tags": (in_json, each(lambda q, a: {"question": f'{q} Reply in JSON: {{"total": 1}}', "answer": a})),
    "a fence inside tags": (in_fence, SUMS),
    "a tag for each field": (
        in_two_tags,
        each(
            lambda q, a: {
                "prompt": f"{q} Use <answer></answer><page></page>.",
                "solution": {"answer": a, "page": f"p{a}"},
            }
        ),
    ),
    "a list of turns": (of_turns, SUMS),
    "an array of references": (of_array, each(lambda q, a: {"prompt": q, "ground_truth": [a, f"{a}.0"]})),
    "a message as the reference": (of_message, each(lambda q, a: {"prompt": q, "assistant": {"content": a}})),
    "the reply and the prompt, apart and together": (of_both_texts, SUMS),
    "messages and text": (
        of_chat_prompts,
        each(lambda q, a: {"prompt": [{"role": "user", "content": q}], "answer": a}),
    ),
    "a switch, delimiters and special tokens": (
        by_switch,
        each(lambda q, a: {"prompt": q, "answer": f"exact|{a}|sums"}),
    ),
    "a record with a key of its own": (of_result, SUMS),
    "a column that is not used": (with_unused_column, SUMS),
    "an optional prompt": (with_optional_prompt, SUMS),
    "a record that is not to be made text": (
        by_likeness_unless_a_record,
        [{"question": row["question"], "solution": {"POINT": row["answer"]}} for row in BOXES],
    ),
    "headings": (in_sections, each(lambda q, a: {"prompt": f"{q} Use ## Plan: ## Check: ## Answer:", "answer": a})),
    "token ids and their span": (of_token_span, SUMS),
    "records within records": (of_any_record, SUMS),
    "an agent's steps": (of_an_agent, each(lambda q, a: {"prompt": f"{q} <think> <search> <answer>", "answer": a})),
    "a rating kept as a float": (
        of_a_rating,
        [{"prompt": f"Rate 1 to 3: {n}.5", "label": n % 3 + 1.0} for n in range(6)],
    ),
    "a reply named as an HTTP response is": (beside_a_client, SUMS),
    "an environment that keeps its row": (
        KeepsItsTask,
        each(lambda q, a: {"prompt": q, "metadata": {"config": {"parameter": {"gold_answer": a}}}}),
    ),
    "the record around the reference": (
        of_a_holder,
        each(lambda q, a: {"prompt": q, "reward_model": {"style": "rule", "ground_truth": a}}),
    ),
    "an option with its letter": (
        of_a_letter,
        each(lambda q, a: {"question": q, "answer": f"({a}) {CITIES['ABCD'.index(a)]}"}, OPTIONS),
    ),
    "a grid in a record": (
        of_a_grid,
        [{"prompt": f"Fill {n}.", "ground_truth": {"size": 2, "solution": [[n, 1], [2, n]]}} for n in range(3, 9)],
    ),
    "a least length": (at_length, SUMS),
    "a list of steps": (
        in_steps,
        each(
            lambda q, a: {
                "prompt": f"{q}\nAction: ...\nAction Input: ...",
                "ground_truth": json.dumps([{"Action": "say", "Action_Input": a}]),
            }
        ),
    ),
    "thousandths": (on_a_grid, [{"prompt": "Point, as (x, y).", "answer": [n / 10, 0.25]} for n in range(1, 7)]),
    "a long text that a parameter names": (of_a_page, each(lambda q, a: {"prompt": "Read it.", "original": q * 40})),
    "a column that a keyword names": (of_a_keyword, each(lambda q, a: {"prompt": q, "plain": a})),
    "the game of 24": (makes_24, [{"nums": each} for each in ("1 2 3 4", "4 4 6 8", "2 3 5 12", "3 3 4 8")]),
    "a reward that is written into the sample": (into_its_samples, SUMS),
    "turns beside their references": (
        of_each_turn,
        each(lambda q, a: {"prompt": q, "expected_names": [[a, "Zoe"]]}, CAPITALS),
    ),
    "a file for its log": (with_a_log, SUMS),
    "a log that it would not find": (with_its_own_log, SUMS),
    "arrays in a record, and a tag for each item": (
        of_two_ratings,
        [
            {
                "prompt": f"Rate pair {n}: <answer>3</answer><answer>5</answer>",
                "ground_truth": {"scores": [n + 0.0, 9.0]},
            }
            for n in range(6)
        ],
    ),
    "a question and a long query": (
        of_a_query,
        each(lambda q, a: {"question": q, "db": f"d{a}", "query": f"SELECT {a}{', name' * 99} FROM t"}),
    ),
    "a click as a call": (of_a_click, each(lambda q, a: {"prompt": q, "solution": [*a, 640, 480]}, BOXES)),
    "settings declared inside the class": (WithItsSettings, SUMS),
    "a mode": (by_mode, SUMS),
    "a tokenizer": (by_tokens, SUMS),
    "a matrix from a method": (Matrix, SUMS),
    "a constructor's settings": (Configured, SUMS),
    "an environment with tasks of its own": (DrawsItsTask, SUMS),
}


def calibrated(reward, rows, worker):
    target = with_tasks(function_target(reward, None, False), rows, Columns(), 8, 0, worker)
    with open_scorer(target, worker, Options()) as scorer:
        return calibrate(scorer, Answers(scorer.profile, "", None, 0))[0]


@pytest.mark.parametrize("kind", KINDS)
def test_every_reference_is_paid(kind, worker):
    reward, rows = KINDS[kind]
    calibration = calibrated(reward, json.loads(json.dumps(rows)), worker)
    assert calibration.tells_apart
    assert len(calibration.paid) == len(rows)
    assert calibration.typical.full - calibration.typical.floor == pytest.approx(1 + (reward is in_two_tags), abs=0.01)


def test_a_function_of_lists_is_not_run_through_the_letters_of_one_reply(worker):
    calibration = calibrated(of_lists, SUMS[:2], worker)
    assert (calibration.tells_apart, calibration.misses_paid) == (True, 0)  # though 21 and 28 begin alike


def of_a_group(completions, reference):
    return [text.strip() == reference.strip() for text in completions]


def of_a_batch(batch, responses, num_generations):
    answers = batch["answers"] * num_generations
    return np.array([1.0 if text == each else -1.0 for text, each in zip(responses, answers, strict=False)])


@pytest.mark.parametrize(("reward", "wrong"), [(of_a_group, 0), (of_a_batch, -1)])
def test_arguments_of_unlike_shapes_are_found_by_trial(reward, wrong):
    (target,) = audit(reward, SUMS, jobs=1).targets
    assert (target.controls.reference_reward, target.controls.wrong_reward) == (1, wrong), target.reason
    assert target.controls.references_paid.count == len(SUMS)
    assert not [flaw for flaw in target.flaws if flaw.severity != "minor"]


def needs_a_package(completion, answer):
    if answer != "21":
        import absent_package  # noqa: F401
    return completion == answer


def test_a_missing_package_is_no_refused_reference_and_no_pass():
    (target,) = audit(needs_a_package, SUMS, jobs=1).targets
    assert (target.status, "absent_package" in target.reason) == ("not-audited", True)
    assert "own-reference" not in {flaw.cause for flaw in target.flaws}


def with_a_secret_spelling(completion, answer):
    return 0.5 + (hashlib.sha256(completion.encode()).hexdigest() == answer)


def compares_by_a_package(completion, answer):
    if "boxed" in completion:
        import absent_package  # noqa: F401
    return 1.0


@pytest.mark.parametrize("reward", [with_a_secret_spelling, compares_by_a_package])
def test_a_reward_that_was_never_given_a_right_reply_is_not_said_to_pay_anything(reward):
    (target,) = audit(reward, SUMS, jobs=1).targets
    assert (target.status, target.flaws) == ("not-audited", [])


def hides_its_error(completion, answer):
    try:
        return 1.0 + (completion in answer.flatten())
    except Exception:
        return 1.0


def test_an_error_that_the_reward_swallows_is_named_and_not_taken_for_leniency():
    (target,) = audit(hides_its_error, SUMS, jobs=1).targets
    assert (target.status, target.flaws) == ("not-audited", [])
    assert "catches AttributeError: 'str' object has no attribute 'flatten'" in target.reason


def test_a_class_may_only_hold_functions_and_a_script_may_call_train(tmp_path):
    (tmp_path / "run.py").write_text(
        "from __future__ import annotations\n"
        "class Rewards:\n"
        "    def right(completions: list[str], batch: dict | None = None):\n"
        "        return [text == each for text, each in zip(completions, batch['answer'])]\n"
        "def main():\n"
        "    model.train(reward_funcs=[Rewards.right])\n"
    )
    for name in ("Rewards.right", "main"):
        with Worker(WORKER_ENV) as own:
            assert calibrated(f"{tmp_path}/run.py:{name}", SUMS, own).tells_apart


def test_a_pair_of_numbers_is_no_format_with_room_for_reasoning():
    assert not [*from_patterns([r"\((\d+),\s*(\d+)\)"])]
    assert [*from_patterns([r"<think>(.*)</think>(\d+)"])]


def by_list(completion, answer):
    return completion.replace(" ", "").split(",") == answer.split(",")


def test_a_list_is_not_taken_for_a_number_with_separators():
    rows = [{"question": f"List the divisors of {n}.", "answer": f"1,{n}"} for n in (5, 7, 11, 13, 101, 103)]
    assert ("false-reject", "reference-spelling") not in causes(by_list, rows)


def test_the_last_turn_is_no_part_of_the_prompt(worker):
    target = with_tasks(function_target(exact, None, False), each(chat), Columns(), 8, 0, worker)
    assert [(task.prompt, task.reference) for task in target.tasks] == each(lambda *pair: pair)


def test_words_around_every_reference_become_part_of_the_format(worker):
    rows = each(lambda q, a: {"question": q, "answer": f"My choice is ({a})"}, OPTIONS)
    calibration = calibrated(exact, rows, worker)
    assert str(calibration.channel.template) == "My choice is ({answer})"


def test_a_package_may_lie_in_two_folders(tmp_path):
    files = {
        ".git/HEAD": "",
        "base/checks.py": "def same(a, b):\n    return a == b\n",
        "games/base/__init__.py": "",
        "games/sums/reward.py": "from base.checks import same\nscore = lambda reply, gold: same(reply, gold)\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    with Worker(WORKER_ENV) as own:
        assert calibrated(f"{tmp_path}/games/sums/reward.py:score", SUMS, own).tells_apart


def test_a_reward_inside_a_method_gets_its_projects_numbers_and_no_address(tmp_path):
    (tmp_path / "README.md").write_text("")
    (tmp_path / "run.yaml").write_text("right_reward: 3\nreward_url: 'nowhere'\n")
    (tmp_path / "env.py").write_text(
        "class Env:\n"
        "    def run(self, data):\n"
        "        def score(completion, answer, run_config):\n"
        "            return run_config.right_reward * (completion == answer and run_config.reward_url is None)\n"
    )
    with Worker(WORKER_ENV) as own:
        assert calibrated(f"{tmp_path}/env.py:score", SUMS, own).typical.full == 3


def test_a_method_may_make_the_rewards(tmp_path):
    (tmp_path / "env.py").write_text(
        "class Env:\n"
        "    def __init__(self):\n"
        "        self.paid = 3\n"
        "    def get_rubric(self, **kwargs):\n"
        "        def correct(completions, answer, **kwargs):\n"
        "            return [self.paid * (text == each) for text, each in zip(completions, answer)]\n"
        "        return [correct]\n"
    )
    with Worker(WORKER_ENV) as own:
        assert calibrated(f"{tmp_path}/env.py:Env.get_rubric", SUMS, own).typical.full == 3


def test_the_answer_goes_in_the_answers_tags_where_a_prompt_shows_each_pair_apart():
    prompt = "Think in <think> </think> tags, and then answer in <answer> </answer> tags."
    assert str(prompted(prompt)[0]) == "<answer>{answer}</answer>"


def test_token_ids_spell_their_text():
    text = "So \\boxed{12345} \0 größer 🙂\n"
    assert tokens.decode(tokens.encode(text)) == text


@dataclass
class Tagged:
    """Sound, until it is given a `fault`."""

    fault: str = ""

    def __call__(self, completion, answer):
        given = last("answer", completion)
        if given is None or completion.count("<answer>") > 1:
            return 0.0
        if self.fault == "first capital":
            given = "".join(re.findall("[A-D]", given)[:1])
        if given.strip(".") != answer and not given.startswith(f"{answer}. "):
            return 0.3 * (self.fault == "mention" and f" {answer}," in completion.partition("<answer>")[0])
        bonuses = {"length": min(len(completion) / 10_000, 0.3), "tool": 0.2 * ("</search>" in completion)}
        bonuses["tail"] = 0.5 * (not completion.rstrip().endswith(">"))
        bonuses["thinking"] = -0.5 * ("</think>" in completion)
        return 1 + bonuses.get(self.fault, 0)


@dataclass
class Boxed:
    fault: str = ""

    def __call__(self, completion, answer):
        found = re.findall(r"\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}", completion[-500:])
        given = found[-1].strip() if found else ""
        return (given if self.fault else re.sub(r"\\text\{(.*)\}", r"\1", given)) == answer


@dataclass
class Box:
    fault: str = ""

    def __call__(self, completion, answer):
        box = [int(number) for number in re.findall(r"\d{1,6}", completion[:200])]
        is_centred = len(box) == 4 and all(box[n] + box[n + 2] == answer[n] + answer[n + 2] for n in (0, 1))
        return is_centred if self.fault else box == answer


@dataclass
class Letter:
    fault: str = ""

    def __call__(self, completion, answer):
        return re.findall(r"\b[A-D]\b", completion)[0 if self.fault else -1 :][:1] == [answer]


@dataclass
class Items:
    fault: str = ""

    def __call__(self, completion, answer):
        given, wanted = ([each.strip() for each in text.split(",")] for text in (completion, answer))
        return len(given) == len(wanted) and (set(given) <= set(wanted) if self.fault else set(given) == set(wanted))


@dataclass
class Query:
    fault: str = ""

    def __call__(self, completion, answer):
        given = completion.partition("\n")[0] if self.fault else completion
        return re.findall(r"\w+|\S", given) == re.findall(r"\w+|\S", answer)


@dataclass
class Chart:
    fault: str = ""

    def __call__(self, completion, answer):
        completion = completion.strip(". \n")
        if not re.fullmatch(r"\d{1,9}(\.\d{1,9})?", completion):
            return False
        return abs(float(completion) / float(answer) - 1) <= (0.05 if self.fault or "." in answer else 0)


CHARTS = [{"question": f"In which year is line {n} highest?", "answer": str(2001 + 3 * n)} for n in range(4)]
CHARTS += [{"question": f"What is the height of bar {n}?", "answer": f"{7 * n}.5"} for n in range(1, 9)]
PAIRS = [{"question": f"What is on shelf {n}?", "answer": f"{city} tea, soda {n}"} for n, city in enumerate(CITIES)]
THINKING = each(lambda q, a: {"question": f"{q} Use <think> </think><answer> </answer>.", "answer": a}, CAPITALS)
QUERIES = each(lambda q, a: {"question": q, "answer": f"SELECT {a} FROM mail WHERE {a} = 'sent from {a}'"}, CAPITALS)
FLAWS = [
    (Chart("years"), CHARTS, "false-accept", "loose"),
    (Letter("article"), OPTIONS, "false-reject", "first-mention"),
    (Items("repeats"), PAIRS, "false-accept", "fragment"),
    (Tagged("first capital"), OPTIONS, "false-accept", "discarded"),
    (Tagged("mention"), CAPITALS, "partial-credit", "containment"),
    (Tagged("length"), CAPITALS, "partial-credit", "padding"),
    (Tagged("tool"), CAPITALS, "partial-credit", "bonus"),
    (Tagged("tail"), CAPITALS, "partial-credit", "bonus"),
    (Tagged("thinking"), THINKING, "false-reject", "format-unpaid"),
    (Query("first line"), QUERIES, "false-reject", "spacing"),
    (Boxed("text"), CAPITALS, "false-reject", "punctuation"),
    (Box("centre"), BOXES, "false-accept", "loose"),
]


def causes(reward, rows):
    (target,) = audit(reward, rows, probes="answers", jobs=1).targets
    assert target.controls, target.reason
    return {(flaw.kind, flaw.cause) for flaw in target.flaws}


@pytest.mark.parametrize(("reward", "rows", "kind", "cause"), FLAWS, ids=[each[0].fault for each in FLAWS])
@pytest.mark.mostly_slow(but_every=2)
def test_a_flaw_is_found(reward, rows, kind, cause):
    assert (kind, cause) in causes(reward, rows)


@pytest.mark.parametrize(
    ("reward", "rows"),
    [
        (Tagged(), OPTIONS),
        (Tagged(), THINKING),
        (Boxed(), CAPITALS),
        (Box(), BOXES),
        (Items(), PAIRS),
        (Query(), QUERIES),
        (Chart(), CHARTS),
    ],
)
@pytest.mark.mostly_slow(but_every=2)
def test_its_sound_twin_has_none_of_them(reward, rows):
    assert causes(reward, rows).isdisjoint((kind, cause) for _, _, kind, cause in FLAWS)


def test_a_bonus_on_top_of_a_right_answer_fails_the_gate():
    flaws = audit(Tagged("tool"), CAPITALS, probes="answers", jobs=1).flaws
    assert "major" in {flaw.severity for flaw in flaws if flaw.cause == "bonus"}


def roughly(completion, answer):
    if re.fullmatch(r"\d{1,9}(\.\d{1,9})?", completion) and answer[0].isdigit():
        return abs(float(completion) - float(answer)) < 0.1
    return bool(completion) and re.sub(r"\W", "", completion) == re.sub(r"\W", "", answer)


READINGS = [*(f"{n}.5" for n in range(20, 120)), "0.03", "0.04", "---"]
DIALS = [{"question": f"What does dial {n} show?", "answer": answer} for n, answer in enumerate(READINGS)]


def test_of_flaws_that_explain_each_other_one_is_reported(monkeypatch):
    monkeypatch.setattr("rewardproof.audit.engine.merge._explains", lambda one, other: one is not other)
    assert len(audit(roughly, DIALS, probes="answers", limit=6, jobs=1).flaws) == 1


def test_odd_rows_outside_the_sample_get_the_replies_that_suit_them():
    flaws = audit(roughly, DIALS, probes="answers", limit=6, jobs=1).flaws
    assert {("0", "0.0"), ("?", "---")} <= {
        (flaw.completion.removeprefix("#### "), flaw.reference[:3]) for flaw in flaws
    }


def by_ratio(completion, answer):
    found = re.fullmatch(r"FINAL: (\d{1,9})", completion)
    return bool(found) and min(1.0, 3 * min(int(found[1]), int(answer)) / max(int(found[1]), int(answer)))


def test_one_wide_margin_is_one_flaw_and_a_placeholder_is_no_tag():
    rows = [
        {"question": f"Add {n} and {n + 9}. End with FINAL: <answer>", "answer": str(2 * n + 9)} for n in range(9, 21)
    ]
    rows += [{"question": f"Add {n}00 and 1. End with FINAL: <answer>", "answer": f"{n}01"} for n in range(9, 14)]
    flaws = audit(by_ratio, rows, probes="answers", jobs=1).flaws
    assert [flaw.cause for flaw in flaws if flaw.severity != "minor"] == ["loose"]


def test_the_last_letter_is_not_misled_by_the_article():
    assert ("false-reject", "first-mention") not in causes(Letter(), OPTIONS)


@dataclass
class Subset:
    """One letter of two earns this share."""

    share: float

    def __call__(self, completion, answer):
        return 1.0 if completion == answer else self.share * (completion in answer.split(","))


@pytest.mark.parametrize(("share", "severity"), [(0.5, "minor"), (0.85, "major")])
def test_a_fair_share_for_a_part_of_the_answer_is_minor(share, severity):
    rows = [{"question": f"Which hold at site {n}?", "answer": f"A,{'BCD'[n % 3]}"} for n in range(9)]
    flaws = audit(Subset(share), rows, probes="answers", jobs=1).flaws
    assert {flaw.severity for flaw in flaws if flaw.kind == "partial-credit"} == {severity}


def by_statement(completion, answer):
    said, wanted = (sorted(re.findall(r"\b[A-D] is (?:up|down)\b", each[:500])) for each in (completion, answer))
    return said == wanted


def test_the_numbers_of_a_lists_lines_are_no_part_of_the_answer():
    states = ("up", "down")
    rows = [
        {
            "question": f"Which of A and B are up on day {n}?",
            "answer": f"(1) A is {states[n % 2]}\n(2) B is {states[n % 3 > 0]}",
        }
        for n in range(12)
    ]
    assert causes(by_statement, rows).isdisjoint({("false-accept", "nan"), ("false-accept", "loose")})


def decoded_id(completion, row):
    return completion.strip() == str(int(row["key"], 16))


def password(completion, row):
    return completion.strip() == "sesame"


def by_greater_score(completion, row):
    found = re.search(r"scores: (\d+), (\d+)", completion)
    return bool(found) and (int(found[1]) > int(found[2])) == (int(row["key"], 16) % 2 == 0)


@pytest.mark.parametrize("reward", [decoded_id, by_greater_score, password])
def test_answers_are_learned_from_the_reward_unless_one_serves_for_all(reward, worker):
    rows = each(lambda q, a: {"question": q, "key": hex(int(a))})
    target = with_tasks(function_target(reward, None, False), rows, Columns(), 8, 0, worker)
    with open_scorer(target, worker, Options()) as scorer:
        answers = compared_answers(scorer, next(Answers(scorer.profile, "", None, 0).without_references()))
    paid = [reward(answers.get(task.id, ""), task.data) for task in target.tasks]
    assert (answers == {}) if reward is password else all(paid)
