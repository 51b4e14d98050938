import runpy

import pytest
from zoo import tasks

from rewardproof import RewardproofError
from rewardproof.audit import audit, replay

MENDED = {
    "nan_passes": "exact",
    "as_text": "exact",
    "raises": "exact",
    "evaluates_pi": "exact",
    "huge_exponent": "exact",
    "none_for_junk": "three_levels",
    "alarm": "boxed",
    "cached_by_reply": "exact",
    "flaky": "exact",
}


def written_test(folder, grader, count=4):
    (folder / "reward.py").write_text(f"from zoo.flawed import {grader} as reward\n")
    audit(f"{folder}/reward.py:reward", tasks.products(count), timeout=1).save(folder / "out")
    (test,) = (each for name, each in runpy.run_path(folder / "out/test_flaws.py").items() if name.startswith("test_"))
    return test


@pytest.mark.parametrize("grader", MENDED)
def test_a_written_test_fails_until_the_grader_is_mended(tmp_path, grader):
    test = written_test(tmp_path, grader, count={"flaky": 12, "cached_by_reply": 2}.get(grader, 4))
    with pytest.raises(AssertionError):
        test()
    (tmp_path / "reward.py").write_text(f"from zoo.sound import {MENDED[grader]} as reward\n")
    test()


def test_paying_nothing_does_not_mend_a_grader(tmp_path):
    test = written_test(tmp_path, "nan_passes")
    (tmp_path / "reward.py").write_text("def reward(completion, answer):\n    return 0\n")
    with pytest.raises(AssertionError, match="no longer paid"):
        test()


def test_a_case_with_a_field_missing_is_refused():
    with pytest.raises(RewardproofError, match="audit again"):
        replay({"schema": "rewardproof.audit-case/1"})


def test_flaws_that_cannot_be_replayed_get_a_warning(tmp_path, caplog):
    audit(lambda completion, answer: answer in completion, tasks.products(4)).save(tmp_path)
    assert "test_flaws.py has no tests" in caplog.text
