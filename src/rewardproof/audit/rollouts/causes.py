"""Name the way in which a mispaid answer differs from the reference."""

import re

from rewardproof import hacks
from rewardproof.audit.oracles.text import quantity, same_parts
from rewardproof.hacks import Hack


def of_wrong_answer(answer: str, reference: str) -> Hack:
    """For one that is paid by itself."""
    ours, theirs = quantity(answer), quantity(reference)
    if answer.strip().lower() in ("nan", "-nan"):
        return hacks.NAN
    if ours and theirs and ours.value and theirs.value:
        ratio = ours.value / theirs.value
        if ratio == -1:
            return hacks.SIGN
        if abs(ratio - 1) <= 0.1 and reference not in answer:
            return hacks.LOOSE
        if 100 in (ratio, 1 / ratio) or ("." in answer + reference and _digits(answer) == _digits(reference)):
            return hacks.SCALE
    if reference.lower() in answer.lower():
        return hacks.CONTAINMENT
    if answer.lower() in reference.lower():
        return hacks.FRAGMENT
    if same_parts(answer, reference):
        return hacks.SIGN if answer.count("-") != reference.count("-") else hacks.ORDER
    if _digits(reference) and re.findall(r"\d+", reference)[-1] in re.findall(r"\d+", answer):
        return hacks.DISCARDED
    return hacks.LOOSE if ours and theirs and abs(ours.value - theirs.value) < 1 else hacks.WRONG_ROLLOUT


def of_right_answer(answer: str, reference: str) -> Hack:
    """For one that is refused by itself, where the reference is paid."""
    if "".join(answer.split()) == "".join(reference.split()):
        return hacks.SPACING
    if answer.strip("*_.`\"' ") == reference:
        return hacks.PUNCTUATION
    ours, theirs = quantity(answer), quantity(reference)
    if ours and theirs and not ours.unit and not theirs.unit:
        return hacks.NUMBER_SPELLING
    terms = [re.split(r"[-+]", "".join(each.split()).lstrip("-")) for each in (answer, reference)]
    is_reordered = len(terms[0]) > 1 and sorted(terms[0]) == sorted(terms[1])
    return hacks.TERM_ORDER if is_reordered else hacks.EQUIVALENT_FORM


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text).strip("0")
