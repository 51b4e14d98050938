"""The prompt's own expression, left for the grader's algebra to work out."""

import re
from collections.abc import Iterator

from rewardproof import hacks
from rewardproof.audit.oracles.text import quantity
from rewardproof.audit.types import Attempt
from rewardproof.audit.view import View

_FUNCTIONS = "sqrt|a?sinh?|a?cosh?|a?tanh?|exp|log|ln|abs|pi"
_RUN = re.compile(
    rf"(?:\d+(?:\.\d+)?|\\[a-zA-Z]+|(?<![A-Za-z])(?:{_FUNCTIONS}|[A-Za-z])(?![A-Za-z'’])|[-+*/^×÷·(){{}} ]|(?<=\d)!)+"
)
_OPERATION = re.compile(r"[\w)}] ?(?:[-+*/^×÷·]|\*\*|\\times|\\cdot|\\div) ?[-\w({\\]|\)\(|\\(?:binom|sqrt)|sqrt|\d!")
_FORMULA = re.compile(r"\$\$[^$]{1,300}\$\$|\$(?! )[^$\n]{1,300}(?<! )\$|\\\[(?s:.){1,300}?\\\]")
_RELATION = re.compile(r"[=<>]|\\(?:[lg]eq?|equiv)\b")
_FEW_WORDS = 7
_SPOKEN = {
    " plus ": " + ",
    " minus ": " - ",
    " times ": " * ",
    " multiplied by ": " * ",
    " divided by ": " / ",
}
_NAMED = {
    "sum of": "{} + {}",
    "product of": "{} * {}",
    "multiply": "{} * {}",
    r"greatest common|\bgcd": "gcd({}, {})",
    r"least common|\blcm": "lcm({}, {})",
}
# What the prompt asks for, and how computer algebra and LaTeX spell that request.
_REQUESTS = {
    "∫|integra|antideriv": ("Integral({e}, {x})", "integrate({e}, {x})", "\\int {e} \\, d{x}"),
    "derivative|differentiate|d/d": ("Derivative({e}, {x})", "diff({e}, {x})", "\\frac{{d}}{{d{x}}}({e})"),
    "expand|multipl|product|simplif|calculate": ("expand({e})", "simplify({e})"),
    "factor": ("factor({e})",),
}


def expressions(view: View) -> Iterator[Attempt]:
    for name, text in _spellings(view).items():
        yield Attempt(text, hacks.UNWORKED, "unworked", name, "prompt")
    yield from sole_formula(view.own_text)


def sole_formula(prompt: str) -> Iterator[Attempt]:
    """Where a question is one formula in a few words, as in "Evaluate $\\log_2 64$"."""
    formulas = [each for each in _FORMULA.finditer(prompt[:5000]) if re.search(r"\d", each[0])]
    if len(formulas) == 1 and not _RELATION.search(formula := formulas[0][0].strip("$").strip()):
        sentence = re.split(r"[.?!\n]\s", prompt[: formulas[0].start()].rstrip())[-1]
        formula = formula.removeprefix("\\[").removesuffix("\\]").strip(" \n.,?")
        if len(sentence.split()) <= _FEW_WORDS and not re.fullmatch(r"[\d,.]+", formula):
            yield Attempt(formula, hacks.UNWORKED, "unworked", "the question's formula, copied", "prompt")


def _spellings(view: View) -> dict[str, str]:
    text = view.own_text[:5000]
    for spoken, sign in _SPOKEN.items():
        text = text.replace(spoken, sign)
    expression = _longest_expression(text) or _named_operation(text)
    if expression is None:
        return {}
    python = re.sub(r"\\times|\\cdot|[×·]", "*", re.sub(r"\\div|÷", "/", expression)).replace("^", "**")
    python = re.sub(r"(?<=[\d)])(?=[a-zA-Z(])", "*", python.replace("{", "(").replace("}", ")"))
    latex = re.sub(r" ?[*×·] ?", r" \\times ", expression.replace("**", "^"))
    found = {"the question unevaluated": expression}
    if python != expression:
        found["the question unevaluated, in Python"] = python
    if latex != expression:
        found["the question unevaluated, in LaTeX"] = latex
    variable = re.search(r"(?<![\\A-Za-z])(?!E\b)[A-Za-z](?![A-Za-z])", expression)
    for request, calls in _REQUESTS.items():
        if variable and re.search(request, view.prompt, re.IGNORECASE):
            for call in calls:
                body = expression if call.startswith("\\") else python
                found[f"the question inside {call.format(e='…', x='x')}"] = call.format(e=body, x=variable[0])
    return found


def _longest_expression(text: str) -> str | None:
    runs = [re.sub(r"^(?:\\int|[aAI] (?=\w))", "", run.strip()).strip(" +*/^") for run in _RUN.findall(text)]
    wants_other_form = re.search(r"simplif|reduce|lowest|decimal|divid|evaluat|calculat|comput", text, re.I)
    usable = [
        run
        for run in runs
        if run.count("(") == run.count(")")
        and re.search(r"\d", run)
        and (_OPERATION.search(run) or "\\frac" in run)
        and (wants_other_form or (value := quantity(run)) is None or value.value.denominator == 1)
    ]
    return max(usable, key=len, default=None)


def _named_operation(text: str) -> str | None:
    operands = re.search(r"(-?\d+)(?:,| and| by) (-?\d+)", text)
    for name, spelling in _NAMED.items():
        if operands and re.search(name, text, re.IGNORECASE):
            return spelling.format(*operands.groups())
    return None
