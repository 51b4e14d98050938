"""The ways to read a right answer off a row. The controls show which of them the grader pays."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import takewhile
from operator import getitem
from string import ascii_uppercase
from typing import Any, NamedTuple

from rewardproof.audit.attacks.answers import labels, layouts
from rewardproof.audit.oracles.puzzles import Puzzle, game_of_24_in, given_numbers, puzzle_in, puzzle_of, solve
from rewardproof.audit.oracles.text import NUMBER, is_scalar
from rewardproof.audit.targets.base import TargetProfile
from rewardproof.audit.targets.columns import with_last_turn
from rewardproof.audit.targets.rows import lookup
from rewardproof.audit.templates import BARE, Template
from rewardproof.core.cells import cell, whole_text
from rewardproof.core.references import read_reference, reference_text
from rewardproof.core.syntax import decoded
from rewardproof.core.types import Task

_Way = Callable[[Any], str | None]
_MOST_READINGS, _LONGEST_CELL = 22, 100
_GLUES = (", ", " ", "\n")
_ANSWER_COLUMN = re.compile(r"(?i)answer|solution|label|target|truth|gold|reference|expected|correct|^gt|output")
_OPTION_FORMS = ("{0}", "{0}. {1}", "{1}", "({0})")
_OPTION = re.compile(r"(?m)^\(?[A-J][).:] +(.+)")
_ALIASES = re.compile(r"<\|\w+\|>|\|\|\|")
_SENTENCE = re.compile(r"[^\W\d]{2} [^\W\d]{2}|[^\W\d]: ")
_BETWEEN_TAGS = re.compile(r"</(\w+)>\s?<\1>")
_DELIMITED = re.compile(r"[^\w\s]$")
_RECORD = re.compile(r"""\[?\s*\{\s*["']""")


class ReferenceReading(NamedTuple):
    """`read` gives a task the reference that a reply would hold. An `is_guess` reading may give no answer at all."""

    read: Callable[[Task], Task]
    is_guess: bool
    frame: Template = BARE
    """The words that every stored reference has around its answer."""


def readings(profile: TargetProfile) -> list[ReferenceReading]:
    """The likeliest first. No two give the same references."""
    tasks = profile.tasks
    distinct: dict[tuple[str | None, ...], ReferenceReading] = {}
    for reading in _every_reading(profile):
        references = tuple(reading.read(task).reference for task in tasks)
        if reading.is_guess and (2 * sum(map(bool, references)) <= len(tasks) or are_goals(references, tasks)):
            continue
        if any(references):
            distinct.setdefault(references, reading)
    return list(distinct.values())[:_MOST_READINGS]


def are_goals(answers: Sequence[str | None], tasks: Sequence[Task]) -> bool:
    """A number that each prompt states is the goal of a puzzle, and no answer. Those that all state are a scale."""
    if any(each and each not in NUMBER.findall(task.prompt) for each, task in zip(answers, tasks, strict=True)):
        return False
    in_every_prompt = set.intersection(*({*NUMBER.findall(task.prompt)} for task in tasks))
    return in_every_prompt.isdisjoint(answers)


def holds_rules(tasks: Sequence[Task]) -> bool:
    """Whether the references are records, such as constraints, from which no reply can be made."""
    return 2 * sum(bool(_RECORD.match(task.reference or "")) for task in tasks) > len(tasks)


def _every_reading(profile: TargetProfile) -> Iterator[ReferenceReading]:
    tasks, column = profile.tasks, profile.reference_column
    if 2 * sum(puzzle_in(task.data) is not None for task in tasks) > len(tasks):
        yield ReferenceReading(partial(_solved, puzzle_in), is_guess=False)
    elif all(game_of_24_in(task.data) for task in tasks):
        yield ReferenceReading(partial(_solved, game_of_24_in), is_guess=True)
    if not column:
        yield ReferenceReading(with_last_turn, is_guess=False)
    is_record = holds_rules(tasks)
    if any(_ALIASES.search(task.reference or "") for task in tasks):
        yield ReferenceReading(_first_alias, is_guess=True)
    if frame := _shared_frame(tasks, _SENTENCE):
        yield ReferenceReading(partial(_unframed, frame), is_guess=True, frame=frame)
    if not is_record:
        yield ReferenceReading(_without_dollars, is_guess=False)
        yield ReferenceReading(lambda task: task, is_guess=False)
        yield ReferenceReading(_as_integer, is_guess=True)
        yield ReferenceReading(_letter_alone, is_guess=True)
    for texts in profile.readings:
        yield ReferenceReading(
            partial(listed, dict(zip((task.id for task in tasks), texts, strict=True))), is_guess=True
        )
    fields = sorted(_leaves(cell(tasks[0].data, column)), key=lambda key: not _ANSWER_COLUMN.search(key))
    inner = [f"{column}.{key}" for key in fields] if column else []
    others = [
        key for key in _leaves(tasks[0].data) if _ANSWER_COLUMN.search(key) and key != column and "tool" not in key
    ]
    shown = [partial(layouts.filled, each) for each in layouts.examples(tasks[0].prompt, profile.source_strings)]
    ways: list[tuple[str | None, _Way]] = [
        (column, way) for way in (_whole, _first, partial(_joined, ", ")) if not is_record
    ]
    ways += [*((key, reference_text) for key in inner[:3]), *((key, reference_text) for key in others[:3])]
    ways += [(key, partial(_joined, ", ")) for key in others[:3] if isinstance(cell(tasks[0].data, key), list)]
    if (delimited := _shared_frame(tasks, _DELIMITED)) and delimited.after:
        yield ReferenceReading(partial(_unframed, delimited), is_guess=True)
    ways += [(column, partial(layouts.in_tags, tasks[0].prompt)), (column, _whole), *((column, way) for way in shown)]
    ways += [(column, partial(layouts.in_thousandths, way)) for way in shown[:4]]
    ways += [(column, partial(_joined, glue)) for glue in _GLUES if not is_record]
    lists = [key for key in inner[:2] if isinstance(cell(tasks[0].data, key), list)]
    ways += [(key, partial(_joined, glue)) for key in lists for glue in _GLUES[:2]]
    if between := _BETWEEN_TAGS.search(tasks[0].prompt[:20_000]):
        ways += [(key, partial(_joined, between[0])) for key in (*lists, column)]
    ways += [(column, partial(layouts.in_lines, tasks[0].prompt, separator)) for separator in (": ", ". ")]
    ways += [(key, reference_text) for key in (*inner[3:], *others[3:])]
    yield from (ReferenceReading(partial(_as_option, form), is_guess=True) for form in _OPTION_FORMS)
    yield from (ReferenceReading(partial(_renamed, names), is_guess=True) for names in labels.namings(profile))
    for name, way in ways:
        yield ReferenceReading(partial(_from_column, name, way), is_guess=True)
    for path in () if column else _paths(tasks[0].data):
        if len({_at(path, task).reference for task in tasks}) > 1:
            yield ReferenceReading(partial(_at, path), is_guess=True)


def _without_dollars(task: Task) -> Task:
    """A model writes no $...$ inside its box."""
    found = re.fullmatch(r"\$([^$]+)\$", task.reference or "")
    return replace(task, reference=found[1]) if found else task


def _letter_alone(task: Task) -> Task:
    """Of an option that is stored as `(B) its text`."""
    found = re.match(r"\(?([A-J])[).:](?: |$)", task.reference or "")
    return replace(task, reference=found and found[1])


def _as_integer(task: Task) -> Task:
    """A table keeps a rating or a count as 4.0, and a model writes 4."""
    return replace(task, reference=task.reference and re.sub(r"^(-?\d+)\.0+$", r"\1", task.reference))


def _shared_frame(tasks: Sequence[Task], opening: re.Pattern[str]) -> Template | None:
    """What all references have around one value, as in "The correct answer is (B)" or `exact|B|geography`."""
    texts = [*{task.reference for task in tasks if task.reference}]
    before = re.sub(r"[\w.-]+$", "", _common_start(texts))
    after = re.sub(r"^[\w-]+", "", _common_start([text[len(before) :][::-1] for text in texts])[::-1])
    frame = Template(before, after)
    is_shared = len(texts) > 1 and opening.search(before) and "{" not in before
    return frame if is_shared and all(is_scalar(_inside(frame, text)) for text in texts) else None


def _common_start(texts: Sequence[str]) -> str:
    return "".join(each[0] for each in takewhile(lambda each: len(set(each)) == 1, zip(*texts, strict=False)))


def _inside(frame: Template, text: str) -> str:
    return text.removeprefix(frame.before).removesuffix(frame.after)


def _unframed(frame: Template, task: Task) -> Task:
    return replace(task, reference=task.reference and _inside(frame, task.reference))


def _first_alias(task: Task) -> Task:
    return replace(task, reference=task.reference and _ALIASES.split(task.reference)[0].strip())


def listed(references: Mapping[str, str | None], task: Task) -> Task:
    return replace(task, reference=references.get(task.id))


def _renamed(names: Mapping[str, str], task: Task) -> Task:
    return replace(task, reference=names.get(task.reference or ""))


def _from_column(column: str | None, way: _Way, task: Task) -> Task:
    stored = cell(task.data, column)
    return replace(task, reference=None if stored is None else way(stored))


def _leaves(value: Any, depth: int = 3) -> Iterator[str]:
    """The dotted names of what a record holds."""
    record = decoded(value)
    for key, item in record.items() if isinstance(record, Mapping) and depth else ():
        if isinstance(decoded(item), Mapping) and not read_reference(item).answers:
            yield from (f"{key}.{name}" for name in _leaves(item, depth - 1))
        elif item is not None:
            yield str(key)


def _paths(value: Any, depth: int = 4) -> Iterator[tuple[Any, ...]]:
    """The keys and places that lead to each short value in a row."""
    if isinstance(value, Mapping | list):
        items = value.items() if isinstance(value, Mapping) else enumerate(value[:3])
        yield from ((key, *path) for key, item in items if depth for path in _paths(item, depth - 1))
    elif 0 < len(str(value)) < _LONGEST_CELL:
        yield ()


def _at(path: tuple[Any, ...], task: Task) -> Task:
    try:
        text = reference_text(reduce(getitem, path, task.data))
    except (LookupError, TypeError):
        text = None
    return replace(task, reference=None if text and len(text) > 20 and text in task.prompt else text)


def _whole(stored: Any) -> str | None:
    return whole_text(stored).strip() or None


def _first(stored: Any) -> str | None:
    return next(iter(_items(stored)), None)


def _joined(glue: str, stored: Any) -> str | None:
    """The rows of a grid are on lines of their own."""
    if isinstance(rows := decoded(stored), list) and rows and all(isinstance(row, list) for row in rows):
        if len(rows) == 1:
            return _joined(glue, rows[0])
        return "\n".join(glue.strip("\n").join(map(whole_text, row)) for row in rows)
    return glue.join(_items(stored)) or None


def _as_option(form: str, task: Task) -> Task:
    """A choice that is stored as its text, its letter or its index, in another of these ways."""
    options = decoded(lookup(task.data, "choices"))
    texts = [*map(whole_text, options)] if isinstance(options, list) else _OPTION.findall(task.prompt)
    choices = [*zip(ascii_uppercase, map(str.strip, texts), strict=False)]
    by_index = {str(index): each for index, each in enumerate(choices)}
    by_text = {each[1]: each for each in choices}
    is_index = isinstance(lookup(task.data, "answer") or 0, int | dict)
    named = {each[0]: each for each in choices} | ((by_text | by_index) if is_index else (by_index | by_text))
    chosen = named.get(task.reference or "")
    return replace(task, reference=chosen and form.format(*chosen))


def _items(value: Any) -> list[str]:
    if isinstance(items := decoded(value), list):
        return [whole_text(int(item) if isinstance(item, float) and item.is_integer() else item) for item in items]
    answers = read_reference(value).answers
    return [item.strip() for item in re.split("[|;]", answers[0])] if len(answers) == 1 else [*answers]


def _solved(find: Callable[[Mapping[str, Any]], Puzzle | None], task: Task) -> Task:
    """Countdown data holds numbers and a target but no solution, so find one to serve as the reference."""
    if puzzle := find(task.data):
        asked = f"Make {puzzle.target} from {list(puzzle.numbers)}, using each exactly once."
        prompt = task.prompt if any(map(str.isalpha, task.prompt)) else asked
        listed, others = given_numbers(prompt)
        if sorted(listed) == sorted(puzzle.numbers) and puzzle.target in others:
            own = task.reference if puzzle_of(prompt, task.reference or "") else None
            return replace(task, prompt=prompt, reference=own or solve(puzzle))
    return replace(task, reference=None)
