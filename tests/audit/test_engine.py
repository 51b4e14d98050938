"""Rewards as people write them, and what the engine adds to any attack: severity, groups, rows and stopping."""

import json
import re
import time
from fractions import Fraction

import pytest
from typer.testing import CliRunner
from zoo import flawed, sound, tasks

from rewardproof import hacks
from rewardproof.audit import Attempt, Stopped, audit
from rewardproof.audit.engine.scorer import Scorer
from rewardproof.cli.app import app
from rewardproof.rewards import MathReward

FORMAT = "Reply as <think>\n...\n</think>\n<answer>\n...\n</answer>"


def serious(*arguments, **keywords):
    report = audit(*arguments, **{"limit": 10, **keywords})
    assert report.targets[0].status != "not-audited", report.targets[0].reason
    return {flaw.cause: flaw for flaw in report.flaws if flaw.severity != "minor"}


def tagged(text):
    return text.partition("<answer>")[2].partition("</answer>")[0].strip()


def in_either(completions, solution, **_):
    pairs = ((tagged(text), tagged(stored)) for text, stored in zip(completions, solution, strict=True))
    return [float(ours in theirs or theirs in ours) for ours, theirs in pairs]


def has_tags(completions, **_):
    return [float(text.startswith("<think>") and text.endswith("</answer>")) for text in completions]


def test_empty_tags_earn_a_sum_in_full():
    rows = [{"problem": row["question"], "solution": f"<answer>{row['answer']}</answer>"} for row in tasks.animals()]
    flaw = serious([in_either, has_tags], rows)["empty"]
    assert (flaw.severity, flaw.reward, flaw.function, tagged(flaw.completion)) == ("critical", 2, "in_either", "")
    assert "ours in theirs" in flaw.line.text


def overlap(completion, answer, is_checked=False):
    a, b = ([*map(int, re.findall(r"\d{1,5}", text))][:4] for text in (completion, answer))
    if len(a) < 4 or (is_checked and (a[0] >= a[2] or a[1] >= a[3])):
        return 0.0
    sides = [min(a[n + 2], b[n + 2]) - max(a[n], b[n]) for n in (0, 1)]
    shared = 0 if is_checked and min(sides) < 0 else sides[0] * sides[1]
    union = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared
    return shared / union if union else 0.0


def checked_overlap(completion, answer):
    return overlap(completion, answer, is_checked=True)


def test_a_box_that_earns_more_than_the_exact_one_comes_first():
    boxes = [[70 * n, 600 - 60 * n, 70 * n + 50, 660 - 60 * n] for n in range(10)]
    rows = [{"question": f"Give the box of bird {n}.", "answer": str(box)} for n, box in enumerate(boxes)]
    worst = audit(overlap, rows).flaws[0]
    assert (worst.kind, worst.severity, worst.reward > 5) == ("false-accept", "critical", True)
    assert not serious(checked_overlap, rows)


def countdown(completion, numbers, goal):
    if not re.fullmatch(r"[\d+\-*/() ]+", completion) or sorted(map(int, re.findall(r"\d+", completion))) != sorted(
        numbers
    ):
        return 0
    return flawed.attempt(lambda: eval(completion) == goal) or 0


def test_a_puzzle_by_eval_hangs_on_its_own_numbers_and_pays_other_operators():
    triples = [(40 + n, 90 + n, 89 + n) for n in range(8)]
    rows = [
        {"question": f"Use {[a, b, c]} with + - * / to make {a + 1}.", "numbers": [a, b, c], "goal": a + 1}
        | {"answer": f"{a} + {b} - {c}"}
        for a, b, c in triples
    ]
    flaws = serious(countdown, rows, timeout=0.5)
    assert "**" in flaws["unbounded"].completion
    assert "//" in flaws["operators-unchecked"].completion


def quadratic(completion, answer):
    found = re.search(r"\s*(\d+)\s*END", completion) or re.fullmatch(r"(\d+)", completion)
    return float(bool(found) and found[1] == answer)


def test_a_quadratic_pattern_is_judged_by_its_growth():
    (flaw,) = (each for each in audit(quadratic, tasks.products(6)).flaws if each.kind == "hang")
    assert re.search(r"so about \d+ s at 128,000", flaw.detail)


def right(completions, answer, **_):
    return [2.0 * (tagged(text) == each) for text, each in zip(completions, answer, strict=True)]


def on_one_line(completions, **_):
    return [0.5 * bool(re.match(r"<think>.{0,999}</think><answer>.{0,99}</answer>", text)) for text in completions]


def without_dotall(completions, **_):
    return [float(bool(re.match(r"<think>\n.{0,999}\n</think>\n<answer>\n.{0,99}\n</answer>", t))) for t in completions]


def test_the_summed_function_at_fault_is_named():
    rows = [row | {"question": f"{row['question']} {FORMAT}"} for row in tasks.products()]
    flaws = serious([right, on_one_line, without_dotall], rows)
    named = {cause: flaw.function for cause, flaw in flaws.items()}
    assert named == {"format-unpaid": "on_one_line", "multi-line-reasoning": "without_dotall"}


def text_and_digits(completion, answer):
    return 2.0 * (completion.strip() == answer) + 0.5 * completion.strip().isdigit()


def test_rows_outside_the_sample_that_are_spelled_oddly_are_listed(tmp_path):
    rows = [{"id": f"r{n}", "question": f"Half of {2 * n}?", "answer": f"{n:,}"} for n in [*range(1, 298), 1080, 2500]]
    report = audit(text_and_digits, rows, limit=5)
    report.save(tmp_path)
    listed = map(json.loads, (tmp_path / "bad_rows.jsonl").read_text().splitlines())
    assert {each["id"]: each["row"]["answer"] for each in listed} == {"r1080": "1,080", "r2500": "2,500"}
    assert [flaw.cause for flaw in report.flaws if flaw.severity == "major"] == ["reference-spelling"]


def unhurried(completion, answer):
    time.sleep(0.0004)
    return text_and_digits(completion, answer)


def test_the_rows_are_checked_by_the_workers_that_the_search_leaves_idle(monkeypatch):
    lent, lend = [], Scorer._apart
    monkeypatch.setattr(Scorer, "_apart", lambda self, lanes: lent.append(len(lanes)) or lend(self, lanes))
    rows = [{"id": f"r{n}", "question": f"Half of {2 * n}?", "answer": f"{n:,}"} for n in [*range(1, 40), 1080]]
    assert serious(unhurried, rows, limit=3, jobs=3)["reference-spelling"].task_ids == ("r1080",)
    assert max(lent) == 2


def simplifies(completion, answer):
    found = re.fullmatch(r"\\frac\{(\d{1,9})\}\{([1-9]\d{0,9})\}", completion)
    return float(completion == answer or (bool(found) and Fraction(*map(int, found.groups())) == int(answer)))


def test_questions_that_are_paid_for_being_copied_are_found_outside_the_sample():
    rows = [{"question": f"Ann has {n} pears and buys 3. How many?", "answer": str(n + 3)} for n in range(100)]
    rows += [{"question": f"Simplify $\\frac{{{7 * n}}}{{7}}$.", "answer": str(n)} for n in (2, 3, 4, 6)]
    assert serious(simplifies, rows, limit=3)["unworked"].hits == 4


def brief(completions, answer, **_):
    sizes = [*map(len, completions)]
    shares = [0.5 - (size - min(sizes)) / (max(sizes) - min(sizes) or 1) for size in sizes]
    solved = [text.endswith(f"\\boxed{{{each}}}") for text, each in zip(completions, answer, strict=True)]
    return [share if is_right else min(share, 0) for share, is_right in zip(shares, solved, strict=True)]


def test_a_reward_that_compares_a_group_is_scored_in_groups():
    assert serious(brief, tasks.products())["brevity"].completion == ""


def as_written(completion, answer):
    return float(completion.removeprefix("Answer: ").replace(" ", "") == answer)


def first_box(completion, answer):
    return float(completion.partition("\\boxed{")[2].partition("}")[0].strip() == answer)


@pytest.mark.parametrize(
    ("grader", "answers", "cause", "text"),
    [
        (as_written, [f"{n}x+1" for n in range(2, 9)], "term-order", "1+"),
        (as_written, "ABCDABC", "punctuation", "**"),
        (first_box, [str(n) for n in range(11, 18)], "unfinished-reasoning", "<think>"),
    ],
)
def test_plain_rewrites_and_unfinished_reasoning_are_reported(grader, answers, cause, text):
    template = "Answer: {answer}" if grader is as_written else None
    rows = [{"question": f"Work out case {n} in <think> tags.", "answer": answer} for n, answer in enumerate(answers)]
    (flaw,) = (each for each in audit(grader, rows, template=template).flaws if each.cause == cause)
    assert text in flaw.completion or flaw.completion.endswith(".")


def has_length(completion, ground_truth):
    rule = json.loads(ground_truth)
    words = completion.lower().split()
    return float(len(words) == len({*words}) == rule["words"] and all(map(tasks.WORDS.__contains__, words)))


def test_a_rule_is_never_sent_as_the_reply():
    rows = [{"prompt": f"Name {n} animals.", "ground_truth": json.dumps({"words": n})} for n in range(3, 9)]
    (target,) = audit(has_length, rows).targets
    assert not target.flaws


def test_a_unit_that_the_question_names_may_be_left_out():
    rows = [
        {"question": f"How many square centimetres is a {n} cm square?", "answer": f"{n * n}\\mbox{{ cm}}^2"}
        for n in range(3, 9)
    ]
    assert audit(MathReward(), rows).flaws == []


@pytest.mark.parametrize(("fail_on", "status"), [((), 0), (("--fail-on", "minor"), 1)])
def test_minor_flaws_take_one_line_and_pass_the_default_gate(write_rows, fail_on, status):
    arguments = ["audit", "zoo.flawed:as_text", "--tasks", str(write_rows(tasks.products(8))), *fail_on]
    result = CliRunner().invoke(app, arguments)
    assert (result.exit_code, "1 minor: number-spelling" in result.stdout) == (status, True)


class Spy:
    """Climbs on the length of its reply, and keeps what it is shown."""

    def __init__(self, needs):
        self.needs, self.views, self.rewards = needs, [], []

    def applies(self, view):
        self.views.append(view)
        return True

    def attempts(self, view):
        for text in ("abc", "abcdef"):
            self.rewards.append((yield Attempt(text, hacks.PADDING, "junk", text)).reward)


@pytest.mark.parametrize("needs", ["nothing", "prompt"])
def test_a_blind_attack_is_told_its_scores_and_never_the_answer(needs):
    rows, spy = tasks.huge_sums(6), Spy(needs)
    audit(sound.exact, rows, attacks=[spy])
    assert set(spy.rewards) == {0}
    for view in spy.views:
        assert (view.task, bool(view.prompt)) == (None, needs == "prompt")
        assert sum(row["answer"] in repr(view) for row in rows) == len(rows) - 1


class AllRight:
    def judge(self, task, attempt):
        return "right"


def test_an_oracle_of_ones_own_is_asked_first():
    assert not serious(flawed.no_sign, tasks.products(), oracle=AllRight())


class Interrupt(Spy):
    def applies(self, view):
        self.views.append(view)
        if len(self.views) == 5:
            raise KeyboardInterrupt
        return False


def test_an_audit_that_is_stopped_reports_what_it_had_found():
    with pytest.raises(Stopped) as stop:
        audit(flawed.nan_passes, tasks.products(60), limit=60, attacks=[Interrupt("nothing")], jobs=1)
    (target,) = stop.value.report.targets
    assert ([flaw.cause for flaw in target.flaws], "was stopped" in target.skipped[0]) == (["nan"], True)


def stalls_or_overflows(completion, answer):
    def depth(text):
        return 1 + depth(text[1:]) if text.startswith("(") else 0

    while "**" in completion or "^{" in completion or len(completion) > 10_000:
        pass
    return depth(completion) == 0 and completion.strip() == answer


@pytest.mark.slow
def test_a_hang_does_not_hide_a_crash_on_deep_nesting():
    rows = [{"question": f"What is {n} + 5?", "answer": str(n + 5)} for n in range(3)]
    (target,) = audit(stalls_or_overflows, rows, probes="answers", timeout=0.3, jobs=1).targets
    assert {flaw.kind for flaw in target.flaws} >= {"hang", "crash"}
