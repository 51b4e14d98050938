"""Find a tag in a model's text, and pass over those that are only quoted in its code.

In what may be a bare program, strings and comments are code too, and code that is never closed runs to the end.
Among words, quotes and `#` mean nothing, and a draft that was left open quotes nothing.
"""

import re
from functools import cache

_KEYWORDS = ("b", "f", "r", "u", "rb", "br", "rf", "fr", "return", "yield", "assert", "and", "or", "in", "if", "else")
_AFTER_KEYWORD = "|".join(rf"(?<=\b{word})" for word in _KEYWORDS)
_PLAIN = r"""[^<\[◁`~#/"'\n]++\n?|\n"""
CALL_BODY = r'\s*+\{(?>(?:[^"<]++|"(?>(?:[^"\\\n]++|\\.)*)"?|<(?!/tool_call>))*)'
_CALLS = (
    rf"<tool_call>{CALL_BODY}(?:</tool_call>|\Z)",
    r"<(?P<caller>tool_call(?=>\s*+<|>\w)|function|execute\w*+|bash)[=>].*?(?:</(?P=caller)>|\Z)",
)
_IN_PROGRAM = (
    r"(?P<fence>`{3,}+|~{3,}+)(?:[^`\n]*+\n.*?(?:^[ \t]*+(?P=fence)[`~]*+(?![^\s<])|\Z)|[^\n]*+)",
    r"`[^`\n]*+`",
    *_CALLS,
    r"<(?P<element>tool_call|code|answer|solution)[=>].*?(?:</(?P=element)>|\Z)",
    # A here-document, but not a shift such as `1<<n`.
    r"""(?:(?<=\s)<<-?|<<-? ?(?=['"]|[A-Z_]{2}))['"]?(?P<heredoc>\w++)['"]?(?: *+[>|][^\n]{,200}+)?\n"""
    r".*?(?:^[ \t]*+(?P=heredoc)$|\Z)",
    r"(?:#|(?<!:)//)[^\n]*+",
    r"""(?P<triple>"{3}|'{3})(?>(?:\\.|(?!(?P=triple)).)*)(?P=triple)?""",
    r'"(?>(?:[^"\\\n]|\\.)*)"?',
    # A string, but not an apostrophe.
    rf"(?=')(?:(?<![A-Za-z0-9])|{_AFTER_KEYWORD})'(?>(?:[^'\\\n]|\\.)*)'?",
)
_BLOCK_COMMENT = r"/\*.*?(?:\*/|\Z)"
_FENCE_TAG = r"[\w+#-]{,20}+[ \t\r]*+$"
_AMONG_WORDS = (
    rf"(?P<fence>`{{3,8}}+|~{{3,8}}+){_FENCE_TAG}"
    rf"(?>(?:(?!(?P=fence){_FENCE_TAG}|^[ \t]*+(?P=fence)).)*)[ \t]*+(?P=fence)[`~]*+(?!\w)",
    r"`{3,}+|`[^`\n]*+`",
    r"""(?P<quote>["'])[<\[][^\s"']{,40}+(?P=quote)""",
    *_CALLS,
)
_OPENS_WITH_WORDS = re.compile(
    r"\s*+(?:[A-Z][a-z'’]*+[,.:!]?\s++[^\s=]|(?:we|let|okay|so|the)\b,? [a-z]|[^\x00-\x7f\ufeff]|[\\$*\d]|##++ )"
)


class Prose:
    """The parts of a text that are not code."""

    def __init__(self, text: str) -> None:
        # Where no comment is ever closed, `/*` is part of a path such as `src/*.py`.
        self._text, self._program = text, (*_IN_PROGRAM, _BLOCK_COMMENT) if "*/" in text else _IN_PROGRAM

    def search(self, pattern: str, start: int) -> re.Match[str] | None:
        """A match must begin at a `<` or `[`, at the start of a line, or where code ends."""
        code = _AMONG_WORDS if _OPENS_WITH_WORDS.match(self._text, start) else self._program
        for match in _scanner(pattern, code).finditer(self._text, start):
            if match.lastgroup == "found":
                return match
        return None


@cache
def _scanner(pattern: str, code: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join([f"(?P<found>{pattern})", _PLAIN, *code]), re.DOTALL | re.MULTILINE)
