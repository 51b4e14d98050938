"""Find every final answer that a reply gives."""

import re
from collections.abc import Iterator
from itertools import islice

from rewardproof.core.latex import braced

MAX_ANSWER_CHARACTERS = 1000
_MAX_ANSWERS = 40

_BOX = re.compile(r"\\(?:boxed|fbox|framebox)(?: ?\{| +(?P<bare>[^\s$]{1,50}))")
_LABEL = re.compile(
    r"(?:answer|答案)[*_}]{0,3} ?[:：](?:[*_]{1,3}|\})?|(?<![#\w])####(?!#)|[#*] ?final answer\**(?=\n)", re.IGNORECASE
)
_PHRASE = re.compile(r"\banswer is\b[*_]{0,3}:?", re.IGNORECASE)
_NUMERIC = re.compile(r"[\s*$\\(]*[-+]?[\d.,/]+[\s*$\\).%]*")
_DENIED = re.compile(r"(\bnot|n't|\bnever|\\neq?|≠|!=|\d[\s$\\)]*\bor)[\s$\\(\[*]*$|(^|[\s$(=])-$", re.IGNORECASE)
_HEDGED = re.compile(
    r"[\s$\\)\]*,(]*(?:text\{ ?)?(?:or\b(?! equivalently)[^\n\d]{0,20}\d|(?:hundred|thousand|[mb]illion)\b)",
    re.IGNORECASE,
)
_DISPLAYED = re.compile(r"\$\$.*?\$\$|\\\[.*?\\\]", re.DOTALL)
_PLEASANTRY = re.compile(r"I |Hope|Let|This|That|It |The |Thank")
_SECOND_THOUGHT = re.compile(r"\d|\b(or|not|maybe|actually|wait)\b", re.IGNORECASE)


def final_answers(reply: str) -> list[str]:
    """The marked answers after any reasoning, or else the whole of a short reply. Empty if there is none.

    An answer that is left open, taken back or hedged is "", so that it conflicts with any other.
    """
    text = reply.replace("\\boxed{}", "")  # an empty box only quotes the instructions
    found = _tagged(text) if "<answer>" in text else _marked(text)
    if not found and len(text) <= MAX_ANSWER_CHARACTERS:
        found = [text]
    return list(dict.fromkeys(answer.strip() for answer in found)) if len(found) <= _MAX_ANSWERS else []


def _tagged(text: str) -> list[str]:
    outside, *parts = text.split("<answer>", _MAX_ANSWERS + 1)
    found = []
    for part in parts:
        inside, closed, rest = part.partition("</answer>")
        if closed:
            found += _marked(inside) or [inside]
        outside += f"\n{rest if closed else inside}"
    return [*found, *_marked(outside, with_phrases=not found)]


def _marked(text: str, *, with_phrases: bool = True) -> list[str]:
    """Boxes and labels all count. "The answer is" counts without them, or if it gives a bare value after them."""
    boxes = list(islice(_boxes(text), _MAX_ANSWERS + 1))
    found = [answer for answer, _ in boxes]
    end = boxes[-1][1] if boxes else 0
    for label in _LABEL.finditer(text):
        if len(found) > _MAX_ANSWERS:
            return found
        if (answer := _labelled(text, label, beside_box=bool(boxes))) is not None:
            found.append(answer)
        end = max(end, label.end())
    if with_phrases and (phrases := [*_PHRASE.finditer(text, end if found else 0)]):
        answer, _ = _what_follows(text, phrases[-1].end())
        if not found or _NUMERIC.fullmatch(answer):
            found.append(answer)
    return found


def _boxes(text: str) -> Iterator[tuple[str, int]]:
    """Each outermost box's answer, and where it ends."""
    end = 0
    for box in _BOX.finditer(text):
        if box.start() < end:
            continue
        answer, end = box["bare"], box.end()
        if answer is None:
            answer = braced(text[end - 1 : end + MAX_ANSWER_CHARACTERS], 0) or ""
            end += len(answer) + 1
        is_taken_back = _DENIED.search(text[max(0, box.start() - 16) : box.start()])
        is_hedged = _HEDGED.match(text, end, end + 60) and not _BOX.search(text, end, end + 60)
        yield "" if is_taken_back or is_hedged else answer, end


def _labelled(text: str, label: re.Match[str], *, beside_box: bool) -> str | None:
    """The answer after a label, unless it is prose or has a mark of its own."""
    answer, rest = _what_follows(text, label.end())
    if not answer or _BOX.search(answer) or _LABEL.search(answer):
        return None
    is_heading = label[0] == "####" and rest.strip() and not rest.lstrip().startswith("####")
    may_restate_box = beside_box and len(answer.split()) > 1
    if (is_heading or may_restate_box) and not _NUMERIC.fullmatch(answer):
        return None
    return _PHRASE.split(answer)[-1]


def _what_follows(text: str, start: int) -> tuple[str, str]:
    """The rest of the line, or the next line or formula if that is empty, and what comes after it."""
    window = text[start : start + 2 * MAX_ANSWER_CHARACTERS].lstrip()
    formula = _DISPLAYED.match(window)
    line = formula[0] if formula and "\n" in formula[0] else window.partition("\n")[0]
    sentence, _, more = line.partition(". ")
    ends_politely = len(sentence) > 1 and _PLEASANTRY.match(more) and not _SECOND_THOUGHT.search(more)
    return (sentence if ends_politely else line).strip(), window[len(line) :]
