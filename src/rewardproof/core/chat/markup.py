"""Reasoning and tool calls that a model wrote as tags in its text.

Reasoning is never scored, so a tag must not let a reply hide its code: one inside code, a string or a comment is
plain text. Where it is unclear whether code has ended, it has not.
"""

import re
from collections.abc import Iterable
from functools import cache

from rewardproof.core.chat.calls import call_from
from rewardproof.core.episodes import Step, ToolCall
from rewardproof.core.syntax import decoded

_KEYWORDS = ("b", "f", "r", "u", "rb", "br", "rf", "fr", "return", "yield", "assert", "and", "or", "in", "if", "else")
_AFTER_KEYWORD = "|".join(rf"(?<=\b{word})" for word in _KEYWORDS)
_PLAIN = r"""[^<`~#/"'\n]++\n?|\n"""
_CALL_BODY = r'\s*+\{(?:[^"<]++|"(?:[^"\\\n]++|\\.)*+"?|<(?!/tool_call>))*+'
_CALL = rf"<tool_call>(?P<call>{_CALL_BODY})(?:</tool_call>|\Z)"
_CODE = (
    r"(?P<fence>`{3,}+|~{3,}+)(?:[^`\n]*+\n.*?(?:^[ \t]*+(?P=fence)[`~]*+(?![^\s<])|\Z)|[^\n]*+)",
    r"`[^`\n]*+`",
    rf"<tool_call>{_CALL_BODY}(?:</tool_call>|\Z)",
    r"<(?P<element>tool_call|function|execute\w*+|bash|code|answer|solution)[=>].*?(?:</(?P=element)>|\Z)",
    # A here-document, but not a shift such as `1<<n`.
    r"""(?:(?<=\s)<<-?|<<-? ?(?=['"]|[A-Z_]{2}))['"]?(?P<heredoc>\w++)['"]?(?: *+[>|][^\n]{,200}+)?\n"""
    r".*?(?:^[ \t]*+(?P=heredoc)$|\Z)",
    r"(?:#|(?<!:)//)[^\n]*+",
    r"""(?P<triple>"{3}|'{3})(?:\\.|(?!(?P=triple)).)*+(?P=triple)?""",
    r'"(?:[^"\\\n]|\\.)*+"?',
    # A string, but not an apostrophe.
    rf"(?=')(?:(?<![A-Za-z0-9])|{_AFTER_KEYWORD})'(?:[^'\\\n]|\\.)*+'?",
)
_BLOCK_COMMENT = r"/\*.*?(?:\*/|\Z)"
_OPENS_THOUGHT = re.compile(r"\s*<(think|thinking)>")
_THOUGHT_TAG = r"^[ \t]*+<(?P<opened>think|thinking)>|</think(?:ing)?>"


def reply(text: str, reasoning: Iterable[str] = (), calls: Iterable[ToolCall] = ()) -> Step:
    """The model's step, with what it wrote in tags moved out of its text."""
    thoughts, made = [thought for thought in reasoning if thought], tuple(calls)
    if "<" in text:
        if "<think" in text or "</think" in text:
            text = _take_thoughts(text, thoughts)
        if not made and "<tool_call>" in text:
            text, made = _take_calls(text)
    return Step("assistant", text, "\n\n".join(thoughts), made)


class Prose:
    """The parts of a text that are not code."""

    def __init__(self, text: str) -> None:
        # Where no comment is ever closed, `/*` is part of a path such as `src/*.py`.
        self._text, self._has_comments = text, "*/" in text

    def search(self, pattern: str, start: int) -> re.Match[str] | None:
        """A match must begin at a `<`, at the start of a line, or where code ends."""
        for match in _scanner(pattern, self._has_comments).finditer(self._text, start):
            if match.lastgroup == "found":
                return match
        return None


def end_of_thought(text: str, start: int) -> int:
    """Where the reasoning that opens at `start` is closed, or `start`. Drafts in it may leave code unclosed."""
    opening = _OPENS_THOUGHT.match(text, start)
    return max(start, text.find(f"</{opening[1]}>", start)) if opening else start


@cache
def _scanner(pattern: str, block_comments: bool) -> re.Pattern[str]:
    code = [*_CODE, _BLOCK_COMMENT] if block_comments else _CODE
    return re.compile("|".join([f"(?P<found>{pattern})", _PLAIN, *code]), re.DOTALL | re.MULTILINE)


def _take_thoughts(text: str, thoughts: list[str]) -> str:
    """Add the tagged reasoning to `thoughts`, and return the rest."""
    kept: list[str] = []
    at = search_from = 0
    prose, last = Prose(text), text.rfind("<think")
    while (not at or at <= last) and (tag := prose.search(_THOUGHT_TAG, search_from)):
        search_from = tag.end()
        if not tag["opened"] and (at or thoughts):
            continue
        before = text[at : tag.start()]
        if not tag["opened"]:
            # The chat template opened it, unless all that the tag would do is swallow the answer.
            if "```" in before and not text[tag.end() :].strip():
                break
            before, thought, at = "", before, tag.end()
        elif (end := text.find(closing := f"</{tag['opened']}>", tag.end())) >= 0:
            thought, at = text[tag.end() : end], end + len(closing)
        elif not at and not before.strip():  # the reply was cut off
            thought = text[tag.end() :].partition("<tool_call>")[0]
            at = tag.end() + len(thought)
        else:
            break
        kept.append(before)
        thoughts.extend(filter(None, [thought.strip()]))
        search_from = at
    return "".join([*kept, text[at:]]).lstrip("\r\n").rstrip() if at else text


def _take_calls(text: str) -> tuple[str, tuple[ToolCall, ...]]:
    kept, calls = [], []
    at = search_from = 0
    prose = Prose(text)
    while tag := prose.search(_CALL, search_from):
        search_from = tag.end()
        if isinstance(call := decoded(tag["call"], lenient=True), dict) and "name" in call:
            kept.append(text[at : tag.start()])
            calls.append(call_from(call))
            at = tag.end()
    return ("".join([*kept, text[at:]]).strip() if calls else text), tuple(calls)
