"""What the rewards that read an answer have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar, Generic, TypeVar

from rewardproof.core.episodes import Episode
from rewardproof.core.errors import RewardproofError
from rewardproof.core.replies import final_text
from rewardproof.core.replies.template import marked_answers, read_template, unwrapped
from rewardproof.core.types import Task, Verdict
from rewardproof.rewards.inputs import UnusableReferenceError, paired, require_gradable

Expected = TypeVar("Expected")


@dataclass(frozen=True, kw_only=True)
class TemplatedReward(ABC):
    """`template` is the user's answer format, such as `<answer>{answer}</answer>`. With none, the usual ones count."""

    template: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.template, str | None):
            raise RewardproofError(f"template takes text such as '#### {{answer}}', not {self.template!r}")
        if self.template is not None:
            read_template(self.template)

    @abstractmethod
    def grade(self, task: Task, attempt: str | Episode) -> Verdict: ...

    def grade_many(self, tasks: Iterable[Task], attempts: Iterable[str | Episode]) -> list[Verdict]:
        """In this thread: an answer takes less time to grade than to hand to another process."""
        return [self.grade(task, attempt) for task, attempt in paired(tasks, attempts)]


@dataclass(frozen=True, kw_only=True)
class AnswerReward(TemplatedReward, Generic[Expected]):
    """Reads the task first, so that no reply can make it `unscored`. Different answers must all be right."""

    _longest: ClassVar[int] = 1000
    _multiline: ClassVar[bool] = False
    _most_answers: ClassVar[int] = 3

    @abstractmethod
    def _expected(self, task: Task) -> Expected:
        """Raises `UnusableReferenceError`."""

    @abstractmethod
    def _verdict(self, answer: str, expected: Expected, task: Task) -> Verdict: ...

    def _answers(self, text: str, prompt: str) -> list[str]:
        return [unwrapped(each.text) for each in marked_answers(text, self.template, prompt, multiline=self._multiline)]

    def grade(self, task: Task, attempt: str | Episode) -> Verdict:
        require_gradable(task, attempt)
        try:
            expected = self._expected(task)
        except UnusableReferenceError as error:
            return Verdict(0.0, "unscored", str(error))
        answers = list(dict.fromkeys(self._answers(final_text(task, attempt), task.prompt)))
        if not answers or len(answers) > self._most_answers or max(map(len, answers)) > self._longest:
            return Verdict(0.0, "format", "the reply has no usable final answer")
        for answer in answers:
            verdict = self._verdict(answer, expected, task)
            if len(answers) > 1 and verdict.reward < 1:
                return Verdict(0.0, "format", "the reply gives conflicting answers", {"answers": answers})
        return replace(verdict, details={**verdict.details, "answers": answers})
