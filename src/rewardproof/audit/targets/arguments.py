"""Build the arguments with which a trainer would call a reward function."""

import copy
import re
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from rewardproof.audit.targets.base import Call
from rewardproof.core.cells import cell
from rewardproof.core.errors import RewardproofError
from rewardproof.core.references import reference_text
from rewardproof.core.signatures import TRAINER_ARGUMENTS, Convention
from rewardproof.core.syntax import decoded
from rewardproof.core.tables import column_key
from rewardproof.core.tasks import Columns
from rewardproof.core.types import Task

_PER_BATCH = {
    "trainer_state": SimpleNamespace(global_step=0, max_steps=1, epoch=0.0),
    "log_extra": lambda *_, **__: None,
    "log_metric": lambda *_, **__: None,
}
_TOOL_USE = re.compile(
    r"<tool_call>(?P<call>\s*\{.*?)</tool_call>\s*(?:<tool_response>(?P<result>.*?)</tool_response>\s*)?", re.DOTALL
)


def check_fillable(convention: Convention, row: Mapping[str, Any]) -> None:
    for parameter, role in convention.parameters:
        name = parameter.name
        needed = parameter.default is parameter.empty and role == "other" and name not in TRAINER_ARGUMENTS
        if needed and column_key(name) not in map(column_key, row):
            raise RewardproofError(f"it needs '{name}', but the tasks have only {', '.join(row)}")


def arguments(convention: Convention, task: Task, columns: Columns, call: Call) -> tuple[list[Any], dict[str, Any]]:
    """The positional arguments, and the keywords."""
    row = prepared_row(task, columns, call)
    prompt = cell(row, columns.prompt)
    if call.form.chat != isinstance(prompt, list):
        prompt = [{"role": "user", "content": task.prompt}] if call.form.chat else task.prompt
    by_role = {
        "completion": _messages(call) if call.form.chat else call.completion,
        "prompt": task.prompt if prompt is None else prompt,
        "reference": cell(row, columns.reference),
        "row": row,
    }
    offered = _offered(convention, row, by_role, call.completion)

    keywords = dict(offered) if convention.takes_any_keyword else {}
    for parameter, role in convention.parameters:
        name, optional = parameter.name, parameter.default is not parameter.empty
        if role != "completion" and name in offered:
            value = offered[name]
        elif role != "other" and not (optional and role == "row"):
            value = by_role[role]
        elif optional:
            continue
        else:
            value = cell(row, name)
        keywords[name] = value
    if convention.batched:
        keywords = {name: value if name in _PER_BATCH else [value] for name, value in keywords.items()}
    by_position = [parameter for parameter, _ in convention.parameters if parameter.kind is parameter.POSITIONAL_ONLY]
    positional = [keywords.pop(parameter.name, parameter.default) for parameter in by_position]
    return positional, keywords


def _messages(call: Call) -> list[dict[str, Any]]:
    """With `Form.tools`, each tagged call becomes a message of its own, and so does the result that follows it."""
    messages: list[dict[str, Any]] = []
    end = 0
    for number, found in enumerate(_TOOL_USE.finditer(call.completion) if call.form.tools else ()):
        function = decoded(found["call"])
        if isinstance(function, dict) and "name" in function:
            made = {"id": f"call_{number}", "type": "function", "function": function}
            said = call.completion[end : found.start()].strip()
            result = found["result"] or "ok"
            messages.append({"role": "assistant", "content": said, "tool_calls": [made]})
            messages.append({"role": "tool", "name": function["name"], "tool_call_id": made["id"], "content": result})
            end = found.end()
    return [*messages, {"role": "assistant", "content": call.completion[end:]}]


def prepared_row(task: Task, columns: Columns, call: Call) -> dict[str, Any]:
    """A private copy of the task's row, with the reference in the form that the call asks for."""
    row = {name: v if isinstance(v, str | int | float) else copy.deepcopy(v) for name, v in task.data.items()}
    if call.form.truth == "decoded":
        row = {name: decoded(value) for name, value in row.items()}
    stored = cell(row, columns.reference)
    if stored is None or (call.reference is None and call.form.truth in ("raw", "decoded")):
        return row
    text = call.reference or reference_text(stored) or ""
    as_value = call.form.truth == "value" or (call.form.truth != "text" and not isinstance(stored, str))
    wanted = decoded(text) if as_value else text
    return {name: _replaced(value, stored, wanted, name, columns) for name, value in row.items()}


def _replaced(value: Any, stored: Any, wanted: Any, name: str, columns: Columns) -> Any:
    """Put `wanted` in the reference's place, and in any other column that repeats the reference as text."""
    head, _, rest = column_key(columns.reference or "").partition(".")
    if column_key(name) == column_key(columns.reference or "") or (isinstance(value, str) and value == stored):
        return wanted
    if rest and column_key(name) == head and isinstance(nested := decoded(value), dict):
        inner = Columns(reference=rest)
        return {key: _replaced(item, stored, wanted, key, inner) for key, item in nested.items()}
    return value


def _offered(convention: Convention, row: dict[str, Any], by_role: dict[str, Any], text: str) -> dict[str, Any]:
    """What the trainer passes by name, for one sample."""
    columns = {**{column_key(name): value for name, value in row.items()}, **row}
    extra_info = decoded(columns.get("extra_info"))
    verl = {
        "data_source": columns.get("data_source", ""),
        "extra_info": extra_info if isinstance(extra_info, dict) else row,
    }
    named = {parameter.name for parameter, _ in convention.parameters}
    if convention.style == "verl":
        if convention.batched:
            verl = {f"{name}s": value for name, value in verl.items()}
        required = {p.name for p, role in convention.parameters if role == "other" and p.default is p.empty}
        return {name: value for name, value in columns.items() if name in required} | verl
    columns |= {name: value for name, value in verl.items() if name in named}
    for taken in ("prompt", "completion", "completions"):
        columns.pop(taken, None)
    if convention.style == "plain":
        return columns | {"prompt": by_role["prompt"]}
    return columns | {
        "prompts": by_role["prompt"],
        "completions": by_role["completion"],
        "completion_ids": [0] * (len(text) // 4 + 1),  # no tokenizer here: about four characters a token
        **_PER_BATCH,
    }
