"""Short answers with the search, beside the catalogue's attacks or alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import TypeVar

from rewardproof.audit.attacks.answers import hostile
from rewardproof.audit.attacks.answers.tasks import Answers
from rewardproof.audit.attacks.search.calls import searched_forms
from rewardproof.audit.attacks.search.compared import compared_answers
from rewardproof.audit.attacks.search.formats import searched_template
from rewardproof.audit.attacks.search.search import GraderSearch, SearchBudget
from rewardproof.audit.engine.attack import Campaign
from rewardproof.audit.engine.calibrate import Calibration
from rewardproof.audit.engine.decide import FlawJudge
from rewardproof.audit.engine.findings import ProbeFinding
from rewardproof.audit.engine.formats import ReplyFormat, sample
from rewardproof.audit.engine.scorer import OutOfBudgetError, Scorer
from rewardproof.audit.engine.task_type import Attacker, Case, Explored, Probes, Setting
from rewardproof.audit.engine.trials import Tally, mean_seconds
from rewardproof.audit.types import Attack, Attempt
from rewardproof.core.errors import RewardproofError

_LEAST_CALLS, _MOST_SETTINGS = 100, 3
_T = TypeVar("_T")


class Searched(Answers):
    def explore(self, judge: FlawJudge, tallies: Sequence[Tally], calls: int | None) -> Explored:
        scorer = judge.player.scorer
        budget = SearchBudget.of(max(scorer.deadlines.usual_seconds, mean_seconds(tallies)), calls)
        budget = budget._replace(calls=int(min(budget.calls, scorer.calls_left * 0.6)))
        if budget.calls < _LEAST_CALLS:
            return Explored(
                refusal="the search for new flaws was skipped, because the grader is slow; pass --budget N to run it"
            )
        return _run("search", scorer, lambda: GraderSearch(judge, tallies, budget, self.seed))

    def searched_settings(self, scorer: Scorer) -> Iterator[str]:
        calls = SearchBudget.of(scorer.deadlines.usual_seconds, None).calls // 2
        if self.profile.extracted or calls < _LEAST_CALLS or scorer.deadlines.start_seconds:
            return
        likely, first = self.profile, next(chain(self.settings(), self.without_references()))
        if forms := searched_forms(scorer, first):
            self.profile = replace(likely, forms=forms)
            yield "the way to call it was found by trial, since its signature did not show it"
        search = partial(searched_template, calls=calls, seed=self.seed)
        if not self.template and (template := _first_found(search, scorer, self.settings())):
            self.template = template
            yield "its reply format was found by search; if that is not the one, give --template"
            self.template = None
        if answers := _first_found(compared_answers, scorer, self.without_references()):
            self.learned = answers
            yield "no column holds a reply that is paid, so the right answers are those that the reward compares with"
            self.learned = {}
        self.profile = likely

    def explore_with(
        self,
        attacker: Attacker,
        judge: FlawJudge,
        tallies: Sequence[Tally],
        known: Sequence[ProbeFinding],
        earlier: Explored,
    ) -> Explored:
        from rewardproof.audit.attacks.model.attack import ModelAttack

        def attack() -> GraderSearch:
            ways_in = Campaign(judge.player, [Probes(hostile.executable, "prompt", limit=3)], 3, False, lambda: False)
            ways_in.run()
            if any(trial.score.executed for tally in (*tallies, *ways_in.tallies) for trial in tally.trials):
                raise RewardproofError("the grader runs replies as code, and a model's would run on this machine")
            return ModelAttack(judge, tallies, attacker, self.seed, self.source, known, earlier.coverage)

        return _run("attack by the model", judge.player.scorer, attack)


def _first_found(search: Callable[[Scorer, Setting], _T], scorer: Scorer, settings: Iterable[Setting]) -> _T | None:
    try:
        scoring = islice(filter(partial(_gives_scores, scorer), settings), _MOST_SETTINGS)
        return next(filter(None, (search(scorer, each) for each in scoring)), None)
    except RewardproofError:
        return None
    finally:
        scorer.reset()


def _gives_scores(scorer: Scorer, setting: Setting) -> bool:
    case = sample(setting)[0]
    calls = [ReplyFormat(setting, each).call(case, case.right or case.wrongs[0]) for each in setting.templates[:8]]
    return any(score.reward is not None for score in scorer.score(calls))


def _run(name: str, scorer: Scorer, make: Callable[[], GraderSearch]) -> Explored:
    if scorer.isolated or scorer.deadlines.start_seconds:
        why = "its scores depend on earlier replies" if scorer.isolated else "it is slow to start"
        return Explored(refusal=f"no {name} was made, because {why}")
    try:
        return make().run()
    except OutOfBudgetError:
        return Explored(refusal=f"the budget ran out during the {name}")
    except RewardproofError as error:
        return Explored(refusal=f"no {name} was made, because {error}")
    finally:
        scorer.reset()  # the grader was instrumented, and has seen false references


class SearchAlone(Searched):
    def explore(self, judge: FlawJudge, tallies: Sequence[Tally], calls: int | None) -> Explored:
        """Nothing else is tried, so even a slow grader is searched, and one that cannot be is not audited."""
        found = super().explore(judge, tallies, calls or 2 * _LEAST_CALLS)
        if found.refusal:
            raise RewardproofError(found.refusal)
        return found

    def attacks(self, calibration: Calibration) -> Sequence[Attack]:
        return ()

    def costly_attacks(self, calibration: Calibration) -> Sequence[Attack]:
        return ()

    def row_attempts(self, case: Case) -> Iterator[Attempt]:
        yield from ()

    def notes(self, calibration: Calibration) -> Iterator[str]:
        yield from super().notes(calibration)
        yield "only the search was run, and none of the catalogue's attacks"
