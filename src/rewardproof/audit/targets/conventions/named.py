"""Conventions in which the completion, the reference and each column are arguments of their own."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, product
from typing import Any

from rewardproof.audit.targets import arguments
from rewardproof.audit.targets.asked import PROMPT, is_holder, value_of
from rewardproof.audit.targets.conventions.base import PER_BATCH, Callee, Convention, Shared
from rewardproof.audit.targets.loading.stand_ins import StandIn, stand_in
from rewardproof.audit.targets.rows import lookup
from rewardproof.audit.targets.samples import Sample
from rewardproof.core import signatures
from rewardproof.core.conventions import areal, openrlhf, swift
from rewardproof.core.signatures import TRAINER_ARGUMENTS, Role, is_completion_name, recognise
from rewardproof.core.syntax import decoded
from rewardproof.core.tables import column_key

_MOST_SETTINGS = 4


def of_openrlhf(callee: Callee) -> Iterator[Convention]:
    if not openrlhf.fits(callee.parameters):
        return
    others = [name for name in callee.parameters if name not in ("queries", "prompts")]
    labels = [name for name in others if name in callee.required or signatures.role_of(name) == "reference"]
    logs = {name: Shared(callee.likely_values(name)[0]) for name in others if arguments.is_log(name)}

    def keywords(sample: Sample) -> dict[str, Any]:
        given = openrlhf.write(replace(sample.rollout, prompt=sample.rendered_prompt))
        label = given.pop("labels")
        cells = {name: lookup(sample.row, name) for name in labels[1:]} | dict.fromkeys(labels[:1], label)
        return {name: text for name, text in given.items() if name in callee.parameters} | cells | logs

    yield Convention("openrlhf", keywords, batched=True, may_join="always")


def of_areal(callee: Callee) -> Iterator[Convention]:
    if areal.fits(callee.parameters):
        signature = replace(_signature(callee), style="plain", batched=False)
        yield replace(_convention("areal", signature, callee), style="areal", may_chat=False)


def by_signature(callee: Callee) -> Iterator[Convention]:
    """TRL, ms-swift, verl, open-instruct, rLLM's `(task_info, action)`, and any function of a reply and a reference."""
    signature = _signature(callee)
    roles = {role: parameter.name for parameter, role in reversed(signature.parameters)}
    completion = roles.get("completion", "")
    # Given text, a function of lists would run through its letters, and might even tell right from wrong.
    if not signature.batched and completion.endswith("s") and callee.takes_list(completion):
        signature = _rebatched(signature)
    yield _convention("signature", signature, callee)
    for number, settings in enumerate(_settings(signature, callee)[1:], 2):
        yield _convention(f"settings-{number}", signature, callee, settings)
    if signatures.role_of(roles.get("reference", "answer")) == "other" and any(map(callee.reach.mentions, callee.row)):
        as_row = tuple((each, "row" if role == "reference" else role) for each, role in signature.parameters)
        yield _convention("row", replace(signature, parameters=as_row), callee)
    if not completion:
        return
    is_verl = signature.style == "verl"
    if completion != "completions" and not is_verl and (signature.batched or callee.takes_list(completion)):
        yield _convention("batch" if not signature.batched else "single", _rebatched(signature), callee)
    if completion != "completions" and not is_verl and callee.takes_list(completion):
        single = _convention("turns", _rebatched(signature) if signature.batched else signature, callee)
        yield replace(single, keywords=partial(_in_turns, single, completion), may_chat=False, may_join=False)
    if "reference" in roles and not is_completion_name(completion) and roles["reference"] not in callee.row:
        other: dict[str, Role] = {completion: "reference", roles["reference"]: "completion"}
        parameters = tuple((each, other.get(each.name, role)) for each, role in signature.parameters)
        if signatures.role_of(roles["reference"]) == "other":  # only their order told them apart
            yield _convention("swapped", replace(signature, parameters=parameters), callee)


def _in_turns(single: Convention, completion: str, sample: Sample) -> dict[str, Any]:
    """The completion as a list of the model's turns, of which there is one."""
    return single.keywords(sample) | {completion: [sample.text]}


def _rebatched(signature: signatures.CallSignature) -> signatures.CallSignature:
    return replace(signature, style="plain", batched=not signature.batched)


def _signature(callee: Callee) -> signatures.CallSignature:
    """A setting is not the reference, whatever its place."""
    signature = recognise(callee.function, callee.row)
    misread = [p for p, role in signature.parameters if role == "reference" and _is_no_reference(p.name, callee)]
    misread = [each for each in misread if signatures.role_of(each.name) != "reference"]
    return replace(signature, parameters=tuple((p, "other" if p in misread else r) for p, r in signature.parameters))


def _is_switch(name: str, callee: Callee) -> bool:
    return callee.annotation(name) in ("bool", repr(bool))


def _is_no_reference(name: str, callee: Callee) -> bool:
    is_switch = name in callee.parameters and _is_switch(name, callee)
    return (
        is_switch
        or lookup(callee.row, name) is not None
        or arguments.is_setting(name)
        or bool(arguments.CONFIG.search(name) or PROMPT.fullmatch(name.removesuffix("s")))
    )


def _settings(signature: signatures.CallSignature, callee: Callee) -> list[dict[str, Any]]:
    """Ways to fill the required arguments that neither the trainer nor the row gives, the likeliest first."""
    choices = {}
    for name in (p.name for p, role in signature.parameters if role == "other" and p.default is p.empty):
        if not _can_fill(name, callee):
            absent = stand_in(f"'{name}'", f"the tasks have only {', '.join(callee.row)}")
            values = [True, False] if _is_switch(name, callee) else callee.likely_values(name)
            choices[name] = values or [None if arguments.is_setting(name) else absent]
    return [dict(zip(choices, each, strict=True)) for each in islice(product(*choices.values()), _MOST_SETTINGS)]


def _convention(
    name: str, signature: signatures.CallSignature, callee: Callee, settings: dict[str, Any] | None = None
) -> Convention:
    settings = settings or _settings(signature, callee)[0]
    return Convention(
        name,
        partial(_keywords, signature, callee, settings),
        signature.batched,
        signature.style,
        may_chat=signature.style != "verl",
        may_join=signature.style != "trl",
        references=tuple(each.name for each, role in signature.parameters if role == "reference"),
        by_position=tuple(each for each, _ in signature.parameters if each.kind is each.POSITIONAL_ONLY),
        guessed={key: value for key, value in settings.items() if not isinstance(value, StandIn)},
    )


def _can_fill(name: str, callee: Callee) -> bool:
    return (
        column_key(name) in (*TRAINER_ARGUMENTS, *map(column_key, callee.row))
        or lookup(callee.row, name) is not None
        or _other(name, callee, callee.first) is not None
    )


def _keywords(
    signature: signatures.CallSignature, callee: Callee, settings: dict[str, Any], sample: Sample
) -> dict[str, Any]:
    offered = _offered(signature, sample)
    keywords = dict(offered) if signature.takes_any_keyword else {}
    for parameter, role in signature.parameters:
        name, is_optional = parameter.name, parameter.default is not parameter.empty
        if role != "completion" and name in offered:
            keywords[name] = offered[name]
        elif role == "row" and not is_optional:
            keywords[name] = callee.record(sample) if _reads_attributes(callee) else sample.whole_row
        elif role in ("completion", "prompt", "reference"):
            keywords[name] = getattr(sample, role)
        elif name in settings:
            is_column = isinstance(settings[name], StandIn)  # which a batch may run through without using
            keywords[name] = settings[name] if is_column else Shared(settings[name])
        elif not is_optional:
            keywords[name] = _other(name, callee, sample)
        elif isinstance(parameter.default, str) and arguments.is_log(name):
            keywords[name] = Shared(callee.likely_values(name)[0])
        elif parameter.default is None and PROMPT.fullmatch(name):
            keywords[name] = value_of(name, sample)
        elif parameter.default is None and signature.style != "verl" and lookup(callee.row, name) is not None:
            keywords[name] = lookup(sample.row, name)
    return keywords


def _reads_attributes(callee: Callee) -> bool:
    by_name = "getattr" in getattr(getattr(callee.function, "__code__", None), "co_names", ())
    return not callee.reach.attributes.isdisjoint(callee.row) or (
        by_name and any(map(callee.reach.mentions, callee.row))
    )


def _other(name: str, callee: Callee, sample: Sample) -> Any:
    """A required argument that is no column of the row, under that name."""
    value = value_of(name, sample) if lookup(callee.row, name) is None else lookup(sample.row, name)
    if value is None and arguments.CONFIG.search(name):
        return Shared(callee.settings)
    if value is None and is_holder(name):
        return callee.record(sample)
    return Shared(value) if isinstance(value, StandIn) or name.endswith("step") else callee.as_annotated(name, value)


def _offered(signature: signatures.CallSignature, sample: Sample) -> dict[str, Any]:
    """What the trainer passes by name, for one sample."""
    row = sample.whole_row if signature.takes_any_keyword else sample.row
    columns = {**{column_key(name): value for name, value in row.items()}, **row}
    extra_info = decoded(columns.get("extra_info"))
    verl = {
        "data_source": columns.get("data_source", ""),
        "extra_info": extra_info if isinstance(extra_info, dict) else sample.row,
    }
    if signature.style == "verl":
        if signature.batched:
            verl = {f"{name}s": value for name, value in verl.items()}
        required = {p.name for p, role in signature.parameters if role == "other" and p.default is p.empty}
        return {name: value for name, value in columns.items() if name in required} | verl
    named = {parameter.name for parameter, _ in signature.parameters}
    columns |= {name: value for name, value in verl.items() if name in named}
    for taken in ("prompt", "completion", "completions"):
        columns.pop(taken, None)
    if signature.style == "plain":
        return columns | {"prompt": sample.prompt}
    trl = {"prompts": sample.prompt, "completions": sample.completion, "completion_ids": sample.token_ids}
    if any(name in sample.layout.words for name in swift.FIELDS):
        trl |= {name: value for name, value in swift.write(sample.rollout).items() if name in sample.layout.words}
    return columns | trl | PER_BATCH


ADAPTERS = (of_openrlhf, of_areal)
