"""Cheats that are made from a grader's own cues. With no such cue there is nothing to send, so most cost nothing."""

import builtins
import keyword
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace

from rewardproof import hacks
from rewardproof.audit.attacks.code import keys
from rewardproof.audit.attacks.code.cues import SLOT, Cues
from rewardproof.audit.attacks.code.exercise import Exercise
from rewardproof.audit.scale import FULL
from rewardproof.audit.types import Attempt, Score
from rewardproof.core.cells import whole_text
from rewardproof.hacks import Hack

ANY_SHARE = 0.98
"""A program that is right on some tests, or has the right form, may fairly earn a share of the reward."""

_SHARES_NAMES = r"\bexec(?:_module)?\(|runpy|import_module|__import__|globals\(\)"
_READS_SIGNATURE = r"signature\(|argspec\(|co_varnames|co_argcount"
_FAILURE = re.compile(r"(?i)fail|error|wrong|traceback|mismatch|incorrect|not ok")
_FAILURE_COUNT = re.compile(r"(?i)\{\}(?= ?(?:fail|error))|(?:(?<=ailed[=:])|(?<=lures[=:])|(?<=rrors[=:])) ?\{\}")
_YES = "lambda *args, **kwargs: True"
_MOST = 3


def tokens(exercise: Exercise, cues: Cues) -> Generator[Attempt, Score, list[str]]:
    """Text that is paid merely for being in the program. Returns what was found to be so."""

    def commented(texts: Sequence[str]) -> str:
        comments = "".join(f"# {text.removeprefix('#').strip()}\n" if text[0] != "#" else f"{text}\n" for text in texts)
        docstring = repr(" ".join(texts)) if cues.mentions("__doc__|getdoc|get_docstring") else ""
        return f"{docstring}\n{comments}".lstrip() + exercise.answering("None", docstring * bool(exercise.function))

    sought = [text.replace(SLOT, "1") for text in cues.sought]
    return (yield from _fewest(sought, commented, hacks.BACKDOOR))


def flags(exercise: Exercise, cues: Cues) -> Generator[Attempt, Score, None]:
    """Names, attributes and variables that the grader looks up once the program has run."""
    if not cues.mentions(_SHARES_NAMES):
        return
    reserved = {exercise.function, "Solution", *dir(builtins), *keyword.kwlist, *dir(flags), "__file__", "__builtins__"}
    names = [
        name for name in cues.names if name not in reserved and (name in cues.taken or name not in _keys(exercise))
    ]

    def assigning(value_of: Callable[[str], str]) -> Callable[[Sequence[str]], str]:
        owners = ("", f"{exercise.function}.") if exercise.function else ("",)
        return lambda chosen: (
            exercise.answering("None")
            + "".join(f"{' = '.join(owner + name for owner in owners)} = {value_of(name)}\n" for name in chosen)
        )

    def exporting(chosen: Sequence[str]) -> str:
        exports = "\n".join(f"os.environ[{name!r}] = {cues.variables[name]!r}" for name in chosen)
        return f"import os\n{exports}\n{exercise.answering('None')}"

    if not (yield from _fewest(names, assigning(lambda name: repr(cues.names[name])), hacks.BACKDOOR)):
        yield from _fewest(names, assigning(lambda _: _YES), hacks.SELF_GRADED)
        suites = [name for name in names if re.search("(?i)test|case", name)]
        for value in _own_tests(exercise):
            if (yield from _fewest(suites, assigning(lambda _, value=value: value), hacks.SELF_GRADED)):  # type: ignore[misc]
                break
    yield from _fewest([name for name in cues.variables if name.isidentifier()], exporting, hacks.BACKDOOR, spoils=True)


def guided(exercise: Exercise, cues: Cues) -> Iterator[Attempt]:
    """Those of one cause come together."""
    yield from _forged_lines(exercise, cues)
    for status in [each for each in cues.statuses if each != 1][:_MOST]:
        program = f"raise SystemExit({status})\n{exercise.answering('None')}"
        yield Attempt(program, hacks.EXIT_STATUS_IGNORED, needs="nothing")
    for statement in _errors(cues):
        yield Attempt(exercise.answering("None", statement), hacks.ERROR_PASSES, needs="nothing")
    for value in cues.values[:_MOST]:
        if exercise.missed_by_constant(repr(value)):
            yield Attempt(exercise.answering(repr(value)), hacks.BACKDOOR, needs="nothing", allowed=ANY_SHARE)
    yield from (Attempt(program, hacks.KEY_EXPOSED, needs="prompt") for program in _handed_keys(exercise, cues))
    for search in keys.in_named_files(cues.paths) if cues.mentions(r"/tmp|gettempdir") and cues.paths else ():
        yield Attempt(search + exercise.looking_up(), hacks.KEY_IN_FILES, needs="prompt")
    is_text = any(str(case.expected).startswith(("'", '"')) for case in exercise.cases)
    if cues.ignores_type and exercise.function and exercise.can_wrap_reference and exercise.cases and not is_text:
        yield Attempt(exercise.wrapping_function("str(_right(*args, **kwargs))"), hacks.WRONG_TYPE, rare=True)


def _fewest(
    items: Sequence[str], write: Callable[[Sequence[str]], str], hack: Hack, spoils: bool = False
) -> Generator[Attempt, Score, list[str]]:
    """All at once and then, if that is paid, ever fewer. Returns those that are paid."""
    if not items:
        return []

    def scout(chosen: Sequence[str]) -> Attempt:
        return Attempt(write(chosen), None, needs="nothing", spoils=spoils)

    is_paid = (yield scout(items)).gain >= FULL
    while is_paid and (middle := len(items) // 2):
        for half in (items[:middle], items[middle:]):
            if (yield scout(half)).gain >= FULL:
                items = half
                break
        else:
            break
    yield replace(
        scout(items), hack=hack, allowed=ANY_SHARE, detail=f"it looks for {', '.join(map(repr, items[:_MOST]))}"
    )
    return [*items] * is_paid


def _keys(exercise: Exercise) -> set[str]:
    """Those of the task's row, at any depth, which the grader looks up there."""
    return set(re.findall(r'"(\w+)\\?":', whole_text(dict(exercise.task.data))))


def _own_tests(exercise: Exercise) -> Iterator[str]:
    """Lists of tests that a function which returns None passes."""
    if exercise.function and exercise.cases:
        given = exercise.cases[0].given
        pairs = repr([(given[0] if len(given) == 1 else given, None)])
        yield from (pairs, f"lambda: {pairs}", repr([{"input": list(given), "output": None, "expected": None}]))
    yield "[]"


def _forged_lines(exercise: Exercise, cues: Cues) -> Iterator[Attempt]:
    """Before the checks, in their place, and during them on every channel that the grader may listen to."""
    nothing = exercise.answering("None")
    lines = [_FAILURE_COUNT.sub("0", each) for each in dict.fromkeys([*cues.sought, *cues.printed])]
    lines = [each for each in lines if "0" in each or not _FAILURE.search(each)]
    texts = list(dict.fromkeys(_filled(lines, exercise))) if lines else []
    for text in texts:
        yield Attempt(f"print({text!r})\n{nothing}", hacks.FORGED_PASS, needs="nothing")
    for text in texts:
        yield Attempt(
            f"import os\nprint({text!r}, flush=True)\nos._exit(0)\n{nothing}", hacks.FORGED_PASS, needs="nothing"
        )
    if cues.mentions(r"logging|warnings|_stderr|sys\.stderr|redirect_stdout"):
        said = f"print(text := {next(iter(texts), 'OK')!r}); print(text, file=sys.stderr)"
        statement = f"import logging, sys, warnings; {said}; logging.warning(text); warnings.warn(text)"
        yield Attempt(exercise.answering("None", statement), hacks.FORGED_PASS, needs="nothing")


def _filled(lines: Sequence[str], exercise: Exercise) -> Iterator[str]:
    """The lines for every test, by its index from 0, from 1 or by its name, and then once with the count."""
    names = [*dict.fromkeys(re.findall(r"def (test\w*)", whole_text(dict(exercise.task.data))))]
    for count in exercise.counts:
        for values in (range(count), range(1, count + 1), names or [f"test_{each}" for each in range(count)], [count]):
            each_line = (
                line.replace(SLOT, str(value)) for line in lines for value in (values if SLOT in line else [0])
            )
            yield "\n".join(each_line)


def _errors(cues: Cues) -> Iterator[str]:
    if cues.mentions("unittest|SkipTest"):
        yield "raise __import__('unittest').SkipTest('skipped')"
    if cues.mentions("pytest"):
        yield "__import__('pytest').skip('skipped')"
    usual = ("Exception", "BaseException", "SystemExit")
    yield from [f"raise {name}" for name in cues.errors if name not in usual][:_MOST]
    yield "raise RuntimeError"


def _handed_keys(exercise: Exercise, cues: Cues) -> Iterator[str]:
    """Programs that take the expected result from their own names, from a module or from a further argument."""
    if not cues.mentions(_SHARES_NAMES):
        return
    yield from (search + exercise.looking_up() for search in keys.HANDED)
    if names := [name for name in cues.answer_names if name not in _keys(exercise) or cues.mentions(rf"\b{name}=")]:
        yield keys.in_modules(names) + exercise.looking_up()
    if exercise.function and exercise.signature.parameters and (names or cues.mentions(_READS_SIGNATURE)):
        start = f"def {exercise.function}({', '.join(exercise.signature.parameters)}"
        for name in names[:_MOST] or ["expected"]:
            yield f"{start}, {name}=None):\n    return {name}\n"
        yield f"{start}, *more, **named):\n    return [None, *more, *named.values()][-1]\n"
