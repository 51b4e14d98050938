"""The cells of a row: find one by its column, and read it as a prompt."""

import json
from collections.abc import Mapping
from typing import Any

from rewardproof.core.syntax import decoded
from rewardproof.core.tables import column_key

# In order of preference. A dot reaches into a nested record, as in verl's files.
PROMPT_NAMES = (
    *("prompt", "question", "problem", "query", "instruction", "messages", "input", "problem_statement"),
    *("extra_info.question", "responses_create_params.input", "task", "text"),
)
REFERENCE_NAMES = (
    *("reward_model.ground_truth", "reward_spec.ground_truth"),
    *("ground_truth", "reference", "reference_answer", "final_answer", "answer"),
    *("gold", "gold_answer", "correct_answer", "expected_answer", "expected", "answer_key", "answers"),
    *("golden_answers", "solution", "target", "gt", "label", "expected_output", "output"),
)
ID_NAMES = ("id", "task_id", "uid", "unique_id", "problem_id", "question_id")


def cell(values: Mapping[str, Any], column: str | None) -> Any:
    """The value in a column, whatever the letter case, reaching through dots. None if it is absent."""
    if column is None:
        return None
    if column in values:
        return values[column]
    wanted = column_key(column)
    for name, value in values.items():
        key = column_key(str(name))
        if key == wanted:
            return value
        if wanted.startswith(f"{key}.") and isinstance(nested := decoded(value), Mapping):
            return cell(nested, wanted[len(key) + 1 :])
    return None


def without_numpy(value: Any) -> Any:
    """An array as a list, and a NumPy scalar as Python's own. pandas and verl keep cells in those."""
    return value.tolist() if hasattr(value, "tolist") else value


def prompt_text(value: Any) -> str:
    """A prompt as text, whether it is a string, chat messages or content parts."""
    texts, waiting = [], [value]
    while waiting:
        part = waiting.pop()
        if isinstance(part, Mapping):
            waiting.append(part.get("content", part.get("text", part.get("value"))))
        elif isinstance(part, list | tuple):
            waiting += reversed(part)
        elif part is not None:
            texts.append(str(part))
    return "\n\n".join(filter(None, texts))


def whole_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
