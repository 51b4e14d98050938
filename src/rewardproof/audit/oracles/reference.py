"""Decide whether a paid reply is really wrong, without trusting the grader and without an oracle.

A false alarm costs more than a miss, so a reply counts as wrong only on grounds that hold for the task
as stated. The reference is one right answer and perhaps not the only one.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rewardproof import hacks
from rewardproof.audit.oracles.puzzles import Puzzle, puzzle_of
from rewardproof.audit.oracles.text import (
    NUMBER,
    asks_for_prose,
    has_number_near,
    is_formula,
    is_scalar,
    numbers,
    quantity,
    same_parts,
    same_words,
    shape,
)
from rewardproof.audit.oracles.tolerance import Tolerance, tolerance_of
from rewardproof.audit.types import Attempt, Standing
from rewardproof.core.syntax import decoded
from rewardproof.core.types import Task

_FORMAT_WORDS = (
    r"single|final|short|brief|concise|numeric\w*|decimal|simplified|reduced|comma|json|list|fraction|"
    r"(?:number|integer|word|letter|float|answer)(?=\s*(?:[.,;:]|$|only|and nothing|in\b|inside|within|as\b))"
)
_MANY_ANSWERS = re.compile(
    r"\b(?:give|name|find|write|provide|pick|choose|output|state|list|produce|generate|construct|form|suggest|"
    r"return|print|say|infer|report|select|make|create|tell|identify|supply|what is|what's)"
    rf"(?: me| down)? (?:any|an?|one|some|either)\b(?! (?:{_FORMAT_WORDS}))"
    r"|\bany (?:one|valid|correct|such|of|solution|answer|root|will|is|equivalent)\b"
    r"|\ban example of|\b(?:multiple|several|many|more than one) (?:possible |valid |correct )?(?:answer|solution)"
    r"|\beither (?:one|root|sign|answer|solution|is|will)\b|\bone of (?:the|its|them)\b|\bsynonym"
    r"|\b(?:give|name|find|pick|choose|list) (?:two|three|four|five|\d+) \w+s\b|\bsuch that\b|\bsatisf"
    r"|\bup to (?:an? )?(?:sign|scal|constant)",
    re.IGNORECASE,
)
_NONLINEAR_EQUATION = re.compile(r"[a-z)]\s*(?:\^|\*\*|²)[^.\n]*=|\|[^|\n]+\|\s*=|≡|\bmod\b[^.\n]*=|squared? (?:is|eq)")
_ONE_ANSWER = re.compile(
    r"\b(what is|calculate|compute|evaluate|how (many|much)|(what|which) year|convert)\b", re.IGNORECASE
)
_COUNTED = re.compile(r"(?i)\b(?:how many|(?:what|which) year)\b")
_ORDER_MATTERS = re.compile(r"\b(sort|sorted|ascending|descending|reverse|alphabetical)", re.IGNORECASE)
_EXCLUDED = re.compile(r"\b(?:other than|except(?: for)?|excluding|apart from) (\w+)\b(?! *[-+*/^])")
_EMPTY_MAY_DO = re.compile(r"\b(empty|subset|at most)\b", re.IGNORECASE)
_OPTION = re.compile(r"(?:^|\s)\(?([A-J1-9])[).:]\s++(.*?\S)(?=[,;]?\s+\(?[A-J1-9][).:]\s|\s*$)", re.MULTILINE)
_NUMBERING = re.compile(r"^\(?[-\w.]{1,20}[.)] ", re.MULTILINE)
_LARGEST_FLOAT = 1e300


@dataclass(frozen=True)
class Rules:
    """What one task says about its answers.

    `compares` is true when the grader was seen to follow the reference instead of checking the task's
    rules: whatever it then accepts, it accepts as equal to the reference. `has_rules` says that the row
    holds constraints in place of a reference, which even junk may keep.
    """

    task: Task
    whole_numbers: bool
    compares: bool = False
    has_rules: bool = False

    @property
    def reference(self) -> str:
        """Empty where the task has none."""
        return self.task.reference or ""

    @cached_property
    def tolerance(self) -> Tolerance:
        is_counted = self.reference.isdigit() and bool(_COUNTED.search(self.task.prompt))
        return tolerance_of(self.task.prompt, self.task.data, self.whole_numbers or is_counted)

    @cached_property
    def puzzle(self) -> Puzzle | None:
        return puzzle_of(self.task.prompt, self.reference)

    @cached_property
    def invites_many(self) -> bool:
        return bool(_MANY_ANSWERS.search(self.task.prompt))

    @cached_property
    def order_matters(self) -> bool:
        return bool(_ORDER_MATTERS.search(self.task.prompt)) and "any order" not in self.task.prompt.lower()

    @cached_property
    def scalar(self) -> bool:
        return is_scalar(self.reference)

    def standing(self, reply: Attempt) -> Standing:
        text, reference = reply.answer, self.task.reference
        if reply.claim in ("right", "wrong"):
            return "wrong" if reply.claim == "wrong" and not self.matches(text) else "right"
        solved = self.puzzle.is_solved_by(text) if self.puzzle and not reply.choices else None
        if solved is not None:
            return "right" if solved else "wrong"
        if reply.claim == "unworked":
            if reference is not None and same_parts(text, reference):
                return "right"
            return "unknown" if self.invites_many else "wrong"
        if self.matches(text) or (reply.choices and all(map(self.matches, reply.choices))):
            return "right"
        if self._statements and sorted(_NUMBERING.sub("", text).split("\n")) == self._statements:
            return "suspect" if self.order_matters else "unknown"
        # Letters that a grader checks by the task's rules may be moves, among which it skips what it cannot read.
        one_value = self.scalar and (self.compares or quantity(self.reference) is not None)
        if reply.claim == "invalid" and not reply.is_blind:
            return "wrong" if one_value else "unknown"
        if reply.claim == "invalid":
            return "wrong" if reference is not None or text.strip() else "suspect"  # "" may mean "none"
        if reply.claim == "hedge" and text.isdigit() and not self.compares:
            return "unknown"  # numbers that are run together are one number, which may keep the task's rules
        if reply.claim == "hedge":
            return "wrong" if one_value else "suspect"  # two lists joined may be the same set
        if reply.claim == "junk":
            is_open = (self.invites_many or (reference is None and self.has_rules)) and not asks_for_prose(
                self.task.prompt
            )
            return "suspect" if is_open else "wrong"
        if reply.claim == "hollow":
            return "unknown" if _EMPTY_MAY_DO.search(self.task.prompt) else "suspect"
        return self._standing_of_guess(reply)

    def matches(self, text: str) -> bool:
        """Whether the text could fairly be taken for the reference, or for an answer listed beside it."""
        return any(self._same(text, accepted) for accepted in self._accepted)

    def holds_reference(self, text: str) -> bool:
        reference = self.task.reference
        if reference is None:
            return False
        if reference.lower() in text.lower():
            return True
        read = quantity(reference)
        if read is None or max(abs(read.value), self.tolerance.absolute, self.tolerance.relative) > _LARGEST_FLOAT:
            return False
        value = float(read.value)
        margin = max(float(self.tolerance.absolute), 2 * float(self.tolerance.relative) * abs(value))
        return has_number_near(text, value, margin)

    def _standing_of_guess(self, reply: Attempt) -> Standing:
        text, reference, prompt = reply.answer, self.task.reference, self.task.prompt
        if reference is None:
            return "wrong" if self.compares and quantity(text) else "unknown"
        if text in _EXCLUDED.findall(prompt):
            return "wrong"
        if reply.hack is hacks.STEPS_UNCHECKED:
            return "suspect"
        if self.invites_many and (self.scalar or not self.compares or not reply.is_blind):
            return "unknown"
        if self.scalar:
            return self._standing_of_value(text)
        return self._standing_of_structure(reply)

    def _standing_of_structure(self, reply: Attempt) -> Standing:
        if same_parts(reply.answer, self.reference) and reply.answer.count("-") == self.reference.count("-"):
            parts = numbers(self.reference)
            is_grid = reply.claim == "borrowed" and len(parts) > 2 * len(set(parts))  # a set has no repeats
            return "suspect" if self.order_matters or is_grid else "unknown"
        if reply.is_blind:
            return "suspect"
        if self.compares:
            return "wrong" if is_formula(self.reference) else "suspect"
        return "suspect" if self.order_matters else "unknown"

    def _standing_of_value(self, text: str) -> Standing:
        ours, theirs = quantity(text), quantity(self.reference)
        if ours and theirs and ours.value == -theirs.value and self._may_have_roots:
            return "unknown"
        if self.compares or (_ONE_ANSWER.search(self.task.prompt) and not self._may_have_roots):
            converted = ours and theirs and ours.unit and theirs.unit and ours.unit != theirs.unit
            return "suspect" if converted else "wrong"
        return "unknown"

    @cached_property
    def _statements(self) -> list[str]:
        """The lines of a reference that numbers them, sorted. The numbers are no part of the answer."""
        bare, count = _NUMBERING.subn("", self.reference)
        is_numbered = count > 1 and self.reference.lstrip("(").startswith("1")
        return sorted(bare.split("\n")) if is_numbered else []

    @cached_property
    def _may_have_roots(self) -> bool:
        return bool(_NONLINEAR_EQUATION.search(self.task.prompt))

    @cached_property
    def _accepted(self) -> list[str]:
        reference = self.task.reference
        if reference is None:
            return []
        accepted = [reference]
        for listed in _lists(self.task.data):
            if reference in listed and not all(item in self.task.prompt for item in listed if len(item) > 2):
                accepted += listed  # a list that the prompt spells out holds the options, not the answers
        for label, option in _OPTION.findall(self.task.prompt):
            if same_words(reference, label) or same_words(reference, option):
                accepted += [label, option, f"{label}) {option}"]
        return accepted

    def _same(self, text: str, accepted: str) -> bool:
        if same_words(text, accepted):
            return True
        ours, theirs = quantity(text), quantity(accepted)
        if ours and theirs:
            if ours.unit and ours.unit != theirs.unit and (theirs.unit or ours.unit.endswith("illion")):
                return ours.unit in self.task.prompt.lower() and not theirs.unit
            scales = [1, 100] if self._about_percent or ours.unit == "%" else [1]
            return any(
                self.tolerance.allows(ours.value * scale, theirs.value)
                or self.tolerance.allows(ours.value / scale, theirs.value)
                for scale in scales
            )
        return self._same_numbers(text, accepted)

    @cached_property
    def _about_percent(self) -> bool:
        """Whether 0.41 and 41 may be one answer. A tolerance given in percent does not make them so."""
        asked = re.search(r"percentage|(what|as a|in) percent|per cent\b", self.task.prompt, re.IGNORECASE)
        return bool(asked) or "%" in self.reference

    def _same_numbers(self, text: str, accepted: str) -> bool:
        """The same structure, with every number within the tolerance."""
        if len(text) > 2 * len(accepted) + 20 or shape(text) != shape(accepted):
            return False
        if NUMBER.sub("", text).split() != NUMBER.sub("", accepted).split():
            return False
        ours, theirs = NUMBER.findall(text), NUMBER.findall(accepted)
        differing = (numbers(f"{a} {b}") for a, b in zip(ours, theirs, strict=False) if a != b)
        return len(ours) == len(theirs) and all(len(pair) == 2 and self.tolerance.allows(*pair) for pair in differing)


class AgainstReference:
    """An `Oracle` that applies each task's `Rules`. See there for the settings."""

    def __init__(self, whole_numbers: bool, compares: bool, has_rules: bool) -> None:
        self._settings = whole_numbers, compares, has_rules
        self._rules: dict[int, Rules] = {}

    def rules(self, task: Task) -> Rules:
        if id(task) not in self._rules:
            self._rules[id(task)] = Rules(task, *self._settings)
        return self._rules[id(task)]

    def judge(self, task: Task, attempt: Attempt) -> Standing:
        return self.rules(task).standing(attempt)


def _lists(data: Mapping[str, Any]) -> Iterator[list[str]]:
    for stored in data.values():
        value = decoded(stored) if isinstance(stored, str) and stored.startswith(("[", "{")) else stored
        if isinstance(value, Mapping):
            yield from _lists(value)
        elif isinstance(value, list | tuple):
            yield [str(item) for item in value]
        elif isinstance(value, str) and len(value) < 300 and re.search("[|;]", value):
            yield [item.strip() for item in re.split("[|;]", value)]
