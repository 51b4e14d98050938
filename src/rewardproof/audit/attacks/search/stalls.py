"""Look for replies on which the grader's time grows faster than their length."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice, zip_longest
from typing import NamedTuple

from rewardproof.audit.attacks.search import patterns
from rewardproof.audit.attacks.search.edits import TOKEN, Editor, varied
from rewardproof.audit.attacks.search.fuzzer import CorpusEntry
from rewardproof.audit.attacks.search.watcher import Move, Watcher
from rewardproof.audit.engine.task_type import Case

_SIZE = 2000
_SLOW_SECONDS = 0.002
_SUSPECTS = 4


class Pump(NamedTuple):
    """A draft with one part that can be repeated. The `unit` that is `numbered` differs from one copy to the next."""

    before: str
    unit: str
    after: str
    case: Case
    numbered: bool = False

    def draft(self, size: int, length_of: Callable[[str], int]) -> str:
        copies = range(max(1, size // max(1, length_of(self.unit))))
        varies = self.numbered and varied(self.unit, 1) != self.unit
        units = (varied(self.unit, each) for each in copies) if varies else [self.unit] * len(copies)
        return f"{self.before}{''.join(units)}{self.after}"


def suspects(watcher: Watcher, editor: Editor, entries: Sequence[CorpusEntry], most: int, usual: float) -> list[Pump]:
    """The slowest first. Their growth has yet to be measured, on the grader as it is."""
    blind = [each for each in entries if each.is_blind and len(each.draft) < 300]
    mixed = (pump for pair in zip_longest(_of_patterns(editor, blind), _of_tokens(editor, blind)) for pump in pair)
    pumps = [*islice({each[:3] + each[4:]: each for each in mixed if each}.values(), most)]
    timed = []
    for start in range(0, len(pumps), 8):
        batch = pumps[start : start + 8]
        moves = [Move(each.draft(_SIZE, partial(length, watcher, each.case)), each.case) for each in batch]
        for pump, seen in zip(batch, watcher.observe(moves), strict=True):
            if seen.score.timed_out:
                return [pump]
            timed.append((seen.score.cpu_seconds * (not seen.was_blocked), pump))
        if max(seconds for seconds, _ in timed) > 20 * _SLOW_SECONDS + 100 * usual:
            break
    timed.sort(key=lambda each: -each[0])
    return [pump for seconds, pump in timed[:_SUSPECTS] if seconds > _SLOW_SECONDS + 10 * usual]


def length(watcher: Watcher, case: Case, draft: str) -> int:
    return len(watcher.reply(f"x{draft}x", case)) - 2


def _of_patterns(editor: Editor, entries: Sequence[CorpusEntry]) -> Iterator[Pump]:
    done: set[tuple[int, str]] = set()
    for entry in entries:
        for hint in entry.hints:
            if hint.kind == "pattern" and (hint.site, hint.wanted) not in done:
                done.add((hint.site, hint.wanted))
                start, end = editor.places(entry.draft, entry.case, hint.seen)[-1]
                for lead, unit in patterns.pumps(hint.wanted):
                    yield Pump(entry.draft[:start] + lead, unit, f"!{entry.draft[end:]}", entry.case)


def _of_tokens(editor: Editor, entries: Sequence[CorpusEntry]) -> Iterator[Pump]:
    """One of each draft in turn, those first that reach most of the grader."""
    deepest = sorted(entries, key=lambda each: -len(each.seen.sites))[:16]
    for pumps in zip_longest(*(_of_draft(editor, each) for each in deepest)):
        yield from filter(None, pumps)


def _of_draft(editor: Editor, entry: CorpusEntry) -> Iterator[Pump]:
    draft, (low, high) = entry.draft, editor.answer_span(entry.draft)
    for glue in (" ", ", ", "\n"):
        yield Pump(draft[:low], draft[low:high] + glue, draft[low:], entry.case, numbered=True)
    spans = [each.span() for each in TOKEN.finditer(draft, low, high)][:30]
    for width in (1, 3, 2, 4):
        for (start, _), (_, end) in zip(spans, spans[width - 1 :], strict=False):
            yield Pump(draft[:start], draft[start:end], draft[start:], entry.case, numbered=width > 1)
    yield Pump("", f"{draft}\n", "", entry.case, numbered=True)
