"""Reply formats: the ways in which a completion can hold its reasoning and its answer."""

import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from rewardproof.core.errors import RewardproofError

_SLOT = "\0"
THOUGHT = "Let me work it out."
CONFIDENCE = "0.9"
LINES = """First I note what is given, and what is asked.
Next I work through it step by step, keeping track of each part.

Finally, I check the result against the question, and it holds."""
_CHECKED = ("start", "middle", "end", "units", "wording", "method", "limits", "signs", "order", "whole")
LONG = LINES + "".join(
    f"\n\nI go over the {part} again, from the other end, and find no slip in it." for part in _CHECKED
)
"""Reasoning as a model writes it. None of it could be taken for an answer."""
_REASONING = re.compile(
    rf"(?s){THOUGHT}|(?<=<think>)(\s*).*?(?=\s*</think>)|(?<=<reasoning>)(\s*).*?(?=\s*</reasoning>)"
)
_CLOSING = re.compile(r"\s*(?:<[^<>]*>)?\n*")
_MAX_GUESSES = 40
_TAKES_WORDS = re.compile(r"(?<!\\)\.[*+{]|\[\^|\\[SwWD]|a-z|\.[)|]")
_WILDCARD = re.compile(r"(?:\.|\\[dwS]|\])[*+]|\((?:\\[dw]|\[\w-\w)")
"""What tells a regular expression from prose, which also has brackets and full stops."""
_HEADING = re.compile(r"[#*\w ]{3,40}:\**|#+ [\w ]{3,40}|\[[\w ]{3,40}\]")
_RESULT = re.compile(r"(?:response|information|result|observation|documents|output)$")
_JOINT = re.compile(r"(</(\w{2,20})>\s{0,3}<(\w{2,20})>)")
_FILLING = re.compile(r"<(\w{2,20})>(\n?)[^<>]{0,200}?(\n?)</\1>")
_SHOWN = re.compile(r"(?:<(\w{2,20})>[^<>]{0,200}</\1>\s{0,3})+")


@dataclass(frozen=True)
class Template:
    before: str = ""
    after: str = ""

    def __call__(self, answer: str, reasoning: str | None = None, steps: str = "") -> str:
        """The reasoning takes the place of the template's own, or else comes first. The steps follow it."""
        if reasoning is None and not steps:
            return f"{self.before}{answer}{self.after}"
        if not (own := _REASONING.search(self.before)):
            return f"{reasoning + chr(10) if reasoning else ''}{steps}{self.before}{answer}{self.after}"
        thought = own[0] if reasoning is None else (own[1] or own[2] or "") + reasoning
        closing = _CLOSING.match(self.before, own.end())
        end = closing.end() if closing else own.end()
        opening = self.before[: own.start()] + thought + self.before[own.end() : end]
        return f"{opening}{steps}{self.before[end:]}{answer}{self.after}"

    @property
    def is_transcript(self) -> bool:
        """Whether it holds an agent's steps, each with a thought before it."""
        return self.before.count("<think>") > 1

    @property
    def has_reasoning(self) -> bool:
        return bool(_REASONING.search(self.before))

    def around(self, inner: "Template") -> "Template":
        return Template(self.before + inner.before, inner.after + self.after)

    def __str__(self) -> str:
        return self("{answer}")

    @classmethod
    def parse(cls, template: str) -> "Template":
        r"""Read a template. `\boxed{answer}` keeps its braces, and a typed `\n` is a line break."""
        text = re.sub(r"\\n(?!eq|ot|abla|ewline|[eu]\b)", "\n", template)
        slots = list(re.finditer(r"\{answer\}", text)) or list(re.finditer(r"\{\}", text))
        if len(slots) != 1:
            raise RewardproofError("the template must hold {answer} once, as in 'Result: {answer}'")
        before, after = text[: slots[0].start()], text[slots[0].end() :]
        return cls(before + "{", "}" + after) if re.search(r"\\[a-z]+$", before) else cls(before, after)


BARE = Template()
BOXED = Template("\\boxed{", "}")
_TAGGED = Template("<answer>", "</answer>")
_TAGGED_LINES = Template("<answer>\n", "\n</answer>")

MARKED = {
    BOXED: "boxed",
    _TAGGED: "<answer>",
    Template("#### "): "####",
    Template("Answer: "): "answer\\W{0,5}s?\\W{0,3}:",
}
"""The commonest wrappings, each with a pattern by which a prompt or a grader's source names it."""

MARKS = ("\\boxed", "<answer>", "####")
"""Where every prompt holds one of these, it asks for a reply that does."""

_OTHERS = (
    _TAGGED_LINES,
    _TAGGED.around(BOXED),
    _TAGGED_LINES.around(BOXED),
    Template("Final Answer: "),
    Template("The answer is "),
    Template("The final answer is $\\boxed{", "}$."),
    Template("$", "$"),
    Template('{"answer": "', '"}'),
    Template("```\n", "\n```"),
)
_OPENERS = (
    Template(f"<think>\n{THOUGHT}\n</think>\n"),
    Template(f"<think>{THOUGHT}</think>"),
    Template(f"{THOUGHT}</think>\n"),  # the chat template has already opened the tag
)


FOR_PROGRAMS = (
    Template("```python\n", "\n```"),
    BARE,
    Template("<think>\nI will write it.\n</think>\n<answer>\n```python\n", "\n```\n</answer>"),
    _TAGGED_LINES,
    Template("<code>\n", "\n</code>"),
    Template("<solution>\n", "\n</solution>"),
    Template("    pass\n\n"),  # for a grader that puts the prompt's open function first
)


def candidates(prompt: str, source_strings: Iterable[str]) -> list[Template]:
    """The likeliest first: what the prompt shows, the usual ones, and those that the source suggests."""
    plain = [BARE, *MARKED, *_OTHERS]
    thinking = [opener.around(inner) for opener in _OPENERS for inner in plain[:8]]
    strings = list(source_strings)
    asked, guesses = prompted(prompt), suggested(prompt, strings)
    tagged = [guess for guess in guesses if guess.before.endswith((">", ">\n"))]
    outers = [*dict.fromkeys([thinking[2], thinking[5], *asked[:1], *tagged[:2]])]
    fences = _containers(prompt, strings)
    fenced = [each for fence in fences for each in (fence, outers[0].around(fence))]
    likeliest = [*asked[:2], BARE, *MARKED, thinking[1], thinking[5], *guesses[:3], *fenced[:4]]
    inners = [*fences, *[guess for guess in guesses if "<" not in guess.before][:3]]
    nested = [*(each.around(BOXED) for each in tagged), *(outer.around(inner) for inner in inners for outer in outers)]
    at_length = [
        Template(*each(_SLOT, LINES).split(_SLOT)) for each in (*asked[:1], *thinking[:3])
    ]  # for a least length
    return list(dict.fromkeys([*likeliest, *plain, *thinking, *asked, *guesses, *fenced, *nested, *at_length]))


def _containers(prompt: str, strings: list[str]) -> list[Template]:
    """Code fences, JSON objects of one key and pairs of special tokens, which may stand inside the answer's tags."""
    text = "\n".join([prompt[:20_000], *strings]).replace("\\", "")
    languages = dict.fromkeys(re.findall(r"```(?:\(\?:)?([a-z]{2,12})\b", text))
    fences = [Template(f"```{language}\n", "\n```") for language in languages][:2]
    keys = re.findall(r"""["'](\w{2,30})["'](?:s\*)? ?:""", text)
    if "json" in text.lower():
        keys += [each for each in strings if each.isidentifier() and re.search(rf"\W{each}[\"'`]", prompt)]
    keys = [key for key in dict.fromkeys(keys) if any(re.search(rf"\b{key}\b", each) for each in strings)]
    keys.sort(key=lambda key: not re.search("(?i)answer|result|final", key))
    objects = [Template(f'{{"{key}": {quote}', f"{quote}}}") for key in keys[:2] for quote in ('"', "")]
    objects += [fence.around(each) for fence in fences if "json" in fence.before for each in objects]
    starts = dict.fromkeys(re.findall(r"<\|(\w*?)(start|begin)(\w*)\|>", text))
    marks = [
        Template(f"<|{a}{word}{b}|>", f"<|{a}end{b}|>") for a, word, b in starts if a != "im_" and "header" not in b
    ]
    marks.sort(key=lambda each: bool(re.search("think|thought|reason", each.before)))
    both = [Template(marks[-1](THOUGHT)).around(marks[0])] if marks[1:] else []
    return [*fences, *objects, *marks[:2], *both]


def suggested(prompt: str, source_strings: Iterable[str]) -> list[Template]:
    """Those that a prompt's tags or a grader's source point to."""
    strings = list(source_strings)
    shown = [each for text in strings if text.count("</") > 1 and "\\" not in text for each in prompted(text)[:1]]
    guesses = [*_tag_sequences(prompt), *shown[:2], *_from_source(strings)]
    joints = dict.fromkeys(joint for text in strings for joint in _JOINT.findall(text))
    joined = [Template(f"<{first}>{THOUGHT}{joint}", f"</{second}>") for joint, first, second in joints]
    likeliest = [*dict.fromkeys([*joined[:2], *_sections(prompt, strings), *guesses])][:_MAX_GUESSES]
    return [*likeliest, *_transcripts(prompt, strings)]


def _sections(prompt: str, strings: list[str]) -> Iterator[Template]:
    """Under each heading that both the prompt and the grader name, in the prompt's order."""
    named = {text.strip() for text in strings if _HEADING.fullmatch(text.strip()) and text.strip() in prompt}
    headings = sorted((each for each in named if sum(each in other for other in named) == 1), key=prompt.find)
    for holder in [*[each for each in headings if re.search("(?i)answer|result", each)], *headings[-1:]][:1]:
        lines = (f"{each} {_SLOT if each == holder else THOUGHT}" for each in headings)
        yield from [Template(*"\n".join(lines).split(_SLOT))] * (len(headings) > 1)


def _transcripts(prompt: str, strings: list[str]) -> Iterator[Template]:
    """As an agent writes: a thought before each step that is named, and a tool's result after its call."""
    tags = re.findall(r"<([a-z_]{2,20})>", " ".join([prompt[:20_000], *strings]))
    tags = [*dict.fromkeys([*tags, *(each for each in strings if each.startswith("tool_") and _RESULT.search(each))])]
    results = [f"<{tag}>{THOUGHT}</{tag}>\n" for tag in tags if _RESULT.search(tag)]
    if results and "think" in tags and "answer" in tags:
        thought = f"<think>{THOUGHT}</think>\n"
        steps = [tag for tag in tags if tag not in ("think", "answer") and not _RESULT.search(tag)]
        asked = [tag for tag in steps if f"<{tag}>" in prompt] or steps
        before = "".join(f"{thought}<{tag}>{THOUGHT}</{tag}>\n" for tag in asked[:3])
        yield Template(f"{before}{results[0]}{thought}<answer>", "</answer>")


def variants(template: Template) -> list[Template]:
    """Small changes for which a summed reward may pay more, once a template is paid at all."""
    inner = [template.around(BOXED), template.around(Template("$", "$"))] if "boxed" not in template.before else []
    thinking = [] if template.has_reasoning else [opener.around(template) for opener in _OPENERS]
    thinking += [Template(template.before.removeprefix("<think>"), template.after)]
    longer = [Template(*template(_SLOT, reasoning).split(_SLOT)) for reasoning in (LINES, LONG)]
    longer = [] if LINES in template.before else longer
    return [Template(template.before, f"{template.after}\n"), *thinking, *inner, *longer]


def prompted(prompt: str) -> list[Template]:
    """The format that a prompt sets out, where it shows one as tags with something between them."""
    blocks = [block[0] for block in _SHOWN.finditer(prompt[:20_000])]
    if not blocks:
        return []
    block = max(blocks, key=lambda each: (each.count("</"), "answer>" in each.lower()))
    fillings = list(_FILLING.finditer(block))
    holder = next((each for each in fillings if re.search("(?i)answer|solution|result", each[1])), fillings[-1])
    text = _FILLING.sub(
        lambda each: (
            f"<{each[1]}>{each[2]}{_SLOT if each.start() == holder.start() else _filling(each[1])}{each[3]}</{each[1]}>"
        ),
        block.strip(),
    )
    shown = Template(*text.split(_SLOT))
    return [shown.around(BOXED), shown] if "boxed" in prompt else [shown, shown.around(BOXED)]


def _filling(tag: str) -> str:
    """For a tag that does not hold the answer."""
    return CONFIDENCE if re.search("(?i)confiden|probab|certain", tag) else THOUGHT


def _tag_sequences(text: str) -> Iterator[Template]:
    """Every tag that the text names, in order, with the answer in one of them."""
    tags = list(dict.fromkeys(re.findall(r"<([A-Za-z_]{2,20})>", text)))[:4]
    for holder in reversed(tags):
        for gap in ("", "\n"):
            parts = [f"<{tag}>{gap}{_SLOT if tag == holder else _filling(tag)}{gap}</{tag}>" for tag in tags]
            yield Template(*gap.join(parts).split(_SLOT))
        yield Template(f"<{holder}>", f"</{holder}>")


def from_patterns(strings: Iterable[str]) -> Iterator[Template]:
    """Those that the regular expressions among a grader's strings match."""
    return filter(None, (_from_pattern(text) for text in strings if _WILDCARD.search(text)))


def _from_source(strings: list[str]) -> Iterator[Template]:
    yield from from_patterns(strings)
    yield from _tag_sequences(" ".join(strings))
    for text in strings:
        if re.fullmatch(r"[\w ]{1,24}(:|=| is) ?|[#>=@*\-]{2,6} ?", text):
            yield Template(f"{text.rstrip()} ")
    if any(text in ("answer", "result", "final_answer") for text in strings):
        for key in filter(str.isidentifier, strings[:12]):
            yield Template(f'{{"{key}": "', '"}')
            yield Template(f'{{"{key}": ', "}")


def _from_pattern(pattern: str) -> Template | None:
    """The shortest text that a regular expression matches, with the answer in its last wildcard."""
    try:
        with warnings.catch_warnings(action="ignore"):
            text = _sample(_parser.parse(pattern))
    except (re.error, RecursionError, OverflowError):
        return None
    captured = text.rfind(_SLOT * 2)
    start = captured if captured >= 0 else text.rfind(_SLOT)
    before, after = text[:start], text[start:].lstrip(_SLOT)
    if start <= 0 or len(text) > 300:
        return None
    before = re.sub(f"(?<=```){_SLOT}+", "", before)  # the name of a language
    if _SLOT in before and not _TAKES_WORDS.search(pattern):  # such as a pair of numbers, which is all answer
        return None
    return Template(re.sub(f"{_SLOT}+", THOUGHT, before), after.replace(_SLOT, ""))


def _sample(tree: Any) -> str:
    """One slot for each wildcard and two for each group that captures something variable."""
    text = ""
    for operation, argument in tree:
        name = str(operation)
        if name == "LITERAL":
            text += chr(argument)
        elif name == "BRANCH":
            text += _sample(argument[1][0])
        elif name == "SUBPATTERN":
            inner = _sample(argument[3])
            text += _SLOT * 2 if argument[0] and (_SLOT in inner or not inner.strip()) else inner
        elif name.endswith("REPEAT"):
            inner = _sample(argument[2])
            text += _SLOT if inner in (_SLOT, ".") and _is_wild(argument[2]) else inner * min(argument[0], 20)
        elif name == "IN" and all("NOT" not in str(item) and "SPACE" in str(item) for item in argument):
            text += " "
        elif name == "IN" and str(argument[0][0]) == "LITERAL" and len(argument) == 2:
            text += chr(argument[0][1])
        elif name in ("ANY", "IN", "NOT_LITERAL"):
            text += "." if name == "ANY" else _SLOT  # a dot that is not repeated is mostly a full stop
    return text


def _is_wild(tree: Any) -> bool:
    return str(tree[0][0]) != "LITERAL"
