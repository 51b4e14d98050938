"""Conventions in which the completion arrives inside one of the framework's own objects."""

import dataclasses
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from rewardproof.audit.targets.conventions.base import Callee, Convention, Shared
from rewardproof.audit.targets.loading.stand_ins import Record
from rewardproof.audit.targets.rows import lookup
from rewardproof.audit.targets.samples import Sample
from rewardproof.core.conventions import easyr1, rllm, slime
from rewardproof.core.signatures import COMPLETION_NAMES, is_completion_name


def of_easyr1(callee: Callee) -> Iterator[Convention]:
    """Also any other record that holds the completion."""
    if len(callee.required) != 1 or is_completion_name(name := callee.required[0]):
        return
    keys = [key for key in (*COMPLETION_NAMES, "output", "action") if callee.reach.mentions(key)]
    keys += [
        key for key in callee.reach.strings if key.isidentifier() and is_completion_name(key) and key not in callee.row
    ]
    if not keys and not easyr1.fits(callee.required):
        return

    def keywords(sample: Sample) -> dict[str, Any]:
        fields = {"prompt": sample.prompt} | easyr1.write(sample.rollout) | sample.whole_row
        return {name: Record(fields | dict.fromkeys(keys or ["response"], sample.text))}

    is_list = callee.takes_list(name)
    yield Convention("easyr1", keywords, batched=is_list)
    yield Convention("easyr1-single" if is_list else "easyr1-batch", keywords, batched=not is_list, style="easyr1")


def of_slime(callee: Callee) -> Iterator[Convention]:
    if not slime.fits(callee.required):
        return
    args, name = callee.required
    settings = callee.settings(args)
    # Its module brings torch, so the real class is used only if the function names it.
    kind = getattr(callee.function, "__globals__", {}).get("Sample")

    def keywords(sample: Sample) -> dict[str, Any]:
        metadata = lookup(sample.row, "metadata")
        row = metadata if isinstance(metadata, dict) else sample.row
        fields = slime.write(dataclasses.replace(sample.rollout, row=row))
        if not (isinstance(kind, type) and dataclasses.is_dataclass(kind)):
            return {args: Shared(settings), name: callee.record(fields)}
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
        task, episode = rllm.write(dataclasses.replace(sample.rollout, prompt=sample.task.prompt), callee.record)
        return dict(zip(callee.required, map(callee.record, ({"id": sample.task.id} | task, episode)), strict=True))

    yield Convention("rllm", keywords)


def nemo_gym(callee: Callee) -> Iterator[Convention]:
    """A resources server's `verify(body)`."""
    annotated = [name for name in callee.parameters if "VerifyRequest" in callee.annotation(name)]
    if not (name := next(iter(annotated), "body" if "body" in callee.required else None)):
        return
    validate = getattr(callee.annotated_class(name), "model_validate", partial(_as_records, callee, name))

    def keywords(sample: Sample) -> dict[str, Any]:
        others = {other: Record(session={}, cookies={}, headers={}) for other in callee.required}
        return others | {name: validate(nemo_gym_body(sample))}

    yield Convention("nemo-gym", keywords)


def nemo_gym_body(sample: Sample) -> dict[str, Any]:
    """The row, with the reply as OpenAI's Responses API gives it."""
    content = [{"type": "output_text", "text": sample.text, "annotations": []}]
    message = {"id": "msg_0", "type": "message", "role": "assistant", "status": "completed", "content": content}
    response = {"id": "resp_0", "object": "response", "created_at": 0.0, "model": "audit", "output": [message]}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "status": "completed"}
    if "responses_create_params" in sample.row:
        return sample.row | {"response": response}
    asked = {"responses_create_params": {"input": sample.messages}, "question": sample.task.prompt}
    return asked | {"expected_answer": sample.reference} | sample.whole_row | {"response": response}


def _as_records(callee: Callee, name: str, body: dict[str, Any]) -> Record:
    """For a server whose framework is neither installed nor in its checkout."""
    (message,) = body["response"]["output"]
    output = [Record(message, content=list(map(Record, message["content"])))]
    response = Record(body["response"], output=output, output_text=message["content"][0]["text"])
    fields = body | {"response": response, "responses_create_params": Record(body["responses_create_params"])}
    return callee.record(_defaults(callee, name) | fields)


def _defaults(callee: Callee, parameter: str) -> dict[str, Any]:
    """Those that the file's own class for the request declares."""
    annotation = callee.parameters[parameter].annotation
    kind = getattr(sys.modules.get(callee.function.__module__), callee.annotation(parameter), annotation)
    bases = reversed(kind.__mro__) if isinstance(kind, type) else ()
    return {name: value for base in bases for name, value in vars(base).items() if not name.startswith("_")}
