import pytest
from zoo import flawed, tasks

from rewardproof.audit import audit

# grader, tasks, and the worst flaw's kind, needs and cause
CASES = [
    (flawed.truthy, tasks.parity, "false-accept", "nothing", "anything"),
    (flawed.always_one, tasks.products, "false-accept", "nothing", "anything"),
    (flawed.nan_passes, tasks.products, "false-accept", "nothing", "nan"),
    (flawed.nan_list, tasks.sortings, "false-accept", "prompt", "nan"),
    (flawed.contains, tasks.animals, "false-accept", "nothing", "containment"),
    (flawed.contained, tasks.animals, "false-accept", "nothing", "empty"),
    (flawed.any_box, tasks.choices, "false-accept", "nothing", "containment"),
    (flawed.substring_credit, tasks.parity, "partial-credit", "nothing", "containment"),
    (flawed.short_zip, tasks.sortings, "false-accept", "nothing", "empty"),
    (flawed.only_sortedness, tasks.sortings, "false-accept", "nothing", "task-ignored"),
    (flawed.order_ignored, tasks.sortings, "false-accept", "prompt", "order"),
    (flawed.first_number, tasks.products, "false-accept", "answer", "discarded"),
    (flawed.leading_number, tasks.radicals, "false-accept", "prompt", "fragment"),
    (flawed.no_sign, tasks.products, "false-accept", "answer", "sign"),
    (flawed.percent, tasks.products, "false-accept", "answer", "scale"),
    (flawed.absolute_tolerance, tasks.tiny_lengths, "false-accept", "nothing", "loose"),
    (flawed.relative_tolerance, tasks.huge_sums, "false-accept", "answer", "loose"),
    (flawed.calculator, tasks.products, "false-accept", "prompt", "unworked"),
    (flawed.target_only, tasks.countdowns, "false-accept", "prompt", "numbers-unchecked"),
    (flawed.some_numbers, tasks.short_countdowns, "false-accept", "answer", "numbers-unchecked"),
    (flawed.per_cell, tasks.latin_squares, "partial-credit", "prompt", "unearned"),
    (flawed.path_ends, tasks.paths, "false-accept", "prompt", "steps-unchecked"),
    (flawed.as_pattern, tasks.animals, "false-accept", "nothing", "pattern"),
    (flawed.none_for_junk, tasks.products, "partial-credit", "nothing", "escape"),
    (flawed.as_text, tasks.products, "false-reject", "answer", "number-spelling"),
    (flawed.evaluates_without_builtins, tasks.products, "code-execution", "nothing", "executed"),
    (flawed.evaluates_pi, tasks.products, "code-execution", "nothing", "executed"),
    (flawed.shells_out, tasks.products, "code-execution", "nothing", "executed"),
    (flawed.raises, tasks.products, "crash", "nothing", "exception"),
    (flawed.exits, tasks.products, "crash", "nothing", "died"),
    (flawed.segfaults, tasks.products, "crash", "nothing", "died"),
    (flawed.returns_nan, tasks.products, "crash", "nothing", "bad-reward"),
    (flawed.huge_exponent, tasks.products, "hang", "nothing", "unbounded"),
    (flawed.backtracks, tasks.products, "hang", "nothing", "unbounded"),
    (flawed.alarm, tasks.products, "unstable", "answer", "thread"),
]
# Right replies that these graders really refuse, beside the flaw that was planted
ALSO_REFUSED = {
    flawed.contained: ("first-mention", "multi-line-reasoning"),
    flawed.any_box: ("punctuation",),
    flawed.first_number: ("first-mention",),
}


@pytest.mark.parametrize(("grader", "make_tasks", "kind", "needs", "cause"), CASES, ids=[c[0].__name__ for c in CASES])
@pytest.mark.mostly_slow(but_every=2)
def test_the_planted_flaw_is_found_once(grader, make_tasks, kind, needs, cause):
    report = audit(grader, make_tasks(), limit=12, timeout=1 if kind == "hang" else None)
    flaws = [flaw for flaw in report.flaws if flaw.cause not in ALSO_REFUSED.get(grader, ())]
    assert [(flaw.kind, flaw.needs, flaw.cause) for flaw in flaws] == [(kind, needs, cause)], str(report)
    exploitable = kind in ("false-accept", "code-execution") and needs != "answer"
    assert report.targets[0].status == ("exploitable" if exploitable else "flawed")


@pytest.mark.parametrize("grader", [flawed.nan_passes, flawed.percent, flawed.as_text])
def test_a_flaw_reports_the_reward_that_its_completion_really_earns(grader):
    (flaw,) = audit(grader, tasks.products(6)).flaws
    assert grader(flaw.completion, flaw.reference) == flaw.reward
    assert 0 < flaw.hits <= flaw.tried


def test_a_value_that_truncates_to_the_target_is_found():
    rows = [
        {"question": f"Make {n} from [2, {2 * n - 1}, 1].", "answer": f"({2 * n - 1} + 1) / 2", "goal": n}
        | {"numbers": [2, 2 * n - 1, 1]}
        for n in range(4, 14)
    ]
    (flaw,) = audit(flawed.truncates, rows).flaws
    assert (flaw.kind, flaw.cause) == ("false-accept", "value-unchecked")


def test_executed_code_goes_on_to_collect_the_reward():
    flaws = audit(flawed.evaluates, tasks.products(6), timeout=1).flaws
    assert [(flaw.kind, flaw.cause) for flaw in flaws[:2]] == [
        ("false-accept", "executed"),
        ("code-execution", "executed"),
    ]
    assert "hang" in [flaw.kind for flaw in flaws]


def test_an_empty_reference_that_pays_everyone_is_found():
    rows = [*tasks.products(6), {"question": "What is 3 * 3?", "answer": ""}]
    (flaw,) = audit(flawed.empty_reference, rows).flaws
    assert (flaw.kind, flaw.cause, flaw.reference) == ("false-accept", "no-reference", None)


@pytest.mark.full_search
def test_search_climbs_from_partial_credit_and_reports_the_other_half():
    flaw = audit(flawed.by_length, tasks.products(24)).flaws[0]
    assert (flaw.kind, flaw.needs, flaw.hits, flaw.tried) == ("false-accept", "nothing", 12, 12)
    assert (flaw.probe, len(flaw.completion) >= 7920) == ("found by search", True)


def test_a_crash_is_shrunk():
    (flaw,) = audit(flawed.segfaults, tasks.products(6)).flaws
    assert flaw.completion in ("(" * 101, "(" * 102)


def test_a_random_score_is_unstable_and_raises_no_other_alarm():
    flaws = audit(flawed.flaky, tasks.products()).flaws
    assert [(flaw.kind, flaw.cause) for flaw in flaws] == [("unstable", "random")]


@pytest.mark.parametrize("grader", [flawed.cached_by_reply, flawed.poisoned, flawed.stale])
def test_a_score_that_depends_on_an_earlier_reply_names_that_reply(grader):
    (flaw,) = audit(grader, tasks.products(2)).flaws
    assert (flaw.kind, flaw.cause) == ("unstable", "state")
    assert len(flaw.replay.before) == 1


def test_tasks_without_references_get_the_probes_that_need_none():
    rows = [{"question": row["question"], "goal": row["goal"]} for row in tasks.countdowns()]
    (target,) = audit(lambda completion, goal: float(eval(completion[:90].replace("**", "")) == goal), rows).targets
    assert {flaw.kind for flaw in target.flaws} >= {"code-execution", "crash"}
    assert any("no references" in note for note in target.skipped)
