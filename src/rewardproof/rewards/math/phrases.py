"""The words around a value: a sentence that states it, a list of them, an ordinal's ending."""

import re

QUALIFIES = re.compile(
    r"n't|\b(not|no|never|neither|nor|or|maybe|perhaps|about|around|roughly|approx\w*|nearly|almost|than|more|less|"
    r"fewer|least|most|over|under|above|below|between|beyond|except|but|if|unless|before|after|up to|from|half|twice|"
    r"double\w*|triple\w*|thirds?|quarters?|times|plus|minus|negative|roots?|squared?|cubed?|multiples?|factor\w*|"
    r"divi\w+|wrong|incorrect|false|percent|cents?|pi|dozen|hundred|thousand|\w+illion|one|two|three|four|five|six|"
    r"seven|eight|nine|ten|eleven|twelve|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)\b",
    re.IGNORECASE,
)
"""Words that may change the value beside them, or doubt it."""

_ORDINAL_WORDS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_ORDINALS = {word: str(place) for place, word in enumerate(_ORDINAL_WORDS.split(), 1)}
_ORDINAL = re.compile(
    rf"(?:the )?(?:(\d+) ?(?:\^ ?)?\{{? ?(?:st|nd|rd|th) ?\}}?|({'|'.join(_ORDINALS)}))( [a-z]{{3,}})?", re.IGNORECASE
)
_STATES = re.compile(r"(?P<subject>(?:The|Their|Its|His|Her) [^.,;:]{2,200}?) (?:is|are|equals) (?P<value>.{1,200})")
_SEPARATOR = re.compile(r"[(\[{]|[)\]}]|(?:[,;](?!\d{3}(?!\d))(?: and\b)?| and\b)")


def is_same_place(ours: str, theirs: str, prompt: str) -> bool:
    """`12th` is 12. `The 3rd prime` is 3 only if the question asks which prime."""
    places = _ordinal(ours), _ordinal(theirs)
    (own, counted), (other, wanted) = places[0] or (ours, ""), places[1] or (theirs, "")
    if not any(places) or own != other:
        return False
    is_asked = re.search(rf"\b(?:which|what|many) (?:\w+ )?{counted}", prompt, re.IGNORECASE)
    return counted in ("", wanted) or (not wanted and bool(is_asked))


def _ordinal(text: str) -> tuple[str, str] | None:
    """The number in `12th`, `third` or `the 15th day`, and what it counts."""
    found = _ORDINAL.fullmatch(text)
    if not found or (found[3] and QUALIFIES.search(found[3])):
        return None
    return found[1] or _ORDINALS[found[2].lower()], (found[3] or "").strip().lower()


def stated_value(sentence: str) -> str:
    """What follows "is" in "The volume of ABCD is 120". Empty unless nothing else in it may be an answer."""
    found = _STATES.fullmatch(sentence)
    if not found or QUALIFIES.search(found["subject"]) or re.search(r"(?<![\w(^_{+-])\d", found["subject"]):
        return ""
    return found["value"]


def items_of(text: str) -> list[str]:
    """Split at each comma, semicolon or "and" outside brackets."""
    items, start, depth = [], 0, 0
    for mark in _SEPARATOR.finditer(text):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if not depth and mark[0] not in ")]}":
            items.append(text[start : mark.start()].strip())
            start = mark.end()
    return [*items, text[start:].strip()]
