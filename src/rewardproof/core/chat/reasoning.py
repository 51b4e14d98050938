"""Reasoning that a model wrote between tags, or after a tag that its prompt left open."""

import re

from rewardproof.core.chat.prose import Prose

_ANALYSIS, _FINAL = "<|channel|>analysis<|message|>", "<|channel|>final<|message|>"
CLOSING_OF = {
    **{f"<{name}>": f"</{name}>" for name in ("think", "thinking", "thought", "reasoning", "scratchpad", "seed:think")},
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<start_working_out>": "<end_working_out>",
    _ANALYSIS: _FINAL,
}
_OPENING, _CLOSING = ("|".join(map(re.escape, tags)) for tags in (CLOSING_OF, CLOSING_OF.values()))
_ANY_TAG = re.compile(f"{_OPENING}|{_CLOSING}")
_FIRST_OPENING = re.compile(rf"\s*+({_OPENING})")
# A tag opens reasoning where a sentence could begin. Inside one, it is being talked about.
_OPENS = rf"(?:^[ \t]*+|(?<=[.!?>\]}}$])|(?<=[.!?>\]}}$] ))(?P<opening>{_OPENING})"
_TAG = rf"{_OPENS}|(?:{_OPENING})[^<\n]{{,30}}+(?:{_CLOSING})|(?P<closing>{_CLOSING})"
_CLOSINGS = tuple(CLOSING_OF.values())
_OPENS_OWN_TURN = re.compile(rf"(?:[Aa]ssistant(?:[|｜]>|:)|\[/INST\])\s*+(?P<tag>{_OPENING})")
_DECODED_ANALYSIS = re.compile(
    r"analysis[^\W\d_]|(?:analysis|commentary| ?to=\w).*?(?:assistant(?:final|analysis|commentary)|to=assistant[ac])",
    re.DOTALL,
)
_CALL = re.compile(r"(<tool_call>.*?(?:</tool_call>|\Z))", re.DOTALL)


def take_reasoning(text: str, thoughts: list[str]) -> str:
    """Add the tagged reasoning to `thoughts`, and return the rest of the text."""
    if _DECODED_ANALYSIS.match(text):  # gpt-oss, without its special tokens
        text = _ANALYSIS + text.removeprefix("analysis").replace("assistantfinal", _FINAL)
    if not _ANY_TAG.search(text):
        return text
    kept: list[str] = []
    at = search_from = 0
    prose, came_apart, last_word = Prose(text), bool(thoughts), len(text.rstrip())
    while tag := prose.search(_TAG, search_from):
        search_from = tag.end()
        before = text[at : tag.start()] if tag["opening"] else ""
        if tag["closing"] and not came_apart:
            # The chat template opened it, unless all that the tag would do is swallow the answer.
            if tag.end() == last_word and (at or "```" in text):
                break
            thought, kept, at = "".join([*kept, text[at : tag.start()]]), [], tag.end()
        elif not tag["opening"]:
            continue
        elif (end := text.find(closing := CLOSING_OF[tag["opening"]], tag.end())) >= 0:
            thought, at = text[tag.end() : end], end + len(closing)
        elif not at and not before.strip():  # the reply was cut off, or went straight to its calls
            parts = _CALL.split(text[tag.end() :])
            thought, before, at = "".join(parts[::2]), "".join(parts[1::2]), len(text)
        else:
            break
        kept.append(before)
        thoughts.extend(filter(None, [thought.strip()]))
        search_from = at
    return "".join([*kept, text[at:]]).lstrip(" ").lstrip("\r\n").rstrip() if at else text


def ends_in_reasoning(text: str) -> bool:
    """Whether what `take_reasoning` left still opens reasoning, or stops as it closes."""
    if not _ANY_TAG.search(text):
        return False
    return text.rstrip().endswith(_CLOSINGS) or bool(Prose(text).search(_OPENS, 0))


def end_of_reasoning(text: str, start: int) -> int:
    """Where the reasoning that opens at `start` is closed, or `start`. Drafts in it may leave code unclosed."""
    opening = _FIRST_OPENING.match(text, start)
    return max(start, text.find(CLOSING_OF[opening[1]], start)) if opening else start


def split_open_reasoning(prompt: str, *, is_prefill: bool = False) -> tuple[str, str]:
    """The prompt, and the reasoning that it leaves open for the model, from its tag on.

    Instructions may name a tag, so it must be the prompt's last word unless it is in the model's own turn.
    """
    if not is_prefill and ("ssistant" in prompt or "[/INST]" in prompt):
        turns = list(_OPENS_OWN_TURN.finditer(prompt))
        if turns and not _ANY_TAG.search(prompt, turns[-1].end()):
            return prompt[: turns[-1].start("tag")], prompt[turns[-1].start("tag") :]
    start = 0 if is_prefill else max(0, len(prompt.rstrip()) - len(_ANALYSIS))
    tags = list(_ANY_TAG.finditer(prompt, start))
    if not tags or tags[-1][0] not in CLOSING_OF or (not is_prefill and prompt[tags[-1].end() :].strip()):
        return prompt, ""
    return prompt[: tags[-1].start()], prompt[tags[-1].start() :]


def continued(opened: str, completion: str) -> str:
    """The model's turn in full. A model may write the prompt's opening tag again."""
    is_repeated = opened.strip() in CLOSING_OF and completion.lstrip().startswith(opened.strip())
    return completion if is_repeated else opened + completion
