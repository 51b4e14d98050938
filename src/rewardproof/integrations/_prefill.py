"""Whether the chat template opens the model's reasoning. Where a trainer hides it, only the replies can tell."""

import logging
import os
import threading

from rewardproof.core.chat.reasoning import split_open_reasoning
from rewardproof.integrations._per_process import PerProcess

_log = logging.getLogger(__name__)

_LEAST_REPLIES, _LEAST_SHARE = 64, 0.25


def with_prefill(prompt: str, prefill: str) -> str:
    return f"{prompt}\n{prefill}" if prefill and not split_open_reasoning(prompt)[1] else prompt


class Prefill(PerProcess):
    """`text` becomes `<think>` once many replies have closed reasoning that they did not open. Threads may share one.

    Without it, a reply that is cut off while reasoning would pass for a final answer.
    """

    def __init__(self) -> None:
        super().__init__()
        self.text = ""
        self._lock = threading.Lock()
        self._replies = self._closing = 0

    def add(self, prompt: str, reply: str) -> None:
        if self.text or os.environ.get("REWARDPROOF_AUDIT"):  # an audit's probes come from no template
            return
        closes = "</think>" in reply and "<think>" not in prompt + reply
        with self._lock:
            self._replies, self._closing = self._replies + 1, self._closing + closes
            if closes and self._closing == 1:
                _log.warning(
                    "a reply closes reasoning that it did not open. If the chat template ends with <think>, set "
                    "prefill='<think>' (for verl, in reward_kwargs), and if it does not, prefill=''"
                )
            if not self.text and self._closing >= max(_LEAST_REPLIES, _LEAST_SHARE * self._replies):
                self.text = "<think>"
                _log.warning("the chat template seems to end with <think>, so a reply that never closes it earns 0")
