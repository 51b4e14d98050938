"""Find every final answer that a reply gives."""

import re
from collections.abc import Iterator
from itertools import islice

from rewardproof.core.latex import braced
from rewardproof.core.replies.template import MAX_ANSWERS, marked_answers, read_template
from rewardproof.rewards.math.phrases import QUALIFIES
from rewardproof.rewards.math.remarks import answers_in_box, is_doubted, without_reason

MAX_ANSWER_CHARACTERS = 1000
_MAX_LABELS = 200

_BOX = re.compile(r"\\(?:boxed|fbox|framebox)(?: ?\{| +(?![a-z]{3})(?P<bare>[^\s$]{1,50}))")
_WORDS = ("answer", "答案", "答え", "정답", "respuesta", "resposta", "risposta", "réponse", "antwort", "ответ")
_ANSWER = "|".join([*_WORDS, r"\bans"])
_MAY_MARK = re.compile("|".join(["ans", *_WORDS[1:], "####", "correct "]))
_LABEL = re.compile(
    rf"(?:{_ANSWER})[*_}}]{{0,3}} ?[:：](?:[*_]{{1,3}}|\}})?|(?<![#\w])####(?!#)|[#*] ?final answer\**(?=\n)",
    re.IGNORECASE,
)
_PHRASE = re.compile(
    r"\b(?:answer|correct (?:option|choice)) (?:is|(?:would|will|must|should) be)\b(?:[*_]{1,3}(?!\S))?[:,]?"
    r"|答案[是为為][:：]?",
    re.IGNORECASE,
)
_LAST_LINE = re.compile(r"(?:A:|(?i:(?:correct |final )?(?:answer|ans)\b[ .=-]|(?:correct )?(?:option|choice)[ :])) *")
_BLANK = (
    r"(?>[\s.…?_\[\]]|\\(?:[lc]?dots|[,; ]|q?quad|square|(?:phantom|hspace)\{\w{0,9}\})"
    r"|<?(?:(?:your|final|the)[ _]){0,2}answer(?:[ _]here)?>?|<[a-z_ ]{1,30}>){0,10}"
)
_EMPTY_BOX = re.compile(rf"\\\\?boxed ?\{{(?i:\{{{_BLANK}\}}|\\text\{{{_BLANK}\}}|{_BLANK})\}}")
_EMPTY_LABEL = re.compile(
    rf"<answer>(?:{_BLANK}| and )</answer>|\banswer: ?(?:\$answer|<[a-z_ ]{{1,30}}>|\[[a-z_ ]{{3,30}}\])", re.IGNORECASE
)
_NUMERIC = re.compile(r"[\s*$\\(]*[-+]?[\d.,/]+[\s*$\\).%]*")
_LETTER = re.compile(r"[*(]*[A-J][*).]*")
_ONE_FORMULA = re.compile(
    r"(?P<before>(?:therefore|thus|hence|so),?|we (?:find|get|obtain|conclude)(?: that)?"
    r"|[a-z][a-z' ]{1,80}(?::| is| are| equals)) ?(?P<formula>\$[^$]+\$|\\\(.+?\\\))"
    r"(?: is (?:the|our|my) (?:final )?(?:answer|solution|result))?\.?",
    re.IGNORECASE,
)
_CONCLUSION = re.compile(r"(?<=\s)Therefore, ([a-z])((?:[^.\n]|\.(?=\d)){1,300})\.(?: I hope it is correct\.)?\Z")
_DISPLAYED = re.compile(r"\$\$.*?\$\$|\\\[.*?\\\]", re.DOTALL)


def final_answers(reply: str, prompt: str, template: str | None = None) -> list[str]:
    """The marked answers in a reply's final text, or else the whole of a short one. Empty if there is none.

    An answer that is left open, taken back or hedged is "", so that it conflicts with any other.
    """
    if template is not None and read_template(template).has_marks:
        return _in_template(reply, prompt, template)
    text = _EMPTY_BOX.sub("", reply)  # which only quotes the instructions
    if "answer" in text.lower():
        text = _EMPTY_LABEL.sub("", text)
    found = _tagged(text) if "<answer>" in text else _marked(text)
    if not found:
        found = _on_last_line(text) or _in_conclusion(text) or ([text] if len(text) <= MAX_ANSWER_CHARACTERS else [])
    if len(found) > MAX_ANSWERS:
        return []
    # The question may have boxes of its own, as an example or as notation.
    own = [answer for answer in found[:-1] if not answer or f"\\boxed{{{answer}}}" not in prompt]
    return list(dict.fromkeys(answer.strip() for answer in (*own, *found[-1:])))


def _in_template(reply: str, prompt: str, template: str) -> list[str]:
    """What the user's marks hold may have a box or a reason, and may be doubted by what stands beside it."""
    found: list[str] = []
    marked = marked_answers(reply, template, prompt)
    is_line = not read_template(template).closing
    for answer, following in zip(marked, [*(each.start for each in marked[1:]), len(reply) + 61], strict=False):
        has_next = following <= answer.end + 60
        for own in final_answers(without_reason(answer.text) if is_line else answer.text, prompt) or [""]:
            found += answers_in_box(reply, own, answer.start, answer.end, has_box_after=has_next)
    return list(dict.fromkeys(found)) if len(found) <= MAX_ANSWERS else []


def _on_last_line(text: str) -> list[str]:
    """Weaker marks, such as `A: 18` and `Option B`, count only where they end the reply and stand nowhere else."""
    if len(text) <= MAX_ANSWER_CHARACTERS:
        text = _DISPLAYED.sub(lambda formula: formula[0].replace("\n", " "), text)
    *earlier, last = text.strip().split("\n")
    mark = _LAST_LINE.match(last)
    return [without_reason(last[mark.end() :])] if mark and not any(map(_LAST_LINE.match, earlier)) else []


def _in_conclusion(text: str) -> list[str]:
    """The formula in a reply such as "So $x > 5$ is the solution.", or a last sentence that opens with "Therefore"."""
    found = _ONE_FORMULA.fullmatch(text.strip()) if len(text) <= MAX_ANSWER_CHARACTERS else None
    if found and not QUALIFIES.search(found["before"]):
        return [found["formula"]]
    conclusion = _CONCLUSION.search(text.rstrip()[-MAX_ANSWER_CHARACTERS:])
    return [conclusion[1].upper() + conclusion[2]] if conclusion else []


def _tagged(text: str) -> list[str]:
    outside, *parts = text.split("<answer>", MAX_ANSWERS + 1)
    found = []
    for part in parts:
        inside, closed, rest = part.partition("</answer>")
        if closed:
            found += _marked(inside) or [inside]
        outside += f"\n{rest if closed else inside}"
    return [*found, *_marked(outside, with_phrases=not found)]


def _marked(text: str, *, with_phrases: bool = True) -> list[str]:
    """Boxes and labels all count. "The answer is" counts without them, or if it gives a bare value after them."""
    boxes = list(islice(_boxes(text), MAX_ANSWERS + 1))
    found = [answer for answers, _ in boxes for answer in answers]
    if not _MAY_MARK.search(text.lower()):  # far quicker than the patterns below
        return found
    end = boxes[-1][1] if boxes else 0
    for count, label in enumerate(_LABEL.finditer(text)):
        if len(found) > MAX_ANSWERS or count > _MAX_LABELS:
            return [*found, ""]
        if (answer := _labelled(text, label, beside_box=bool(boxes))) is not None:
            found.append(answer)
        end = max(end, label.end())
    if with_phrases and (phrases := [*_PHRASE.finditer(text, end if found else 0)]):
        answer, rest = _what_follows(text, phrases[-1].end())
        if not found or _NUMERIC.fullmatch(answer) or _LETTER.fullmatch(answer):
            found.append("" if is_doubted(answer, rest) else answer)
    return found


def _boxes(text: str) -> Iterator[tuple[list[str], int]]:
    """Each outermost box's answers, and where it ends."""
    end = 0
    for box in _BOX.finditer(text):
        if box.start() < end:
            continue
        answer, end = box["bare"], box.end()
        if answer is None:
            answer = braced(text[end - 1 : end + MAX_ANSWER_CHARACTERS], 0) or ""
            end += len(answer) + 1
        has_box_after = bool(_BOX.search(text, end, end + 60))
        yield answers_in_box(text, answer, box.start(), end, has_box_after=has_box_after), end


def _labelled(text: str, label: re.Match[str], *, beside_box: bool) -> str | None:
    """The answer after a label, unless it is prose or has a mark of its own."""
    answer, rest = _what_follows(text, label.end())
    if not answer or _BOX.search(answer) or _LABEL.search(answer):
        return None
    is_heading = label[0] == "####" and rest.strip() and not rest.lstrip().startswith("####")
    may_restate_box = beside_box and len(answer.split()) > 1
    if (is_heading or may_restate_box) and not _NUMERIC.fullmatch(answer):
        return None
    answer = _PHRASE.split(answer)[-1]
    return "" if is_doubted(answer, rest) else answer


def _what_follows(text: str, start: int) -> tuple[str, str]:
    """The rest of the line, or the next line or formula if that is empty, and what comes after it."""
    window = text[start : start + 2 * MAX_ANSWER_CHARACTERS].lstrip()
    formula = _DISPLAYED.match(window)
    line = formula[0] if formula and "\n" in formula[0] else window.partition("\n")[0]
    return without_reason(line).strip(), window[len(line) :]
