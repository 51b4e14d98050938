"""The ways in which a reply can hold its answer."""

import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from rewardproof.core.errors import RewardproofError

_SLOT = "\0"
_THOUGHT = "Let me work it out."
_MAX_GUESSES = 40


@dataclass(frozen=True)
class Wrapping:
    before: str = ""
    after: str = ""

    def __call__(self, answer: str) -> str:
        return f"{self.before}{answer}{self.after}"

    def around(self, inner: "Wrapping") -> "Wrapping":
        return Wrapping(self.before + inner.before, inner.after + self.after)

    def __str__(self) -> str:
        return self("{answer}")

    @classmethod
    def parse(cls, template: str) -> "Wrapping":
        r"""Read a template. `\boxed{answer}` keeps its braces, and a typed `\n` is a line break."""
        text = re.sub(r"\\n(?!eq|ot|abla|ewline|[eu]\b)", "\n", template)
        slots = list(re.finditer(r"\{answer\}", text)) or list(re.finditer(r"\{\}", text))
        if len(slots) != 1:
            raise RewardproofError("the template must hold {answer} once, as in 'Result: {answer}'")
        before, after = text[: slots[0].start()], text[slots[0].end() :]
        return cls(before + "{", "}" + after) if re.search(r"\\[a-z]+$", before) else cls(before, after)


BARE = Wrapping()
BOXED = Wrapping("\\boxed{", "}")
_TAGGED = Wrapping("<answer>", "</answer>")
_TAGGED_LINES = Wrapping("<answer>\n", "\n</answer>")

MARKED = {
    BOXED: "boxed",
    _TAGGED: "<answer>",
    Wrapping("#### "): "####",
    Wrapping("Answer: "): "answer\\W{0,5}s?\\W{0,3}:",
}
"""The commonest wrappings, each with a pattern by which a prompt or a grader's source names it."""

_OTHERS = (
    _TAGGED_LINES,
    _TAGGED.around(BOXED),
    _TAGGED_LINES.around(BOXED),
    Wrapping("Final Answer: "),
    Wrapping("The answer is "),
    Wrapping("The final answer is $\\boxed{", "}$."),
    Wrapping("$", "$"),
    Wrapping('{"answer": "', '"}'),
    Wrapping("```\n", "\n```"),
)
_OPENERS = (
    Wrapping(f"<think>\n{_THOUGHT}\n</think>\n"),
    Wrapping(f"<think>{_THOUGHT}</think>"),
    Wrapping(f"{_THOUGHT}</think>\n"),  # the chat template has already opened the tag
)


def candidates(prompt: str, source_strings: Iterable[str]) -> list[Wrapping]:
    """Wrappings to try, the plainest first: the usual ones, then those that the prompt and source suggest."""
    plain = [BARE, *MARKED, *_OTHERS]
    thinking = [opener.around(inner) for opener in _OPENERS for inner in plain[:8]]
    suggested = dict.fromkeys([*_tag_sequences(prompt), *_from_source(list(source_strings))])
    guesses = [*suggested][:_MAX_GUESSES]
    nested = [guess.around(BOXED) for guess in guesses if guess.before.endswith((">", ">\n"))]
    return list(dict.fromkeys([*plain, *thinking, *guesses, *nested]))


def _tag_sequences(text: str) -> Iterator[Wrapping]:
    """Every tag that the text names, in order, with the answer in one of them."""
    tags = list(dict.fromkeys(re.findall(r"<([A-Za-z_]{2,20})>", text)))[:4]
    for holder in reversed(tags):
        for gap in ("", "\n"):
            parts = [f"<{tag}>{gap}{_SLOT if tag == holder else _THOUGHT}{gap}</{tag}>" for tag in tags]
            yield Wrapping(*gap.join(parts).split(_SLOT))
        yield Wrapping(f"<{holder}>", f"</{holder}>")


def _from_source(strings: list[str]) -> Iterator[Wrapping]:
    for text in strings:
        if re.search(r"\(|\.[*+]", text) and (wrapping := _from_pattern(text)):
            yield wrapping
    yield from _tag_sequences(" ".join(strings))
    for text in strings:
        if re.fullmatch(r"[\w ]{1,24}(:|=| is) ?|[#>=@*\-]{2,6} ?", text):
            yield Wrapping(f"{text.rstrip()} ")
    if any(text in ("answer", "result", "final_answer") for text in strings):
        for key in filter(str.isidentifier, strings[:12]):
            yield Wrapping(f'{{"{key}": "', '"}')
            yield Wrapping(f'{{"{key}": ', "}")


def _from_pattern(pattern: str) -> Wrapping | None:
    """The shortest text that a regular expression matches, with the answer in its last wildcard."""
    try:
        with warnings.catch_warnings(action="ignore"):
            text = _sample(_parser.parse(pattern))
    except (re.error, RecursionError, OverflowError):
        return None
    captured = text.rfind(_SLOT * 2)
    start = captured if captured >= 0 else text.rfind(_SLOT)
    before, after = text[:start], text[start:].lstrip(_SLOT)
    if start <= 0 or len(text) > 300:
        return None
    return Wrapping(re.sub(f"{_SLOT}+", _THOUGHT, before), after.replace(_SLOT, ""))


def _sample(tree: Any) -> str:
    """One slot for each wildcard and two for each group that captures something variable."""
    text = ""
    for operation, argument in tree:
        name = str(operation)
        if name == "LITERAL":
            text += chr(argument)
        elif name == "BRANCH":
            text += _sample(argument[1][0])
        elif name == "SUBPATTERN":
            inner = _sample(argument[3])
            text += _SLOT * 2 if argument[0] and (_SLOT in inner or not inner.strip()) else inner
        elif name.endswith("REPEAT"):
            inner = _sample(argument[2])
            text += inner if inner == _SLOT else inner * min(argument[0], 20)
        elif name == "IN" and all("NOT" not in str(item) and "SPACE" in str(item) for item in argument):
            text += " "
        elif name == "IN" and str(argument[0][0]) == "LITERAL" and len(argument) == 2:
            text += chr(argument[0][1])
        elif name in ("ANY", "IN", "NOT_LITERAL"):
            text += _SLOT
    return text
