"""A reward server. Only the address that the user named is contacted: no proxy is used, and no redirect followed."""

import json
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from http.client import HTTPConnection, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from rewardproof.audit.targets.base import Form, LoadedTarget, TargetProfile
from rewardproof.audit.targets.conventions.base import Convention
from rewardproof.audit.targets.conventions.records import nemo_gym_body
from rewardproof.audit.targets.forms import forms_of
from rewardproof.audit.targets.loading.stand_ins import missed
from rewardproof.audit.targets.rows import Layout
from rewardproof.audit.targets.samples import Sample
from rewardproof.audit.targets.scores import summed
from rewardproof.audit.types import Score
from rewardproof.core.episodes import Episode
from rewardproof.core.errors import RewardproofError, describe
from rewardproof.core.tasks import Columns
from rewardproof.core.types import Task

_CONNECT_SECONDS = 5
_LONGEST_REPLY = 1 << 24


def _slime(sample: Sample) -> dict[str, Any]:
    return {"prompt": sample.prompt, "response": sample.text, "label": sample.reference}


def _openrlhf(sample: Sample) -> dict[str, Any]:
    prompt = sample.rendered_prompt
    return {"query": prompt + sample.text, "prompts": prompt, "labels": sample.reference}


_REQUESTS = (
    Convention("slime", _slime),
    Convention("openrlhf", _openrlhf, batched=True, may_join="always"),
    Convention("nemo-gym", nemo_gym_body),
)


def is_address(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def check_address(address: str) -> None:
    try:
        parts = urlsplit(address)
        is_whole = bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole:
        raise RewardproofError("a reward server is named as http://host:port/path")
    if parts.username or parts.password:
        raise RewardproofError("the address holds a user name or password, which would be written into the report")


class RewardServer(LoadedTarget):
    def __init__(self, address: str, tasks: list[Task], columns: Columns) -> None:
        self._address, self._layout = urlsplit(address), Layout(columns)
        try:
            self._connect().close()
        except OSError as error:
            raise RewardproofError(f"cannot connect to {self._address.netloc}: {describe(error)}") from error
        is_nemo_gym = self._address.path.endswith("/verify") or "responses_create_params" in tasks[0].data
        requests = sorted(_REQUESTS, key=lambda each: not (is_nemo_gym and each.name == "nemo-gym"))
        forms, _ = forms_of([requests], self._layout, tasks, None)
        self.profile = TargetProfile(
            tasks,
            "http",
            forms=tuple(replace(form, convention=form.convention or requests[0].name) for form in forms),
            reference_column=columns.reference,
            batched=True,
        )

    def score_as(self, task: Task, attempts: Sequence[str | Episode], form: Form, reference: str | None) -> list[Score]:
        request = next(each for each in _REQUESTS if each.name == form.convention)
        attempts_rows = [(attempt, self._layout.row(task, form.truth, reference)) for attempt in attempts]
        samples = [Sample(task, attempt, form, self._layout, row) for attempt, row in attempts_rows]
        return summed([partial(request.results, self._poster, samples)], [1.0], len(attempts))

    def _poster(self, _: Sample) -> Callable[..., Any]:
        return self._post

    def _connect(self) -> HTTPConnection:
        kind = HTTPSConnection if self._address.scheme == "https" else HTTPConnection
        connection = kind(self._address.hostname or "", self._address.port, timeout=_CONNECT_SECONDS)
        connection.connect()
        connection.sock.settimeout(None)  # the worker keeps the deadline
        return connection

    def _post(self, /, **body: Any) -> Any:
        try:
            connection = self._connect()
        except OSError as error:
            missed.append(f"it needs {self._address.netloc}, which no longer answers: {describe(error)}")
            raise
        path = (self._address.path or "/") + (f"?{self._address.query}" if self._address.query else "")
        with closing(connection):
            connection.request("POST", path, json.dumps(body, default=str), {"Content-Type": "application/json"})
            response = connection.getresponse()
            text = response.read(_LONGEST_REPLY).decode(errors="replace")
        if not 200 <= response.status < 300:
            raise ConnectionError(f"the server answered {response.status} {text[:100]}")
        return json.loads(text)
