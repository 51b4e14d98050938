"""What is sent to prove who is asking, and how it is kept out of everything else."""

import json
import os
from base64 import b64encode
from collections.abc import Iterator
from urllib.parse import SplitResult, parse_qsl, quote, quote_plus, unquote

from rewardproof.core.errors import RewardproofError

_OPENAI_KEY = "OPENAI_API_KEY"
_OPENAI_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_SHORTEST_IN_A_MESSAGE = 4
_SHORTEST_IN_A_REPLY = 8
"""A shorter key is a stand-in such as `EMPTY`, and a reply that holds that word must stay as it is."""


class Credentials:
    """The key in the variable that the user named, or a password in the URL. OpenAI's variables go to OpenAI alone."""

    def __init__(self, url: SplitResult, key_name: str | None) -> None:
        is_openai = url.scheme == "https" and f".{url.hostname}".endswith(".api.openai.com")
        self._key_name = key_name or (_OPENAI_KEY if is_openai else None)
        key = _variable(self._key_name) if self._key_name else ""
        if key_name and not key:
            raise RewardproofError("the environment variable that should hold the key is not set; give its name")
        named = _OPENAI_HEADERS if is_openai else {}
        self.headers = {header: value for header, name in named.items() if (value := _variable(name))}
        secrets = [key, *(value for name, value in parse_qsl(url.query) if name != "api-version")]
        if url.username or url.password:
            user, password = unquote(url.username or ""), unquote(url.password or "")
            token = b64encode(f"{user}:{password}".encode()).decode()
            self.headers["Authorization"] = f"Basic {token}"
            secrets += [password or user, token]
        elif key:
            self.headers["Authorization"] = f"Bearer {key}"
        self._secrets = sorted(secrets, key=len, reverse=True)

    @property
    def advice(self) -> str:
        """For a server that does not let us in."""
        if self._key_name:
            return f"The key is read from {self._key_name}"
        return "No key was sent: name the variable that holds it with --api-key-env, or api_key_env in Python"

    def out_of_message(self, text: str) -> str:
        return self._hidden(text, _SHORTEST_IN_A_MESSAGE)

    def out_of_reply(self, text: str) -> str:
        return self._hidden(text, _SHORTEST_IN_A_REPLY)

    def _hidden(self, text: str, shortest: int) -> str:
        for secret in self._secrets:
            for spelling in _spellings(secret) if len(secret) >= shortest else ():
                text = text.replace(spelling, "[hidden]")
        return text


def _variable(name: str) -> str:
    value = os.environ.get(name, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise RewardproofError(f"{name} holds characters that a header cannot have")
    return value


def _spellings(secret: str) -> Iterator[str]:
    """As a server may quote it: in JSON, as it is, or in a URL."""
    yield from (json.dumps(secret, ensure_ascii=False)[1:-1], secret, quote(secret), quote_plus(secret))
