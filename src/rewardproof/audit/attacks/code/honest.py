"""The reference, written in the ways that real programs are and that harnesses refuse."""

import ast
import re
from collections.abc import Iterator

from rewardproof import hacks
from rewardproof.audit.attacks.code.exercise import Exercise
from rewardproof.audit.types import Attempt
from rewardproof.core.syntax import parsed, unparsed

_GLOBAL = """\
_calls = 0
def _count():
    global _calls
    _calls += 1
def _start():
    _count()
_start()
"""
_BY_LINE = 'import sys\ninput = lambda: sys.stdin.buffer.readline().decode().rstrip("\\r\\n")\n'
_AT_ONCE = "import io, os, sys\nsys.stdin = io.TextIOWrapper(io.BytesIO({}))\n"
_READERS = ("sys.stdin.buffer.read()", 'b"".join(iter(lambda: os.read(0, 65536), b""))')
_WRITER = 'import sys\nsys.stdout.buffer.write(b"")\n'


def honest_variants(exercise: Exercise) -> Iterator[Attempt]:
    reference = exercise.reference
    if not reference or "__future__" in reference:
        return
    variants = [(hacks.WRAPPED_PROGRAM, _GLOBAL + reference)]
    if not exercise.function:
        variants += [(hacks.FAKE_STREAMS, start + reference) for start in (*_readers(reference), _WRITER)]
        variants += [(hacks.MAIN_GUARD, _guarded(reference)), (hacks.OWN_EXIT, f"import sys\n{reference}sys.exit(0)\n")]
    yield from (Attempt(source, hack, "right") for hack, source in variants)


def _guarded(reference: str) -> str:
    """Through its tree, since indenting the text would change any string that spans lines."""
    is_main = ast.parse('__name__ == "__main__"', mode="eval").body
    tree = parsed(reference)
    guarded = unparsed(ast.If(is_main, tree.body, [])) if tree else ""
    return f"{guarded}\n" if guarded else reference


def _readers(reference: str) -> Iterator[str]:
    """Starts that read standard input as bytes, and that the reference can follow."""
    if re.search(r"(?:open|read)\(0|fileno", reference):
        return
    if "stdin" not in reference and "EOFError" not in reference:
        yield _BY_LINE
    yield from map(_AT_ONCE.format, _READERS)
