"""SWE-bench predictions: a patch for each instance."""

from rewardproof.core.chat import text_of
from rewardproof.core.episodes import Episode, Step
from rewardproof.scan.logs.fields import Fields
from rewardproof.scan.logs.leftovers import PATCHES, SAMPLED, SEVERAL, applying, with_leftovers

NAME = "a SWE-bench prediction"

COLUMNS = PATCHES


def matches(row: Fields) -> bool:
    """Beside a reply, the patch is one more step of that reply's episode."""
    return row.has(*PATCHES) and not row.get(*SAMPLED, *SEVERAL)


def read(row: Fields) -> list[Episode]:
    issue, answer = text_of(row.take("problem_statement")), applying(text_of(row.take(*PATCHES)))
    return [row.episode(with_leftovers([Step("user", issue), answer] if issue else [answer], row.rest()))]
