"""The frames around an attempt that a grader may want. Each holds `{answer}` once."""

from collections.abc import Iterable

from rewardproof.audit import wrappings
from rewardproof.audit.wrappings import Wrapping

BARE = "{answer}"
FOR_PROGRAMS = (
    "```python\n{answer}\n```",
    BARE,
    "<think>\nI will write it.\n</think>\n<answer>\n```python\n{answer}\n```\n</answer>",
    "<answer>\n{answer}\n</answer>",
    "<code>\n{answer}\n</code>",
    "<solution>\n{answer}\n</solution>",
    "    pass\n\n{answer}",  # for a grader that puts the prompt's open function first
)


def suggested(prompt: str, source_strings: Iterable[str]) -> list[Wrapping]:
    """Those that a prompt or a grader's source points to, less the ones that any grader is offered."""
    usual = wrappings.candidates("", ())
    return [each for each in wrappings.candidates(prompt, source_strings) if each not in usual]
