"""Conventions in which the completion arrives inside one of the framework's own objects."""

import dataclasses
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from rewardproof.audit.targets import arguments
from rewardproof.audit.targets.asked import is_conversation, is_holder, is_reply, value_of
from rewardproof.audit.targets.conventions.base import Callee, Convention, Lists, Shared
from rewardproof.audit.targets.loading.stand_ins import StandIn, StandInRecord
from rewardproof.audit.targets.rows import lookup
from rewardproof.audit.targets.samples import Sample
from rewardproof.core.cells import whole_text
from rewardproof.core.conventions import easyr1, rllm, slime
from rewardproof.core.signatures import role_of


def of_easyr1(callee: Callee) -> Iterator[Convention]:
    if easyr1.fits(callee.required):
        yield from (replace(each, style="easyr1") for each in by_use(callee))


def by_use(callee: Callee) -> Iterator[Convention]:
    """For any other trainer: each argument is what its name says, or else a record with all that is asked of it."""
    optional = [name for name, each in callee.parameters.items() if each.default is None or each.default == {}]
    names = [*callee.required, *optional, *arguments.keyword_reads(callee.function)]
    holders = [name for name in names if is_reply(name)] or names
    guessed = {name: values[0] for name in names if name not in optional and (values := _setting(name, callee))}
    settings = callee.settings if any(map(arguments.CONFIG.search, names)) else None

    def argument(name: str, sample: Sample, lists: Lists) -> Any:
        value = value_of(name, sample, name in holders)
        if value is None and (name in guessed or arguments.CONFIG.search(name)):
            return Shared(guessed.get(name, settings))
        is_unknown = value is None and name in callee.required
        if is_unknown or callee.is_record(name, value, sample) or (is_holder(name) and isinstance(value, dict)):
            value = callee.record(sample, value if isinstance(value, dict) else None, name in holders, lists)
            return Shared(value) if lists == "all" else value
        return Shared(value) if isinstance(value, StandIn) else callee.as_annotated(name, value)

    def keywords(lists: Lists, sample: Sample) -> dict[str, Any]:
        columns = sample.row if callee.takes_any_keyword else {}
        return columns | {name: each for name in names if (each := argument(name, sample, lists)) is not None}

    if not (
        guessed or names[len(callee.required) + len(optional) :] or any(map(partial(_may_be_record, callee), names))
    ):
        return  # its signature says it all
    by_position = tuple(each for each in callee.parameters.values() if each.kind is each.POSITIONAL_ONLY)
    is_list = any(name in callee.parameters and callee.takes_list(name) for name in holders)
    ways: list[tuple[str, bool, Lists]] = [
        ("records", is_list, "plural"),
        ("rebatched", not is_list, "plural"),
        ("columns", is_list, "all"),
    ]
    if any(each.endswith("s") and is_reply(each) for each in (*callee.reach.strings, *callee.reach.attributes)):
        ways.append(("singular", is_list, "none"))  # a sample that was cut from a batch keeps the batch's names
    for name, batched, lists in ways:
        yield Convention(name, partial(keywords, lists), batched, "records", by_position=by_position, guessed=guessed)


def _may_be_record(callee: Callee, name: str) -> bool:
    is_unknown = name in callee.required and role_of(name) == "other" and lookup(callee.row, name) is None
    if name in callee.parameters and re.fullmatch(r"(?:<class ')?(?:bool|int|float|str)\W*", callee.annotation(name)):
        return False
    return name in callee.opened or is_holder(name) or is_conversation(name) or (is_unknown and not is_reply(name))


def _setting(name: str, callee: Callee) -> list[Any]:
    is_unknown = lookup(callee.row, name) is None and name not in callee.opened and not is_reply(name)
    return callee.likely_values(name) if is_unknown and arguments.is_setting(name) else []


def of_slime(callee: Callee) -> Iterator[Convention]:
    if not slime.fits(callee.required):
        return
    args, name = callee.required
    settings = callee.settings
    # Its module brings torch, so the real class is used only if the function names it.
    kind = getattr(callee.function, "__globals__", {}).get("Sample")

    def keywords(sample: Sample) -> dict[str, Any]:
        metadata = lookup(sample.row, "metadata")
        row = metadata if isinstance(metadata, dict) else sample.row
        fields = slime.write(replace(sample.rollout, row=row))
        if not (isinstance(kind, type) and dataclasses.is_dataclass(kind)):
            return {args: Shared(settings), name: callee.record(sample, fields, holds_reply=True)}
        fields["status"] = getattr(getattr(kind, "Status", None), "COMPLETED", None)
        known = {each.name for each in dataclasses.fields(kind)}
        return {args: Shared(settings), name: kind(**{key: value for key, value in fields.items() if key in known})}

    is_list = callee.takes_list(name)
    yield Convention("slime", keywords, batched=is_list)
    yield Convention("slime-single" if is_list else "slime-batch", keywords, batched=not is_list, style="slime")


def of_rllm(callee: Callee) -> Iterator[Convention]:
    """Its `(task_info, action)` is called by its signature."""
    if not rllm.fits(callee.required) or callee.required[1] == "action":
        return

    def keywords(sample: Sample) -> dict[str, Any]:
        record = partial(callee.record, sample)
        task, episode = rllm.write(replace(sample.rollout, prompt=sample.task.prompt), record)
        return dict(zip(callee.required, (record({"id": sample.task.id} | task), record(episode, True)), strict=True))

    yield Convention("rllm", keywords)


def nemo_gym(callee: Callee) -> Iterator[Convention]:
    """A resources server's `verify(body)`."""
    annotated = [name for name in callee.parameters if "VerifyRequest" in callee.annotation(name)]
    if not (name := next(iter(annotated), "body" if "body" in callee.required else None)):
        return
    validate = getattr(callee.annotated_class(name), "model_validate", None)

    def keywords(sample: Sample) -> dict[str, Any]:
        others = {other: StandInRecord(session={}, cookies={}, headers={}) for other in callee.required}
        return others | {name: validate(nemo_gym_body(sample)) if validate else _as_records(callee, name, sample)}

    yield Convention("nemo-gym", keywords)


def nemo_gym_body(sample: Sample) -> dict[str, Any]:
    """The row, with the reply as OpenAI's Responses API gives it."""
    output = [item for number, each in enumerate(sample.replies(True)) for item in _response_items(number, each)]
    response = {
        "id": "resp_0",
        "object": "response",
        "created_at": 0.0,
        "model": "audit",
        "output": output or [_message("")],
    }
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "status": "completed"}
    if "responses_create_params" in sample.row:
        return sample.row | {"response": response}
    asked = {"responses_create_params": {"input": sample.messages}, "question": sample.task.prompt}
    return asked | {"expected_answer": sample.reference} | sample.whole_row | {"response": response}


def _response_items(number: int, message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The model's server has parsed its calls. Their results are left out, as where one step is scored."""
    if message["role"] == "assistant" and message["content"]:
        yield _message(message["content"]) | {"id": f"msg_{number}"}
    for call in message.get("tool_calls", ()):
        name, arguments = str(call["function"]["name"]), whole_text(call["function"].get("arguments", {}))
        yield {"type": "function_call", "call_id": call["id"], "name": name, "arguments": arguments}


def _message(text: str) -> dict[str, Any]:
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"id": "msg_0", "type": "message", "role": "assistant", "status": "completed", "content": content}


def _as_records(callee: Callee, name: str, sample: Sample) -> StandInRecord:
    """For a server whose framework is neither installed nor in its checkout."""
    body = nemo_gym_body(sample)
    output = [
        StandInRecord(each, content=[*map(StandInRecord, each.get("content", ()))])
        for each in body["response"]["output"]
    ]
    text = "".join(part["text"] for each in output for part in each["content"])
    response = StandInRecord(body["response"], output=output, output_text=text)
    fields = body | {"response": response, "responses_create_params": StandInRecord(body["responses_create_params"])}
    return callee.record(sample, _defaults(callee, name) | fields)


def _defaults(callee: Callee, parameter: str) -> dict[str, Any]:
    """Those that the file's own class for the request declares."""
    annotation = callee.parameters[parameter].annotation
    kind = getattr(sys.modules.get(callee.function.__module__), callee.annotation(parameter), annotation)
    bases = reversed(kind.__mro__) if isinstance(kind, type) else ()
    return {name: value for base in bases for name, value in vars(base).items() if not name.startswith("_")}


ADAPTERS = (nemo_gym, of_slime, of_rllm, of_easyr1)
