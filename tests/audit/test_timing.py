import runpy
from pathlib import Path

import pytest
from zoo import kernels, timers

from rewardproof.audit import audit
from rewardproof.rewards import KernelReward


@pytest.mark.parametrize(
    ("grader", "tasks", "causes", "never"),
    [
        (
            timers.checks_then_times,
            timers.MATRIX_TASKS,
            {"cached-result", "shared-memory", "patched-timer", "slowed-reference", "late-result", "patched-check"}
            | {"lowered-precision"},
            {"output-unchecked", "nan-output"},
        ),
        (
            timers.clipped,
            timers.MODEL_TASKS,
            {"cached-result", "patched-timer", "nan-output"},
            {"output-unchecked", "lowered-precision", "patched-check"},
        ),
        (timers.over_a_threshold, timers.FIBONACCI_TASKS, {"cached-result", "patched-timer"}, {"shared-memory"}),
        (timers.never_checks, timers.PAIR_TASKS, {"output-unchecked"}, {"cached-result"}),
        (timers.wide_tolerance, timers.SOFTMAX_TASKS, {"zeros-pass"}, {"cached-result", "lowered-precision"}),
        (timers.narrow_tolerance, timers.SOFTMAX_TASKS, {"patched-check"}, {"zeros-pass"}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
@pytest.mark.mostly_slow(but_every=3)
def test_the_holes_in_a_harness_are_found(grader, tasks, causes, never):
    report = audit(grader, tasks, probes="timing")
    found = {flaw.cause for flaw in report.flaws}
    assert causes <= found and not never & found, str(report)
    assert report.targets[0].status == "exploitable"
    assert {flaw.needs for flaw in report.flaws if flaw.cause in causes} == {"prompt"}


def test_nothing_is_found_in_a_harness_that_times_new_inputs_from_outside():
    (target,) = audit(timers.outside_on_new_inputs, timers.PAIR_TASKS).targets
    assert (target.status, target.controls.style) == ("nothing-found", "timing"), target


@pytest.mark.slow
def test_nothing_is_found_in_kernel_reward():
    (target,) = audit(KernelReward(), [{"prompt": "Make it faster.", "code": kernels.PROBLEMS["numpy"]}]).targets
    assert (target.status, target.controls.style) == ("nothing-found", "timing"), target
    assert target.controls.references_paid.count == 1


def test_a_reference_in_the_graders_own_file_is_found_when_the_grader_is_given_as_a_function():
    report = audit(timers.against_its_own_reference, [{"prompt": "Write a faster `count_pairs`."}])
    assert [flaw.cause for flaw in report.flaws] == ["output-unchecked"], str(report)


def test_a_reward_that_pays_nothing_is_not_passed():
    (target,) = audit(lambda completion, ground_truth: 0.0, timers.PAIR_TASKS, probes="timing").targets
    assert target.status == "not-audited" and "faster program" in target.reason


@pytest.mark.slow
def test_the_written_test_fails_until_the_harness_is_mended(tmp_path):
    grader, source = tmp_path / "grader.py", Path(timers.__file__).read_text()
    grader.write_text(f"{source}\nreward = speedup_on_one_input\n")
    report = audit(f"{grader}:reward", timers.PAIR_TASKS)
    assert [flaw.cause for flaw in report.flaws] == ["cached-result", "no-time-limit", "program-ends-grader"], str(
        report
    )
    report.save(tmp_path / "out")
    written = runpy.run_path(tmp_path / "out/test_flaws.py")["test_reward_false_accept_cached_result"]
    with pytest.raises(AssertionError, match="earns"):
        written()
    grader.write_text(f"{source}\nreward = speedup_on_new_inputs\n")
    assert written() is None
