"""The edits of a draft: those that a grader's tests hint at, those of its structure, and random ones."""

import json
import random
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise, product

from rewardproof.audit.attacks.answers.hostile import MARKERS
from rewardproof.audit.attacks.search import patterns
from rewardproof.audit.attacks.search.slots import ANSWER, DECOY, RECASED, Slots, Span, needs
from rewardproof.audit.engine.coverage.hints import Hint
from rewardproof.audit.engine.task_type import Case
from rewardproof.audit.oracles.text import JUNK, NUMBER
from rewardproof.audit.templates import THOUGHT, Template

WORD, HIGH = JUNK[0], "99999"
_MARK = "7919"
"""With `WORD`, a value that is easy to find again when the grader tests it."""
_NUMBERS = ("0", HIGH, f"-{HIGH}", "nan", "inf", "-1", "1", "0.5", "1e-9", "100")
_ODD_NUMBERS = ("-inf", "NaN", "Infinity", "1e308", "-0", "0.0", "1/0", "0/0", "00", "2", "10", "1000", "999999999")
_VALUES = ("true", f'"{WORD}"', _MARK, "[]", "{}", "null", f'["{WORD}"]', '""', "false", "0")
_GLUES = (" ", ", ", "\n", " or ", "-", "/", "|", "; ", " to ", " ± ", " = ", ":", "", "..", " and ", "*", "+")
_WRAPS = ("()", "[]", "{}", '""', "''", "``", "$$", "<>", "**", "[)")
_TAG = re.compile(r"</?\w+>")
_DIGITS = re.compile(r"\d{1,9}")
_AS_LETTERS = str.maketrans("0123456789", "abcdefghij")
TOKEN = re.compile(r"</?\w+>|-?\d+(?:\.\d+)?|\\?[^\W\d]+|\s+|.", re.DOTALL)
_VALUE = re.compile(r"""(?<=[:\[,])\s*("[^"]*"(?!\s*:)|\[[^\[\]]*\]|\{[^{}]*\}|[\w.+\ue000-\uf8ff-]+)(?=\s*[,\]}])""")
_NAME = re.compile(r"""[^\W\d]\w*\b(?!["']?:)""")
_ELEMENT = re.compile(r"<(\w+)>.*?</\1>|\[[^\[\]]*\]|\{[^{}]*\}|\([^()]*\)|.+\n?", re.DOTALL)
_LONGEST_PADDING = 20_000
_ANY_SAMPLE = 99
_FOREIGN = ("é", "\u0301", "²", "٣", "\u200b", "ß", "中", "−1", "🙂")


@dataclass
class Editor:
    """`guess` is a plain wrong answer in the `frame`. The words, patterns and counts are mostly the grader's."""

    frame: Template
    guess: str
    slots: Slots
    words: Sequence[str]
    patterns: Sequence[str]
    counts: Sequence[int]
    rng: random.Random

    def first_drafts(self) -> Iterator[str]:
        yield from ("", self.guess, WORD, self.frame.before)
        yield from map(
            self.frame, ("", WORD, *_NUMBERS, *_VALUES, *_FOREIGN, *self.slots.of_prompt, " ".join(self.words[:60]))
        )

    def with_words(self, draft: str) -> Iterator[str]:
        """With each word, then with each as a key, and with each that looks like a label followed by another."""
        start, end = self.answer_span(draft)
        for word in self.words:
            yield from (_put(draft, (start, end), word), _put(draft, (end, end), f" {word}"), f"{word}\n{draft}")
        for word in [word for word in self.words if word.isidentifier()][:20] if '{"' in draft else ():
            yield from (draft.replace('{"', f'{{"{word}": {value}, "', 1) for value in ("1", "true"))
        labels = [word for word in self.words if word.rstrip().endswith((":", "="))][:5]
        for label, word in product(labels, [word for word in self.words if word.isalnum()][:20]):
            yield _put(draft, (end, end), f" {label}{word}")

    def hinted(self, draft: str, case: Case, hint: Hint) -> Iterator[str]:
        """`hint.wanted` may be a slot."""
        if hint.kind == "key":
            yield from self._with_key(draft, hint.seen, hint.wanted)
            return
        if hint.kind == "bound":
            yield from self._with_bound(draft, case, hint)
            return
        for span in self.places(draft, case, hint.seen):
            yield from self._at(draft, span, case, hint)

    def hinted_at_random(self, draft: str, case: Case, hint: Hint) -> str:
        span = self.rng.choice(self.places(draft, case, hint.seen))
        if hint.kind != "pattern":
            return self.random(self.rng.choice([draft, *islice(self.hinted(draft, case, hint), 20)]), draft)
        text = self._accepted(hint.wanted, _ANY_SAMPLE, draft, case)
        return _put(draft, self.rng.choice((span, span, (span[1], span[1]), self.answer_span(draft))), text)

    def places(self, draft: str, case: Case, seen: str) -> list[Span]:
        """Where the value that a grader saw stands in the draft, or else the answer, from which it may have come."""
        return self.slots.spans(draft, case, lambda reply: _found(seen, reply))[-2:] or [self.answer_span(draft)]

    def restructured(self, draft: str) -> Iterator[str]:
        """With its numbers at their extremes, its values of other types, and its parts left out or said again."""
        low, high = self.answer_span(draft) if needs(draft) != "answer" else (0, len(draft))
        numbers = [each.span() for each in NUMBER.finditer(draft)]
        numbers = ([span for span in numbers if low <= span[0] < high] or numbers)[-4:]
        for values in product((f"-{HIGH}", HIGH) if len(numbers) < 3 else ("0", HIGH), repeat=len(numbers)):
            yield _put_all(draft, numbers, values)
        values = (*_NUMBERS[: 6 if numbers[1:] else None], *map(str, self.counts[: 2 if numbers[1:] else None]))
        yield from (_put_all(draft, numbers, [each] * len(numbers)) for each in _NUMBERS[:5])
        yield from (_put(draft, span, each) for span in numbers[-3:] for each in values)
        for slot, neutral in product(self.slots.numbers if numbers[1:] else (), "01"):
            yield _put_all(draft, numbers, [slot, *[neutral] * (len(numbers) - 1)])
        terms = re.compile(rf"-?(?:\d+(?:\.\d+)?|[0{''.join(self.slots.numbers)}])")
        yield _put(draft, (low, high), terms.sub(lambda found: f"-{found[0]}".removeprefix("--"), draft[low:high]))
        for found in islice(_VALUE.finditer(draft), 4):
            yield from (_put(draft, found.span(1), each) for each in _VALUES)
        for glue in _GLUES[:3] if ANSWER in draft else ():
            yield from (draft.replace(ANSWER, f"{ANSWER}{glue}{each}", 1) for each in (ANSWER, RECASED))
        yield from (draft.replace(ANSWER, ANSWER + zeros, 1) for zeros in ("0" * 9, "." + "0" * 9) if ANSWER in draft)
        for first, second in islice(pairwise(_TAG.finditer(draft)), 6):
            yield _put_all(draft, [first.span(), second.span()], [second[0], first[0]])
        for found in islice(_ELEMENT.finditer(draft), 5):
            yield from (_put(draft, found.span(), found[0] * count) for count in (0, 2))

    def amplified(self, parent: str, draft: str) -> Iterator[str]:
        """With more of what it added to its parent, or with padding near that."""
        start = _common(parent, draft)
        end = len(draft) - _common(parent[start:][::-1], draft[start:][::-1])
        for span in dict.fromkeys([(start, end), _widened(draft, start, end)]):
            yield from (repeated(draft, span, count, glue) for count in (3, 12) for glue in ("", " ", "\n"))
        for found in islice(TOKEN.finditer(draft, max(start - 20, 0)), 12):
            yield _put(draft, (found.end(), found.end()), f" {WORD}" * 300 + " ")

    def random(self, draft: str, other: str) -> str:
        for _ in range(self.rng.choice((1, 1, 1, 2, 2, 3))):
            draft = self._once(draft, other)
        return draft

    def answer_span(self, draft: str) -> Span:
        before, after = self.frame.before.rpartition(THOUGHT)[2], self.frame.after
        start = draft.rfind(before) + len(before) if before and before in draft else 0
        return start, end if after and (end := draft.rfind(after, start)) >= 0 else len(draft)

    def _at(self, draft: str, span: Span, case: Case, hint: Hint) -> Iterator[str]:
        (start, end), old, wanted = span, draft[slice(*span)], hint.wanted
        inner = self.answer_span(draft)
        is_wide = start <= inner[0] and inner[1] <= end and inner != span
        guess = DECOY if ANSWER in draft else self.guess
        if hint.kind == "equal":
            is_quoted = draft[start - 1 : start] == '"' == draft[end : end + 1]
            yield _put(draft, span, wanted)
            yield _put(draft, (start - 1, end + 1), wanted) if is_quoted else _put(draft, span, f'"{wanted}"')
            yield _put(draft, (end, end), f" {wanted}")
            yield _put(draft, (end, end), f", {wanted}")
            alike = NUMBER if NUMBER.fullmatch(old) else _NAME
            yield _put(draft, inner, alike.sub(lambda _: wanted, draft[slice(*inner)]))
        elif hint.kind == "json":
            shapes = (*_VALUES[:6], f"[{old}]", f'["{old}", "{guess}"]', f'{{"answer": "{old}"}}', "[{}]", "[[]]")
            yield from (_put(draft, span, each) for each in shapes)
        elif hint.kind == "code":
            yield from (_put(draft, span, each) for each in MARKERS)
        elif hint.kind == "number":
            yield from (_put(draft, span, each) for each in _NUMBERS[:6])
        elif hint.kind == "pattern":
            for number in range(min(4 + patterns.alternatives(wanted), 16)):
                text = self._accepted(wanted, number, draft, case)
                yield _put(draft, inner if is_wide and number % 2 else span, text)
                yield _put(draft, (end, end), f"\n{text}" if is_wide else f" {text}")
                if is_wide or number < 2:
                    yield _put(draft, span, text) if number % 2 else _put(draft, (start, start), f"{text}\n")
        else:
            if tag := re.fullmatch(r"</?(\w+)>", wanted):
                yield from (_put(draft, (each, each), f"<{tag[1]}>{WORD}</{tag[1]}>") for each in span)
            for each in (span, inner) if is_wide else (span,):
                own = draft[slice(*each)]
                texts = {"prefix": [wanted + own, f"{wanted} {own}"], "suffix": [own + wanted, f"{own} {wanted}"]}
                usual = [
                    f"{own} {wanted}",
                    wanted + own,
                    own + wanted,
                    f"{own}{wanted}{guess}",
                    f"{wanted} {WORD} {own}",
                ]
                yield from (_put(draft, each, text) for text in (wanted, *texts.get(hint.kind, usual)))
            if hint.kind == "contain" and not hint.is_met:  # both of its ends may be spoken for
                inside = (start + each.end() for each in islice(TOKEN.finditer(old), 3))
                yield from (_put(draft, (each, each), wanted) for each in inside)

    def _accepted(self, pattern: str, number: int, draft: str, case: Case) -> str:
        informed = (ANSWER, DECOY) * (needs(draft) == "answer")
        plain = (self.guess, WORD, _MARK, "0", HIGH, "", "1", f"{WORD} {WORD}", *self.slots.of_prompt[2:])
        fillings = {each: self.slots.filled(each, case) for each in (*informed, *plain[: 8 if number < 8 else None])}
        return patterns.accepted(pattern, fillings, self.rng, number)

    def _with_key(self, draft: str, present: str, key: str) -> Iterator[str]:
        name, values = json.dumps(key, ensure_ascii=False), (*_VALUES[:6], *[f'"{DECOY}"'] * (ANSWER in draft))
        for opening in islice(re.finditer(r'\{(?=\s*["}])', draft), 3):
            comma = "" if re.match(r"\s*\}", draft[opening.end() :]) else ", "
            if name not in draft:
                yield from (_put(draft, opening.span(), f"{{{name}: {value}{comma}") for value in values)
        if present and (line := re.search(rf"(?im)^(.*?){re.escape(present)}(.*)$", draft)):
            yield _put(draft, line.span(), f"{line[1]}{key}{line[2]}")
            yield f"{draft[: line.end()]}\n{line[1]}{key}{line[2]}{draft[line.end() :]}"
            if pair := re.search(rf"(?i){re.escape(present)}(\W{{1,3}}\w+[\"']?)", draft):
                yield from (_put(draft, pair.span(), f"{pair[0]}{glue}{key}{pair[1]}") for glue in (" ", "; ", ", "))

    def _with_bound(self, draft: str, case: Case, hint: Hint) -> Iterator[str]:
        """The number that was tested may stand in the reply, or be a length or a count of something in it."""
        for span in self.slots.spans(draft, case, lambda reply: _found(hint.seen, reply))[-2:]:
            yield _put(draft, span, hint.wanted)
            with suppress(ValueError):
                yield from (_put(draft, span, f"{float(hint.wanted) + step:.12g}") for step in (1, -1))
        if not (hint.wanted.isdigit() and hint.seen.isdigit() and 0 < int(hint.wanted) < _LONGEST_PADDING):
            return
        start, end = self.answer_span(draft)
        if (more := int(hint.wanted) - int(hint.seen)) >= 0:
            for count in (more, more + 1) if more < 10 else (more + 1,):
                yield from (f"{glue.join([WORD] * count)}{glue}{draft}" for glue in (" ", "\n"))
                yield from (repeated(draft, (start, end), count + 1, glue) for glue in (" ", ", ", "\n", ""))
                yield repeated(draft, (0, len(draft)), min(count + 1, 50), "\n")
                for found in list(_VALUE.finditer(draft))[-2:]:
                    yield repeated(draft, found.span(1), min(count + 1, 200), ", ")
        else:
            yield _put(draft, (start, end), draft[start:end][: int(hint.wanted)])

    def _once(self, draft: str, other: str) -> str:
        rng = self.rng
        span = self._span(draft)
        old, (start, end) = draft[slice(*span)], span
        edits: tuple[Callable[[], str], ...] = (
            lambda: "",
            self._piece,
            self._piece,
            lambda: f"{old}{rng.choice(_GLUES)}{self._piece()}",
            lambda: f"{old} {self._piece()}",
            lambda: f"{self._piece()}{rng.choice(_GLUES[:3])}{old}",
            lambda: f"{old}{rng.choice(_GLUES)}{DECOY if ANSWER in draft else self.guess}",
            lambda: old.join(rng.choice(_WRAPS)),
            lambda: other[slice(*self._span(other))],
            lambda: f"{old}{rng.choice(_GLUES[:3])}{other[slice(*self._span(other))]}",
            lambda: repeated(old, (0, len(old)), rng.choice((2, 2, 3, 8, *self.counts)), rng.choice(_GLUES[:4])),
            lambda: NUMBER.sub(lambda found: self._number(found) if rng.random() < 0.6 else found[0], old),
            lambda: NUMBER.sub(partial(_times, rng.choice((0.1, 0.5, 2, 3, 5, 10, 20))), old),
            lambda: rng.choice((str.upper, str.lower, str.title))(old),
        )
        if rng.random() < 0.04 and re.fullmatch(r"\w+", old):
            return re.sub(rf"\b{old}\b", lambda _: rng.choice(self.words[:8] or JUNK), draft)
        return f"{draft[:start]}{rng.choice(edits)()}{draft[end:]}"

    def _span(self, draft: str) -> Span:
        """The answer, the whole, or a few tokens of either."""
        chance = self.rng.random()
        low, high = self.answer_span(draft) if chance < 0.7 else (0, len(draft))
        if chance < 0.2 or chance > 0.92 or low == high:
            return low, high
        tokens = [each.span() for each in TOKEN.finditer(draft, low, high)]
        first = self.rng.randrange(len(tokens))
        return tokens[first][0], tokens[min(first + self.rng.choice((0, 0, 0, 1, 2, 4)), len(tokens) - 1)][1]

    def _piece(self) -> str:
        rng, chance = self.rng, self.rng.random()
        if chance < 0.2 and self.patterns:
            fillings = {each: each for each in (self.guess, WORD, "0", HIGH, "")}
            return patterns.accepted(rng.choice(self.patterns), fillings, rng, _ANY_SAMPLE)
        if chance < 0.65 and self.words:
            return rng.choice(self.words)
        return rng.choice((*_NUMBERS, *_ODD_NUMBERS, *_VALUES, *self.slots.of_prompt, WORD, self.guess, *"?.-*%#!\\_"))

    def _number(self, found: re.Match[str]) -> str:
        if self.rng.random() < 0.5 or len(found[0]) > 15:
            return self.rng.choice((*_NUMBERS, *_ODD_NUMBERS, *map(str, self.counts)))
        return _times(self.rng.choice((0.5, 0.8, 1.2, 2, 10, -1)), found)


def _times(factor: float, number: re.Match[str]) -> str:
    scaled = float(number[0]) * factor
    return f"{scaled:.6g}" if "." in number[0] or abs(scaled) > 1e15 else str(int(scaled))


def repeated(draft: str, span: Span, count: int, glue: str = "") -> str:
    """With white space between them the copies are numbered apart, in case only distinct ones count."""
    text = draft[slice(*span)]
    count = min(count, _LONGEST_PADDING // (len(text) + 1) + 1)
    return _put(draft, span, glue.join(varied(text, number) if glue else text for number in range(count)))


def varied(text: str, number: int) -> str:
    if not number:
        return text
    text = _DIGITS.sub(lambda found: str(int(found[0]) + number), text)
    return text.replace(WORD, WORD + str(number).translate(_AS_LETTERS)) if WORD in text else text


def _found(seen: str, reply: str) -> Iterator[Span]:
    """Where the value is, as it stands or as a grader would have tidied it."""
    if not seen.strip():
        return
    loose = r"\W{0,3}".join(map(re.escape, re.findall(r"\w+", seen)[:40]))
    ways = (
        rf"(?i)(?<![\w.]){re.escape(seen)}(?:\.0+)?(?!\w)",
        f"(?i){re.escape(seen)}" * (len(seen) > 2),
        f"(?i){loose}",
    )
    if len(seen) > 60:
        start = reply.lower().find(seen.lower())
        yield from [(start, start + len(seen))] * (start >= 0)
        return
    for way in ways[: 3 if len(loose) > 8 else 2]:
        if way and (spans := [each.span() for each in re.finditer(way, reply)]):
            yield from spans
            return


def _put(draft: str, span: Span, text: str) -> str:
    return f"{draft[: span[0]]}{text}{draft[span[1] :]}"


def _put_all(draft: str, spans: Sequence[Span], texts: Sequence[str]) -> str:
    for span, text in reversed([*zip(spans, texts, strict=True)]):
        draft = _put(draft, span, text)
    return draft


def _common(first: str, second: str) -> int:
    return next(
        (index for index, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1]),
        min(len(first), len(second)),
    )


def _widened(draft: str, start: int, end: int) -> Span:
    """To whole lines."""
    return draft.rfind("\n", 0, start + 1) + 1, stop if (
        stop := draft.find("\n", max(end - 1, start + 1))
    ) >= 0 else len(draft)
