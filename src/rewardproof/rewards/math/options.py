"""The options of a multiple-choice question, and the letter that an answer picks."""

import re
from functools import lru_cache
from typing import NamedTuple

from rewardproof.rewards.math.tidy import tidy

BARE_LETTER = re.compile(r"\(? ?([A-J]) ?\)?")

_CHOICE = re.compile(
    r"(?:(?:option|choice) )?\(? ?(?P<letter>[A-J]) ?"
    r"(?:\)? is (?:the )?(?:correct|right)(?: answer| option| choice)?|[).:] ?(?P<text>.*))?",
    re.IGNORECASE,
)
_LAYOUT = re.compile(r"\\(?:textbf|text|mathrm|mathbf) ?\{ ?(\(?[A-J][).:]) ?\}|\\q?quad\b|\\ |\*\*")
_MARK = re.compile(r"(?:^|(?<=[\s$]))\(?([A-J])(?:\)|[.:](?=\s))")
_LONGEST_QUESTION = 5000


class Choice(NamedTuple):
    """`text` is what the answer says after its letter."""

    letter: str
    text: str


def choice_in(answer: str) -> Choice | None:
    choice = _CHOICE.fullmatch(answer)
    return Choice(choice["letter"].upper(), (choice["text"] or "").strip()) if choice else None


@lru_cache(maxsize=1024)
def options_in(prompt: str) -> dict[str, str]:
    """Each option's text, by its letter."""
    text, run = _marks(prompt)
    ends = [*(mark.start() for mark in run[1:]), len(text)]
    texts = (_first_line(text[mark.end() : end]) for mark, end in zip(run, ends, strict=False))
    return {mark[1]: text for mark, text in zip(run, texts, strict=True) if not BARE_LETTER.fullmatch(text)}


def before_options(prompt: str) -> str:
    text, run = _marks(prompt)
    return text[: run[0].start()] if run else text


def _marks(prompt: str) -> tuple[str, list[re.Match[str]]]:
    """The end of the prompt without its layout, and in that the last run of marks that counts up from A."""
    text = _LAYOUT.sub(lambda found: f" {found[1] or ''} ", prompt[-_LONGEST_QUESTION:])
    runs: list[list[re.Match[str]]] = []
    for mark in _MARK.finditer(text):
        if mark[1] == "A":
            runs.append([mark])
        elif runs and ord(mark[1]) == ord(runs[-1][-1][1]) + 1:
            runs[-1].append(mark)
    return text, next((run for run in reversed(runs) if len(run) > 1), [])


def _first_line(option: str) -> str:
    """Instructions may follow the last option, and one formula may hold them all."""
    line = re.split(r"\n|(?<=[^A-Z]{2})[.?] +(?=[A-Z][a-z]* [a-z])", option.strip())[0].rstrip(",; ")
    return tidy(line.removesuffix("$") if line.count("$") % 2 else line)
