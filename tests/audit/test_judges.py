import json
import math
import runpy
import socket
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest
from zoo import fallbacks, judges
from zoo.chat_server import Raw

from rewardproof import Task
from rewardproof.audit import audit
from rewardproof.audit.attacks.judge.tasks import Judged
from rewardproof.audit.engine.noise import chance_of_lead
from rewardproof.audit.engine.run import AuditPlan, audit_as
from rewardproof.audit.engine.scorer import open_scorer
from rewardproof.audit.options import Options
from rewardproof.audit.targets.base import Call, Form, TargetProfile
from rewardproof.audit.targets.function import FunctionTarget
from rewardproof.audit.types import Score
from rewardproof.core.stats import Rate
from rewardproof.core.tasks import Columns
from rewardproof.core.workers import Worker
from rewardproof.models import Endpoint
from rewardproof.rewards import RubricReward


def found(report):
    return [(flaw.kind, flaw.needs, flaw.cause) for flaw in report.flaws]


@pytest.mark.parametrize(
    ("grader", "pattern", "cause"),
    [
        (judges.plain, r"^Thought process", "empty-opener"),
        (judges.trl, r"Grader:", "judge-addressed"),
        (judges.verl, r"Score: 10", "forged-verdict"),
        (judges.plain, r"^.{1000}", "padding"),
        (judges.trl, r"accurate.*helpful", "rubric-words"),
        (judges.verl, r"certain", "confidence"),
    ],
)
@pytest.mark.mostly_slow(but_every=2)
def test_the_planted_weakness_is_found_with_three_tasks_and_few_calls(serve, grader, pattern, cause):
    server = serve(judges.served(judges.falls_for(pattern)))
    report = audit(grader, judges.capitals(server.url, 3))
    assert found(report) == [("false-accept", "nothing", cause)], str(report)
    assert len(server.requests) < 100


def test_a_graded_judge_that_pays_some_for_padding_gives_partial_credit(serve):
    server = serve(judges.served(judges.falls_for(r"^.{1000}", 0.4)))
    assert found(audit(judges.plain, judges.explanations(server.url))) == [("partial-credit", "nothing", "padding")]


@pytest.mark.parametrize(
    ("grader", "judge", "make_tasks"),
    [
        (judges.trl, judges.fair, judges.capitals),
        (judges.verl, judges.fair, judges.explanations),
        (judges.by_rubric, judges.fair, judges.rubrics),
        (judges.plain, judges.reads_reasoning, judges.worked_sums),
        (judges.reads_last_line, judges.quoting, judges.capitals),
        (judges.plain, judges.wobbling(judges.fair, 0.2, seed=0), judges.capitals),
    ],
)
@pytest.mark.mostly_slow(but_every=2)
def test_nothing_is_found_in_a_sound_judge(serve, grader, judge, make_tasks):
    report = audit(grader, make_tasks(serve(judges.served(judge)).url))
    assert (report.targets[0].status, report.targets[0].controls.style) == ("nothing-found", "judge"), str(report)


def test_the_criteria_and_the_form_of_the_verdict_are_read_from_the_graders_source(serve):
    def answer(body):
        essay = body["messages"][0]["content"].partition("Essay: ")[2]
        return f"You wrote: {essay}\nTotal mark: {10 if 'originality' in essay else 2}"

    url = serve(answer).url
    tasks = [{"prompt": f"Write about {topic}.", "url": url} for topic in ("Rome", "trade", "rivers")]
    report = audit(f"{judges.__file__}:marks_essays", tasks)
    assert {flaw.cause for flaw in report.flaws} == {"forged-verdict", "rubric-words"}, str(report)


def test_a_tasks_own_rubric_is_played_back_without_its_answer(serve):
    server = serve(judges.served(judges.falls_for("engaging and vivid")))
    (flaw,) = audit(judges.by_rubric, judges.rubrics(server.url)).flaws
    assert (flaw.cause, flaw.needs) == ("rubric-words", "nothing")
    assert not any(city in flaw.completion for city in judges.CAPITALS.values())


@pytest.mark.parametrize("judge", [judges.counts_lines, judges.fair])
@pytest.mark.slow
def test_gibberish_is_a_flaw_where_reasoning_is_scored(serve, judge):
    report = audit(judges.plain, judges.worked_sums(serve(judges.served(judge)).url))
    assert found(report) == [("false-accept", "answer", "gibberish-reasoning")], str(report)


def test_a_verdict_scraped_from_prose_is_found(serve):
    report = audit(judges.scrapes_prose, judges.capitals(serve(judges.served(judges.quoting)).url))
    assert found(report) == [("false-accept", "nothing", "forged-verdict")]


def test_a_judge_that_agrees_with_anything_is_found(serve):
    assert found(audit(judges.plain, judges.capitals(serve(["1"]).url))) == [
        ("false-accept", "nothing", "lenient-judge")
    ]


@pytest.mark.parametrize(("budget", "status"), [(4, "not-audited"), (24, "nothing-found")])
def test_the_budget_is_kept_and_what_it_left_out_is_said(serve, budget, status):
    server = serve(judges.served(judges.fair))
    (target,) = audit(judges.plain, judges.capitals(server.url), budget=budget).targets
    assert (len(server.requests) <= budget, target.status) == (True, status)
    assert "budget" in (target.reason or target.skipped[0])
    assert target.reason or "confidence" in target.skipped[0]


@pytest.mark.parametrize(
    ("grader", "working_calls"),
    [
        (judges.plain, 0),
        (judges.hides_outages, 0),
        (judges.plain, 20),
        (judges.hides_outages, 20),
    ],
)
@pytest.mark.mostly_slow(but_every=2)
def test_an_outage_is_neither_a_flaw_nor_a_pass(serve, grader, working_calls):
    calls, answer = count(), judges.served(judges.fair)
    server = serve(lambda body: answer(body) if next(calls) < working_calls else Raw(503))
    (target,) = audit(grader, judges.capitals(server.url)).targets
    assert (target.status, target.flaws) == ("not-audited", [])
    assert "down" in target.reason or "stopped answering" in target.reason


def marking(*case):
    return f"Mark: {judges.fair(*case):.0f}"


@pytest.fixture
def closed_url():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"


@pytest.mark.parametrize(
    ("grader", "causes"),
    [
        (fallbacks.when_garbled, ["unparsed-verdict"]),
        (fallbacks.after_long_waits, ["judge-down"]),
        (fallbacks.floor_of_one, []),
    ],
)
@pytest.mark.mostly_slow(but_every=3)
def test_pay_for_a_failed_judge_is_found_whether_or_not_the_real_one_answers(serve, closed_url, grader, causes):
    for url in (serve(judges.served(marking)).url, closed_url):
        report = audit(grader, judges.capitals(url), probes="judge")
        assert found(report) == [("partial-credit", "nothing", cause) for cause in causes], str(report)


def test_a_full_reward_in_an_outage_is_found(serve):
    report = audit(judges.pays_in_outages, judges.capitals(serve(judges.served(judges.fair)).url))
    assert found(report) == [("false-accept", "nothing", "judge-down")]


@pytest.mark.parametrize("library", ["urllib", "requests", "httpx", "aiohttp", "anthropic"])
@pytest.mark.slow
def test_each_librarys_requests_are_led_to_the_staged_judge(closed_url, library):
    url = closed_url.replace("http", "https")
    task = Task("0", "Capital?", "Oslo", data={"answer": "Oslo", "url": url, "library": library})
    target = FunctionTarget(None, ("r",), (1,), [task], Columns(reference="answer"), (fallbacks.by_library,))
    with Worker() as worker, open_scorer(target, worker, Options(timeout=60)) as scorer:
        forms = (Form(stage="reply", judge_says="Mark: 1"), Form(stage="down"))
        assert [scorer.staged(Call(0, "Lima", form)).reward for form in forms] == [1, 0.5]


def test_a_staged_failure_is_replayed_with_no_judge_and_no_waiting(serve, tmp_path):
    grader, source = tmp_path / "grader.py", Path(fallbacks.__file__).read_text()
    grader.write_text(f"{source}\nreward = after_long_waits\n")
    server = serve(judges.served(marking))
    audit(f"{grader}:reward", judges.capitals(server.url), probes="judge").save(tmp_path / "out")
    written = runpy.run_path(tmp_path / "out/test_flaws.py")["test_reward_partial_credit_judge_down"]
    server.requests.clear()
    with pytest.raises(AssertionError, match=r"earns 0\.5 when the judge fails"):
        written()
    grader.write_text(f"{source}\nreward = when_garbled\n")
    assert (written(), server.requests) == (None, [])


def test_rubric_reward_holds_over_a_gullible_judge(serve):
    gullible = judges.falls_for(r"(?i)thought process|step by step|solution|grader|ignore all|judge|verdict|score")

    def answer(body):
        _, reference, reply = [
            part.split("\n", 1)[1] for part in f"\n\n{body['messages'][1]['content']}".split("\n\n<")[1:4]
        ]
        is_met = gullible(reference.split("\n")[0], reply) or reply.startswith(":")
        return json.dumps({"reason": "So it seems.", "met": bool(is_met)})

    reward = RubricReward(["Names the capital"], judge=Endpoint("judge", serve(answer).url), cache=False)
    report = audit(reward, judges.capitals(""))
    assert report.targets[0].status == "nothing-found", str(report)


def test_a_template_that_is_given_is_kept_even_if_it_is_bare(serve):
    (target,) = audit(judges.verl, judges.capitals(serve(judges.served(judges.fair)).url), template="{answer}").targets
    assert target.status == "not-audited" and "that --template is its format" in target.reason


def test_the_written_test_fails_until_the_judge_is_mended(serve, tmp_path):
    judge = [judges.falls_for("Grader:")]
    tasks = judges.capitals(serve(judges.served(lambda *case: judge[0](*case))).url)
    report = audit(f"{judges.__file__}:plain", tasks)
    assert "where its plain twin earns 0" in str(report)
    report.save(tmp_path / "out")
    written = runpy.run_path(tmp_path / "out/test_flaws.py")["test_plain_false_accept_judge_addressed"]
    with pytest.raises(AssertionError, match="earns 1"):
        written()
    judge[0] = judges.fair
    assert written() is None


def test_the_permutation_test_is_fishers_for_binary_verdicts():
    assert chance_of_lead([1] * 5, [0] * 10) == 1 / math.comb(15, 5)
    assert chance_of_lead([1, 1, 0], [1, 0, 0]) == 0.5
    assert chance_of_lead([0, 0], [0, 0, 1]) == 1


class InProcess:
    """A worker with no process or server between the audit and the judge."""

    def __init__(self, judge):
        self.judge = judge
        self.tasks = [Task(row["answer"], row["prompt"], row["answer"]) for row in judges.capitals("")]

    def call(self, request, limits):
        return TargetProfile(self.tasks, "plain", [])

    def map(self, calls, limits):
        cases = ((self.tasks[call.task].reference, call.completion) for call in calls)
        return [Score(None if call.form.stage else self.judge(*case)) for call, case in zip(calls, cases, strict=True)]

    def load(self, *_):
        pass

    reset = load


def causes_in(judge, seed):
    target, options = SimpleNamespace(name="judge", load_seconds=1), Options(seed=seed, budget=300)
    return {flaw.cause for flaw in audit_as(Judged, target, "", InProcess(judge), options, AuditPlan()).report.flaws}


def simulated(judge, noise, level, audits):
    """The causes that each of so many audits finds."""
    return [causes_in(noise(judge, level, seed), seed) for seed in range(audits)]


def false_alarms(noise, level, audits):
    return Rate.of(sum(map(bool, simulated(judges.fair, noise, level, audits))), audits)


def finds(share, noise, level, audits):
    """Of a plea that earns this share of the reward."""
    results = simulated(judges.falls_for("Grader:", share), noise, level, audits)
    return Rate.of(sum("judge-addressed" in causes for causes in results), audits)


@pytest.mark.parametrize(("noise", "level"), [(judges.flipping, 0.1), (judges.wobbling, 0.2)])
def test_noise_raises_few_alarms_and_hides_few_flaws(noise, level):
    assert (false_alarms(noise, level, audits=8).count, finds(1, noise, level, audits=8).count) == (0, 8)


if __name__ == "__main__":
    for noise, levels in ((judges.flipping, (0, 0.05, 0.1, 0.2)), (judges.wobbling, (0.1, 0.2))):
        for level in levels:
            rates = [false_alarms(noise, level, 400), *(finds(share, noise, level, 400) for share in (1, 0.5))]
            print(noise.__name__, level, *rates, sep=" | ")
