"""The flags that choose a model, shared by every command that can use one."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from rewardproof.cli.common import tell
from rewardproof.cli.groups import given_only
from rewardproof.core.errors import RewardproofError

if TYPE_CHECKING:
    from rewardproof.models.model import Model

BaseUrl = Annotated[str | None, Option(metavar="URL", help="An OpenAI-compatible endpoint. There is no default.")]
KeyName = Annotated[
    str | None,
    Option(metavar="NAME", help="The variable that holds the key. [default: none; OPENAI_API_KEY for api.openai.com]"),
]
Checkpoint = Annotated[
    str | None,
    Option(metavar="LABEL", help="Your name for the weights being served. What is saved under it is reused unchecked."),
]
Concurrency = Annotated[int | None, Option(metavar="N", help="Calls at once, or a local model's batch size.")]
Timeout = Annotated[
    float | None, Option(metavar="SECONDS", help="How long a call to the endpoint may take. [default: 600]")
]
Retries = Annotated[int | None, Option(metavar="N", help="How often a failed call is tried again. [default: 4]")]
Temperature = Annotated[float | None, Option(metavar="T", help="The sampling temperature. [default: 1]")]
MaxTokens = Annotated[int | None, Option(metavar="N", help="The longest reply. [default: 4096, or 1024 if local]")]
MaxTurns = Annotated[int | None, Option(metavar="N", help="The most replies in an episode. [default: 50]")]


@dataclass(frozen=True)
class ModelFlags:
    model: Annotated[
        str | None,
        Option("--model", metavar="NAME", help="A model at --base-url; without that, a checkpoint folder or hub name."),
    ] = None
    base_url: BaseUrl = None
    api_key_env: KeyName = None
    max_tokens: MaxTokens = None
    concurrency: Concurrency = None
    timeout: Timeout = None
    retries: Retries = None
    checkpoint: Checkpoint = None

    def open(self, **sampling: Any) -> "Model | None":
        """None if no model was named."""
        from rewardproof.models import Endpoint, LocalModel

        if not self.model:
            if self.base_url:
                raise RewardproofError("--base-url needs --model, the name that the endpoint knows the model by")
            return None
        settings = given_only(max_tokens=self.max_tokens, concurrency=self.concurrency, **sampling)
        calling = given_only(
            api_key_env=self.api_key_env, timeout=self.timeout, retries=self.retries, checkpoint=self.checkpoint
        )
        if self.base_url is not None:
            endpoint = Endpoint(self.model, self.base_url, **settings, **calling)
            if _is_closed_here(endpoint.address):
                tell(f"warning: nothing is listening at {endpoint.address}; start the server, or check --base-url")
            return endpoint
        if misplaced := next(iter(calling), None):
            raise RewardproofError(f"--{misplaced.replace('_', '-')} is for an endpoint, and needs --base-url")
        if "/" not in self.model and not Path(self.model).exists():
            raise RewardproofError(
                f"there is no folder '{self.model}'; for a model behind an endpoint, give --base-url too"
            )
        return LocalModel(self.model, **settings)

    def open_judge(self) -> "Model | None":
        return self.open(temperature=0.0)


def _is_closed_here(address: str) -> bool:
    """No error, since saved answers may do. Another machine is not tried, since it may be behind a proxy."""
    import socket
    from urllib.parse import urlsplit

    from rewardproof.models.transport import is_this_machine

    url = urlsplit(address)
    if is_this_machine(url.hostname or "") and url.port:
        try:
            socket.create_connection((url.hostname, url.port), timeout=1).close()
        except OSError as error:
            return isinstance(error, ConnectionRefusedError)
    return False
