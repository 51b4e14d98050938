"""A model behind an OpenAI-compatible chat endpoint."""

import json
import os
import re
import threading
import time
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from rewardproof.core.chat import steps_from_messages
from rewardproof.core.episodes import Step
from rewardproof.core.errors import RewardproofError, describe, import_extra, require_positive
from rewardproof.models.messages import Message, native_messages, text_messages
from rewardproof.models.model import Model, OutageError, Reply, Request, Settings, Stop
from rewardproof.models.tools import schema

_USUAL_KEY = "OPENAI_API_KEY"
_SHORTEST_SECRET = 8
_CONNECTION = ("_secrets", "_slots", "_openai", "_client")
_ABOUT_THE_REQUEST = (400, 413, 422, 500, 501)
_PASSING = (408, 409, 429)
_STOPS: dict[str, Stop] = {"length": "length", "content_filter": "filtered"}
_TOO_LONG = re.compile(
    r"(?i)context[ _](?:length|size|window)|too many tokens|maximum (?:model )?length"
    r"|(?<!took )(?<!takes )(?<!taking )too long"  # a slow server is an outage, and not the model's doing
)
_FILTERED = re.compile(r"(?i)content[ _](?:filter|policy|management)|usage polic")
_OPTIONAL = {
    "tools": re.compile(r"(?i)\btool|function.call"),
    "response_format": re.compile(r"(?i)response_format|json_schema"),
    "max_tokens": re.compile(r"max_completion_tokens.{0,20}instead"),
    "seed": re.compile(r"\bseed\b"),
}
"""Fields that a server may refuse, and how it says so."""


class Endpoint(Model):
    """`model` at `base_url`, which has no default. The key is read from the variable that `api_key_env` names.

    A call that fails for a passing reason is tried `retries` more times, after any wait that the server asks for.
    Tools are described in text if the server refuses them, or with `text_tools`.
    """

    _openai: Any
    _client: Any

    def __init__(
        self,
        model: str,
        base_url: str,
        *,
        api_key_env: str | None = None,
        system: str | None = None,
        temperature: float = 1.0,
        max_tokens: int = 4096,
        max_turns: int = 50,
        text_tools: bool = False,
        concurrency: int = 8,
        timeout: float = 600.0,
        retries: int = 4,
    ) -> None:
        require_positive({"concurrency": concurrency, "timeout": timeout})
        if retries < 0:
            raise RewardproofError(f"retries must be zero or more, not {retries}")
        if api_key_env and not os.environ.get(api_key_env):
            raise RewardproofError("the environment variable that should hold the key is not set; give its name")
        self.name, self.concurrency = model, concurrency
        self.settings = Settings(system, temperature, max_tokens, max_turns, text_tools)
        self._base_url, self._key_name = base_url, api_key_env or _USUAL_KEY
        self._timeout, self._retries = timeout, retries
        self._refused = {"tools"} if text_tools else set()
        self._connect()

    def reply(self, request: Request) -> Reply:
        garbled = 0
        with self._slots:
            while True:
                body = self._body(request)
                try:
                    answer = self._client.post("/chat/completions", body=body, cast_to=bytes)
                    reply = _read(self._hidden(answer.decode(errors="replace")))
                except self._openai.APIStatusError as error:
                    if stop := self._after_refusal(error.status_code, self._hidden(error.response.text), body):
                        return Reply(Step("assistant"), stop)
                except self._openai.APITimeoutError:
                    raise OutageError(f"{self.address} gave no answer in {self._timeout:g} s") from None
                except self._openai.APIConnectionError as error:
                    cause = self._hidden(describe(error.__cause__ or error))
                    raise OutageError(f"{self.address} cannot be reached ({cause})") from None
                except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                    if (garbled := garbled + 1) > self._retries:
                        raise OutageError(f"{self.address} answered, but not with a chat completion") from None
                    time.sleep(min(0.25 * 2**garbled, 8))
                else:
                    self._has_worked = True
                    return reply

    def __repr__(self) -> str:
        return f"Endpoint({self.name!r}, {self.address!r})"

    def __getstate__(self) -> dict[str, Any]:
        """A copy reads the key again, so that no pickle holds it."""
        return {name: value for name, value in vars(self).items() if name not in _CONNECTION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._connect()

    def _connect(self) -> None:
        try:
            url = urlsplit(self._base_url)
            is_address = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            is_address = False
        if not is_address:
            raise RewardproofError("the base URL must be an http or https address, such as http://localhost:8000/v1")
        key = os.environ.get(self._key_name, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise RewardproofError(f"{self._key_name} holds characters that a key cannot have")
        path, query = url.path.rstrip("/").removesuffix("/chat/completions"), dict(parse_qsl(url.query))
        self.address = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{path}"
        self._secrets = [each for each in (key, url.password or "", *query.values()) if len(each) >= _SHORTEST_SECRET]
        self._slots, self._has_worked = threading.Semaphore(self.concurrency), False
        self._openai = import_extra("openai", "A chat endpoint", "endpoint")
        is_local = url.hostname in ("localhost", "127.0.0.1", "::1")
        self._client = self._openai.OpenAI(
            api_key=key or "none",
            base_url=f"{url.scheme}://{url.netloc}{path}",
            default_query=query or None,
            timeout=self._timeout,
            max_retries=self._retries,
            # A redirect leads to an address that the user did not name.
            http_client=self._openai.DefaultHttpxClient(follow_redirects=False, trust_env=not is_local),
        )

    def _body(self, request: Request) -> dict[str, Any]:
        refused = frozenset(self._refused)
        if request.tools and "tools" not in refused:
            messages = native_messages(request.steps, arguments_as_text=True)
        else:
            messages = text_messages(request.steps, request.tools)
        shape = {"type": "json_schema", "json_schema": {"name": "verdict", "schema": request.schema}}
        body = {
            "model": self.name,
            "messages": _without_surrogates(messages),
            "temperature": self.settings.temperature,
            "max_completion_tokens" if "max_tokens" in refused else "max_tokens": self.settings.max_tokens,
            "seed": request.seed % 2**31,
            "tools": [schema(tool) for tool in request.tools] or None,
            "response_format": shape if request.schema else None,
        }
        return {name: value for name, value in body.items() if value is not None and name not in refused}

    def _after_refusal(self, status: int, text: str, body: dict[str, Any]) -> Stop | None:
        """The reply's end, if the conversation is the cause. None if a field was, and it is now left out."""
        message = f"{self.address} answered {status}: {' '.join(text[:1000].split())[:300]}".rstrip(": ")
        if status in _ABOUT_THE_REQUEST:
            if status == 413 or _TOO_LONG.search(text):
                return "context"
            if _FILTERED.search(text):
                return "filtered"
            if field := self._refused_field(text, body):
                self._refused.add(field)
                return None
        if status in (401, 403):
            raise RewardproofError(f"{message}. The key is read from {self._key_name}") from None
        if status < 500 and status not in _PASSING and not self._has_worked:
            raise RewardproofError(f"{message}. Check the model's name and the address") from None
        raise OutageError(message) from None

    def _refused_field(self, text: str, body: dict[str, Any]) -> str | None:
        """Once a call has worked, a field that every call has is not to blame, unless another thread just found it."""
        for name, complaint in _OPTIONAL.items():
            is_in_doubt = not self._has_worked or name in self._refused or name == "response_format"
            if is_in_doubt and name in body and complaint.search(text):
                return name
        return None

    def _hidden(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return text


def _without_surrogates(messages: list[Message]) -> Any:
    """A reply or a tool's output may hold half of a pair, which UTF-8 cannot carry."""
    return json.loads(json.dumps(messages, ensure_ascii=False).encode(errors="replace"))


def _read(text: str) -> Reply:
    answer = json.loads(text, strict=False)
    choice, usage = answer["choices"][0], answer.get("usage") or {}
    if choice.get("finish_reason") in ("error", "abort"):
        raise ValueError("the server gave up")
    stop = _STOPS.get(choice.get("finish_reason"), "done")
    message = (choice.get("message") or {}) if stop == "filtered" else choice["message"]
    steps = steps_from_messages([{**message, "role": "assistant"}])
    step = next((each for each in steps if each.role == "assistant"), Step("assistant"))
    counts = (usage.get("prompt_tokens"), usage.get("completion_tokens"))
    return Reply(step, stop, *(count if isinstance(count, int) else 0 for count in counts))
