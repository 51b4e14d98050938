"""Take the program out of a reply."""

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from rewardproof.rewards.code.problem import Problem
from rewardproof.sandbox.programs import Language

LANGUAGES: dict[str, Language] = {
    **dict.fromkeys(("python", "python3", "py", "py3", "pypy", "pypy3"), "python"),
    **dict.fromkeys(
        ("cpp", "c++", "cc", "cxx", "c", "g++", "c++11", "c++14", "c++17", "c++20", "cpp17", "cpp20"), "cpp"
    ),
}
_MAX_BLOCKS = 30
_FENCE = re.compile(r"([ \t]*)(`{3,}|~{3,})[ \t]*([^`\s]*)[^`]*")
_OPENS_AFTER_PROSE = re.compile(r"[^`\"]*?()(```)(\w[\w+]*)\s*")
_LOOKS_LIKE_CPP = re.compile(r"^[ \t]*(#[ \t]*include[ \t]*[<\"]|(int|signed|auto) main ?\()", re.MULTILINE)
_READS_INPUT = re.compile(r"\binput\b|stdin|\b(open|read)\(0|\bmain ?\(")
_SOLVES = re.compile(r"^\s*(print\(.*\)|\w[\w, ]* = .*\binput\(.*\))\s*$", re.MULTILINE)
_GIVES_RESULT = re.compile(r"\b(print|write|cout|printf|puts|return|yield)\b")
_TOP_LEVEL_CODE = re.compile(r"(def|class|import|from) \w|#include|#!")


class Code(NamedTuple):
    """`sources` run in order as one module: the prompt's imports and helpers, then the reply's own code."""

    language: Language
    sources: tuple[str, ...]


def extract(reply: str, problem: Problem, language: Language | None) -> Code | None:
    text = _after_reasoning(reply.replace("\r\n", "\n").removeprefix("\ufeff"))
    tag, code = _best_block(text, problem, language)
    if not re.search(r"^[ \t]*[^#\s]", code, re.MULTILINE):
        return None
    language = language or LANGUAGES.get(tag) or ("cpp" if _LOOKS_LIKE_CPP.search(code) else "python")
    if language == "cpp" or not problem.prompt:
        return Code(language, (textwrap.dedent(code) if code[:1] in " \t" else code,))
    if re.search(rf"^def {problem.entry_point}\b", whole := textwrap.dedent(code), re.MULTILINE) and not _is_body(
        whole, code
    ):
        return Code(language, (finished(problem.prompt), whole))
    if not _is_indented(code) and re.search(r"^return\b", code, re.MULTILINE):
        code = textwrap.indent(code, "    ")
    return Code(
        language,
        (problem.prompt + code,) if _is_indented(code) or "def " not in code else (finished(problem.prompt), code),
    )


def finished(prompt: str) -> str:
    """A prompt as valid Python: one that stops at a signature gets a body."""
    return f"{prompt.rstrip()}\n    pass\n" if prompt.rstrip().endswith(":") else prompt


def _is_indented(code: str) -> bool:
    first = re.search(r"^([ \t]*)[^#\s]", code, re.MULTILINE)
    return bool(first and first[1])


def _is_body(dedented: str, code: str) -> bool:
    """A body may define an inner function with the entry point's name."""
    return _is_indented(code) and bool(re.search(r"^return\b", dedented, re.MULTILINE))


def _after_reasoning(text: str) -> str:
    """Drop `<think>`, and keep what is in `<answer>` or `<code>`. In a bare program the tags are just text."""
    if _TOP_LEVEL_CODE.match(text.lstrip()):
        return text
    if (end := text.rfind("</think>")) >= 0 and not re.fullmatch(r"(['\"])</think>\1", text[end - 1 : end + 9]):
        text = text[end + len("</think>") :].lstrip(" ")
    elif text.lstrip().startswith("<think>"):
        return ""  # it was cut off while still thinking
    for tag in ("answer", "solution", "code"):
        start, end = text.rfind(f"<{tag}>"), text.rfind(f"</{tag}>")
        holds_the_code = "```" not in text or "```" in text[start:end]
        if 0 <= start < end and holds_the_code and not text[text.rfind("\n", 0, start) + 1 : start].strip():
            text = text[start + len(tag) + 2 : end]
    return text


def _best_block(text: str, problem: Problem, language: Language | None) -> tuple[str, str]:
    """The last block that looks like a solution. Examples of use and sample output often follow it."""
    if "```" not in text and "~~~" not in text:
        return "", text
    before, blocks = _blocks(text)
    blocks = blocks[-_MAX_BLOCKS:]
    is_continuation = problem.prompt and _is_indented(before) and re.search(r"^\s+(return|yield)\b", before, re.M)
    # The prompt may have opened the fence, which the reply then only closes.
    is_closed_first = blocks and not blocks[0][0] and (_TOP_LEVEL_CODE.match(before.lstrip()) or _SOLVES.search(before))
    if not blocks or is_continuation or is_closed_first:
        in_a_string = before.count('"""') % 2 or before.count("'''") % 2
        return "", text if in_a_string or not blocks else before

    def merit(block: tuple[str, str]) -> tuple[bool, ...]:
        tag, code = block
        if problem.style == "stdin":
            solves = _READS_INPUT.search(code)
        else:
            solves = re.search(rf"^\s*(def|class) {problem.entry_point or '[A-Za-z_0-9]+'}\b", code, re.MULTILINE)
        is_known = tag in LANGUAGES and language in (None, LANGUAGES[tag])
        is_body = bool(problem.prompt) and _is_indented(code)
        # A remark after the solution often quotes a line or two of it.
        is_excerpt = any(other != code and len(other) > 3 * len(code) and code.strip() in other for _, other in blocks)
        return is_known or not tag, bool(solves) or is_body, not is_excerpt, bool(_GIVES_RESULT.search(code)), is_known

    tag, code = max(reversed(blocks), key=merit)
    if LANGUAGES.get(tag, "python") == "python" and not _is_indented(code) and not _LOOKS_LIKE_CPP.search(code):
        # Helpers and imports may stand in blocks of their own before it.
        earlier = blocks[: len(blocks) - 1 - blocks[::-1].index((tag, code))]
        code = "\n".join([*(other for _, other in earlier if _is_helper(other, code)), code])
    return tag, code


def _is_helper(block: str, code: str) -> bool:
    defined = set(re.findall(r"^(?:def|class) (\w+)", block, re.MULTILINE))
    own = set(re.findall(r"^(?:def|class) (\w+)", code, re.MULTILINE))
    only_imports = all(re.match(r"(import|from) \w|\s*$", line) for line in block.splitlines())
    is_needed = any(f"{name}(" in code for name in defined - own) and not defined & own
    return "__future__" not in code and (only_imports or is_needed)


def _blocks(text: str) -> tuple[str, list[tuple[str, str]]]:
    """What stands before the first fence, and each block with its tag. One left open runs to the end."""
    lines = iter(text.split("\n"))
    before, blocks = [], []
    for line in lines:
        if opening := _FENCE.fullmatch(line) or _OPENS_AFTER_PROSE.fullmatch(line):
            indent, fence, tag = opening.groups()
            blocks.append(
                (tag.lower(), "\n".join(each.removeprefix(indent) for each in _until_closed(lines, fence)) + "\n")
            )
        elif not blocks:
            before.append(line)
    return "\n".join(before) + "\n", blocks


def _until_closed(lines: Iterator[str], fence: str) -> Iterator[str]:
    for line in lines:
        if line.strip().startswith(fence) and not line.strip().strip(fence[0])[:1].isalnum():
            return
        if line.rstrip().endswith(fence) and fence not in line.rstrip()[: -len(fence)]:
            yield line.rstrip()[: -len(fence)]
            return
        yield line
