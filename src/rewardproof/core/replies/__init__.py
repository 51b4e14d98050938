"""The one reading of a reply, which every reward and `scan` share.

    `episode_of`    an attempt's steps: `core.chat` sets reasoning, end tokens and tool turns apart
    `final_text`    what the model ends by saying, which is all that a reward pays for
    `template`      the answers in that text, in the user's format or a usual one
    `tool_calls`    the calls that the model made, in tags, as messages, or as its answer
    `programs`      the code in that text which may be run. `CodeReward` picks one, and `scan` reads them all.

Where it is unclear whose words some text is, it stays in the step, so that `scan` sees it, and is left out of the
final text, so that nothing pays for it.
"""

from rewardproof.core.replies.attempts import episode_of, final_text
from rewardproof.core.replies.final import final_part

__all__ = ["episode_of", "final_part", "final_text"]
