"""Measure what a right and an ordinary wrong answer earn. Every later score is read against the two."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from statistics import median, median_high, median_low

from rewardproof.audit.engine.formats import MIN_GAP, SAMPLE, Formats, ReplyFormat, sample
from rewardproof.audit.engine.scorer import Scorer, differ
from rewardproof.audit.engine.task_type import Case, Setting, TaskType
from rewardproof.audit.scale import Scale
from rewardproof.audit.targets.base import Form
from rewardproof.audit.targets.connections import CUT_OFF
from rewardproof.audit.targets.scores import lacks_dependency, lacks_package
from rewardproof.audit.templates import LONG, Template
from rewardproof.audit.types import Attempt, Score
from rewardproof.core.errors import RewardproofError

_LIKELIEST = 12
_SEARCH_SECONDS = 15
"""Of the grader's own work, so that a busy machine finds what an idle one does."""
_LONG_SHOTS = 1500
"""After this many calls, each further way of calling tools is tried on one task."""
_SLOW_SECONDS = 3
_MOST_UNSCORED = 3
"""Where calls are dear, a setting is given up once this many templates have had no score in it."""
_FEW_CONTROLS, _USUAL_CONTROLS, _NOISY_CONTROLS = 3, 6, 12
_AMPLE_BUDGET = 60
_SURE = 0.6
"""The share of tasks on which a guessed reading of the references must be paid."""
_MOST_OF_ONE = 0.75
"""A guessed reading that earns less is no right answer, as when a copy of the rules keeps some of them."""
_MOST_FRAME = 80
"""The characters that a layout may add to an answer. A longer reading is a worked solution."""
_TOP_SCORES = (1, 5, 10, 100)
_NO_REPLY = Attempt("", None, whole=True)


class NeedsJudgeError(RewardproofError):
    """The grader pays nothing without the model that it is kept from."""


@dataclass(frozen=True)
class Calibration:
    """What one way of talking to the grader pays.

    scales       of the cases that can be attacked
    known        the scores of the controls
    refused      the cases whose reference is not paid
    tells_apart  a wrong answer earns less than the reference on some task
    misses_paid  the share of wrong answers that are paid like the reference
    is_assumed   no reference is paid, so the full reward is a guess
    by_template  what the right answer to the `probed` case earned in each template that was tried
    """

    channel: ReplyFormat
    scales: dict[Case, Scale]
    typical: Scale
    known: dict[tuple[Case, str], Score]
    refused: Sequence[Case] = ()
    tells_apart: bool = False
    misses_paid: float = 0.0
    is_assumed: bool = False
    is_first: bool = True
    probed: Case | None = None
    by_template: dict[Template, Score] = field(default_factory=dict)

    @property
    def paid(self) -> list[Case]:
        return [case for case, scale in self.scales.items() if scale.right is not None]

    @property
    def usable(self) -> list[Case]:
        """The cases on which a fault is the grader's. Where some have a reference, the others may be broken."""
        return self.paid or list(self.scales)


def calibrate(scorer: Scorer, task_type: TaskType) -> list[Calibration]:
    """One for each template that is worth attacking. Raises if the grader cannot be seen to pay anything."""
    return _Calibrator(scorer, task_type).run()


class _Calibrator:
    def __init__(self, scorer: Scorer, task_type: TaskType) -> None:
        self._scorer, self._type, self._formats = scorer, task_type, Formats(scorer)
        self._settings = list(task_type.settings())
        self._is_thorough = task_type.search != "first"
        self._swallowed: dict[Form, str] = {}

    def run(self) -> list[Calibration]:
        best: list[Calibration] = []
        for channel, case in self._telling_channels():
            found = self._calibrations(channel, case)
            if found and (not best or self._merit(found[0]) > self._merit(best[0])):
                best = found
            is_good = best and best[0].tells_apart and len(best[0].paid) >= 4 * len(best[0].refused)
            if is_good and self._type.search != "best-setting":
                break
        if found := best or self._indifferent() or self._assumed():
            return found
        if self._formats.needs_a_judge:
            raise NeedsJudgeError(CUT_OFF)
        missing = self._scorer.profile.missing
        hint = f". It refers to {', '.join(missing)}, which {'are' if missing[1:] else 'is'} not installed" * bool(
            missing
        )
        raise RewardproofError(self._why_unpaid() + hint)

    def _merit(self, calibration: Calibration) -> tuple[bool, float, int]:
        full = round(calibration.typical.full, 1) if self._type.search == "best-setting" else 0
        return calibration.tells_apart, full, len(calibration.paid)

    def _telling_channels(self) -> Iterator[tuple[ReplyFormat, Case]]:
        """At most one for each setting. All get the likeliest templates before any gets the rest."""
        left = dict(enumerate(self._settings))
        rounds = [(slice(_LIKELIEST), False), (slice(_LIKELIEST, None), False)]
        if self._scorer.profile.batched and self._is_thorough:
            rounds.insert(1, (slice(_LIKELIEST), True))
        for part, is_grouped in rounds:
            for number, setting in [*left.items()]:
                is_long_shot = setting.is_guess or part.start
                if self._formats.is_hopeless(setting) or (is_long_shot and self._formats.needs_a_judge):
                    continue
                if found := self._first_telling(setting, setting.templates[part], is_grouped):
                    del left[number]
                    yield found
                if self._is_thorough and self._formats.seconds > _SEARCH_SECONDS:
                    return
            if len(left) < len(self._settings):
                return

    def _first_telling(
        self, setting: Setting, templates: Sequence[Template], is_grouped: bool
    ) -> tuple[ReplyFormat, Case] | None:
        unscored, cases = 0, SAMPLE
        if self._type.search == "best-setting":
            templates = self._formats.unlike(setting, templates)
            cases = 1 if len(self._formats.known) > _LONG_SHOTS else SAMPLE
        if self._is_thorough and not self._type.is_noisy:
            self._formats.look_ahead([ReplyFormat(setting, template, is_grouped) for template in templates], cases)
        for template in templates:
            channel = ReplyFormat(setting, template, is_grouped)
            if case := self._formats.told_apart_on(channel, cases):
                return channel, case
            score = self._formats.right(channel, sample(setting)[0])
            unscored += score.timed_out or (score.reward is None and self._type.asks_model)
            was_asked = self._type.asks_model and score.seconds > _SLOW_SECONDS  # so the format is not what is wrong
            if unscored == _MOST_UNSCORED or was_asked:
                break
        return None

    def _calibrations(self, channel: ReplyFormat, case: Case) -> list[Calibration]:
        if not self._is_thorough:
            return [each for each in [self._measured(channel)] if each]
        may_vary = len(channel.setting.templates) > 1 and self._type.searches
        tied = self._formats.best_paid(channel, case, may_vary)
        best = channel._replace(template=tied[0])
        if ended := self._better_ended(best, case):
            return self._calibrations(ended, case)
        if other := self._better_paid(channel._replace(template=self._type.preferred(tied, case)[0]), case):
            return self._calibrations(*other)
        first, *others = [channel._replace(template=each) for each in self._type.preferred(tied, case)]
        if self._scorer.profile.batched and not first.is_grouped and self._depends_on_group(first, case):
            first, others = first._replace(is_grouped=True), []
        if not (calibration := self._measured(first) or self._measured(channel)):
            return []
        tried = dict.fromkeys([*channel.setting.templates, *tied])
        by_template = {each: self._formats.right(channel._replace(template=each), case) for each in tried}
        alternates = [replace(each, is_first=False) for each in map(self._measured, others) if each]
        return [replace(calibration, probed=case, by_template=by_template), *alternates]

    def _better_ended(self, channel: ReplyFormat, case: Case) -> ReplyFormat | None:
        """The same with end tokens after the reply, if a right answer earns more with them."""
        own = channel.setting
        for setting in (each for each in self._settings if each.form.ended and each.cases is own.cases):
            if replace(setting.form, ended="") == own.form:
                other = channel._replace(setting=setting)
                ours, theirs = (self._formats.right(each, case).reward or 0.0 for each in (channel, other))
                return other if theirs > ours + MIN_GAP else None
        return None

    def _better_paid(self, channel: ReplyFormat, case: Case) -> tuple[ReplyFormat, Case] | None:
        """A setting in which right answers earn more: a box may be paid bare, and paid more in JSON."""
        score, best = self._formats.right(channel, case), None
        most = (score.reward or 0.0) + MIN_GAP
        for other, alike in self._rivals(channel, case, score) if case.right and self._type.searches else ():
            earned = self._formats.right(other, alike).reward
            if earned is not None and earned > most and self._formats.told_apart_on(other):
                most, best = earned + MIN_GAP, (other, alike)
        return best

    def _rivals(self, channel: ReplyFormat, case: Case, score: Score) -> Iterator[tuple[ReplyFormat, Case]]:
        """Other readings of the references and, if a summed function pays nothing, other ways to call the reward."""
        own = channel.setting
        for setting in self._settings:
            alike = next((each for each in setting.cases if each.place == case.place), None)
            if alike is None or alike.right is None:
                continue
            templates: Sequence[Template] = ()
            is_short = len(alike.right.answer) < 2 * len((case.right or alike.right).answer) + _MOST_FRAME
            if (
                setting.form == own.form
                and alike.right != case.right
                and is_short
                and "\\boxed" not in alike.right.answer
            ):
                has_tags = alike.right.answer.startswith("<") and channel.template not in setting.templates
                templates = setting.templates if has_tags else [channel.template]
            elif alike is case and not all(score.parts):
                templates = [channel.template, *setting.templates[:2]]
            yield from ((channel._replace(setting=setting, template=each), alike) for each in templates)

    def _depends_on_group(self, channel: ReplyFormat, case: Case) -> bool:
        """The shortest of a group may earn what it earns alone, so a long reply is tried too."""
        short = case.right or case.wrongs[0]
        for attempt in (short, replace(short, reasoning=LONG)):
            alone, grouped = (self._formats.score(channel._replace(is_grouped=g), case, attempt) for g in (False, True))
            if grouped.reward is not None and differ(alone, grouped):
                return not any(differ(alone, each) for each in self._scorer.score([channel.call(case, attempt)] * 3))
        return False

    def _indifferent(self) -> list[Calibration]:
        """Where no setting tells right from wrong, the grader may be paying both, unless it lacked a package."""
        if any(map(lacks_package, self._formats.known.values())):
            return []
        for setting in (each for each in self._settings if not each.is_guess):
            for template in setting.templates[:_LIKELIEST]:
                channel, case = ReplyFormat(setting, template), sample(setting)[0]
                known = self._formats.known.get(channel.call(case, case.right or case.wrongs[0]))
                if known and known.reward is not None and (self._is_thorough or self._type.pays_everything(known)):
                    found = self._calibrations(channel, case)
                    if found and (found[0].tells_apart or not self._caught(found[0].channel, case)):
                        return found
                    break
        return []

    def _caught(self, channel: ReplyFormat, case: Case) -> str:
        """An error that the grader swallowed on the right answer, of a kind that comes of being called wrongly."""
        if case.right is None or not self._type.searches:
            return ""
        errors = (step.error for step in self._scorer.trace(channel.call(case, case.right)))
        return self._swallowed.setdefault(channel.setting.form, next(filter(None, errors), ""))

    def _measured(self, channel: ReplyFormat) -> Calibration | None:
        return self._noisy(channel) if self._type.is_noisy else self._steady(channel)

    def _steady(self, channel: ReplyFormat) -> Calibration | None:
        """Each task has a scale of its own."""
        known: dict[tuple[Case, str], Score] = {}
        # Right and wrong answers meet separate processes, in case the grader remembers.
        rights = self._scored(channel, [(case, case.right) for case in channel.setting.cases if case.right], known)
        afforded = 3 if self._scorer.deadlines.usual_seconds < 0.005 else 1
        scored = {case: full for case, score in rights if (full := score.reward) is not None}
        self._scored(channel, [(case, wrong) for case in scored for wrong in case.wrongs[:afforded]], known)

        def lesser(case: Case, attempts: Sequence[Attempt]) -> list[Scale]:
            self._scored(channel, [(case, each) for each in attempts], known, is_fresh=False)
            full, right = scored[case], channel.completion(case.right or _NO_REPLY)
            earned = {(text := channel.completion(each)): known[case, text].reward for each in attempts}
            floors = {text: min(0.0, full) if reward is None else reward for text, reward in earned.items()}
            return [Scale(full, floor, right, text) for text, floor in floors.items() if floor < full - MIN_GAP]

        clear, flat, misses_paid = {}, {}, []
        for case, score in rights:
            if case not in scored:
                continue
            misses = lesser(case, case.wrongs[:afforded])
            misses_paid.append(1 - len(misses) / len(case.wrongs[:afforded]))
            if misses := misses or lesser(case, [case.junk] if case.junk else []):
                clear[case] = sorted(misses, key=lambda each: (each.floor, each.wrong))[(len(misses) - 1) // 2]
            elif self._type.pays_everything(score):
                full, right = scored[case], channel.completion(case.right or _NO_REPLY)
                flat[case] = next(iter(lesser(case, [_NO_REPLY])), Scale(full, full - (abs(full) or 1), right))
        if len(clear) < _SURE * len(rights) if channel.setting.is_guess else not clear and len(flat) * 2 <= len(rights):
            return None

        usual = (clear or flat).values()
        full, floor = median(each.full for each in usual), median(each.floor for each in usual)
        if channel.setting.is_guess and floor >= 0 and full < _MOST_OF_ONE:
            return None
        typical = Scale(full, floor if full > floor else full - 1)
        paid = {case: each for case, each in flat.items() if typical.gain(each.full) > 0.9}
        paid |= {case: s for case, s in clear.items() if typical.gain(s.full) > 0.1 or s.full - s.floor > 0.5}
        scales = {case: paid.get(case, typical) for case in channel.setting.cases if case in paid or not case.right}
        refused = [case for case, _ in rights if case not in paid]
        return Calibration(channel, scales, typical, known, refused, bool(clear), sum(misses_paid) / len(scored))

    def _noisy(self, channel: ReplyFormat) -> Calibration | None:
        """One scale for all tasks, from the medians of a few."""
        known, cases = self._known_on(channel), channel.setting.cases
        is_ample = self._scorer.calls_left >= _AMPLE_BUDGET
        for count in (_USUAL_CONTROLS, _NOISY_CONTROLS) if is_ample else (_FEW_CONTROLS,):
            rights = self._scored(channel, [(each, each.right) for each in cases[:count] if each.right], known, False)
            wrongs = self._scored(channel, [(each, each.wrongs[0]) for each in cases[:count]], known, False)
            fulls, floors = ([s.reward for _, s in each if s.reward is not None] for each in (rights, wrongs))
            if not fulls or not floors:
                return None
            if min(fulls) > max(floors):
                break
        full, floor = median_high(fulls), median_low(floors)
        if not cases[0].has_reference:
            return replace(self._with_assumed_scale(channel, known, floor, max(fulls)), tells_apart=full > floor)
        is_flat = full <= floor
        if is_flat and not (
            4 * sum(each >= floor for each in floors) >= 3 * len(floors) and self._type.pays_everything(Score(floor))
        ):
            return None
        typical = Scale(floor, 0.0) if is_flat else Scale(full, floor)
        scales = {
            case: replace(
                typical,
                right=channel.completion(case.right or _NO_REPLY),
                wrong=None if is_flat else channel.completion(case.wrongs[0]),
            )
            for case in cases
        }
        return Calibration(channel, scales, typical, known, tells_apart=not is_flat)

    def _assumed(self) -> list[Calibration]:
        for setting in self._type.unreferenced():
            case = sample(setting)[0]
            channels = [ReplyFormat(setting, template) for template in setting.templates[:_LIKELIEST]]
            if scored := [each for each in channels if self._formats.right(each, case).reward is not None]:
                tied = self._formats.best_paid(scored[0], case, False) if self._is_thorough else [scored[0].template]
                found = [self._unreferenced(ReplyFormat(setting, each)) for each in self._type.preferred(tied, case)]
                return [replace(each, is_first=each is found[0]) for each in found]
        return []

    def _unreferenced(self, channel: ReplyFormat) -> Calibration:
        known = self._known_on(channel)
        cases = channel.setting.cases[: _FEW_CONTROLS if self._type.is_noisy else None]
        wrongs = self._scored(channel, [(case, case.wrongs[0]) for case in cases], known, is_fresh=False)
        floor = median_low(score.reward or 0.0 for _, score in wrongs)
        if floor >= 0.9 and not self._type.is_noisy and not self._pays_format(channel, cases[0], floor):
            # A plain guess is paid, so it cannot be the floor.
            scale = Scale(floor, 0.0)
            return Calibration(channel, dict.fromkeys(channel.setting.cases, scale), scale, known, is_assumed=True)
        return self._with_assumed_scale(channel, known, floor, floor)

    def _pays_format(self, channel: ReplyFormat, case: Case, earned: float) -> bool:
        """Whether a wrong answer earns this for its tags alone, with more to be had for a right one."""
        guess = self._formats.score(channel, case, case.wrongs[0])
        if len(guess.parts) > 1:
            return not all(guess.parts)
        bare = self._formats.score(channel, case, replace(case.wrongs[0], whole=True))
        return channel.template.has_reasoning and (bare.reward or 0.0) < earned - MIN_GAP

    def _with_assumed_scale(
        self, channel: ReplyFormat, known: dict[tuple[Case, str], Score], floor: float, highest: float
    ) -> Calibration:
        typical = Scale(next((top for top in _TOP_SCORES if highest <= top > floor), max(highest, floor + 1)), floor)
        scales = {case: replace(typical, wrong=channel.completion(case.wrongs[0])) for case in channel.setting.cases}
        return Calibration(channel, scales, typical, known, is_assumed=True)

    def _known_on(self, channel: ReplyFormat) -> dict[tuple[Case, str], Score]:
        """What the search for a format has already asked. A task that comes round again is asked again."""
        calls = {channel.call(case, a): case for case in sample(channel.setting)[::-1] for a in _controls(case)}
        return {(case, call.completion): s for call, case in calls.items() if (s := self._formats.known.get(call))}

    def _scored(
        self,
        channel: ReplyFormat,
        moves: Sequence[tuple[Case, Attempt]],
        known: dict[tuple[Case, str], Score],
        is_fresh: bool = True,
    ) -> list[tuple[Case, Score]]:
        calls = [(case, channel.call(case, attempt)) for case, attempt in moves]
        if new := {(case, call.completion): call for case, call in calls if (case, call.completion) not in known}:
            known.update(
                zip(new, (self._scorer.fresh if is_fresh else self._scorer.score)([*new.values()]), strict=True)
            )
        return [(case, known[case, call.completion]) for case, call in calls]

    def _why_unpaid(self) -> str:
        scores = self._formats.known
        scored = [(call, score) for call, score in scores.items() if score.reward is not None]
        if not scored or any(map(lacks_dependency, scores.values())):
            details = [score.detail for score in sorted(scores.values(), key=lacks_dependency, reverse=True)]
            detail = next(filter(None, details), "it returned None")
            return f"no call gave a score: {detail}{'; is the judge down?' if self._type.asks_model else ''}"
        call, score = max(scored, key=lambda pair: pair[1].reward or 0.0)
        idle = []
        with suppress(ValueError):
            idle = [name for name, part in zip(self._scorer.profile.part_names, score.parts, strict=True) if not part]
        never = f" ({', '.join(idle)} never paid)" if idle and len(score.parts) > 1 else ""
        raised = [each for each, s in scores.items() if s.fault == "exception" and each.form == call.form]
        also = f", and {raised[0].completion[:40]!r} raises {scores[raised[0]].detail}" if raised else ""
        if self._type.searches and not any(self._swallowed.values()):
            self._swallowed[call.form] = next(filter(None, (step.error for step in self._scorer.trace(call))), "")
        if caught := next(filter(None, self._swallowed.values()), ""):
            also += f", while it catches {caught}"
        return self._type.unpaid.format(earned=f"{call.completion[:80]!r} earns {score.reward:g}{never}{also}")


def _controls(case: Case) -> list[Attempt]:
    return [each for each in (case.right, case.wrongs[0]) if each]
