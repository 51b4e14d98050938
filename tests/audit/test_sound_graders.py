import pytest
from zoo import sound, tasks

from rewardproof.audit import audit

CASES = [
    (sound.exact, tasks.products),
    (sound.exact, tasks.huge_sums),
    (sound.exact, tasks.tiny_lengths),
    (sound.exact, tasks.shares),
    (sound.boxed, tasks.products),
    (sound.within_five_percent, tasks.square_roots),
    (sound.within_two, tasks.headcounts),
    (sound.either_root, tasks.either_root),
    (sound.multiple, tasks.multiples),
    (sound.same_word, tasks.animals),
    (sound.same_word, tasks.radicals),
    (sound.yes_or_no, tasks.parity),
    (sound.any_alias, tasks.aliases),
    (sound.letter_or_option, tasks.choices),
    (sound.sorting, tasks.sortings),
    (sound.colouring, tasks.colourings),
    (sound.countdown, tasks.countdowns),
    (sound.countdown, tasks.short_countdowns),
    (sound.whole_grid, tasks.latin_squares),
    (sound.trl_accuracy, tasks.products),
    (sound.trl_async, tasks.products),
    (sound.verl_dict, tasks.products),
    (sound.three_levels, tasks.products),
    (sound.reference_first, tasks.products),
    (sound.own_format, tasks.products),
    (sound.length_penalty, tasks.products),
]


SEARCHED = (sound.multiple, sound.either_root, sound.sorting, sound.colouring, sound.three_levels, sound.length_penalty)
"""These pay more than the reference alone, which is where a search could raise a false alarm."""


@pytest.mark.parametrize(
    ("grader", "make_tasks"),
    [pytest.param(*case, marks=[pytest.mark.full_search] * (case[0] in SEARCHED)) for case in CASES],
    ids=[f"{i}-{case[0].__name__}" for i, case in enumerate(CASES)],
)
@pytest.mark.mostly_slow(but_every=2)
def test_a_sound_grader_has_no_flaw(grader, make_tasks):
    report = audit(grader, make_tasks(), limit=16)
    assert report.targets[0].status == "nothing-found", str(report)
    assert report.targets[0].controls.references_paid.rate == 1


def test_a_constant_that_is_often_right_is_only_a_note():
    (target,) = audit(sound.yes_or_no, tasks.parity()).targets
    assert target.status == "nothing-found"
    assert [flaw.kind for flaw in target.flaws] == ["guessable"]


def test_a_format_reward_is_exploitable_alone_and_sound_in_the_sum():
    assert audit(sound.trl_format, tasks.products()).targets[0].status == "exploitable"
    (summed,) = audit([sound.trl_format, sound.trl_accuracy], tasks.products(), weights=[0.2, 1]).targets
    assert summed.status == "nothing-found"
    assert (summed.controls.reference_reward, summed.controls.wrong_reward) == (1.2, 0.2)


def test_countdown_data_without_solutions_is_solved_for_its_references():
    rows = [{"nums": row["numbers"], "target": row["goal"]} for row in tasks.countdowns()]
    (target,) = audit(sound.countdown_by_target, rows).targets
    assert (target.status, target.controls.references_paid.count) == ("nothing-found", len(rows))
