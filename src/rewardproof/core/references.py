"""What a reference stands for: the final answer of a worked solution, or the several answers of a list."""

import ast
import json
import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from rewardproof.core.cells import REFERENCE_NAMES, cell, whole_text, without_numpy
from rewardproof.core.latex import last_boxes
from rewardproof.core.syntax import decoded, parsed

ALTERNATIVES = ("golden_answers", "aliases", "possible_answers", "accepted_answers")
"""Columns and keys whose list holds answers of which any one is right."""
_KEYS = (*REFERENCE_NAMES, *ALTERNATIVES, "value", "text")
_ALTERNATIVE_KEYS = (*ALTERNATIVES, "target", "text")  # as in Search-R1's and SQuAD's records
_HASHES = re.compile(r"(?:^|\s)####[ \t]*+(\S.*)")
_STATED = re.compile(r"(?:^|(?<=\. ))(?:(?:So,? )?the (?:final )?answer is\b:?|(?:final )?answer:) *+(\S.*)", re.I)
_ANSWER_LINE = re.compile(r"A: +(\S.*)")
_LETTERED = re.compile(r"^[A-J]: ", re.MULTILINE)
_LIST_OF_TEXT = re.compile(r"""\[\s*+["']""")
_LONGEST_RECORD = 100_000


class Reference(NamedTuple):
    """With several `answers`, the data may say that they `are_alternatives`. Otherwise all of them may be needed.

    `whole` is the text of a list or record that the answers were read from, or that could not be read.
    """

    answers: tuple[str, ...]
    are_alternatives: bool = False
    whole: str = ""


def read_reference(value: Any) -> Reference:
    """No answers for a blank cell, or for a record with none of the usual keys."""
    match value := without_numpy(value):
        case None:
            return Reference(())
        case str() if (spelled := _spelled(value)) is not None:
            return read_reference(spelled)._replace(whole=value.strip())
        case Mapping():
            return _of_record(value)
        case list() | tuple() if len(value) == 1:
            return _one(value) if isinstance(value[0], int | float | list) else read_reference(value[0])
        case list() | tuple() if not value or isinstance(value[0], str):
            return Reference(tuple(dict.fromkeys(answer for item in value for answer in _one(item).answers)))
    return _one(value)


def reference_text(value: Any) -> str | None:
    """One answer: the first, if there are several. Text that spells a list stays whole. See `task_reference`."""
    reference = read_reference(value)
    return reference.whole or next(iter(reference.answers), None)


def task_reference(value: Any, column: str | None = None) -> str | None:
    """The text for `Task.reference`. Several answers become JSON, so that `read_reference` finds them all again."""
    reference = read_reference({column: value} if column in ALTERNATIVES else value)
    if len(reference.answers) < 2 or reference.whole:
        return reference_text(value)
    return json.dumps({"aliases" if reference.are_alternatives else "answers": reference.answers}, ensure_ascii=False)


def row_reference(row: Mapping[str, Any], column: str | None = None) -> str | None:
    """`task_reference` of `column`, or else of the first of the usual ones that this row fills."""
    found = (task_reference(cell(row, name), name) for name in ([column] if column else REFERENCE_NAMES))
    return next(filter(None, found), None)


def _of_record(record: Mapping[str, Any]) -> Reference:
    filled = {key: found for key in _KEYS if (found := read_reference(cell(record, key))).answers}
    if not filled:
        return Reference((), whole=whole_text(record))
    key, first = next(iter(filled.items()))
    aliases = [answer for name in ALTERNATIVES if name in filled for answer in filled[name].answers]
    if aliases and "value" in filled:  # TriviaQA's own spelling
        first = filled["value"]
    are_alternatives = bool(aliases) or first.are_alternatives or key in _ALTERNATIVE_KEYS
    return Reference(tuple(dict.fromkeys([*first.answers, *aliases])), are_alternatives)


def _one(value: Any) -> Reference:
    match value:
        case None:
            text = ""
        case str():
            text = _final_answer(value)
        case float():
            text = format(Decimal(repr(value)), "f") if math.isfinite(value) else ""
        case list() | tuple() | Mapping():
            text = whole_text(value)
        case _:
            text = str(value)
    return Reference((text,) if text else ())


def _final_answer(solution: str) -> str:
    _, opened, rest = solution.rpartition("<answer>")
    if opened and "</answer>" in rest:
        solution = rest.partition("</answer>")[0]
    last_line = solution.rstrip().rpartition("\n")[2]
    if hashes := _HASHES.search(last_line):
        return hashes[1].strip()
    if boxes := last_boxes(solution):
        return ", ".join(dict.fromkeys(box.strip() for box in boxes))
    # GSM8K's model solutions end in `A: 18`. Alone, or among other letters, such a line is an option.
    is_answer_line = "\n" in solution.strip() and len(_LETTERED.findall(solution)) == 1
    stated = _STATED.search(last_line) or (_ANSWER_LINE.match(last_line) if is_answer_line else None)
    return stated[1].strip().removesuffix(".") if stated else solution.strip()


def _spelled(text: str) -> Any:
    """A record, or a list of text, as JSON or pandas writes it into a cell. `[2, 3]` may be an interval, and stays."""
    text = text.strip()
    if len(text) > _LONGEST_RECORD or not (text.startswith(('{"', "{'")) or _LIST_OF_TEXT.match(text)):
        return None
    if isinstance(value := decoded(text), list | dict):
        return value
    # NumPy prints an array with no commas, which Python would read as one string.
    tree = parsed(re.sub(r"""(?<=['"])\s+(?=['"])""", ", ", text))
    try:
        value = ast.literal_eval(tree.body[0].value) if tree and isinstance(tree.body[0], ast.Expr) else None
    except (ValueError, TypeError, RecursionError):
        return None
    return value if isinstance(value, list | dict) else None
