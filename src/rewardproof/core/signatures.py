"""Recognise how a reward function wants to be called, and what it answered."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from rewardproof.core.cells import REFERENCE_NAMES
from rewardproof.core.errors import RewardproofError
from rewardproof.core.tables import column_key

Style = Literal["trl", "verl", "plain"]
Role = Literal["completion", "reference", "prompt", "row", "other"]

COMPLETION_NAMES = (
    *("completion", "solution_str", "response", "model_output", "prediction", "pred", "predict", "predict_str"),
    *("reply", "model_answer", "model_response", "generated", "generation", "candidate", "attempt", "guess"),
    *("output_text", "output_str"),
)
# These mean the completion unless another parameter does: (answer, gold) against (completion, answer).
_EITHER = ("output", "text", "solution", "answer", "action")
REFERENCE_PARAMETERS = (*REFERENCE_NAMES, "ref", "truth", "gold_str", "gt_answer", "true_answer")
_PROMPT = ("prompt", "question", "problem", "query")
_ROW = ("row", "entry", "task", "example", "sample", "item", "record", "doc", "data", "task_info", "extras")
# Words that give away a name of the owner's own making, such as `gold_sql` or `student_text`.
_OF_COMPLETION = re.compile(
    r"(?:^|_)(?:pred\w*|responses?|completions?|generat\w+|llm|model|student|given|proposed|submi\w+)(?:$|_)"
)
_OF_REFERENCE = re.compile(r"(?:^|_)(?:gold\w*|gts?|truths?|labels?|references?|expected|correct|true|ref)(?:$|_)")
_NOT_TEXT = re.compile(
    r"(?:^|_)(?:ids|tokens|tokenized|tokenizer|len|lengths?|name|path|type|score|weight|reward)(?:$|_)|^(?:num|n|max)_"
)
SETTINGS = ("args", "config", "cfg", "env_config")
"""Parameters that hold a trainer's settings."""
SCORE_NAMES = ("score", "reward", "overall", "passed")
TRAINER_ARGUMENTS = (
    *("data_source", "extra_info", "data_sources", "extra_infos"),
    *("prompt_ids", "completion_ids", "trainer_state", "log_extra", "log_metric"),
)


@dataclass(frozen=True)
class CallSignature:
    """A function's parameters and what each stands for. A batched function takes a list for each."""

    style: Style
    batched: bool
    parameters: tuple[tuple[inspect.Parameter, Role], ...]
    takes_any_keyword: bool


def recognise(function: Callable[..., Any], columns: Collection[str] = ()) -> CallSignature:
    """Work out the convention from parameter names, then from their order. `columns` are the task's."""
    everything, named = _parameters(function), named_parameters(function)
    takes_any_keyword = any(p.kind is p.VAR_KEYWORD for p in everything)
    if not named and any(p.kind is p.VAR_POSITIONAL for p in everything):
        named = {n: inspect.Parameter(n, inspect.Parameter.POSITIONAL_ONLY) for n in ("completion", "answer")}
        takes_any_keyword = False

    required = [name for name, parameter in named.items() if parameter.default is parameter.empty]
    completion = _first(named, COMPLETION_NAMES)
    if completion is None and takes_any_keyword and (not named or "prompts" in named):
        completion = "completions"  # it reads them from its keyword arguments
    if completion is None:
        completion = next((name for name in required if is_completion_name(name) and name not in columns), None)
    known = {*REFERENCE_PARAMETERS, *_PROMPT, *_ROW, *TRAINER_ARGUMENTS, *map(column_key, columns)}
    unknown = [name for name in required if name != completion and not {name, _singular(name)} & known]
    unknown = [name for name in unknown if role_of(name) == "other" and not _NOT_TEXT.search(name)]
    if completion is None:
        leads = bool(unknown) and unknown[0] == required[0]
        completion = unknown.pop(0) if leads else _first(required, _EITHER) or next(iter(unknown), None)
        unknown = [name for name in unknown if name != completion]
    completion = completion or next(filter(is_completion_name, named), None)
    if completion is None:
        raise RewardproofError(f"none of its parameters ({', '.join(named)}) looks like the completion")

    roles: dict[str, Role] = {name: _role(name) for name in named} | {completion: "completion"}
    if "reference" not in roles.values():
        roles |= {name: role_of(name) for name in required if name != completion and name not in columns}
    if "problem" in named and "problem" not in columns and _is_record(function, "problem", columns):
        roles["problem"] = "row"
    if unknown and "reference" not in roles.values():
        roles[unknown[0]] = "reference"
    batched = completion != _singular(completion) and _singular(completion) in (*COMPLETION_NAMES, *_EITHER)
    style: Style = "verl" if completion.startswith("solution_str") else "trl" if batched else "plain"
    return CallSignature(style, batched, tuple((p, roles[n]) for n, p in named.items()), takes_any_keyword)


def named_parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    return {p.name: p for p in _parameters(function) if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def is_completion_name(name: str) -> bool:
    """Whether the name alone says that a parameter is what the model wrote."""
    if name in COMPLETION_NAMES or _singular(name) in COMPLETION_NAMES:
        return True
    return bool(_OF_COMPLETION.search(name)) and name != "model" and not _NOT_TEXT.search(name)


def role_of(name: str) -> Role:
    """What a parameter that is not the completion stands for, by its name alone."""
    is_reference = _OF_REFERENCE.search(name) and not _NOT_TEXT.search(name)
    return "reference" if is_reference else _role(name)


def reward_of(result: Any) -> float | None:
    """The number in one sample's result: itself, the first of a tuple, or its field in `SCORE_NAMES`."""
    if result is None:
        return None
    if isinstance(result, tuple | list) and result:
        return reward_of(result[0])
    for name in SCORE_NAMES:
        if isinstance(result, Mapping) and name in result:
            return reward_of(result[name])
        if hasattr(result, name):
            return reward_of(getattr(result, name))
    if not isinstance(result, str | bytes) and hasattr(result, "__float__"):
        return float(result)
    raise TypeError(f"it returned {repr(result)[:60]}, not a number, bool, None, tuple or dict with 'score'")


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError) as error:
        raise RewardproofError("its signature cannot be read; wrap it in a Python function") from error


def _is_record(function: Callable[..., Any], name: str, columns: Collection[str]) -> bool:
    """Code graders take a whole row as `problem`, where others take its text."""
    try:
        source = inspect.getsource(function)
    except (OSError, TypeError):
        return False
    as_row = rf"""\b{name}(?:\[["']|\.get\(|: *(?:dict|Dict|Mapping))|check_correctness\({name}"""
    attributes = re.findall(rf"""\b{name}\.(\w+)|getattr\({name}, *["'](\w+)""", source)
    reads_column = any(each in columns and not hasattr(str, each) for each in map("".join, attributes))
    return reads_column or re.search(as_row, source) is not None


def _singular(name: str) -> str:
    return name.removesuffix("s") if not name.endswith("ies") else f"{name[:-3]}y"


def _first(names: Collection[str], wanted: tuple[str, ...]) -> str | None:
    return next((name for want in wanted for name in names if want in (name, _singular(name))), None)


def _role(name: str) -> Role:
    spellings = {name, _singular(name)}
    if spellings.intersection(REFERENCE_PARAMETERS):
        return "reference"
    if spellings.intersection(_PROMPT):
        return "prompt"
    return "row" if name in _ROW else "other"
