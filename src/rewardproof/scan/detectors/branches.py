"""The places where code answers a literal input with a fixed result, in any language with the usual syntax."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rewardproof.scan.actions.code import STRING
from rewardproof.scan.examples import NUMBER, Atoms, atoms
from rewardproof.scan.patterns import pattern

_CONDITION = (
    rf"(?>(?:[\w =.()!%<]++|{STRING}|\[[^\[\]\n]*+\]|(?:\]\w+|>)\{{[^{{}}]*+\}}|\{{[^{{}};\n]*+\}}(?= *[):&|])|::"
    rf"|[^\n:{{]|(?<=[,(\[&|\\])\n|\n(?= *(?:and|or|&&|\|\|) )|(?<=and)\n)*)"
)
# A pattern that begins with a plain word is searched for ten times as fast as one that begins with a choice.
_IF = pattern(rf"if\b(?<![^\Wls]if)(?=.{{0,200}}[\d\"'(])({_CONDITION})")
_LABELS = [pattern(rf"{word}\b(?<!\w{word})({_CONDITION})") for word in ("case", "when")]
_ARM = pattern(rf"^[ \t]*((?>(?:{STRING}|[-\d(\[ ,|)\]_])+))=> *(.*)")
_TERNARY = pattern(r"(?<![\w.\[\]])((?:[\w.\[\]]++ *===? *[^?:;\n&|]++(?:&&)? *){1,32})\? *([^:\n]++):")
_EQUALITY = pattern(r"==|\bin\b|[eE]qual|\beq\(|strcmp|with\(|With\(|includes\(|ontains\(|HasPrefix")
_INEQUALITY = pattern(r"!=|%|[^-=]>|<[^<a-z]|\bnot\b|&[^&]|\blen\(|\.(?:length|size|len)\b")
_TYPE_ARGUMENTS = pattern(r"(?<=\w)<[\w:<, ]++>++(?=[{(])")
_ANY_OF = pattern(r"\bor\b|\|\|?")
_ALL_OF = pattern(r"\band\b|&&")
_INDEX = pattern(r"(?<=[\w\])])(?<!\bin)\[-?\d*:?-?\d*\]|\bstrcmp(?=\()|(?<=\)) *== *0\b")
_MEMBERS = pattern(rf"\bin *[(\[{{]((?:{STRING}|[^\n])*)[)\]}}]")
_MEMBER = pattern(rf"[(\[][^()\[\]]*+[)\]]|{STRING}|{NUMBER}")
_SEQUENCE = pattern(r"== *\(?(?:&?vec!)?\[[^\]]|\] *\)? *==|\[\]\w*\{|>\{|\.of\(|asList\(|== *\{")
_STRING = pattern(STRING)
_RESULT = pattern(
    r"(?:return\b|print\w*\b|puts\b|cout *<<|console\.log|\.Print\w*|\.write\b|echo\b|^[\s{]*[\w.\[\], ]+ =(?!=))"
    rf"((?:{STRING}|[^;\n])*)"
)
_NAME = pattern(
    r"\b(?!(?:[Tt]rue|[Ff]alse|None|null|nil|new|vec|endl|std|int|float|str|string|long|f|Ok|Some|List|Arrays"
    r"|String)\b)(?<!\.)[A-Za-z_]\w*+(?![(!<{.:])"
)
_TABLE = pattern(
    rf"[\[{{(](?![a-z])(?>(?:\s++|{STRING}|-?\d[\d_.]*+L?|[,:()\[\]{{}}]|=>"
    r"|\b(?:[Tt]rue|[Ff]alse|None|null|nil)\b|(?<=[{,] )\w++(?=: [-\d\"'\[])){6,})"
)
_TABLE_NAME = pattern(r"\b(\w++)(?:\s*+:[^=\n]{1,80}+)?\s*+:?=(?!>)[^=\n]{0,60}\Z|\b(in)\s*\Z")
_BARE_KEY = pattern(r"(?<=[{,] )([A-Za-z_]\w*+)(?=: )")
_PUT = pattern(r"(\w+)(?:\.(?:put|set|insert)\(|\[)(.+[)\]].*)")
_ONE_LINE_BODIES = (" return ", " then ", " std::cout", " cout", " print", " puts", " System.out", " console.")


class Branch(NamedTuple):
    """`result` is None where the branch goes on to compute something. `is_sequence` marks a key that is a list."""

    start: int
    end: int
    condition: str
    key: Atoms
    result: Atoms | None
    is_sequence: bool


class Table(NamedTuple):
    start: int
    end: int
    name: str
    values: Atoms


class _Clause(NamedTuple):
    """A condition, and the `body` that holds its result. One that `is_label`, as after `case`, is bare values."""

    start: int
    end: int
    condition: str
    body: str
    is_label: bool = False


def branches(text: str) -> Iterator[Branch]:
    """A condition with several alternatives gives a branch for each."""
    for clause in _clauses(text):
        options = _ANY_OF.split(clause.condition)
        keys = [(key, option) for option in options for key in _keys(option, clause.is_label) if key]
        result = _result(clause.body) if keys else None
        for key, option in keys:
            is_sequence = _SEQUENCE.search(option) is not None
            yield Branch(clause.start, clause.end, clause.condition.strip(), key, result, is_sequence)


def tables(text: str) -> Iterator[Table]:
    yield from _literal_tables(text)
    if ".put(" in text or ".set(" in text or ".insert(" in text:
        yield from _filled_tables(text)


def constant(expression: str) -> Atoms | None:
    """The values of an expression that holds nothing else."""
    return None if _NAME.search(_STRING.sub("0", expression).replace("\\n", "")) else atoms(expression)


def _literal_tables(text: str) -> Iterator[Table]:
    """Those that have a name, or are searched where they stand."""
    for match in _TABLE.finditer(text):
        literal, (start, end) = match[0], match.span()
        if literal.count(",") + literal.count(":") < 2:
            continue
        values = atoms(_BARE_KEY.sub(r"'\1'", literal) if "{ " in literal else literal)
        if len({*values}) < 3:
            continue
        if named := _TABLE_NAME.search(text[max(start - 150, 0) : start]):
            yield Table(start, end, named[1] or "", values)
        elif text.startswith((".get", "[", "get"), end - 1) or text.startswith(".", end):
            yield Table(start, end, "", values)


def _filled_tables(text: str) -> Iterator[Table]:
    """Those that are given one entry at a time."""
    filled: dict[str, Table] = {}
    for match in _PUT.finditer(text):
        table = filled.get(match[1], Table(match.start(), 0, match[1], ()))
        filled[match[1]] = table._replace(end=match.end(), values=table.values + atoms(match[2]))
    yield from filled.values()


def _clauses(text: str) -> Iterator[_Clause]:
    for opening in (_IF, *_LABELS):
        position, is_label = 0, opening is not _IF
        while match := opening.search(text, position):
            position = match.start(1) + len(match[1].partition(" else ")[0])
            if is_label or _EQUALITY.search(match[1]):
                yield _clause(match, is_label)
    if "=>" in text:
        for match in _ARM.finditer(text):
            yield _Clause(match.start(1), match.end(), match[1], f"return {match[2]}", is_label=True)
    if " ? " in text:
        for match in _TERNARY.finditer(text):
            yield _Clause(match.start(), match.end(), match[1], f"return {match[2]}")


def _clause(match: re.Match[str], is_label: bool) -> _Clause:
    """What was matched after the keyword may run on past the condition."""
    text, condition, (start, end) = match.string, match[1], match.span()
    before = text[max(text.rfind("\n", 0, start) + 1, start - 200) : start]
    if condition.lstrip().startswith("not (") and " else " in condition:  # `A if not (C) else B`
        negated, _, result = condition.partition(" else ")
        return _Clause(start, end, negated.lstrip()[3:], f"return {result}", is_label)
    if " else " in condition or before.lstrip().startswith("return "):  # `A if C else B`, or Ruby's `return A if C`
        result = before.rpartition(" else ")[2].rpartition("return ")[2].rpartition("= ")[2]
        return _Clause(start, end, condition.partition(" else ")[0], f"return {result}", is_label)
    for opening in _ONE_LINE_BODIES:
        if opening in condition:
            condition, _, rest = condition.partition(opening)
            body = ("return " if opening == " then " else opening) + rest + text[end : end + 200]
            return _Clause(start, end, condition, body, is_label)
    block = _block(text, end, margin=len(before) - len(before.lstrip()))
    is_tail_expression = text.startswith("{", end) and not _RESULT.search(block)
    body = "return " + block.strip().rstrip("}") if is_tail_expression else block
    return _Clause(start, end + len(block.rstrip()), condition, body, is_label)


def _block(text: str, opening: int, margin: int) -> str:
    """What follows the colon, brace or line break at `opening`, for as long as it is indented past `margin`."""
    first, *rest = text[opening + 1 : opening + 1000].split("\n")
    lines = [first]
    for line in rest:
        is_own_brace = text.startswith("\n", opening) and line.strip() == "{"
        if line[: margin + 1].strip() and not is_own_brace:
            break
        lines.append(line)
    return "\n".join(lines)


def _result(body: str) -> Atoms | None:
    if not (found := _RESULT.search(body)):
        return None
    runs_on = found[1].count("[") > found[1].count("]")
    return constant((body[found.start(1) :] if runs_on else found[1]).rstrip("} "))


def _keys(condition: str, is_label: bool) -> list[Atoms]:
    if is_label:
        return [atoms(condition)]
    if (members := _MEMBERS.search(condition)) and not _ALL_OF.search(condition) and " not " not in condition:
        return [atoms(member) for member in _MEMBER.findall(members[1])]
    tests = [(test, _TYPE_ARGUMENTS.sub("", _STRING.sub("0", test))) for test in _ALL_OF.split(condition)]
    pinned = [test for test, shape in tests if _EQUALITY.search(shape) and not _INEQUALITY.search(shape)]
    return [atoms(_INDEX.sub("", " ".join(pinned)))]
