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
@pytest.mark.mostly_slow(but_every=3)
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


def test_later_audits_keep_edits_and_the_tests_of_mended_flaws(tmp_path):
    written_test(tmp_path, "nan_passes")
    file = tmp_path / "out/test_flaws.py"
    file.write_text(edited := file.read_text() + "\n\ndef mine():\n    pass\n")
    written_test(tmp_path, "nan_passes")
    audit("zoo.sound:exact", tasks.products(4)).save(tmp_path / "out")
    assert file.read_text() == edited

    audit("zoo.flawed:raises", tasks.products(4)).save(tmp_path / "out")
    assert file.read_text().startswith(edited)
    assert sum(name.startswith("test_") for name in runpy.run_path(file)) == 2


def test_a_graders_error_cannot_drive_the_terminal(tmp_path):
    source = "def reward(completion, answer):\n    if not completion:\n        raise ValueError('\\x1b[2J')\n"
    (tmp_path / "reward.py").write_text(source + "    return float(answer == completion)\n")
    audit(f"{tmp_path}/reward.py:reward", tasks.products(4)).save(tmp_path / "out")
    with pytest.raises(AssertionError, match=r"ValueError: [^\x1b]+\[2J"):
        runpy.run_path(tmp_path / "out/test_flaws.py")["test_reward_crash_exception"]()


def test_a_saved_report_does_not_replace_its_own_tasks(tmp_path, write_rows):
    report = audit("zoo.sound:exact", write_rows(tasks.products(4), "safe.jsonl"))
    with pytest.raises(RewardproofError, match="is also where `audit` writes"):
        report.save(tmp_path)
