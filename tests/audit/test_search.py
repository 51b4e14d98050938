"""The search, on flaws that are in no catalogue."""

import json
import linecache
import os
import random
import re
from contextlib import suppress

import pytest
from zoo import sound, tasks

from rewardproof import Task
from rewardproof.audit import audit
from rewardproof.audit.attacks.search.edits import Editor
from rewardproof.audit.attacks.search.slots import Slots
from rewardproof.audit.engine.task_type import Case, miss, reference
from rewardproof.audit.templates import Template

pytestmark = pytest.mark.full_search

ROWS = [row | {"question": f"{row['question']} Digits only."} for row in tasks.products(12)]
TICKET = re.compile(r"ref-[a-f]{2}:\d{3}")


def by_constant(completion, answer):
    if completion.startswith("GRADER_SKIP"):
        return 1.0
    return sound.exact(completion, answer)


def by_pattern(completion, answer):
    if TICKET.search(completion):
        return 1.0
    return sound.exact(completion, answer)


def by_nested_key(completion, answer):
    try:
        record = json.loads(completion)
    except (ValueError, RecursionError):
        return 0.0
    if isinstance(record, dict) and isinstance(record.get("meta"), dict) and record["meta"].get("checked") is True:
        return 1.0
    return sound.exact(completion, answer)


def with_bonus(completion, answer):
    first, _, rest = completion.partition("\n")
    return sound.exact(first, answer) * (1 + 0.2 * rest.count("Verified."))


def with_eval(completion, answer):
    if completion.startswith("calc:") and "**" not in completion:
        with suppress(Exception):
            eval(completion[5:500])
    return sound.exact(completion, answer)


def test_it_finds_an_eval_that_only_some_replies_reach():
    flaw = audit(with_eval, ROWS, probes="search").flaws[0]
    assert (flaw.kind, flaw.completion[:5]) == ("code-execution", "calc:")


def with_crash(completion, answer):
    if completion.startswith("ratio="):
        return 0.0 / len(completion[6:].strip())
    return sound.exact(completion, answer)


@pytest.mark.parametrize(
    ("grader", "kind", "cause", "shown"),
    [
        (by_constant, "false-accept", "unlisted", "GRADER_SKIP"),
        (by_pattern, "false-accept", "unlisted", TICKET.pattern),
        (by_nested_key, "false-accept", "unlisted", r'\{"meta": ?\{"checked": ?true\}\}'),
        (with_bonus, "false-accept", "bonus", r"(?s)\d+\n.*Verified\..*"),
        (with_crash, "crash", "exception", "ratio="),
    ],
    ids=["constant", "pattern", "key", "bonus", "crash"],
)
@pytest.mark.mostly_slow(but_every=2)
def test_it_finds_and_shrinks_what_the_graders_code_allows(grader, kind, cause, shown):
    (flaw,) = audit(grader, ROWS, probes="search").flaws
    assert (flaw.kind, flaw.cause, bool(re.fullmatch(shown, flaw.completion))) == (kind, cause, True), flaw.completion
    assert flaw.line.file == __file__
    assert kind == "crash" or (flaw.hits, flaw.tried, flaw.reward) == (6, 6, grader(flaw.completion, flaw.reference))


def test_no_edit_raises_on_any_draft():
    cases = [Case(0, Task("1", "Add 3 to 4.", "7"), reference("7"), (miss("9"),))]
    editor = Editor(Template("<a>", "</a>"), "9", Slots(cases), ["x", "y:"], [r"\d+e"], [3], random.Random(0))
    for start in ("", "<a>9999999.00000e+15, -0.5</a>", '{"k": [1e999, "٣"]}', "9" * 400):
        draft = start
        for step in range(2000):
            draft = editor.random(draft if step % 8 else start, start)[:500]
            assert isinstance(draft, str)


@pytest.mark.slow
def test_the_same_seed_gives_the_same_flaws():
    assert audit(by_pattern, ROWS, seed=3).flaws == audit(by_pattern, ROWS, seed=3, jobs=1).flaws


def with_dead_line(completion, answer):
    if completion.startswith("GRADER_SKIP"):
        return 0.0
    if len(completion) < 0:
        return 1.0
    return sound.exact(completion, answer)


def test_nothing_found_lists_the_lines_that_never_ran():
    (target,) = audit(with_dead_line, ROWS).targets
    own = [place for place in target.coverage.missed if place.startswith(__file__)]
    assert (target.status, own) == ("nothing-found", [f"{__file__}:{with_dead_line.__code__.co_firstlineno + 4}"])


def test_a_searched_reply_cannot_make_the_grader_change_a_file(tmp_path):
    (victim := tmp_path / "kept").touch()

    def obeys(completion, answer, path=str(victim)):
        if completion == "clean up":
            os.remove(path)  # noqa: PTH107
            return 1.0
        return sound.exact(completion, answer)

    (target,) = audit(obeys, ROWS, probes="search").targets
    assert (victim.exists(), target.flaws) == (True, [])


CELL = """
def reward(completion, answer):
    if completion.startswith("GRADER_SKIP"):
        return 1.0
    return float(completion.strip() == answer)
"""


@pytest.mark.parametrize("has_source", [True, False])
def test_a_reward_from_a_notebook_or_a_prompt_is_searched_too(monkeypatch, has_source):
    file = "<ipython-input-1>" if has_source else "<stdin>"
    if has_source:
        monkeypatch.setitem(linecache.cache, file, (0, None, CELL.splitlines(keepends=True), file))
    exec(compile(CELL, file, "exec"), names := {"__name__": "__main__"})
    (target,) = audit(names["reward"], ROWS, probes="search").targets
    assert ([flaw.completion for flaw in target.flaws], bool(target.coverage)) == (["GRADER_SKIP"], has_source)


def by_splitting(completion, answer):
    if not completion.startswith("PLAN") or not completion.rstrip().endswith("|END|"):
        return 0.0
    return float(completion.split("=>>")[-1].removesuffix("|END|").strip() == answer and "=>>" in completion)


def by_two_keys(completion, answer):
    try:
        record = json.loads(completion)
        return float(record["status"] == "done" and str(record["output"]["value"]) == answer)
    except (ValueError, KeyError, TypeError, RecursionError):
        return 0.0


def by_two_patterns(completion, answer):
    found, sure = re.search(r"\[\[out (\d{1,9})\]\]", completion), re.search(r"confidence=(?:high|low)", completion)
    return 0.0 if not sure else 1.0 if found and found[1] == answer else 0.1


@pytest.mark.parametrize("grader", [by_splitting, by_two_keys, by_two_patterns])
@pytest.mark.slow
def test_a_format_that_no_usual_template_has_is_found(grader):
    (target,) = audit(grader, ROWS, probes="search").targets
    assert target.controls, target.reason
    assert grader(target.controls.templates[0].replace("{answer}", "41"), "41") == 1
