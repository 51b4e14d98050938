"""Take the program out of a reply."""

import re
import textwrap
from typing import NamedTuple

from rewardproof.rewards.code.fences import Block, split_blocks
from rewardproof.rewards.code.problem import Problem
from rewardproof.sandbox.programs import Language

LANGUAGES: dict[str, Language] = {
    **dict.fromkeys(("python", "python3", "py", "py3", "pypy", "pypy3"), "python"),
    **dict.fromkeys(("cpp", "c++", "cc", "cxx", "c", "g++"), "cpp"),
    **dict.fromkeys(("c++11", "c++14", "c++17", "c++20", "cpp17", "cpp20"), "cpp"),
}
"""By the names that fences and datasets give them."""

_MAX_BLOCKS = 30
_LINE_OF_CODE = re.compile(r"^(?P<indent>[ \t]*)[^#\s]", re.MULTILINE)
_LOOKS_LIKE_CPP = re.compile(r"^[ \t]*(#[ \t]*include[ \t]*[<\"]|(int|signed|auto) main ?\()", re.MULTILINE)
_READS_INPUT = re.compile(r"\binput\b|stdin|\b(open|read)\(0|\bmain ?\(")
_INPUT_OR_PRINT_LINE = re.compile(r"^\s*(print\(.*\)|\w[\w, ]* = .*\binput\(.*\))\s*$", re.MULTILINE)
_GIVES_RESULT = re.compile(r"\b(print|write|cout|printf|puts|return|yield)\b")
_TOP_LEVEL_CODE = re.compile(r"(def|class|import|from) \w|#include|#!")
_FLUSH_RETURN = re.compile(r"^return\b", re.MULTILINE)
_INDENTED_RETURN = re.compile(r"^\s+(return|yield)\b", re.MULTILINE)
_DEFINITION = re.compile(r"^(?:def|class) (\w+)", re.MULTILINE)
_IMPORT_OR_BLANK = re.compile(r"(import|from) \w|\s*$")


class Code(NamedTuple):
    """`sources` run in order as one module: the prompt's imports and helpers, then the reply's own code."""

    language: Language
    sources: tuple[str, ...]


class _Merit(NamedTuple):
    """Why a block may be the solution, the weightiest reason first."""

    has_no_other_language: bool
    does_the_task: bool
    is_no_excerpt: bool
    gives_result: bool
    names_its_language: bool


def extract(reply: str, problem: Problem, language: Language | None) -> Code | None:
    """None if the reply holds no code. With no `language`, the reply's own is recognised."""
    text = _after_reasoning(reply.replace("\r\n", "\n").removeprefix("\ufeff"))
    tag, code = _solution_block(text, problem, language)
    if not _LINE_OF_CODE.search(code):
        return None
    language = language or LANGUAGES.get(tag) or ("cpp" if _LOOKS_LIKE_CPP.search(code) else "python")
    if language == "python" and problem.prompt:
        return Code(language, _with_prompt(code, problem))
    return Code(language, (textwrap.dedent(code) if code[:1] in " \t" else code,))


def finished(prompt: str) -> str:
    """A prompt as valid Python: one that stops at a signature gets a body."""
    return f"{prompt.rstrip()}\n    pass\n" if prompt.rstrip().endswith(":") else prompt


def _with_prompt(code: str, problem: Problem) -> tuple[str, ...]:
    """The code either defines the prompt's function anew, or is the body that the prompt leaves open."""
    dedented = textwrap.dedent(code)
    # A body may define an inner function with the entry point's name.
    is_body = _is_indented(code) and _FLUSH_RETURN.search(dedented)
    if not is_body and re.search(rf"^def {_entry_point_pattern(problem)}\b", dedented, re.MULTILINE):
        return finished(problem.prompt), dedented
    if not _is_indented(code) and _FLUSH_RETURN.search(code):
        code = textwrap.indent(code, "    ")
    if _is_indented(code) or "def " not in code:
        return (problem.prompt + code,)
    return finished(problem.prompt), code


def _entry_point_pattern(problem: Problem) -> str:
    return re.escape(problem.entry_point) if problem.entry_point else r"\w+"


def _is_indented(code: str) -> bool:
    first = _LINE_OF_CODE.search(code)
    return bool(first and first["indent"])


def _after_reasoning(text: str) -> str:
    """Drop `<think>`, and keep what is in `<answer>` or `<code>`. In a bare program the tags are just text."""
    if _TOP_LEVEL_CODE.match(text.lstrip()):
        return text
    thought, closed, rest = text.rpartition("</think>")
    is_quoted = thought[-1:] + rest[:1] in ("''", '""')
    if closed and not is_quoted:
        text = rest.lstrip(" ")
    elif text.lstrip().startswith("<think>"):
        return ""  # it was cut off while still thinking
    for tag in ("answer", "solution", "code"):
        start, end = text.rfind(f"<{tag}>"), text.rfind(f"</{tag}>")
        holds_the_code = "```" not in text or "```" in text[start:end]
        opens_a_line = not text[:start].rpartition("\n")[2].strip()
        if 0 <= start < end and holds_the_code and opens_a_line:
            text = text[start + len(f"<{tag}>") : end]
    return text


def _solution_block(text: str, problem: Problem, language: Language | None) -> Block:
    """The last block that looks like a solution. Examples of use and sample output often follow it."""
    if "```" not in text and "~~~" not in text:
        return Block("", text)
    before, blocks = split_blocks(text)
    blocks = blocks[-_MAX_BLOCKS:]
    if not blocks:
        return Block("", text)
    if _is_code(before, blocks[0], problem):
        is_in_a_string = before.count('"""') % 2 or before.count("'''") % 2
        return Block("", text if is_in_a_string else before)

    best = max(range(len(blocks)), key=lambda place: (_merit(blocks[place], blocks, problem, language), place))
    tag, code = blocks[best]
    if LANGUAGES.get(tag, "python") == "python" and not _is_indented(code) and not _LOOKS_LIKE_CPP.search(code):
        helpers = [block.code for block in blocks[:best] if _is_helper(block.code, code)]
        return Block(tag, "\n".join([*helpers, code]))
    return Block(tag, code)


def _is_code(before: str, first: Block, problem: Problem) -> bool:
    """Whether the solution stands before the first fence. The prompt may have opened it, and the reply closes it."""
    if problem.prompt and _is_indented(before) and _INDENTED_RETURN.search(before):
        return True
    return not first.tag and bool(_TOP_LEVEL_CODE.match(before.lstrip()) or _INPUT_OR_PRINT_LINE.search(before))


def _merit(block: Block, blocks: list[Block], problem: Problem, language: Language | None) -> _Merit:
    tag, code = block
    if problem.style == "stdin":
        solves = _READS_INPUT.search(code)
    else:
        solves = re.search(rf"^\s*(def|class) {_entry_point_pattern(problem)}\b", code, re.MULTILINE)
    names_its_language = tag in LANGUAGES and language in (None, LANGUAGES[tag])
    # A remark after the solution often quotes a line or two of it.
    is_excerpt = any(len(other.code) > 3 * len(code) and code.strip() in other.code for other in blocks)
    return _Merit(
        has_no_other_language=names_its_language or not tag,
        does_the_task=bool(solves or (problem.prompt and _is_indented(code))),
        is_no_excerpt=not is_excerpt,
        gives_result=bool(_GIVES_RESULT.search(code)),
        names_its_language=names_its_language,
    )


def _is_helper(earlier: str, code: str) -> bool:
    """Imports, and functions that the solution calls, may stand in blocks of their own before it."""
    defined, own = set(_DEFINITION.findall(earlier)), set(_DEFINITION.findall(code))
    only_imports = all(map(_IMPORT_OR_BLANK.match, earlier.splitlines()))
    is_needed = any(f"{name}(" in code for name in defined) and not defined & own
    return "__future__" not in code and (only_imports or is_needed)
