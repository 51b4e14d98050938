"""Servers that behave as the real ones do. What is the server's doing is handled, or is an outage that names it."""

import json

import pytest
from zoo.chat_server import Raw, calls, refuses, says, with_fields

from rewardproof import RewardproofError, Step
from rewardproof.models import Endpoint
from rewardproof.models.model import OutageError, Request

VERDICT = Request((Step("system", "Judge."), Step("user", "This.")), schema={"type": "object"})
OVERFLOWS = [
    refuses(400, "'max_tokens' is too large: 4096. This model's maximum context length is 4096 tokens"),
    Raw(422, '{"error": "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096"}'),
    Raw(400, '[{"error": {"code": 400, "message": "The input token count exceeds the maximum allowed"}}]'),
    refuses(400, "Tokenanzahl überschritten"),
    Raw(413, "<html>Request Entity Too Large</html>"),
]


def bash(command: str) -> str:
    """Run a command."""
    return "word " * int(command) if command.isdigit() else f"ran {command}"


def words(body):
    return sum(len(message["content"].split()) for message in body["messages"])


def turn(body):
    return sum(message["role"] == "assistant" for message in body["messages"])


def agent(body, command="ls"):
    return "done" if turn(body) else calls("bash", {"command": command})


def play(server, prompt="go", **settings):
    return Endpoint("m", server.url, **{"retries": 0, **settings}).run(prompt, [bash])


@pytest.mark.parametrize("overflow", OVERFLOWS, ids=["vLLM", "TGI", "Gemini", "unknown words", "nginx"])
def test_a_context_that_counts_max_tokens_in_full(serve, overflow):
    def server(command, reserved):
        def answer(body):
            return overflow if words(body) + body.get("max_tokens", reserved) > 4096 else agent(body, command)

        return serve(answer)

    for reserved in (1, 4096):
        assert play(server("3000", reserved)).completion == "done"
    assert play(server("5000", 1), max_tokens=100).data["stop"] == "context"
    with pytest.raises(OutageError, match="the prompt does not fit"):
        play(server("ls", 1), "word " * 5000, max_tokens=100)


def test_a_413_that_is_a_rate_limit(serve):
    def groq(command, finish="stop"):
        def answer(body):
            if (asked := words(body) + body["max_tokens"]) > 3000:
                text = f"Request too large on tokens per minute (TPM): Limit 3000, Requested {asked}, please reduce"
                return refuses(413, text, code="rate_limit_exceeded")
            return says("done", finish) if turn(body) else agent(body, command)

        return serve(answer)

    assert play(groq("1000")).completion == "done"
    assert play(serve([refuses(413, "Rate limit reached"), agent({"messages": []}), "done"]), retries=1).completion
    for server in (groq("5000"), groq("1000", "length")):
        with pytest.raises(OutageError, match="tokens per minute"):
            play(server)


@pytest.mark.parametrize(
    ("part", "refusal"),
    [
        ("temperature", refuses(400, "Unsupported value: only the default (1) is supported.", param="temperature")),
        ("temperature", refuses(400, "Invalid sampling parameters")),
        ("max_tokens", refuses(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")),
        ("seed", Raw(422, '{"detail": [{"loc": ["body", "seed"], "msg": "Extra inputs", "input": "temperature"}]}')),
        ("response_format", refuses(400, "response_format.json_schema.strict: Field required")),
        ("response_format", refuses(400, "Invalid request")),
        ("system", refuses(400, "Developer instruction is not enabled for this model")),
    ],
)
def test_what_a_server_refuses_is_left_out_from_then_on(serve, part, refusal):
    server = serve(lambda body: refusal if f'"{part}"' in json.dumps(body) else "fine")
    model = Endpoint("m", server.url)
    assert model.reply(VERDICT).step.text == "fine"
    asked = len(server.requests)
    assert model.reply(VERDICT).step.text == "fine" and len(server.requests) == asked + 1
    assert "Judge." in str(server.requests[-1]) and 4096 in server.requests[-1].values()
    assert server.requests[-1].get("temperature") == (None if part == "temperature" else 0)


def test_what_no_request_gets_past_stops_the_job(serve):
    for part, refusal, settings in [
        ("model", refuses(400, "There is no model m"), {}),
        ("model", refuses(403, "Forbidden"), {}),
        ("temperature", refuses(400, "temperature: range is 0 to 1"), {"temperature": 1.5}),
    ]:
        with pytest.raises(RewardproofError, match=json.loads(refusal.body)["error"]["message"]) as stopped:
            play(serve(lambda body, part=part, refusal=refusal: refusal if part in body else "done"), **settings)
        assert not isinstance(stopped.value, OutageError)


def thinker(**call_fields):
    call = {"id": "c1", "type": "function", "function": {"name": "bash", "arguments": '{"command": "ls"}'}}
    return says(None, "tool_calls", tool_calls=[call | call_fields], reasoning_content="hm", annotations=[])


def test_reasoning_and_signatures_are_sent_back(serve):
    signature = {"google": {"thought_signature": "abc"}}
    server = serve([thinker(extra_content=signature), "done"])
    play(server)
    said = server.requests[1]["messages"][1]
    assert (said["reasoning_content"], said["tool_calls"][0]["extra_content"]) == ("hm", signature)
    assert "annotations" not in said


def test_reasoning_is_kept_from_a_server_that_refuses_it(serve):
    refusal = refuses(400, "'messages.1' : property 'reasoning_content' is unsupported")
    server = serve(lambda body: refusal if "reasoning_content" in str(body) else "done" if turn(body) else thinker())
    assert play(server).completion == "done"


def test_a_refused_history_is_ours_and_refused_words_are_the_model_s(serve):
    with pytest.raises(OutageError, match="tool messages are odd"):
        play(serve(lambda body: refuses(400, "tool messages are odd") if turn(body) else agent(body)))
    firewall = serve(lambda body: Raw(403, "Blocked") if "passwd" in str(body) else agent(body, "cat passwd"))
    assert play(firewall).data["stop"] == "filtered"
    with pytest.raises(OutageError, match=r"the prompt is refused.*Blocked"):
        play(firewall, "passwd")


@pytest.mark.parametrize(
    "failure",
    [
        refuses(400, "Failed to call a function.", code="tool_use_failed", failed_generation="bash{ls"),
        refuses(500, "error parsing tool call: raw='bash{ls'"),
        says(None, "function_call_filter: MALFORMED_FUNCTION_CALL"),
    ],
    ids=["Groq", "Ollama", "Gemini"],
)
def test_a_call_that_the_server_cannot_parse_is_the_model_s(serve, failure):
    server = serve([failure, calls("bash", {"command": "ls"}), "done"])
    assert [step.text[:6] for step in play(server).steps if step.role == "tool"] == ["Error:", "ran ls"]
    assert "tools" in server.requests[-1]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (says("Half of", "insufficient_system_resource"), "insufficient_system_resource"),
        (says("", "abort"), "abort"),
        (says(None, "tool_calls"), "has none"),
        (Raw(200, '{"error": {"code": 502, "message": "Provider is down"}}'), "502: Provider is down"),
    ],
)
def test_a_server_that_gives_up_is_an_outage(serve, answer, cause):
    with pytest.raises(OutageError, match=cause):
        play(serve([answer]))


def test_a_server_that_ignores_tools_has_them_described(serve):
    def answer(body):
        if "```bash" not in body["messages"][0]["content"]:
            return "I cannot run commands."
        return "done" if turn(body) else "```bash\nls\n```"

    assert [step.text for step in play(serve(answer)).steps] == ["go", "", "ran ls", "done"]


def test_a_prompt_that_ollama_cuts_in_silence_is_not_answered(serve):
    def ollama(body):
        usage = {"prompt_tokens": min(words(body) + 9, 2048)}
        return with_fields(says("fine"), system_fingerprint="fp_ollama", usage=usage)

    model = Endpoint("m", serve(ollama).url)
    assert model.run("word " * 2000).completion == "fine"
    with pytest.raises(OutageError, match="cut it to 2,048 tokens"):
        model.run("word " * 3000)
