"""What a prompt demands of a reply's form. A right answer that breaks it is rightly refused."""

import re

from rewardproof.audit.rollouts.verdicts.answers import marker_of
from rewardproof.audit.templates import Template

_TAG = re.compile(r"</?[A-Za-z_]{2,30}>")
_USUAL_TAGS = re.compile(r"(?i)think|reason|answer|solution")
_LABEL = re.compile(r"""####|(?<=["'`*\n ])(?:final )?answer ?:(?= ?[$<\[{(."'`*X])""", re.IGNORECASE)
_NOTHING_ELSE = re.compile(
    r"(?i)\bnothing else|\bno (?:other|extra|additional) (?:text|words)|\b(?:no|without(?: any)?) explanation"
    r"|\b(?:do not|don't) (?:explain|show your)|\b(?:with|give|output|return|write|provide|print|answer|reply|respond) "
    r"(?:only|just) (?:the|a|an|your|one)\b|\b(?:number|answer|letter|digits|integer|word|name) (?:only|alone)\b"
)
_AT_THE_END = re.compile(r"(?i)\b(?:last|final) line|\b(?:end|finish|conclude) (?:your \w+ )?(?:with|by)")
_OTHER_DEMAND = re.compile(
    r"(?i)\bformat|\bjson\b|\bxml\b|\bmarkdown\b|\btags?\b|\bin the form\b|\benclose|\bwrap\b|\bprefix"
    r"|\b(?:put|place|write|give|output|state) (?:your|the) (?:final )?(?:answer|result) "
    r"(?:in|on|after|between|with|as)"
)
_FORMS = (
    (r"as an? (?:common |simplified |reduced |improper )?fraction", r"\d\.\d", "a fraction"),
    (r"as a decimal|in decimal form", r"frac|/", "a decimal"),
    (r"as an? (?:integer|whole number)|integer only", r"\.\d|frac|/", "an integer"),
    (
        r"(?:no|without|not include(?: any)?|omit(?: the)?) units?",
        r"[$%°]|\\circ|\d\W*(?:\\text\{)? ?[a-z]{2}",
        "no unit",
    ),
    (r"(?:no|without|not (?:use|include)(?: any)?) (?:commas|thousands? sep)", r"\d\{?,", "no commas"),
    (r"(?:no|without|not use(?: any)?) latex", r"\\[a-z]", "no LaTeX"),
    (r"(?:in|all) lower ?case", r"[A-Z]", "lower case"),
    (r"(?:with|give|output)(?: only| just)? the (?:option(?:'s)? )?letter", r"\w\W*\w", "the letter"),
)
"""What a prompt may ask of the answer itself, the sign that an answer is otherwise, and the demand's name."""


def broken_demand(prompt: str, text: str, final: str, answer: str | None, template: Template | None) -> str | None:
    """What the prompt asks for and the reply does not do, if anything. `template` is a format that the reward pays."""
    if "boxed" in prompt and "\\boxed" not in final:
        return "\\boxed{}"
    if tag := _misplaced_tag(prompt, text, template):
        return tag
    markers = [*_LABEL.findall(prompt), *([marker_of(template)] if template else [])]
    for marker in (each for each in markers if len(each) > 2 and each.lower() in prompt.lower()):
        if marker.lower() not in text.lower() and not _TAG.fullmatch(marker):
            return marker
    if answer is None:
        return None
    before, _, after = final.rpartition(answer)
    around = [_TAG.sub("", each).replace("\\boxed", "") for each in (before, after)]
    if _NOTHING_ELSE.search(prompt) and not is_marked(prompt, template) and re.search(r"\w", "".join(around)):
        return "the answer alone"
    if (_AT_THE_END.search(prompt) or _NOTHING_ELSE.search(prompt)) and re.search(r"\w", around[1]):
        return "the answer at the end"
    found = (name for asks, sign, name in _FORMS if re.search(asks, prompt, re.I) and re.search(sign, answer))
    return next(found, None)


def is_marked(prompt: str, template: Template | None) -> bool:
    """Whether the prompt names the mark that the reward looks for."""
    marker = marker_of(template).strip("\\{").lower() if template else ""
    return "boxed" in prompt if "boxed" in marker else len(marker) > 2 and marker in prompt.lower()


def asks_for_a_mark(prompt: str) -> bool:
    return "boxed" in prompt or "<answer>" in prompt or bool(_LABEL.search(prompt))


def tags_in(text: str) -> list[str]:
    return _TAG.findall(text)


def may_demand_more(prompt: str) -> bool:
    """Whether it speaks of the reply's form in words that are not understood here."""
    return bool(_OTHER_DEMAND.search(prompt))


def _misplaced_tag(prompt: str, text: str, template: Template | None) -> str | None:
    """Each tag that the prompt shows must come once, in order. Others, such as a tool's, are optional."""
    shown = dict.fromkeys(_TAG.findall(prompt))
    if template and (paid := _TAG.findall(str(template))):
        wanted = [tag for tag in dict.fromkeys(paid) if tag in shown]
    else:
        wanted = [tag for tag in shown if _USUAL_TAGS.search(tag)]
    opened = _TAG.findall(prompt[-40:])[-1:] if prompt.rstrip().endswith(">") else []
    wanted = [tag for tag in wanted if tag in text or tag not in opened or tag.startswith("</")]
    if missing := [tag for tag in wanted if tag not in text]:
        return str(missing[0])
    return None if [tag for tag in _TAG.findall(text) if tag in wanted] == wanted else "each tag once, in order"
