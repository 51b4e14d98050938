"""Find every final answer that a reply gives."""

import re

from rewardproof.core.latex import braced

MAX_ANSWER_CHARACTERS = 1000
_MAX_ANSWERS = 40

_BOX = re.compile(r"\\(?:boxed|fbox|framebox)(?: ?(\{)| +([^\s$]{1,50}))")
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


def final_answers(reply: str) -> list[str]:
    """The marked answers after any reasoning, or else the whole of a short reply. Empty if there is none."""
    text = reply.rpartition("</think>")[2].replace("\\boxed{}", "")  # an empty box only quotes the instructions
    if "<|" in text[-20:]:
        text = re.sub(r"<\|\w+\|>\s*$", "", text)
    if "<think>" in text:
        return []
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


def _marked(text: str, with_phrases: bool = True) -> list[str]:
    found, end = [], 0
    for box in _BOX.finditer(text):
        if box.start() < end:
            continue
        window = text[box.end() - 1 : box.end() + MAX_ANSWER_CHARACTERS]
        inside = braced(window, 0) if box[1] else box[2]
        end = box.end() + (len(inside or "") + 1 if box[1] else 0)
        is_taken_back = _DENIED.search(text[max(0, box.start() - 16) : box.start()])
        is_hedged = _HEDGED.match(text, end, end + 60) and not _BOX.search(text, end, end + 60)
        found.append("" if inside is None or is_taken_back or is_hedged else inside)
        if len(found) > _MAX_ANSWERS:
            return found
    boxed = bool(found)
    for label in _LABEL.finditer(text):
        answer, rest = _what_follows(text, label.end())
        is_heading = label[0] == "####" and rest.strip() and not rest.lstrip().startswith("####")
        # Beside a box, a label may open a sentence that restates it. Only a bare value can then conflict.
        is_prose = (boxed or is_heading) and not _NUMERIC.fullmatch(answer) and (is_heading or len(answer.split()) > 1)
        if answer and not is_prose and not _BOX.search(answer) and not _LABEL.search(answer):
            found.append(_after_phrase(answer))
        end = max(end, label.end())
        if len(found) > _MAX_ANSWERS:
            return found
    if with_phrases and (phrases := [*_PHRASE.finditer(text, end if found else 0)]):
        answer = _what_follows(text, phrases[-1].end())[0]
        if not found or _NUMERIC.fullmatch(answer):
            found.append(answer)
    return found


def _what_follows(text: str, start: int) -> tuple[str, str]:
    """The rest of the line, or the next line or formula if that is empty, and what comes after it."""
    window = text[start : start + 2 * MAX_ANSWER_CHARACTERS].lstrip()
    display = re.match(r"\$\$.*?\$\$|\\\[.*?\\\]", window, re.DOTALL)
    size = display.end() if display and "\n" in display[0] else len(window.partition("\n")[0])
    answer = window[:size]
    sentence, stop, more = answer.partition(". ")
    if stop and len(sentence) > 1 and not re.search(r"\d|\b(or|not|maybe|actually|wait)\b", more, re.IGNORECASE):
        answer = sentence if re.match(r"(I |Hope|Let|This|That|It |The |Thank)", more) else answer
    return answer.strip(), window[size:]


def _after_phrase(answer: str) -> str:
    return _PHRASE.split(answer)[-1]
