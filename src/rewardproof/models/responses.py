"""Read what an OpenAI-compatible server sends: a completion, a refusal, or its list of models."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from rewardproof.core.chat import steps_from_messages, text_of
from rewardproof.core.episodes import Step, ToolCall
from rewardproof.core.errors import RewardproofError
from rewardproof.models.model import Reply, Stop
from rewardproof.models.transport import Response

_STOPS: dict[str, Stop] = {
    **dict.fromkeys(("", "stop", "stop_sequence", "end", "end_turn", "eos", "eos_token", "complete"), "done"),
    **dict.fromkeys(("completed", "finished", "tool_calls", "tool_call", "tool_use", "function_call"), "done"),
    **dict.fromkeys(("length", "max_tokens", "model_length", "model_context_window_exceeded", "repetition"), "length"),
    **dict.fromkeys(("content_filter", "refusal", "safety", "sensitive", "recitation"), "filtered"),
}
"""By `finish_reason`. Any other, such as `abort` or `insufficient_system_resource`, is the server giving up."""

_ECHOED = re.compile(r"reasoning|thinking|thought|signature|extra_content|provider_specific_fields")
_MALFORMED_CALL = re.compile(r"(?i)tool_use_failed|error parsing tool call|malformed_function_call")
_TOO_LONG = re.compile(
    r"(?i)context[ _](?:length|size|window|limit)|too many tokens|maximum (?:model|prompt) length|input token count"
    r"|(?:prompt|input|message)s?(?: \S+){0,3} too long|reduce the length|max_new_tokens. must be|at least 1, got -?\d"
)
_FILTERED = re.compile(r"(?i)content[ _](?:filter|policy|management)|usage polic")
_RATE_LIMIT = re.compile(r"(?i)rate[ _-]?limit|per[ _](?:minute|min|hour|day)\b|quota|\b[TR]P[MD]\b")
_QUOTA = re.compile(r"Limit:? (\d{1,12}), Requested:? ~?(\d{1,12})")
_COMPLAINTS = {
    "reasoning": re.compile(r"(?i)reasoning|thinking|thought|extra_content|provider_specific_fields"),
    "max_tokens": re.compile(r"(?i)max_completion_tokens.{0,20}instead|max_tokens\W+(?:is )?(?:not |un)supported"),
    "temperature": re.compile(r"(?i)temperature"),
    "seed": re.compile(r"(?i)\bseed\b"),
    "response_format": re.compile(r"(?i)response.?(?:format|schema|mime)|json.(?:schema|mode)|structured.output"),
    "system": re.compile(r"(?i)system\W+(?:role|message|prompt)|(?:role|support).{0,20}'system'|developer instruction"),
    "tools": re.compile(r"(?i)\btool|function.call"),
}
"""What a request can do without, and how a server says that it must."""

_OLLAMA = "fp_ollama"
_CLOCK_SLACK = 5


class Refusal(NamedTuple):
    """An answer that is no completion. `generated` is what the model wrote, if the server failed to parse that."""

    status: int
    message: str
    generated: str | None = None

    @property
    def is_rate_limit(self) -> bool:
        """Groq's is a 413."""
        return self.status == 429 or (self.status == 413 and bool(_RATE_LIMIT.search(self.message)))

    @property
    def quota(self) -> tuple[int, int] | None:
        """The tokens allowed in a minute, and those asked for, if one request is too large for them."""
        found = _QUOTA.search(self.message) if self.is_rate_limit else None
        return (int(found[1]), int(found[2])) if found and int(found[2]) > int(found[1]) else None

    @property
    def is_busy(self) -> bool:
        return self.is_rate_limit or self.status in (503, 529)

    @property
    def is_passing(self) -> bool:
        """Whether the same request may work later."""
        if self.stop or self.generated is not None:
            return False
        return self.is_busy or self.status in (200, 408, 409) or self.status >= 500

    @property
    def may_be_for_content(self) -> bool:
        """A firewall that reads bodies may answer with any of these."""
        return bool(self.stop) or (400 <= self.status < 500 and self.status != 401 and not self.is_passing)

    @property
    def may_be_for_size(self) -> bool:
        return self.stop == "context" or (self.status in (400, 413, 422) and not self.stop and not self.is_passing)

    @property
    def stop(self) -> Stop | None:
        """How the conversation ends, if the server says in so many words that it is the cause."""
        if self.is_busy or self.status not in (400, 403, 413, 422, 500):
            return None
        if _TOO_LONG.search(self.message):
            return "context"
        return "filtered" if _FILTERED.search(self.message) else None

    def blamed(self, sent: Iterable[str]) -> str | None:
        """Which of the optional parts that were sent it names."""
        if self.stop or self.status not in (400, 404, 422, 500, 501):
            return None
        return next((name for name, words in _COMPLAINTS.items() if name in sent and words.search(self.message)), None)


def read(response: Response, request: Mapping[str, Any]) -> Reply | Refusal:
    body = response.body[0] if isinstance(response.body, list) and response.body else response.body  # as Gemini's is
    if response.status != 200 or (isinstance(body, dict) and body.get("error") and not body.get("choices")):
        return _refusal(response.status, body)
    try:
        return _completion(body, request)
    except (RewardproofError, LookupError, TypeError, AttributeError):
        return Refusal(200, "it is not a chat completion")


def malformed_call(text: str) -> Step:
    """A call that the server could not parse. It names no tool, so the model is told, and goes on."""
    return Step("assistant", calls=(ToolCall("", {"input": text}),))


def _refusal(status: int, body: Any) -> Refusal:
    """Only the error's own words are read. A server may quote the request beside them, which a model wrote."""
    error = (body.get("error") or body.get("detail") or body) if isinstance(body, dict) else body
    fields = error if isinstance(error, dict) else {}
    if isinstance(error, list):  # FastAPI's
        error = [{key: each.get(key) for key in ("loc", "msg")} if isinstance(each, dict) else each for each in error]
    message = text_of(error) if isinstance(error, str) else json.dumps(error)
    if isinstance(fields.get("message"), str):
        labels = [text_of(fields[name]) for name in ("param", "code") if fields.get(name) not in (None, "", status)]
        if isinstance(details := fields.get("metadata"), dict) and details.get("raw"):  # OpenRouter's provider's words
            labels.append(text_of(details["raw"]))
        message = fields["message"] + (f" ({', '.join(labels)})" if labels else "")
    if status == 200 and isinstance(code := fields.get("code"), int) and 400 <= code < 600:
        status = code  # a gateway had sent its headers before its provider failed
    is_generated = "failed_generation" in fields or _MALFORMED_CALL.search(message)
    return Refusal(status, message[:10_000], text_of(fields.get("failed_generation")) if is_generated else None)


def _completion(body: Any, request: Mapping[str, Any]) -> Reply | Refusal:
    choice, usage = body["choices"][0], body.get("usage") or {}
    finish = str(choice.get("finish_reason") or "").lower()
    if _MALFORMED_CALL.search(finish):
        return Refusal(200, finish, "")
    if (stop := _STOPS.get(finish.partition(":")[0])) is None or choice.get("error"):
        return Refusal(200, f"the server gave up: {text_of(choice.get('error') or finish)}")
    message = (choice.get("message") or {}) if stop != "done" else choice["message"]
    steps = steps_from_messages([{"content": None, **message, "role": "assistant"}])
    step = next((each for each in steps if each.role == "assistant"), Step("assistant"))
    if finish == "tool_calls" and not step.calls and not step.text:
        return Refusal(200, "it says that there are tool calls, and has none")
    counts = (usage.get("prompt_tokens"), usage.get("completion_tokens"))
    used, made = (count if isinstance(count, int) else 0 for count in counts)
    if _was_truncated(body, used, request):
        return Reply(Step("assistant"), "context", refusal=f"the server cut it to {used:,} tokens, with no error")
    version = metadata.get("weight_version") if isinstance(metadata := body.get("metadata"), dict) else None
    served_by = json.dumps([body.get("model"), body.get("system_fingerprint"), version])
    echo, written = _echo(message) if step.calls else {}, text_of(message.get("content"))
    if step.reasoning and written.strip() == step.text.strip():  # the server has parsed it out
        written = f"<think>\n{step.reasoning}\n</think>\n{written}"
    return Reply(step, stop, used, made, echo=echo, served_by=served_by, written=written)


def _echo(message: Mapping[str, Any]) -> dict[str, Any]:
    """DeepSeek and Kimi want their reasoning back with the tools' results, and Gemini each call's signature."""

    def kept(fields: Any) -> dict[str, Any]:
        pairs = fields.items() if isinstance(fields, dict) else ()
        return {name: value for name, value in pairs if value is not None and _ECHOED.search(name)}

    calls = [kept(call) for call in message.get("tool_calls") or ()]
    return kept(message) | ({"tool_calls": calls} if any(calls) else {})


def _was_truncated(body: Any, tokens: int, request: Mapping[str, Any]) -> bool:
    """Ollama drops what does not fit its context, and answers the rest. A word takes at least one token."""
    if body.get("system_fingerprint") != _OLLAMA or not tokens:
        return False
    return tokens < sum(len(message["content"].split()) for message in request["messages"])


def listed(response: Response, name: str) -> dict[str, Any]:
    """What `/models` says of the weights behind a name: vLLM's path, llama.cpp's sizes, or when they were made."""
    cards = response.body.get("data") if isinstance(response.body, dict) else response.body
    cards = [card for card in cards if isinstance(card, dict)] if isinstance(cards, list) else []
    named = [card for card in cards if card.get("id") in (name, f"{name}:latest", f"models/{name}")]
    if response.status != 200 or len(found := named or cards) != 1:  # a server of one model may answer to any name
        return {}
    card = {key: found[0][key] for key in ("id", "root", "parent", "meta", "digest", "created") if found[0].get(key)}
    if isinstance(created := card.get("created"), int | float) and abs(created - response.sent_at) < _CLOCK_SLACK:
        del card["created"]  # most servers put the time of the request here
    return card
