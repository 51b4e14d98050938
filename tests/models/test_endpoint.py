import json
import time

import pytest
from zoo.chat_server import Raw, calls, says

from rewardproof.core.parallel import map_waiting
from rewardproof.models import Endpoint
from rewardproof.models.model import OutageError
from rewardproof.models.structured import sole_object

SOON = (("retry-after-ms", "1"),)


def bash(command: str) -> str:
    """Run a command."""
    return f"ran {command}"


def test_it_waits_as_long_as_the_server_asks(serve):
    server = serve([Raw(429, headers=(("Retry-After", "1"),)), Raw(503, headers=SOON), Raw(200, '{"cho'), "fine"])
    episode = Endpoint("m", server.url).run("hi")
    assert episode.completion == "fine" and server.times[1] - server.times[0] >= 1
    assert episode.data == {"stop": "done", "prompt_tokens": 10, "completion_tokens": 3}


@pytest.mark.parametrize(
    "answer",
    [[Raw(503, headers=SOON)], [Raw(200, "<html>")], [Raw(200, '{"choices": []}')], lambda _: time.sleep(1)],
    ids=["503", "broken", "empty", "slow"],
)
def test_an_outage_is_not_a_reply(serve, answer):
    server = serve(answer)
    with pytest.raises(OutageError):
        Endpoint("m", server.url, retries=1, timeout=0.3).run("hi")
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("answer", "text", "stop"),
    [
        (says(None), "", "done"),
        (says("half", "length"), "half", "length"),
        (says(None, "content_filter"), "", "filtered"),
        (says("<think>hm</think>so"), "so", "done"),
        (says([{"type": "text", "text": "parts"}], reasoning_content="hm"), "parts", "done"),
    ],
)
def test_odd_replies_are_the_model_s_own(serve, answer, text, stop):
    episode = Endpoint("m", serve([answer]).url).run("hi")
    assert (episode.completion, episode.data["stop"]) == (text, stop)


def test_bad_calls_are_told_to_the_model_and_the_history_stays_valid(serve):
    tries = [calls("bash", '{"command": '), calls("nope", {}), calls("bash", {"command": 3})]
    server = serve([*tries, calls("bash", {"command": "ls"}), "done"])
    results = [step.text for step in Endpoint("m", server.url).run("go", [bash]).steps if step.role == "tool"]
    assert [text[:5] for text in results] == ["Error"] * 3 + ["ran l"]
    assert server.requests[0]["tools"][0]["function"]["parameters"]["required"] == ["command"]
    assert json.loads(server.requests[-1]["messages"][1]["tool_calls"][0]["function"]["arguments"])


def test_a_call_that_a_server_would_refuse_is_mended_in_the_history(serve):
    server = serve([calls("no such tool!", '{"command": NaN}'), "done"])
    Endpoint("m", server.url).run("go", [bash])
    (call,) = server.requests[-1]["messages"][1]["tool_calls"]
    assert call["function"] == {"name": "invalid_name", "arguments": '{"command": "NaN"}'}


def test_a_block_calls_the_tool_of_its_own_name_first(serve):
    def shell(command: str) -> str:
        return "in the shell"

    for tool, result in ((shell, "in the shell"), (bash, "ran ls")):
        model = Endpoint("m", serve(["```shell\nls\n```", "done"]).url, text_tools=True)
        assert model.run("go", [tool]).steps[2].text == result


def test_tools_go_into_the_text_for_a_server_that_refuses_them(serve):
    server = serve([Raw(400, "tool use is not supported"), "Look.\n```bash\nls\n```\nResult: invented", "done"])
    episode = Endpoint("m", server.url).run("go", [bash])
    assert [step.text for step in episode.steps] == ["go", "Look.", "ran ls", "done"]
    last = server.requests[-1]
    assert "tools" not in last and [message["role"] for message in last["messages"]] == ["user", "assistant", "user"]
    assert "```bash" in last["messages"][0]["content"]


def test_outgrowing_the_context_is_the_model_s_doing_but_a_long_prompt_is_not(serve):
    too_long = Raw(400, "This model's maximum context length is 8 tokens")
    assert (
        Endpoint("m", serve([calls("bash", {"command": "x"}), too_long]).url).run("go", [bash]).data["stop"]
        == "context"
    )
    with pytest.raises(OutageError, match="prompt"):
        Endpoint("m", serve([too_long]).url).run("go")


def test_a_slow_server_is_not_the_model_s_doing(serve):
    server = serve([calls("bash", {"command": "x"}), Raw(500, "the request took too long")])
    with pytest.raises(OutageError, match="500"):
        Endpoint("m", server.url, retries=0).run("go", [bash])


def test_a_flood_of_blank_lines_is_read_like_any_other_reply():
    flood = "\n" * 50_000
    assert sole_object(f' ```json {flood}{{"a": 1}}{flood} ```\n') == {"a": 1}
    assert sole_object(f'```json{flood}{{"a": 1}}') is None


def test_turns_and_concurrency_are_bounded(serve):
    server = serve(lambda _: time.sleep(0.02) or calls("bash", {"command": "x"}))
    model = Endpoint("m", server.url, concurrency=3, max_turns=2)
    assert {each.data["stop"] for each in map_waiting(lambda _: model.run("go", [bash]), range(9), 9)} == {"turns"}
    assert len(server.requests) == 18 and server.most_at_once <= 3


def test_the_timeout_is_for_the_whole_call(serve):
    def keep_alive(spaces):
        for _ in range(spaces):
            time.sleep(0.05)
            yield " "
        yield says("at last").body

    assert Endpoint("m", serve(lambda _: Raw(200, keep_alive(3))).url).run("hi").completion == "at last"
    with pytest.raises(OutageError, match=r"no answer in 0\.3 s"):
        Endpoint("m", serve(lambda _: Raw(200, keep_alive(100))).url, timeout=0.3, retries=0).run("hi")


def test_blocks_are_still_calls_after_one_in_tags(serve):
    tagged = '<tool_call>{"name": "bash", "arguments": {"command": "a"}}</tool_call>'
    episode = Endpoint("m", serve([tagged, "```bash\nb\n```", "done"]).url, text_tools=True).run("go", [bash])
    assert [step.text for step in episode.steps if step.role == "tool"] == ["ran a", "ran b"]
