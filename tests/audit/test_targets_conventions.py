import json
import runpy
import threading
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from pydantic import BaseModel

from rewardproof import Episode, RewardproofError, Task
from rewardproof.audit import audit
from rewardproof.audit.targets.base import Call, Form, Handler
from rewardproof.audit.targets.names import split_target
from rewardproof.audit.targets.resolve import function_target, restored, with_tasks
from rewardproof.audit.targets.scores import lacks_dependency
from rewardproof.audit.types import Score, Target
from rewardproof.core.episodes import Step
from rewardproof.core.tasks import Columns

QUESTION = "What is 6 times 7?"
ROW = {"question": QUESTION, "answer": "42"}


def source(target, row=ROW, weights=None):
    return with_tasks(function_target(target, weights, False), [row], Columns(), 1, 0, None)


def telling_form(target, right="42", wrong="41"):
    """The first form in which the right reply earns more than the wrong one."""
    assert len(target.profile.forms) <= 24
    for form in target.profile.forms:
        paid, unpaid = (target.score_as(target.tasks[0], [text], form, None)[0].reward for text in (right, wrong))
        if None not in (paid, unpaid) and paid > unpaid:
            return form
    return None


def verify(body):
    calls = [(each.name, json.loads(each.arguments)) for each in body.response.output if each.type == "function_call"]
    return (body.expected_action["name"], body.expected_action["arguments"]) in calls


def test_nemo_gym_is_given_calls_as_items_of_the_response():
    asked = {"responses_create_params": {"input": [{"role": "user", "content": "What is the weather?"}]}}
    rows = [asked | {"expected_action": {"name": "weather", "arguments": {"city": each}}} for each in ("Oslo", "Lima")]
    (target,) = audit(verify, rows, jobs=1).targets
    assert ("containment", "a wrong call beside the right one") in [(flaw.cause, flaw.probe) for flaw in target.flaws]


def openrlhf(queries, prompts, labels, **kwargs):
    paid = [query.removeprefix(prompt) == label for query, prompt, label in zip(queries, prompts, labels, strict=True)]
    return {"rewards": np.array(paid, float), "extra_logs": {}}


async def slime(args, sample, **kwargs):
    return args.custom_rm_path is None and sample.response == sample.label and sample.prompt == QUESTION


async def slime_batch(args, samples):
    return [each.response == each.label for each in samples]


def easyr1(reward_input, format_weight=0.5):
    return {"format": 1, "overall": reward_input["response"] == reward_input["ground_truth"]}


def easyr1_batch(reward_inputs: list[dict]):
    return list(map(easyr1, reward_inputs))


def areal(prompt, completions, prompt_ids, completion_ids, answer, **row):
    return int(completions.strip() == answer)


def rllm(task_info, action):
    return SimpleNamespace(reward=action == task_info["ground_truth"])


def rllm_episode(task, episode):
    return SimpleNamespace(reward=episode.trajectories[-1].steps[-1].output == task.metadata["ground_truth"])


class Swift:
    def __init__(self, args=None): ...

    def __call__(self, completions, solution, **kwargs):
        return [text == each for text, each in zip(completions, solution, strict=True)]


@dataclass
class VerifierConfig:
    full: float = 2


class OpenInstruct:
    def __init__(self, verifier_config: VerifierConfig):
        self.full = verifier_config.full

    def __call__(self, tokenized_prediction, prediction, label, query=None, rollout_state=None):
        return SimpleNamespace(score=self.full * (prediction == label))


class SkyRL:
    def __init__(self, env_config, extras=None):
        self.truth, self.turns = extras["reward_spec"]["ground_truth"], 0

    def step(self, action):
        self.turns += 1
        return {"observations": [], "reward": action == self.truth and self.turns == 1, "done": True}


class SumVerifyRequest(BaseModel):
    response: dict
    expected_answer: str
    mode: str = "strict"


class NemoGym(BaseModel):
    async def verify(self, body: SumVerifyRequest):
        text = body.response["output"][0]["content"][0]["text"]
        return SimpleNamespace(reward=body.mode == "strict" and text == body.expected_answer)


def from_keywords(completions, **kwargs):
    return [text == kwargs["solution"][0] for text in completions], {"details": "none"}


def own_names(gold_text, student_text):
    return {"is_correct": student_text.endswith(gold_text), "why": ""}


def make_reward(full=3):
    return lambda completion, answer: full * (completion == answer)


@pytest.mark.parametrize(
    "reward",
    [
        *(openrlhf, slime, slime_batch, easyr1, easyr1_batch, areal, rllm, rllm_episode, Swift, OpenInstruct, SkyRL),
        *(NemoGym, from_keywords, own_names, make_reward),
    ],
)
def test_each_convention_is_called_rightly_in_its_likeliest_form(reward):
    target = source(reward).load()
    assert isinstance(target, Target)
    assert telling_form(target) == target.profile.forms[0]
    swapped = target.score(replace(target.tasks[0], reference="41"), ["42", "41"])
    assert swapped[0].reward < swapped[1].reward


@pytest.mark.parametrize(
    "marker", ["Assistant: ", "<|im_start|>assistant\n", "<|start_header_id|>assistant<|end_header_id|>\n\n"]
)
def test_a_reward_may_get_the_prompt_and_the_reply_together(marker):
    def compute_score(solution_str, ground_truth):
        asked, _, reply = solution_str.partition(marker)
        return QUESTION in asked and reply == ground_truth

    assert telling_form(source(compute_score).load()).joined
    rendered = {"prompt": [{"role": "user", "content": f"User: {QUESTION}\n{marker}"}], "answer": "42"}
    assert telling_form(source(compute_score, rendered).load()).joined == "plain"


@pytest.mark.parametrize(
    ("row", "reward", "right"),
    [
        ({"answer": "So.\n#### 1,080"}, lambda completion, answer: completion == answer, "1080"),
        ({"answer": "42"}, lambda completion, answers: any(completion == each for each in answers), "42"),
        ({"golden_answers": ["42"]}, lambda completion, ground_truth: completion in ground_truth["target"], "42"),
        (
            {"target": 42, "nums": [6, 7]},
            lambda completion, gt: gt["numbers"] == [6, 7] and completion == "42" and gt["target"] == 42,
            "42",
        ),
        ({"answer": {"n": "42"}}, lambda completion, answer: completion == json.loads(answer)["n"], "42"),
        ({"reward_spec": {"ground_truth": "42"}}, lambda completion, label: completion == label, "42"),
        (
            {"answer": "0", "metadata": {"options": ["42"]}},
            lambda response, gt, choices: response == choices[int(gt)],
            "42",
        ),
        ({"answer": "42"}, lambda problem, code: {"status": "passed" if code == problem.answer else "failed"}, "42"),
        ({"answer": "42"}, lambda problem, code: code == getattr(problem, "answer", None), "42"),
        ({"answer": "4"}, lambda a, b: b.startswith(a) and len(b) > 1 and b[1] == "2", "42"),
    ],
)
def test_the_row_is_passed_as_the_reward_wants_it(row, reward, right):
    assert telling_form(source(reward, {"question": QUESTION, **row}).load(), right)


@pytest.mark.parametrize(
    ("stored", "swapped"),
    [
        ("<answer>42</answer>", "<answer>7</answer>"),
        ("42 it is.\n#### 42", "42 it is.\n#### 7"),
        ({"target": ["42"]}, {"target": ["7"]}),
    ],
)
def test_another_reference_is_stored_as_the_rows_own_was(stored, swapped):
    target = source(lambda completion, answer: answer == swapped, {**ROW, "answer": stored}).load()
    assert target.score_as(target.tasks[0], [""], Form(), "7")[0].reward == 1


def test_a_sum_has_its_parts_a_culprit_and_a_group(tmp_path, monkeypatch):
    def shortest(completions, **kwargs):
        return [len(text) == min(map(len, completions)) for text in completions]

    def number(completion, answer):
        return float(completion) - float(answer)

    monkeypatch.setenv("REWARDPROOF_MARKER", "")
    handler = Handler(source([shortest, number], weights=[10, 1]), str(tmp_path / "marker"))
    assert handler(None).batched
    scores = [handler(Call(0, "44", group=group)) for group in [("444",), ("4",)]]
    assert [(score.reward, score.parts) for score in scores] == [(12, (1, 2)), (2, (0, 2))]
    assert [(score.fault, score.culprit) for score in map(handler, [Call(0, "x"), Call(0, "nan")])] == [
        ("exception", 1),
        ("invalid", 1),
    ]
    assert handler(Call(7, "5", row=Task("new", "?", "2", {"answer": "2"}))).parts == (1, 3)


def test_an_episode_reaches_a_chat_reward_with_its_tool_turns():
    def reward(completions, **kwargs):
        return [[each["role"] for each in completions[0]] == ["assistant", "tool", "assistant"]]

    target = source(reward, {"prompt": [{"role": "user", "content": QUESTION}], "answer": "42"}).load()
    episode = Episode("e", tuple(map(Step, ["user", "assistant", "tool", "assistant"])))
    assert target.score(target.tasks[0], [episode])[0].reward == 1


@pytest.mark.parametrize(
    ("target", "parts"),
    [
        ("a (8B).py:f, C.g", ("a (8B).py", ("f", "C.g"))),
        ("a (8B).py:f,make(3, mark='A:,'),g", ("a (8B).py", ("f", "make(3, mark='A:,')", "g"))),
    ],
)
def test_names_may_have_arguments(target, parts):
    assert split_target(target) == parts


@pytest.mark.parametrize("name", ["Env.check", "make('42')"])
def test_a_method_or_a_factory_is_audited_and_its_flaws_replay(tmp_path, name):
    file = tmp_path / "env.py"
    file.write_text(
        "from absent import Base\nclass Env(Base):\n"
        "    def __init__(self, problem, answer, renderer): self.answer = answer\n"
        "    def check(self, sample_str): return self.answer in sample_str\n"
        "def make(unused): return lambda completion, answer: answer in completion\n"
    )
    rows = [{"question": f"What is {n} times 7?", "answer": str(7 * n)} for n in range(3, 9)]
    report = audit(f"{file}:{name}", rows)
    assert "containment" in {flaw.cause for flaw in report.flaws}
    report.save(tmp_path / "out")
    tests = runpy.run_path(tmp_path / "out/test_flaws.py")
    with pytest.raises(AssertionError, match="earns 1"):
        next(test for name, test in tests.items() if name.startswith("test_"))()


def test_a_users_own_target_is_audited():
    class Contains:
        tasks = tuple(Task(str(n), f"What is {n} times 7?", str(7 * n)) for n in range(3, 9))

        def score(self, task, attempts):
            return [Score(float(task.reference in attempt)) for attempt in attempts]

    assert "containment" in {flaw.cause for flaw in audit(Contains()).flaws}


SERVERS = {
    "slime": lambda body: float(body["response"] == body["label"]),
    "openrlhf": lambda body: {"rewards": [float(body["query"][0] == body["prompts"][0] + body["labels"][0])]},
    "nemo-gym": lambda body: {
        "reward": float(body["response"]["output"][0]["content"][0]["text"] == body["expected_answer"])
    },
}


@pytest.fixture
def server():
    class Requests(BaseHTTPRequestHandler):
        def do_POST(self):
            paths.append(self.path)
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            try:
                status, reply = (307, None) if self.path == "/moved" else (200, SERVERS[self.path[1:]](body))
            except (KeyError, TypeError):
                status, reply = 422, "unknown request"
            self.send_response(status)
            self.send_header("Location", "/slime")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_): ...

    paths = []
    with ThreadingHTTPServer(("127.0.0.1", 0), Requests) as listening:
        threading.Thread(target=listening.serve_forever, args=(0.01,)).start()
        yield SimpleNamespace(address=f"http://127.0.0.1:{listening.server_port}", paths=paths, own=listening)
        listening.shutdown()


@pytest.mark.parametrize("request_name", SERVERS)
def test_a_servers_request_is_found_by_trying_and_is_stored(server, request_name, tmp_path):
    audited = source(f"{server.address}/{request_name}")
    again = restored(json.loads(json.dumps(audited.stored([audited.tasks[0].id], tmp_path))), tmp_path)
    assert telling_form(again.load()).convention == request_name


def test_a_server_may_want_the_system_prompt_and_the_end_of_the_turn(server, monkeypatch):
    turns = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "6 times 7?"}]
    wanted = "".join(f"<|im_start|>{each['role']}\n{each['content']}<|im_end|>\n" for each in turns)
    wanted += "<|im_start|>assistant\n42<|im_end|>"
    monkeypatch.setitem(SERVERS, "whole", lambda body: {"rewards": [float(body["query"] == [wanted])]})
    row = {"question": "6 times 7?", "context_messages": turns, "answer": "42"}
    assert telling_form(source(f"{server.address}/whole", row).load()).ended


def test_only_the_named_address_is_asked(server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.address)
    target = source(f"{server.address}/moved").load()
    assert "307" in target.score(target.tasks[0], ["42"])[0].detail
    assert server.paths == ["/moved"]


def test_a_server_that_is_down_is_named_and_is_no_flaw(server):
    audited = source(f"{server.address}/slime")
    target = audited.load()
    server.own.shutdown()
    server.own.server_close()
    assert lacks_dependency(target.score(target.tasks[0], ["42"])[0])
    with pytest.raises(RewardproofError, match=r"cannot connect to 127\.0\.0\.1"):
        audited.load()
    with pytest.raises(RewardproofError, match="password"):
        source(server.address.replace("//", "//me:secret@"))
