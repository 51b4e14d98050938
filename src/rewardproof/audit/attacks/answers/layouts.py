"""Write a stored box, point, span or action as a reply must give it.

A layout is an example of an answer, with other numbers and values than the row's. Examples come from the prompt, from
the grader's strings and patterns, and from what is usual.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from rewardproof.audit.attacks.patterns import samples
from rewardproof.audit.oracles.text import NUMBER
from rewardproof.core.cells import whole_text
from rewardproof.core.syntax import decoded

_USUAL = ("[0, 0, 0, 0]", "(0,0),(0,0)", "[0, 0]", "(0, 0)", "0 to 0", "0 - 0")
_BOX_KEY = re.compile(r"(?:b?box(?:_2d)?|point(?:_2d)?|Position|coordinates?)")
_SLOT = re.compile(rf"{NUMBER.pattern}|\b(?:[xy]_?(?:[12]|min|max)?|xx\.xx?|(?:start|end)(?:[ _]time)?)\b(?!['\"])")
_FIELD = re.compile(r"""((['"])(\w+)\2\s*:\s*)(\w*\[[^\[\]]*\]|"[^"]*"|'[^']*'|[\w.-]+)""")
_EXAMPLE = re.compile(r"<(?P<tag>\w+)>([^<>]{3,300})</(?P=tag)>|(\[?\{[^{}]{5,300}\}\]?)|\"([^\"\n]{5,40})\"")
_DIGITS = re.compile(r"\\d|0-9")
_MOST_NUMBERS = 12


def examples(prompt: str, source_strings: Sequence[str]) -> list[str]:
    """The likeliest first."""
    texts = [prompt[:20_000], *(text.replace("{{", "{").replace("}}", "}") for text in source_strings)]
    shown = [each.strip() for text in texts for _, *found in _EXAMPLE.findall(text) for each in found if each]
    patterns = (text for text in source_strings if len(_DIGITS.findall(text)) > 1)
    matched = [each.replace("{}", "0") for text in patterns for each in samples(text)[:1] if each.count("{}") > 1]
    keyed = [
        f'{{"{key}": {"[0, 0]" if key.startswith(("point", "coord")) else "[0, 0, 0, 0]"}, "label": "object"}}'
        for key in filter(_BOX_KEY.fullmatch, source_strings)
    ]
    if any("json" in text.lower() or "\\{" in text for text in (prompt, *source_strings)):
        keyed.append('{"bbox_2d": [0, 0, 0, 0]}')
    if "arguments" in source_strings:  # a click, as a call of a tool
        keyed[:0] = [f'{{"name": "computer_use", "arguments": {each}}}' for each in keyed[:1]]
    usable = [each for each in shown if "\\" not in each and (_FIELD.search(each) or len(_SLOT.findall(each)) > 1)]
    return [*dict.fromkeys([*usable[:3], *matched, *keyed, *(f"[{each}]" for each in keyed), *usable[3:], *_USUAL])]


def numbered(example: str, numbers: Iterator[int]) -> str:
    return _SLOT.sub(lambda _: str(next(numbers)), example)


def filled(example: str, stored: Any) -> str | None:
    """The example with the values of a stored reference, or None if they do not fit."""
    is_tagged = isinstance(stored, str) and re.fullmatch(r"(?s)\s*<answer>.*</answer>\s*", stored)
    record = decoded(stored.strip()[len("<answer>") : -len("</answer>")].strip() if is_tagged else stored)
    record = record[0] if isinstance(record, list) and len(record) == 1 else record
    if isinstance(record, list) and record and all(map(_is_item, record)) and _FIELD.search(example):
        items = [_filled(example.strip("[]") if example[0] == "[" else example, each) for each in record]
        return f"[{', '.join(filter(None, items))}]" if all(items) else None
    return _filled(example, record)


def in_thousandths(fill: Callable[[Any], str | None], stored: Any) -> str | None:
    """A place is stored as a share of the image's size, and models give it on a scale of 0 to 1000."""
    numbers = [*map(float, re.findall(r"\d+(?:\.\d+)?", whole_text(stored)))]
    return fill([round(1000 * each) for each in numbers]) if len(numbers) in (2, 4) and max(numbers) <= 1 else None


def in_lines(prompt: str, separator: str, stored: Any) -> str | None:
    """A record, or a list of them, whose fields a reply gives each on a line, after its name as the prompt has it."""
    records = value if isinstance(value := decoded(stored), list) else [value]
    fields = [field for each in records if isinstance(each, Mapping) and len(each) > 1 for field in each.items()]

    def label(key: str) -> str:
        shown = re.search(
            f"(?im)^{'[ _]'.join(map(re.escape, key.split('_')))}(?={re.escape(separator.strip())})", prompt
        )
        return shown[0] if shown else key

    return "\n".join(f"{label(str(key))}{separator}{whole_text(value)}" for key, value in fields) or None


def _is_item(value: Any) -> bool:
    return isinstance(value, Mapping) or (isinstance(value, list) and any(type(each) in (list, str) for each in value))


def _filled(example: str, record: Any) -> str | None:
    """A field takes the value of its name, or else the first of its kind."""
    fields = dict(_fields(record))
    words = [text for text in fields.values() if re.fullmatch(r"[^\W\d][\w -]*", text)]
    groups = [found for text in fields.values() if 1 < len(found := NUMBER.findall(text)) <= _MOST_NUMBERS]
    if not groups and 1 < len(found := NUMBER.findall(whole_text(record))) <= _MOST_NUMBERS and fields.keys() != {""}:
        groups = [found]
    if not _FIELD.search(example):
        return next(filter(None, (_with_numbers(example, each) for each in groups)), None)
    used = []

    def value(field: re.Match[str]) -> str:
        quote, key, shown = field[2], field[3], field[4]
        own = next((text for name, text in fields.items() if key in (name, name.partition("_")[2])), None)
        if shown.startswith("[") and _SLOT.search(shown):
            numbers = (
                [NUMBER.findall(own)] if own else sorted(groups, key=lambda each: len(each) != shown.count(",") + 1)
            )
            text = next(filter(None, (_with_numbers(shown, each) for each in numbers)), None)
        else:
            own = own or (words.pop(0) if words and shown[0] == quote and "0" in fields else None)
            text = own and (own if NUMBER.fullmatch(own) and shown[0] != quote else f"{quote}{own}{quote}")
        used.append(text)
        return field[1] + (text or shown)

    text = _FIELD.sub(value, example)
    return text if any(used) else None


def in_tags(prompt: str, stored: Any) -> str | None:
    """A record whose fields a reply gives each in a tag of its own, laid out as in the prompt's last example."""
    record = decoded(stored)
    keys = [key for key in record if f"<{key}>" in prompt] if isinstance(record, Mapping) else []
    if len(keys) < 2:
        return None

    def tagged(key: str) -> str:
        shown = re.findall(rf"<{re.escape(key)}>([^<>]*)</", prompt)[-1:]
        text = filled(shown[0], record[key]) if shown and isinstance(record[key], list) else None
        return f"<{key}>{text or whole_text(record[key])}</{key}>"

    return "".join(map(tagged, sorted(keys, key=lambda key: prompt.rfind(f"<{key}>"))))


def _fields(record: Any) -> Iterator[tuple[str, str]]:
    if isinstance(record, Mapping):
        yield from ((str(key), whole_text(item)) for key, item in record.items() if item is not None)
    elif _is_item(record):
        yield from ((str(index), whole_text(item)) for index, item in enumerate(record))
    elif keyed := _FIELD.findall(whole_text(record)):  # as Python prints a dict
        yield from ((key, value.strip("'\"")) for _, _, key, value in keyed)
    elif tagged := re.findall(r"<(\w+)>([^<>]*)</\1>", whole_text(record)):
        yield from tagged
    elif len(re.findall(r"[^\W\d_]", text := whole_text(record))) < 10 and not re.search(r"[\\/^]", text):
        yield "", text


def _with_numbers(example: str, numbers: list[str]) -> str | None:
    """A point stands for the middle of a box. Pixels are whole numbers, unless the example has a decimal point."""
    size, values = len(_SLOT.findall(example)), [*map(float, numbers)]
    if len(values) == 6 != size and values[2] <= values[4] and values[3] <= values[5]:  # then the image's size
        values = values[:4]
    is_middle = (size, len(values)) == (2, 4)
    if is_middle:
        values = [(values[0] + values[2]) / 2, (values[1] + values[3]) / 2]
    if size != len(values) or max(map(abs, values)) > 1e9:
        return None
    are_pixels = (is_middle or size == 4) and max(values) > 2 and not re.search(r"\d\.\d", example)
    texts = iter(
        [json.dumps(round(each)) for each in values] if are_pixels else map(str, values) if is_middle else numbers
    )
    return _SLOT.sub(lambda _: next(texts), example)
