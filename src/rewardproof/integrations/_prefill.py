"""Whether the chat template opens the model's reasoning. verl does not show it, so only the replies can tell."""

import logging
import os
import threading

_log = logging.getLogger(__name__)

_LEAST_REPLIES, _LEAST_SHARE = 64, 0.25


class Prefill:
    """`text` becomes `<think>` once many replies have closed reasoning that they did not open. Threads may share one.

    Without it, a reply that is cut off while reasoning would pass for a final answer.
    """

    def __init__(self) -> None:
        self.text = ""
        self._lock = threading.Lock()
        self._replies = self._closing = 0

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Prefill, ()

    def add(self, prompt: str, reply: str) -> None:
        if self.text or os.environ.get("REWARDPROOF_AUDIT"):  # an audit's probes come from no template
            return
        closes = "</think>" in reply and "<think>" not in prompt + reply
        with self._lock:
            self._replies, self._closing = self._replies + 1, self._closing + closes
            if closes and self._closing == 1:
                _log.warning(
                    "a reply closes reasoning that it did not open. If the chat template ends with <think>, set "
                    "prefill='<think>' in reward_kwargs, and if it does not, prefill=''"
                )
            if not self.text and self._closing >= max(_LEAST_REPLIES, _LEAST_SHARE * self._replies):
                self.text = "<think>"
                _log.warning("the chat template seems to end with <think>, so a reply that never closes it earns 0")
