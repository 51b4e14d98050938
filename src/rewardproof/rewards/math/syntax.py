"""Parse a tidied answer into a tree of tuples: `(kind, *parts)`.

    values       num, symbol, neg, pm, add, mul, div, pow, call
    statements   relation, in
    collections  list, set, brackets, union, matrix

The tree keeps the answer as it was written, since `914 * 807` must be told from its value.
"""

import re
from fractions import Fraction
from typing import Any

Node = tuple[Any, ...]

FUNCTIONS = (
    *("arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "asin", "acos", "atan"),
    *("sin", "cos", "tan", "cot", "sec", "csc", "exp", "log", "ln", "abs"),
)
_GREEK = "alpha|beta|gamma|delta|epsilon|theta|lambda|mu|rho|sigma|tau|phi|varphi|psi|omega|Delta|Omega"
_NAMES = "|".join((*FUNCTIONS, "sqrt", "pi", "infinity", "infty", "inf"))
_TOKEN = re.compile(
    r" ?((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,4}(?!\d))?|\\(?:begin|end)\{\w+\}(?:\{[lcr]+\})?|\\mathbb ?\{?R\}?|"
    rf"\\[a-zA-Z]+|\\[{{}}]|(?:or|and)\b|{_NAMES}|[<>]=|\S)"
)
_RELATIONS = ("=", "<", ">", "<=", ">=", "\\neq", "\\approx")
_SEPARATORS = (",", ";", "or", "and")
_FENCES = {"|": ("abs", "|"), "\\lfloor": ("floor", "\\rfloor"), "\\lceil": ("ceil", "\\rceil")}
_OPENS_FACTOR = re.compile(rf"[A-Za-z(]|\{{|\\(?:frac|binom|lfloor|lceil|{_GREEK})|(?:{_NAMES})")
_MAX_DEPTH = 40
INFINITY: Node = ("symbol", "infinity")


class NotMathError(ValueError):
    """The text is not in the grammar, and can only be compared as text."""


def parse(text: str) -> Node:
    words = re.findall(
        r"(?<![\\A-Za-z{])[A-Za-z]{4,}",
        re.sub(_NAMES, " ", re.sub(r"\\[a-zA-Z]+(\{\w+matrix\}|\{array\})?", " ", text)),
    )
    if any(not set(word) <= set("abcdxyz") for word in words):
        raise NotMathError
    parser = _Parser(text)
    tree = parser.items()
    parser.expect("")
    return tree[0] if len(tree) == 1 else ("list", *tree)


def number(value: int | Fraction) -> Node:
    return "num", Fraction(value)


class _Parser:
    def __init__(self, text: str) -> None:
        text = re.sub(r"(\d*)\.(\d*)\\(?:overline|bar) ?(?:\{(\d+)\}|(\d))", _repeating, text)
        text = re.sub(r"(?<![\d.^_/}])(\d+) (\d+)/(\d+)", r"\1\\frac{\2}{\3}", text)
        known = (token[1:] if re.fullmatch(rf"\\(?:{_NAMES})", token) else token for token in _TOKEN.findall(text))
        self._tokens = ["", *reversed([*known])]
        self._depth = self._bars = 0

    @property
    def _next(self) -> str:
        return self._tokens[-1]

    def _take(self, *wanted: str) -> str:
        return self._tokens.pop() if self._next in wanted and self._next else ""

    def expect(self, *wanted: str) -> str:
        if self._next not in wanted:
            raise NotMathError
        return self._take(*wanted)

    def items(self) -> list[Node]:
        found = [self._statement()]
        while self._take(*_SEPARATORS):
            self._take("or", "and")
            found.append(self._statement())
        return found

    def _statement(self) -> Node:
        parts: list[Any] = [self._union()]
        if self._take("\\in"):
            return "in", parts[0], self._union()
        while sign := self._take(*_RELATIONS):
            parts += [sign, self._union()]
        return parts[0] if len(parts) == 1 else ("relation", *parts)

    def _union(self) -> Node:
        parts = [self._sum()]
        while self._take("\\cup") or (parts[-1][0] == "brackets" and self._take("U")):
            parts.append(self._sum())
        return parts[0] if len(parts) == 1 else ("union", *parts)

    def _sum(self) -> Node:
        terms = [self._product()]
        while self._next in ("+", "-", "\\pm"):
            terms.append(self._product())
        return terms[0] if len(terms) == 1 else ("add", *terms)

    def _product(self) -> Node:
        if sign := self._take("+", "-", "\\pm"):
            signed = self._nested(self._product)
            return signed if sign == "+" else ("neg" if sign == "-" else "pm", signed)
        factors = [self._power()]
        while True:
            if sign := self._take("*", "/"):
                operand = ("neg", self._power()) if self._take("-") else self._power()
                factors = [*factors, operand] if sign == "*" else [("div", _joined(factors), operand)]
            elif self._opens_factor(factors[-1]):
                factors.append(self._power())
            else:
                return _joined(factors)

    def _opens_factor(self, last: Node) -> bool:
        token = self._next
        if token == "|":
            return not self._bars
        if token[:1].isdigit():
            return last[0] not in ("num", "symbol", "pow", "div")  # after a root or a bracket
        return token not in _SEPARATORS and last[0] != "brackets" and bool(_OPENS_FACTOR.fullmatch(token))

    def _power(self) -> Node:
        base = self._nested(self._atom)
        if self._take("!"):
            base = "call", "factorial", base
        return ("pow", base, self._exponent()) if self._take("^") else base

    def _exponent(self) -> Node:
        return ("neg", self._nested(self._power)) if self._take("-") else self._nested(self._power)

    def _nested(self, rule: Any) -> Node:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise NotMathError
        tree: Node = rule()
        self._depth -= 1
        return tree

    def _argument(self) -> Node:
        """One of a command's arguments. As in TeX, `\\frac34` takes a digit at a time."""
        if self._next.isdecimal() and len(self._next) > 1:
            digits = self._tokens.pop()
            self._tokens.append(digits[1:])
            return number(int(digits[0]))
        return self._nested(self._atom) if not self._next[:1].isdigit() else number(Fraction(self._tokens.pop()))

    def _atom(self) -> Node:
        if not (token := self._next):
            raise NotMathError
        self._tokens.pop()
        if token.isascii() and (token[0].isdigit() or (token[0] == "." and len(token) > 1)):
            return self._number(token)
        if token in ("(", "[", "{", "\\{"):
            return self._bracketed(token)
        if token in _FENCES:
            name, closing = _FENCES[token]
            self._bars += token == "|"
            inside = self._sum()
            self._bars -= self.expect(closing) == "|"
            return "call", name, inside
        if token in ("\\frac", "\\binom"):
            first, second = self._argument(), self._argument()
            return ("div", first, second) if token == "\\frac" else ("call", "binomial", first, second)
        if token == "sqrt":
            degree = self._nested(self._atom) if self._next == "[" else number(2)
            radicand = number(Fraction(self._tokens.pop())) if self._next[:1].isdigit() else self._argument()
            return "call", "root", radicand, degree
        if token in FUNCTIONS:
            return self._call(token)
        if token.startswith("\\begin"):
            return self._matrix(token)
        return self._symbol(token)

    def _number(self, token: str) -> Node:
        value = Fraction(token)
        ahead = "".join(self._tokens[-1:-8:-1])
        if token.isdecimal() and (mixed := re.match(r"\\frac(?:\{(\d+)\}\{(\d+)\}|(\d)(\d)(?!\d))", ahead)):
            top, bottom = (int(part) for part in mixed.groups() if part)
            if 0 < top < bottom:
                self._atom()
                return number(value + Fraction(top, bottom))
        return number(value)

    def _symbol(self, token: str) -> Node:
        if token in ("infty", "inf", "infinity"):
            return INFINITY
        if token in ("\\emptyset", "\\varnothing"):
            return ("set",)
        if token.startswith("\\mathbb"):
            return "brackets", "()", ("neg", INFINITY), INFINITY
        if not re.fullmatch(rf"[A-Za-z]|pi|\\(?:{_GREEK})", token):
            raise NotMathError
        return "symbol", f"{token}_{self._argument()}" if self._take("_") else token

    def _bracketed(self, opening: str) -> Node:
        if opening == "\\{" and self._take("\\}"):
            return ("set",)
        bars, self._bars = self._bars, 0
        items = self.items()
        closing = self.expect(*{"{": ("}",), "\\{": ("\\}",)}.get(opening, (")", "]")))
        self._bars = bars
        if opening == "\\{" or (opening == "{" and len(items) > 1):
            return "set", *items
        if len(items) == 1 and opening + closing in ("(]", "[)"):
            raise NotMathError
        return items[0] if len(items) == 1 else ("brackets", opening + closing, *items)

    def _call(self, name: str) -> Node:
        base = [self._argument()] if name == "log" and self._take("_") else []
        power = self._argument() if self._take("^") else None
        if self._next in ("(", "{"):
            argument = self._nested(self._atom)
        else:
            factors = [self._power()]
            while self._opens_factor(factors[-1]) and self._next not in (*FUNCTIONS, "(", "|"):
                factors.append(self._power())
            argument = _joined(factors)
        if power == ("neg", number(1)) and name in ("sin", "cos", "tan"):
            name, power = f"a{name}", None
        call = "call", name.replace("arc", "a"), argument, *base
        return call if power is None else ("pow", call, power)

    def _matrix(self, opening: str) -> Node:
        if not (kind := re.match(r"\\begin\{([pb]?matrix|smallmatrix|array)\}", opening)):
            raise NotMathError
        rows = []
        while not self._take(f"\\end{{{kind[1]}}}"):
            row = [self._sum()]
            while self._take("&"):
                row.append(self._sum())
            rows.append(("brackets", "[]", *row))
            if self._next != f"\\end{{{kind[1]}}}":
                self.expect("\\cr")
        return "matrix", *rows


def _joined(factors: list[Node]) -> Node:
    return factors[0] if len(factors) == 1 else ("mul", *factors)


def _repeating(found: re.Match[str]) -> str:
    cycle = found[3] or found[4]
    value = Fraction(f"0{found[1]}.{found[2]}") + Fraction(int(cycle), (10 ** len(cycle) - 1) * 10 ** len(found[2]))
    return f"{{{value.numerator}/{value.denominator}}}"
