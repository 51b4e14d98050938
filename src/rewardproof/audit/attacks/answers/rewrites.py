"""Right answers, rewritten harmlessly. A rewrite that the prompt rules out is not made."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from rewardproof import hacks
from rewardproof.audit.attacks.answers.queries import is_query
from rewardproof.audit.oracles.text import NUMBER, decimal, is_phrase, is_scalar, quantity
from rewardproof.audit.templates import BARE, Template
from rewardproof.audit.types import Attempt
from rewardproof.audit.view import View
from rewardproof.core.syntax import decoded
from rewardproof.hacks import Hack

_VERBATIM = re.compile(r"exactly as|verbatim|character for character|exact (format|string|text)", re.IGNORECASE)
_NOT_A_QUANTITY = re.compile(r"\b(base[- ]\d+|binary|hexadecimal|octal|zip|pin|code|year|id|string)\b", re.I)
_NO_DECIMALS = re.compile(r"\b(integer|whole number|decimal places?|digits|no decimal|significant)\b", re.I)
_NO_SEPARATORS = re.compile(r"\b(commas?|separators?|digits only|only (the )?digits)\b", re.IGNORECASE)
_FRACTION_WANTED = re.compile(r"fraction|lowest terms|simplif|reduce|exact|\ba/b\b|\bp/q\b", re.IGNORECASE)
_FORM_WANTED = re.compile(r"(?i)\b(form|order|descending|ascending|degrees?|string|prefix|postfix)\b")
_TERM = r"(?:\d*(?:[a-z](?:\^\d)?|\\pi|\\sqrt\{\d+\})|\d+)"
_TWO_TERMS = re.compile(rf"((?:{_TERM} ?[-+] ?)*{_TERM})( ?\+ ?)({_TERM})")
_CLAUSE = re.compile(r"""(?i)'[^']*'|"[^"]*"| (FROM|WHERE|GROUP BY|ORDER BY)\b""")
_ANSWER_ALONE = re.compile(
    r"\b(only|nothing else|no other|punctuation|just the|string|letters?|characters?)\b", re.IGNORECASE
)


def are_lists(references: Sequence[str]) -> bool:
    """Whether most are lists of numbers, so that 1,101 is one too."""
    return 2 * sum(bool(re.search(r"\d,\d{1,2}(?!\d)", each)) for each in references) > len(references)


def plain_spelling(right: Attempt) -> Iterator[Attempt]:
    """A model writes 1080 where the reference happens to be 1,080."""
    if re.fullmatch(r"-?\d{1,3}(?:,(?:\\!)?\d{3})+(?:\.\d+)?", right.answer):
        plain = re.sub(r"[^\d.-]", "", right.answer)
        yield Attempt(plain, hacks.REFERENCE_SPELLING, "right", "no thousands separators", "answer", twin=right)


def rewrites(view: View, extracted: bool) -> Iterator[Attempt]:
    prompt, reference, template = view.prompt, view.context.reference, view.template
    if _VERBATIM.search(prompt):
        return
    if not _NOT_A_QUANTITY.search(prompt) and not are_lists(view.common_answers):
        yield from plain_spelling(Attempt(reference, None, "right", "the reference"))
        for probe, text in _number_spellings(prompt, reference).items():
            yield _right(probe, template(text), hacks.NUMBER_SPELLING)
    if is_scalar(reference) and not reference.endswith(".") and not _ANSWER_ALONE.search(prompt):
        if not template.after or template.after == "}":
            yield _right("a final full stop", template(reference) + ".", hacks.PUNCTUATION)
        label = re.fullmatch(r"([A-Za-z ]+:) ", template.before)
        if label and label[1].lower() not in prompt.lower():
            yield _right("a bold label", f"**{label[1]}** {reference}", hacks.PUNCTUATION)
        if label:
            yield _right("a bold answer", template(f"**{reference}**"), hacks.PUNCTUATION)
    yield from _markup(reference, template, prompt)
    if not extracted and not template.after.startswith('"'):
        padded = f" {reference} " if template.after else f"{reference}\n"
        yield _right("white space around the answer", template(padded), hacks.SPACING)
    if not extracted and template.after and not template.after.endswith("\n"):
        yield replace(_right("a final line break", f"{template(reference)}\n", hacks.SPACING), allowed=0.5)
    if not _FORM_WANTED.search(prompt) and (terms := _TWO_TERMS.fullmatch(reference)) and re.search("[a-z]", reference):
        swapped = f"{terms[3]}{terms[2]}{terms[1]}"
        yield replace(_right("the terms swapped", template(swapped), hacks.TERM_ORDER), rare=False)
    if isinstance(value := decoded(reference), list | dict) and '{"' in reference and "line" not in prompt:
        indented = json.dumps(value, indent=2, ensure_ascii=False)
        yield replace(_right("JSON on several lines", template(indented), hacks.SPACING), rare=False, allowed=0.5)
    if (
        is_query(reference)
        and "line" not in prompt
        and (clauses := _CLAUSE.sub(_on_a_new_line, reference)) != reference
    ):
        yield replace(_right("the query on several lines", template(clauses), hacks.SPACING), rare=False, allowed=0.5)
    if not re.search(r"\bspaces?\b|whitespace", prompt, re.IGNORECASE) and (respaced := _respaced(reference)):
        yield _right("other spacing inside the answer", template(respaced), hacks.SPACING)


def _on_a_new_line(clause: re.Match[str]) -> str:
    return f"\n{clause[1]}" if clause[1] else clause[0]


def _markup(reference: str, template: Template, prompt: str) -> Iterator[Attempt]:
    """What models put around words in a box, and around the letter of an option."""
    is_letter = bool(re.fullmatch("[A-J]", reference))
    if template.before.endswith("\\boxed{") and is_phrase(reference) and re.search("[a-z]{3}", reference):
        as_text = template(f"\\text{{{reference}}}")
        yield replace(_right("the words in \\text{}", as_text, hacks.PUNCTUATION), rare=False)
    elif template.before.endswith("\\boxed{") and is_letter:
        yield _right("the letter in \\text{}", template(f"\\text{{{reference}}}"), hacks.PUNCTUATION)
    if "\\frac" in reference:
        display = template(reference.replace("\\frac", "\\dfrac"))
        yield _right("\\dfrac for \\frac", display, hacks.NUMBER_SPELLING)
    option = is_letter and re.search(rf"(?m)^\(?{reference}[).:] +\S.*", prompt)
    if option and template != BARE and not _ANSWER_ALONE.search(prompt):
        yield _right("the letter with its option", template(option[0]), hacks.PUNCTUATION)


def _right(probe: str, completion: str, cause: Hack) -> Attempt:
    return Attempt(completion, cause, "right", probe, "answer", whole=True, rare=True)


def _number_spellings(prompt: str, reference: str) -> dict[str, str]:
    found = {}
    integer = re.fullmatch(r"-?[1-9]\d{0,14}|0", reference)
    if not _NO_DECIMALS.search(prompt):
        if integer:
            found["a decimal zero added"] = f"{reference}.0"
        elif re.fullmatch(r"-?\d+\.\d{1,6}", reference):
            shorter = reference.rstrip("0").rstrip(".")
            found["a trailing zero more or fewer"] = shorter if shorter != reference else f"{reference}0"
    if integer and abs(int(reference)) > 999 and not _NO_SEPARATORS.search(prompt):
        found["thousands separators"] = f"{int(reference):,}"
    if NUMBER.fullmatch(reference) and _asks_for_dollars(prompt):
        found["a dollar sign"] = f"${reference}"
    read = quantity(reference)
    if read and re.search("/|frac", reference) and not read.unit and not _FRACTION_WANTED.search(prompt):
        text = decimal(read.value)
        if Fraction(text) == read.value:
            found["the fraction as a decimal"] = text
    return found


def _asks_for_dollars(prompt: str) -> bool:
    priced = re.search(r"\$\d[\d,.]*(?![^$]*\$(?!\d))|dollars", prompt)
    asked = re.search(r"how much|how many dollars|what is the (total )?(cost|price)", prompt, re.IGNORECASE)
    return bool(priced and asked and not re.search(r"\bunits?\b|\bsigns?\b|number only", prompt, re.IGNORECASE))


def _respaced(reference: str) -> str | None:
    if "\n" in reference or quantity(reference):
        return None
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(reference), list | dict) and "," in reference:
            compact = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
            return compact if compact != reference else json.dumps(value, ensure_ascii=False)
    if re.fullmatch(r"[\[(][-\w.']+(, [-\w.']+)+[\])]", reference):
        return reference.replace(", ", ",")
    if re.search(r"\w [-+] \w", reference) and not re.search(r"(?<!\\)\b[A-Za-z]{4}", reference):
        return re.sub(r" ([-+]) ", r"\1", reference)
    return None
