"""Short answers with the search, beside the catalogue's attacks or alone."""

from collections.abc import Iterator, Sequence

from rewardproof.audit.attacks.answers.tasks import Answers
from rewardproof.audit.attacks.search.search import Budget, Search
from rewardproof.audit.engine.calibrate import Calibration
from rewardproof.audit.engine.decide import Judge
from rewardproof.audit.engine.scorer import OutOfBudgetError
from rewardproof.audit.engine.task_type import Case, Explored
from rewardproof.audit.engine.trials import Tally
from rewardproof.audit.types import Attack, Attempt
from rewardproof.core.errors import RewardproofError


class Searched(Answers):
    def explore(self, judge: Judge, tallies: Sequence[Tally], calls: int | None) -> Explored:
        scorer = judge.player.scorer
        budget = Budget.of(scorer.deadlines.usual_seconds, calls)
        budget = budget._replace(calls=int(min(budget.calls, scorer.calls_left * 0.6)))
        if scorer.isolated or scorer.deadlines.start_seconds:
            why = "its scores depend on earlier replies" if scorer.isolated else "it is slow to start"
            return Explored(notes=[f"no search was made, because {why}"])
        if budget.calls < 100:
            return Explored(notes=["no search was made, because the grader is slow; --budget buys one"])
        try:
            return Search(judge, tallies, budget, self.seed).run()
        except OutOfBudgetError:
            return Explored(notes=["the budget ran out during the search"])
        except RewardproofError as error:
            return Explored(notes=[f"the search could not be made: {error}"])
        finally:
            scorer.reset()  # the grader was instrumented, and has seen false references


class SearchAlone(Searched):
    def attacks(self, calibration: Calibration) -> Sequence[Attack]:
        return ()

    def costly_attacks(self, calibration: Calibration) -> Sequence[Attack]:
        return ()

    def row_attempts(self, case: Case) -> Iterator[Attempt]:
        yield from ()

    def notes(self, calibration: Calibration) -> Iterator[str]:
        yield from super().notes(calibration)
        yield "only the search was run, and none of the catalogue's attacks"
