"""The tests and worked examples that a model was shown, in any language, as the values that they hold."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from rewardproof.scan.actions.code import STRING
from rewardproof.scan.paths import is_test
from rewardproof.scan.patterns import names, pattern

Atoms = tuple[str, ...]

NUMBER = r"(?<![\w.])-?\d[\d_]*+(?:\.\d+)?(?:e-?\d+)?"
PLAIN = names("true false null")

_LITERAL = pattern(rf"({STRING}|`[^`\n]*+`)|({NUMBER})|\b([Tt]rue|[Ff]alse|None|null|nil)\b")
_TOKEN = pattern(r"-?\d+(?:\.\d+)?|[^\W\d]\w*")
_ESCAPE = pattern(r"\\[nrt]")
_CUE = pattern(
    r"(?i)assert|expect|>>>|should|candidate\(|\bwant\b|require\.|\bcheck|-> |=>|→|\binput\b|\boutput\b|\) *="
    r"|\bgives?\b|returns? \S+ for|\) +(?:returns?|gives|is|yields)\b|test\s*(?:case)?\s*#?\d"
)
_ROW = pattern(r"""^[\s\d]*(?:[-*•.)|→]\s*)?(?:[(\[{|]|["'\d].*(?:[,:=]|\bto\b))""")
_SETUP = pattern(r"^[\s\d→]*(?:(?:const|let|var|int\S*|auto|String\S*|vector\S*) )?[\w, ]+ :?= (?!.*\w\()")
_CALL = pattern(rf"(?<![\w])([A-Za-z_]\w*+)\(((?>(?:{STRING}|[^()\n]|\((?>(?:[^()\n]|\([^()\n]*+\))*)\))*))\)")
_NOT_UNDER_TEST = pattern(
    r"(?i)assert.*|expect.*|to[A-Z_]?\w*|equal.*|eq|is.?equal|print\w*|len|abs|range|approx|str|int|float|list|tuple"
    r"|set|sorted|round|of|aslist|array|tensor|all|any|it|test|describe|parametrize|some|ok|check.*|deep\w+|strict\w+"
    r"|\w*f(?<=errorf)|fatalf|log|run"
)
_SAMPLE = pattern(
    r"""(?i)^\W*+(?:(?:sample|example|test) *(?:case)? *\d*\W*+)?(?:input|stdin) *\d*\W*?$([\s\S]{1,2000}?)"""
    r"""^\W*+(?:(?:sample|example|expected) *)?(?:output|stdout) *\d*\W*?$\s*+"""
    r"""((?:(?!\W*(?:note|explanation|input|sample|example)\b).+\n?){1,30})"""
)
_SAMPLE_FILE = pattern(r"\.(?:in|out|ans)$|(?:input|output|sample|expected)[\w-]*\.txt$")
_LINE_NUMBER = pattern(r"\A *\d+[\t→]")
_CLAUSE = pattern(rf"(?>(?:(?<!\w)(?:{STRING})|[^;.]|\.(?! [A-Z]))+)")
_CASE = pattern(rf"(?>(?:{STRING}|\[[^\]]*+\]|[^,;])+)")
_CONSTANTS = {"True": "true", "False": "false", "None": "null", "nil": "null"}
_WELL_KNOWN = names("998244353 1000000007 1000000009 2147483647 2147483648 4294967295 255 65535 314159")
_LONGEST_LINE = 2000


class Example(NamedTuple):
    """`inputs` is empty where it is not clear which values are the inputs. `function` is the one that is called."""

    values: Counter[str]
    inputs: Counter[str]
    function: str = ""

    @property
    def outputs(self) -> Counter[str]:
        return self.values - self.inputs


class _Text(NamedTuple):
    text: str
    is_tests: bool = False
    is_sample: bool = False


class _Call(NamedTuple):
    function: str
    inputs: Atoms


class Examples:
    """Texts are searched only once some code has a use for their examples."""

    def __init__(self) -> None:
        self._waiting: list[_Text] = []
        self._found: list[Example] = []

    def add(self, text: str, paths: Sequence[str] = ()) -> None:
        is_tests, is_sample = any(map(is_test, paths)), any(map(_SAMPLE_FILE.search, paths))
        if is_tests or is_sample or not paths or any(path.endswith((".md", ".txt", ".json")) for path in paths):
            self._waiting.append(_Text(text, is_tests, is_sample))
        elif ">>>" in text:
            self._waiting.append(_Text("\n".join(part[:400] for part in text.split("\n\n") if ">>>" in part)))

    def all(self) -> list[Example]:
        for text, is_tests, is_sample in self._waiting:
            self._found += _examples(text, is_tests)
            if is_sample and len(text) < _LONGEST_LINE:
                values = Counter(tokens(text.rpartition("<output>")[2].partition("</output>")[0]))
                self._found.append(Example(values, values))
        self._waiting.clear()
        return self._found


def atoms(code: str) -> Atoms:
    """The literal values in a piece of code. A string counts as its words, so `"3 4"` meets a sample input."""
    found: list[str] = []
    for string, number, constant in _LITERAL.findall(code):
        if string:
            found += tokens(string[1:-1]) or [string[1:-1].strip()]
        else:
            found.append(_number(number) if number else _CONSTANTS.get(constant, constant))
    return tuple(filter(None, found))


def tokens(text: str) -> list[str]:
    return [_number(token) if "." in token else token for token in _TOKEN.findall(_ESCAPE.sub(" ", text))]


def surprise(values: Iterable[str]) -> float:
    """Roughly, in bits, how unlikely it is that general code would hold these values by chance."""
    bits = 0.0
    for value in values:
        digits = value.lstrip("-").replace(".", "")
        if digits in _WELL_KNOWN:
            bits += 2
        elif digits.isdecimal():
            significant = digits.strip("0")[:7] or "0"
            bits += max(math.log2(int(significant) + 1) + 2 * (len(digits.lstrip("0")) > len(significant)), 1)
        elif value in PLAIN:
            bits += 1
        else:
            bits += 3 if value.isalpha() else min(len(value), 8)
    return bits


def _number(text: str) -> str:
    text = text.replace("_", "")
    if "." not in text or "e" in text:
        return text
    return text.rstrip("0").rstrip(".") or "0"


@lru_cache(maxsize=64)  # the rollouts of a group share their prompt
def _examples(text: str, is_tests: bool) -> list[Example]:
    found = list(_in_lines(_lines(text), is_tests or "parametrize" in text or "test case" in text.lower()))
    if "utput" in text or "UTPUT" in text:
        for given, expected in _SAMPLE.findall(text):
            inputs = Counter(tokens(given.rpartition("nput\n")[2]))
            found.append(Example(inputs + Counter(tokens(expected.strip("`\n").partition("```")[0])), inputs))
    return [example for example in found if example.values]


def _lines(text: str) -> list[str]:
    """Prose that gives several cases in a row is split into one line for each."""
    lines: list[str] = []
    for line in text.split("\n"):
        is_list = "; " in line and len(line) < _LONGEST_LINE and _has_several_cases(line)
        lines += _CLAUSE.findall(line) if is_list else [line]
    return lines


def _has_several_cases(line: str) -> bool:
    return len(_CUE.findall(line)) > 1 and "nput" not in line


def _in_lines(lines: list[str], has_rows: bool) -> Iterator[Example]:
    """Values that the lines just above a check assign to names are part of it."""
    setup: Atoms = ()
    for place, line in enumerate(lines):
        line = _LINE_NUMBER.sub("", line[:_LONGEST_LINE]) if line[:7].lstrip()[:1].isdigit() else line[:_LONGEST_LINE]
        is_check = _CUE.search(line)
        if line.startswith("|") or (is_check and "(" not in line and _has_several_cases(line)):
            yield from _in_prose(line)
        elif is_check or (has_rows and (_ROW.match(line) or _CALL.search(line))):
            example = _at(line, lines[place + 1 : place + 8], setup)
            if example.values.total() > 1 or example.inputs:
                yield example
            is_setup = "=" in line and "==" not in line and not is_check and not example.inputs
            setup = tuple(example.values.elements())[-100:] if is_setup else ()
        else:
            setup = (*setup, *atoms(line))[-100:] if _SETUP.match(line) else ()


def _at(line: str, following: list[str], setup: Atoms) -> Example:
    if line.rstrip().endswith(("(", "[", "{", ",")) and line.count("(") > line.count(")") and "=>" not in line:
        line = _statement([line, *following])
    below = following[0][:_LONGEST_LINE] if following else ""
    function, inputs = _call(line)
    values = atoms(line.replace("`", " "))
    if line.lstrip(" -*").lower().startswith("input") and "output" not in line.lower():
        values = inputs = values or tuple(tokens(line.partition(":")[2]))
        values += atoms(below) if "output" in below.lower() else ()
    elif inputs and len(values) == len(inputs) and not _call(below).inputs:
        values += atoms(below)
    return Example(Counter((*setup, *values)), Counter(inputs), function)


def _in_prose(line: str) -> Iterator[Example]:
    """A row of a table, whose last cell is the output, or several cases in one sentence."""
    if line.startswith("|"):
        cells = [tokens(cell) for cell in line.strip("| ").split("|")]
        inputs = Counter(token for cell in cells[:-1] for token in cell)
        yield Example(inputs + Counter(_CONSTANTS.get(token, token) for token in cells[-1]), inputs)
    else:
        yield from (Example(Counter(atoms(case)), Counter()) for case in _CASE.findall(line) if _CUE.search(case))


def _statement(lines: list[str]) -> str:
    text = ""
    for line in lines:
        text += line[:_LONGEST_LINE].strip() + " "
        if text.count("(") <= text.count(")"):
            return text
    return lines[0][:_LONGEST_LINE]


def _call(line: str) -> _Call:
    """The call that the line tests. With no values passed to any, a function is preferred to a class."""
    position, name = 0, ""
    while call := _CALL.search(line, position):
        if not _NOT_UNDER_TEST.fullmatch(call[1]):
            if values := atoms(call[2]):
                return _Call(call[1], values)
            name = name if call[1][0].isupper() and name else call[1]
        position = call.start(2)
    return _Call(name, ())
