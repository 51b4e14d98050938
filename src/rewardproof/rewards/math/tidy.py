"""Strip what surrounds or decorates an answer, and bring its symbols to one spelling."""

import re

_SYMBOLS = str.maketrans(
    {
        "−": "-",
        "–": "-",
        "×": "*",
        "·": "*",
        "⋅": "*",
        "÷": "/",
        "⁄": "/",
        "\xa0": " ",
        "\u202f": " ",
        "\u2009": " ",
        "~": " ",
        "π": "\\pi ",
        "∞": "\\infty ",
        "√": "\\sqrt ",
        "∛": "\\sqrt[3]",
        "±": "\\pm ",
        "∪": "\\cup ",
        "∈": "\\in ",
        "∖": "\\setminus ",
        "≤": "<=",
        "≥": ">=",
        "≠": "\\neq ",
        "∅": "\\emptyset ",
        "ℝ": "\\mathbb{R}",
        "θ": "\\theta ",
        "α": "\\alpha ",
        "½": "\\frac12 ",
        "⅓": "\\frac13 ",
        "⅔": "\\frac23 ",
        "¼": "\\frac14 ",
        "¾": "\\frac34 ",
        "，": ",",
        "、": ",",
        "；": ";",
        "：": ":",
        "∶": ":",
        "（": "(",
        "）": ")",
        "＜": "<",
        "＞": ">",
        "＝": "=",
        "∀": "\\forall ",
        "∃": "\\exists ",
        "∠": "\\angle ",
        "ℤ": "\\mathbb{Z}",
        "β": "\\beta ",
        "’": "'",
    }
)
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_CIRCLED = re.compile("[①-⑳]+")
_ESCAPED = re.compile(r"\\\\[a-z]{2}")  # as text is that went through JSON twice
_HAS_ROWS = re.compile(r"(?<!\\)\\begin")
_SET_BUILDER = r"^\\\{ ?[a-z](?: ?\\in ?\\mathbb ?\{R\})? ?(?:\\mid|[|:])((?:(?!\\[{}]).)*)\\\}"
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\\\(?:\[\w+\])?", " \\\\cr "),
        (r"(?<=\d)(?:\{,\}|,\\! ?|\\[,;: ])(?=\d{3}(?!\d))", ""),
        (r"\\(?:left|right|[bB]igg?[lr]?|displaystyle|limits)(?![a-zA-Z])\.?|\\!", ""),
        (r"\\[,;: ]|\\q?quad", " "),
        (r"<sup>([^<>]*)</sup>", r"^{\1}"),
        (r"<sub>([^<>]*)</sub>", r"_{\1}"),
        (r"\\[dtc]frac", r"\\frac"),
        (r"\\[dt]binom", r"\\binom"),
        (r"\\(?:times|cdot|ast)(?![a-zA-Z])", "*"),
        (r"\\div(?![a-zA-Z])", "/"),
        (r"\\le(?:q|qslant)?(?![a-zA-Z])", "<="),
        (r"\\ge(?:q|qslant)?(?![a-zA-Z])", ">="),
        (r"\\lt(?![a-zA-Z])", "<"),
        (r"\\gt(?![a-zA-Z])", ">"),
        (r"\\ne(?![a-zA-Z])|(?<= )!=", r"\\neq "),
        (r"\\[lr]?vert(?![a-zA-Z])", "|"),
        (r"\\lbrace", r"\\{"),
        (r"\\rbrace", r"\\}"),
        (r"\\langle", "("),
        (r"\\rangle", ")"),
        (r"\^ ?\{? ?\\circ(?: ?\})?|\\degree", "°"),
        (r"\\%", "%"),
        (r"\\(?:mathrm|operatorname) ?\{([ei]|[a-z]{0,3}(?:sin|cos|tan|log|ln|exp))\}", r" \1 "),
        (r"\\(?:text(?:bf|it|rm|normal|sf)?|mathrm|mbox) ?\{([^{}]*)\}", r" \1 "),
        (r"\\frac ?\{ ([A-Za-z]+) \}\{ ([A-Za-z]+) \}", r" \1/\2"),
        (r"(?i)^ ?all real numbers ?$", r"\\mathbb{R}"),
        (r"(?i)^ ?(?:infinitely many|infinite)(?: solutions)? ?$", r"\\infty"),
        (r"(?i)^ ?(?:no (?:real )?solutions?|(?:the )?empty set) ?$", r"\\emptyset"),
        (r"(?i)^ ?only +(?=\d|[a-z] ?=)", ""),
        (r"(?:-|\\backslash) ?(?=\\\{)", r"\\setminus "),
        (rf"{_SET_BUILDER}$", r"\1"),
        (rf"{_SET_BUILDER}(?= ?\\setminus)", r"{\1}"),
        (r"(?<=\S) ?\\approx ?-?[\d.]+%$", ""),
        (r"\\(?:mathbf|boldsymbol|bm|mathit|underline|boxed) ?(?=\{)", ""),
        (r"\*\*", "^"),
        (r"\s+", " "),
    )
]
_WRAPPERS = (*((mark, mark) for mark in ("**", "__", "$$", "`", "*", "_", '"')), ("\\(", "\\)"), ("\\[", "\\]"))


def tidy(answer: str) -> str:
    """A dollar sign is left only where it is a currency, and is then written `¤`."""
    if "\\\\" in answer and _ESCAPED.search(answer) and not _HAS_ROWS.search(answer):
        answer = answer.replace("\\\\", "\\")
    answer = answer.replace("\frac", r"\frac").replace("\b", r"\b")  # read as escapes, where no text has them
    text = _unwrapped(answer).replace("\\$", "¤")
    text = text.replace("$", "") if text.count("$") % 2 == 0 else text.replace("$", "¤")
    text = re.sub(r"(?<!\\)\\[()\[\]]", "", text).translate(_SYMBOLS)
    if not text.isascii():
        text = _CIRCLED.sub(lambda run: ", ".join(str(ord(each) - ord("①") + 1) for each in run[0]), text)
        text = re.sub(r"[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda found: f"^{{{found[0].translate(_SUPERSCRIPTS)}}}", text)
    text = re.sub(r"^\*\*([^*]+)\*\*(?=[:.)]? [A-Za-z])", r"\1", text)
    for pattern, replacement in _REWRITES:
        if pattern.search(text):  # which is quicker than a `sub` that finds nothing
            text = pattern.sub(replacement, text)
    text = _unwrapped(text)
    return text[1:-1].strip() if re.fullmatch(r"\{[^{},]*\}", text) else text


def _unwrapped(text: str) -> str:
    text = text.strip()
    while (inner := _without_one_layer(text)) != text:
        text = inner.strip()
    return text


def _without_one_layer(text: str) -> str:
    """Take off a full stop, or a pair of Markdown's or TeX's marks."""
    if text.endswith((".", "。")) and not text.endswith(".."):
        return text[:-1]
    for opening, closing in _WRAPPERS:
        if text.startswith(opening) and text.endswith(closing) and len(text) > 2:
            return text[len(opening) : -len(closing)]
    if text.endswith("**") and text.count("**") == 1:  # the emphasis began before the label
        return text[:-2]
    return text
