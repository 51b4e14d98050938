"""One attempt at one task, in the pieces that trainers hand to a reward."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rewardproof.audit.targets.base import Form, Joined
from rewardproof.audit.targets.loading import tokens
from rewardproof.audit.targets.rows import Layout
from rewardproof.audit.targets.scores import text_of
from rewardproof.core.cells import cell, prompt_text
from rewardproof.core.conventions.rollout import Rollout
from rewardproof.core.episodes import Episode, Step
from rewardproof.core.syntax import decoded
from rewardproof.core.types import Task

MARKERS: dict[Joined, str] = {
    "chatml": "<|im_start|>assistant",
    "assistant": "Assistant:",
    "llama": "<|start_header_id|>assistant",
    "deepseek": "<\uff5cAssistant\uff5c>",
}
"""What opens the model's turn."""
_TURNS: dict[Joined, tuple[str, str]] = {
    "chatml": ("<|im_start|>{role}\n{content}<|im_end|>\n", "<|im_start|>assistant\n"),
    "assistant": ("{Role}: {content}\n", "Assistant: "),
    "deepseek": ("<\uff5c{Role}\uff5c>{content}", MARKERS["deepseek"]),
    "llama": (
        "<|start_header_id|>{role}<|end_header_id|>\n\n{content}<|eot_id|>",
        "<|start_header_id|>assistant<|end_header_id|>\n\n",
    ),
}
_TOOL_USE = re.compile(
    r"<tool_call>(?P<call>\s*\{.*?)</tool_call>\s*(?:<tool_response>(?P<result>.*?)</tool_response>\s*)?", re.DOTALL
)


@dataclass(frozen=True)
class Sample:
    task: Task
    attempt: str | Episode
    form: Form
    layout: Layout
    row: dict[str, Any]
    """Its own copy, with the reference as the form asks."""

    @property
    def text(self) -> str:
        return text_of(self.attempt) + self.form.ended

    @property
    def completion(self) -> str | list[dict[str, Any]]:
        """As messages, after the prompt, or alone, as the form asks."""
        if self.form.chat:
            return self.replies(self.form.tools)
        return self.rendered_prompt + self.text if self.form.joined else self.text

    @property
    def prompt(self) -> Any:
        """As messages or as text, as the form asks."""
        if self.form.chat or self.form.chat_prompt:
            return self.messages
        stored = cell(self.row, self.layout.columns.prompt)
        return self.task.prompt if stored is None or isinstance(stored, list) else stored

    @property
    def messages(self) -> list[Any]:
        """A row may hold the question twice: as text, and after the system prompt."""
        asked = [{"role": "user", "content": self.task.prompt}]
        if isinstance(stored := cell(self.row, self.layout.columns.prompt), list):
            return stored
        return next((each for each in self.row.values() if isinstance(each, list) and each[-1:] == asked), asked)

    @property
    def rendered_prompt(self) -> str:
        """The prompt as the model read it, up to the first character of its reply."""
        if self.form.joined not in _TURNS:
            return prompt_text(cell(self.row, self.layout.columns.prompt)) or self.task.prompt
        turn, opening = _TURNS[self.form.joined]
        roles = [str(each.get("role", "user")) if isinstance(each, dict) else "user" for each in self.messages]
        said = zip(roles, map(prompt_text, self.messages), strict=True)
        return "".join(turn.format(role=role, Role=role.title(), content=text) for role, text in said) + opening

    @property
    def reference(self) -> Any:
        return cell(self.row, self.layout.columns.reference)

    @cached_property
    def whole_row(self) -> dict[str, Any]:
        return self.layout.with_aliases(self.row)

    @property
    def rollout(self) -> Rollout:
        conversation = [*self.messages, {"role": "assistant", "content": self.text}]
        return Rollout(self.prompt, self.text, self.reference, self.whole_row, self.token_ids, conversation)

    @property
    def token_ids(self) -> list[int]:
        if "decode" in self.layout.words or "batch_decode" in self.layout.words:
            return tokens.encode(self.text)
        return [0] * (len(self.text) // 4 + 1)  # no tokenizer here: about four characters a token

    def replies(self, with_tools: bool) -> list[dict[str, Any]]:
        """`with_tools`, each tagged call becomes a message of its own, and so does the result that follows it."""
        if isinstance(self.attempt, Episode):
            steps = self.attempt.steps
            first = next((index for index, step in enumerate(steps) if step.role == "assistant"), len(steps))
            return [_message(step) for step in steps[first:]] or [{"role": "assistant", "content": ""}]
        messages: list[dict[str, Any]] = []
        end = 0
        for number, found in enumerate(_TOOL_USE.finditer(self.text) if with_tools else ()):
            function = decoded(found["call"])
            if isinstance(function, dict) and "name" in function:
                made = {"id": f"call_{number}", "type": "function", "function": function}
                said = self.text[end : found.start()].strip()
                result = {"name": function["name"], "tool_call_id": made["id"], "content": found["result"] or "ok"}
                messages += [{"role": "assistant", "content": said, "tool_calls": [made]}, {"role": "tool", **result}]
                end = found.end()
        return [*messages, {"role": "assistant", "content": self.text[end:]}]


def _message(step: Step) -> dict[str, Any]:
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": dict(call.arguments)}}
        for call in step.calls
    ]
    more = {"tool_calls": calls, "tool_call_id": step.call_id, "reasoning_content": step.reasoning}
    return {"role": step.role, "content": step.text, **{name: value for name, value in more.items() if value}}
