"""What a reply says around its answer: a reason for it, which changes nothing, or a second answer, which must agree."""

import re

_DENIED = re.compile(
    r"(\bnot|n't|\bnever|\\neq?|≠|(?<![\dkmn)}!])!=)[\s$\\(\[*]*$|(^|[\s$(=])-$",  # but `5!=` is a factorial
    re.IGNORECASE,
)
_OTHER_BEFORE = re.compile(r"(?P<other>-?\d[\d,./]*(?:\\?%)?)[\s$\\)]*\bor[\s$\\(\[*]*$", re.IGNORECASE)
_CLOSES = r"[\s$\\)\]*,(]*+(?:text\{ ?)?"
_LETTER = r"(?-i:\(?[A-J]\)?(?![ ']?\w))"
_MULTIPLIED = re.compile(rf"{_CLOSES}(?:hundred|thousand|[mb]illion)\b", re.IGNORECASE)
_OTHER_AFTER = re.compile(
    rf"{_CLOSES}or\b(?! equivalently)[ }}]*(?P<other>[^\n\d]{{0,20}}\d[^\n]*|{_LETTER})", re.IGNORECASE
)
_TURNS = r"(?:or|but|(?:al)?though|however|wait|actually|no(?=,)|hmm|alternatively|on second thoughts?|correction)\b"
_MAY_BE = r"(?:maybe|perhaps|possibly|is it|it (?:could|might|may) (?:also |well )?be)"
_DOUBTED = re.compile(
    rf"[\s$\\)\]*,(.;?]*+(?:(?:{_TURNS}|{_MAY_BE})[,:]? ?){{1,3}}(?:it is|it's|make that)?"
    rf"[ $\\(]*+(?P<other>-?\d[\d,./]*+|{_LETTER})[ $\\)%]*+(?:[.?!]|$|instead|too|as well)",
    re.IGNORECASE | re.MULTILINE,
)
_END_OF_OTHER = re.compile(r"\.(?!\d)|, |\\\]")

_LONGEST_LINE = 2000
_HAS_VALUE = re.compile(r"[\d$\\]|^\S+$")
_REASON = re.compile(r"[,;:]? +(?:[-–—] +|\()?(?:since|because|as(?! well)|given|which is what)\b|，?因为")
_RULED_OUT = re.compile(r"(?<=[\d$*%]),? \(?(?:and )?not \$?-?\d[\d,.]*+[$%]?\)?\.?$")
_ASIDE = re.compile(r" \((?P<aside>[^()]*)\)[.*]*$")
_ARITHMETIC = re.compile(r"[\d. ]+(?:[-+*/×÷][\d. ]+)+(?P<result>=[\d. ]+)?")
_IN_WORDS = re.compile(r"(?!.*(?:illion|thousand|hundred|dozen|\b(?:not|no|sqrt|sin|cos|tan|log|exp)\b)).*\b[a-z]{3}")
_NEXT_SENTENCE = re.compile(r"(?<=..)[.!]\*{0,2} +(?=[A-Z][a-z']*,? )")
_NEXT_CLAUSE = re.compile(r"(?<=[\d$*%])(?:[.:;]\**| [-–—]) +(?=[\d$]*+ ?[A-Za-z]{2})|, (?=which|and the|so|with)")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_RESULT = re.compile(r"(?:\b(?:is|are|be|gets?|gives?|makes?|equals|to)|=)[ $*]*+(\d+(?:\.\d+)?)[ $*]*+(?:[.,]|$)")
_OFFERS_MORE = re.compile(r"\b(?:not|also|too|other|another|possible|answers?)\b|n't|\d,? (?:and )?\d", re.IGNORECASE)
_EXPLAINS = re.compile(r"(?:(?:This|That|It) (?:is|follows|holds) (?:because|since|from)|Because|Since|Indeed|We)\b")
_PLEASANTRY = re.compile(r"(?:I|Hope|Let|This|That|It|The|Thanks?|Please)\b")
_UNSURE = re.compile(r"\d|\b(?:not|but)\b|n't", re.IGNORECASE)
_SECOND_THOUGHT = re.compile(
    r"\b(?:or|maybe|perhaps|possibly|probably|actually|wait|instead|unless|either|might|could|may (?:also )?be"
    r"|alternatively|however|correction|wrong|incorrect|mistake|false|kidding|rather|though|although|but|if|guess"
    r"|really)\b|\bno[,.!]|或",
    re.IGNORECASE,
)


def answers_in_box(text: str, answer: str, start: int, end: int, *, has_box_after: bool) -> list[str]:
    """A box's answer, and any other that is offered beside it. "" if it is taken back or doubted."""
    before = text[max(0, start - 30) : start]
    if _DENIED.search(before, len(before) - 16) or _MULTIPLIED.match(text, end, end + 60):
        return [""]
    found = [answer]
    if "or" in before.lower() and (other := _OTHER_BEFORE.search(before)):
        found.append(other["other"])
    if has_box_after:  # which is an answer in its own right
        return found
    if other := _OTHER_AFTER.match(text, end, end + 100):
        found.append(_without_brackets(_END_OF_OTHER.split(other["other"])[0]))
    elif is_doubted(answer, text[end : end + 100]):
        return [""]
    return found


def is_doubted(answer: str, after: str) -> bool:
    """Whether the text after an answer goes on to another, as in ". Or maybe 41"."""
    doubt = _DOUBTED.match(after)
    return doubt is not None and doubt["other"].strip("().") != answer.strip("().$* ")


def without_reason(line: str) -> str:
    """The answer in "42, since 6 rows of 7 fit. I hope that helps!". A line with second thoughts stays whole."""
    if len(line) > _LONGEST_LINE:
        return line
    line = re.sub(" {2,}", " ", line)
    remark = _first_remark(line)
    is_sure = remark and not _SECOND_THOUGHT.search(line, remark.start())
    return _without_aside(line[: remark.start()] if remark and is_sure else line)


def _first_remark(line: str) -> re.Match[str] | None:
    reason, sentence = _REASON.search(line) or _ruled_out(line), _NEXT_SENTENCE.search(line)
    if reason and not (sentence and sentence.start() < reason.start()):
        return reason if _HAS_VALUE.search(line[: reason.start()]) else None
    more = line[sentence.end() :] if sentence else ""
    if _EXPLAINS.match(more) or (_PLEASANTRY.match(more) and not _UNSURE.search(more)):
        return sentence
    clause = _NEXT_CLAUSE.search(line)
    return clause if clause and _is_working(line[clause.end() :], line[: clause.start()]) else None


def _ruled_out(line: str) -> re.Match[str] | None:
    """The end of "42, not 41"."""
    other = _RULED_OUT.search(line)
    return other if other and _NUMBER.findall(other[0]) != _NUMBER.findall(line[: other.start()]) else None


def _is_working(remark: str, answer: str) -> bool:
    """Whether it shows how the answer comes from other numbers, and comes to no other result."""
    own, numbers, results = _NUMBER.findall(answer), _NUMBER.findall(remark), _RESULT.findall(remark)
    if len(own) != 1 or len(numbers) < 2 or _OFFERS_MORE.search(remark):
        return False
    return not results or results[-1] == own[0]


def _without_aside(answer: str) -> str:
    """`42 (6 rows of 7)` is 42, and `42 (6 × 7)` is a sum with its result, which can be checked."""
    aside = _ASIDE.search(answer)
    if not aside or not re.search(r"\d", value := answer[: aside.start()]) or _SECOND_THOUGHT.search(aside["aside"]):
        return answer
    if _ARITHMETIC.fullmatch(aside["aside"]) and re.fullmatch(r"-?[\d.,]+", value):
        return f"{aside['aside']} = {value}"
    return value if _IN_WORDS.match(aside["aside"]) and " " in aside["aside"] else answer


def _without_brackets(other: str) -> str:
    """Of `75%)` or `\\(0.75\\)`."""
    other = re.sub(r"\\[()]|(?<!\\)\$", "", other).strip()
    return other[: other.rindex(")")] if other.count(")") > other.count("(") else other
