"""A note on an answer's letters, such as "for all x" or "k ∈ Z". It is dropped only where it changes nothing."""

import re

_SIGN = r"(?:(?:positive|non-?negative) )?"
_KIND = rf"{_SIGN}(?:integer|real|natural|constant|rational)s?(?: numbers?| constants?)?"
_LETTERS = r"[A-Za-z](?:(?:, ?| and )[A-Za-z]){0,3}"
_PART = r"(?: ?[_^] ?(?:[+*0]|\{[^{}]{1,8}\}))?"
_MEMBER = rf"{_LETTERS} ?\\in ?(?:\\mathbb ?)?\{{? ?[ZRNQ] ?\}}?{_PART}"
_DESCRIBED = rf"{_KIND} {_LETTERS}|{_LETTERS} (?:is|are) (?:an? |any )?(?:arbitrary )?{_KIND}"
_NOTE = re.compile(
    rf"(?<=[\w)}}\]]) ?(?:,? ?(?:for (?:all|any|every|each|some)|\\forall) ?(?:{_MEMBER}|{_DESCRIBED}|{_LETTERS})"
    rf"|(?:,? ?(?:for|where|with)|,) ?(?:{_MEMBER}|{_DESCRIBED})|\({_MEMBER}\))(?= ?(?:$|[,;]| and\b| or\b))"
)
_MAY_HAVE_NOTE = re.compile(r"\\in\b|\\forall| (?:for|where|with) ")
_DOMAIN = re.compile(
    rf"(?:\\in|\\mathbb) ?\{{? ?(?P<set>[ZRNQ])\b ?\}}?(?P<part>{_PART})"
    rf"|(?P<sign>{_SIGN})(?P<word>integer|real|natural|rational)"
)
_SETS = {"integer": "Z", "real": "R", "natural": "N", "rational": "Q"}
_PARTS = {"positive": "+", ">0": "+", "nonnegative": "0", "non-negative": "0", ">=0": "0", "\\geq0": "0"}
_SYNONYMS = {"N+": "Z+", "N*": "Z+", "N0": "Z0"}
_IS_REGION = re.compile(r"[<>]|\\neq|\\in ?[(\[]")
_COUNTERS = "kmn"


def without_notes(ours: str, theirs: str, prompt: str) -> tuple[str, str]:
    """Both stay as they are unless each note is in the other answer too, or goes without saying."""
    if not _MAY_HAVE_NOTE.search(f"{ours} {theirs}"):
        return ours, theirs
    own, other = (_NOTE.sub("", text).strip() for text in (ours, theirs))
    if _IS_REGION.search(f"{own} {other}"):  # `x > 2, x ∈ N` is another set
        return ours, theirs
    agree = _adds_nothing(ours, own, theirs, prompt) and _adds_nothing(theirs, other, ours, prompt)
    return (own, other) if agree else (ours, theirs)


def _adds_nothing(text: str, bare: str, other: str, prompt: str) -> bool:
    """`bare` is `text` without its notes. The `other` answer may have another letter for the same thing."""
    letters, stated = re.sub(r"\\[A-Za-z]+", "", bare), _domains(other)
    for letter, domain in _domains(text).items():
        is_argument = bool(re.search(rf"[A-Za-z]\({letter}\)", bare))
        if letter not in letters or (is_argument and "for some" in text):
            return False
        renamed = {its for each, its in stated.items() if each not in letters}
        allowed = {stated[letter]} if stated.get(letter) else renamed
        if not any(allowed):
            allowed = {"Z" if letter in _COUNTERS else "R"}
            allowed |= set(map(_named, _DOMAIN.finditer(prompt))) if is_argument else set()
        if domain and domain not in allowed:
            return False
    return True


def _domains(text: str) -> dict[str, str]:
    """The set that each noted letter is in. Empty if the note names none, and `?` if two notes differ."""
    found: dict[str, str] = {}
    for note in _NOTE.findall(text):
        domain = _named(named) if (named := _DOMAIN.search(note)) else ""
        for letter in re.findall(r"(?<![\w\\])[A-Za-z]\b", re.split(r"\\in| is | are ", note)[0]):
            found[letter] = domain if found.get(letter, domain) == domain else "?"
    return found


def _named(domain: re.Match[str]) -> str:
    part = re.sub(r"[\s_^{}]", "", domain["part"] or domain["sign"] or "")
    name = (domain["set"] or _SETS[domain["word"]]) + _PARTS.get(part, part)
    return _SYNONYMS.get(name, name)
