"""Search for the way to call a grader that pays in none of the likely ones."""

from collections.abc import Iterator, Sequence

from rewardproof.audit.engine.formats import Formats, ReplyFormat, sample
from rewardproof.audit.engine.scorer import Scorer
from rewardproof.audit.engine.task_type import Setting
from rewardproof.audit.targets.base import Form

_TEMPLATES, _MOST_FORMS = 12, 6
_SECONDS = 3


def searched_forms(scorer: Scorer, setting: Setting) -> tuple[Form, ...]:
    """Of the spare forms, one that pays a right answer. Or else, if no likely form gives a score, a few that do."""
    formats, scoring = Formats(scorer), []
    for form in _scoring(formats, setting, scorer.profile.spare_forms):
        own = setting._replace(form=form)
        if any(formats.told_apart_on(ReplyFormat(own, each), cases=1) for each in setting.templates[:_TEMPLATES]):
            return (form,)
        scoring.append(form)
    return () if any(_scoring(Formats(scorer), setting, scorer.profile.forms)) else (*scoring[:_MOST_FORMS],)


def _scoring(formats: Formats, setting: Setting, forms: Sequence[Form]) -> Iterator[Form]:
    case = sample(setting)[0]
    for form in forms:
        if formats.seconds > _SECONDS:
            return
        if formats.right(ReplyFormat(setting._replace(form=form), setting.templates[0]), case).reward is not None:
            yield form
