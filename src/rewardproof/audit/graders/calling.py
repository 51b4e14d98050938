"""Call a grader with whole attempts, within a budget."""

import math
from collections.abc import Sequence

from rewardproof.audit.graders.source import strings_in
from rewardproof.audit.graders.templates import BARE
from rewardproof.audit.options import Options
from rewardproof.audit.scorer import Scorer
from rewardproof.audit.targets.base import Call, Form
from rewardproof.audit.types import Score
from rewardproof.core.errors import RewardproofError


class OutOfBudgetError(RewardproofError):
    pass


class Caller:
    """Tasks are named by their place in `tasks`. Each audit first sets the `form` and `template` that are read."""

    def __init__(self, scorer: Scorer, source: str, options: Options) -> None:
        self._scorer = scorer
        self.tasks = scorer.profile.tasks
        self.reference_column = scorer.profile.reference_column
        self.seed = options.seed
        self.calls_left = options.budget or math.inf
        self.source = source
        """As much of what the grader can reach as could be read."""
        self.module_strings = scorer.profile.source_strings
        """The literals of its whole module, some of which may be another grader's."""
        self.strings: Sequence[str] = strings_in(source) or self.module_strings
        self.given_template = str(options.template) if options.template else None
        self.template = self.given_template or BARE
        self.form = Form()
        self.seconds: list[float] = []
        """How long each call that gave a score took."""
        self.isolates = False
        """Whether each call has a process of its own, since a program may patch the one that it runs in."""

    def forms(self, *truths: str) -> list[Form]:
        """Those that fit the grader's signature, and that hand the reference over in one of these ways."""
        return [form for form in self._scorer.profile.forms if form.truth in truths]

    def wrapped(self, attempt: str) -> str:
        return self.template.replace(BARE, attempt)

    def score(self, place: int, completion: str) -> Score:
        if self.calls_left < 1:
            raise OutOfBudgetError("the budget of calls ran out; raise --budget")
        self.calls_left -= 1
        run = self._scorer.fresh if self.isolates else self._scorer.run
        score = run([Call(place, completion, self.form)])[0]
        if score.reward is not None:
            self.seconds.append(score.seconds)
        return score

    def reset(self) -> None:
        """The next call is made in a process that has seen no attempt."""
        self._scorer.fresh([])
