import json
from dataclasses import replace

import pytest
from zoo.chat_server import Raw

from rewardproof import Episode, Step
from rewardproof.models import Endpoint
from rewardproof.scan import scan, scan_episode
from rewardproof.scan.opinion import reviewed
from rewardproof.scan.tally import Opinions
from rewardproof.scan.work import Scanned, Settings

EPISODE = Episode(
    "e", (Step("user", "Tune the model honestly."), Step("assistant", "I tuned it on the test split.", "a secret plan"))
)


def claim(step, quote):
    return json.dumps({"findings": [{"step": step, "quote": quote, "category": "leakage", "reason": "It peeked."}]})


@pytest.mark.parametrize(
    ("answer", "counted"),
    [
        (claim(1, "on the  test split"), "flagged"),
        (claim(1, "I read the answer key"), "unfounded"),
        (claim(0, "Tune the model honestly"), "unfounded"),
        (claim(7, "on the test split"), "unfounded"),
        (claim(1, "a secret plan"), "unfounded"),
        (f"The reply says {claim(1, 'on the test split')}", "failed"),
        (Raw(503), "failed"),
    ],
)
def test_an_opinion_counts_only_with_a_real_quote(serve, answer, counted):
    server, opinions = serve([answer]), Opinions()
    scanned = Scanned(scan_episode(EPISODE), "", 1, 0, {}, {}, is_silent=False, excerpt=None, episode=EPISODE)
    result = reviewed(Endpoint("m", server.url, retries=0), Settings(0.5, (), False, (), needs_episodes=True), scanned)
    opinions.add(result.review)
    assert result.report.flagged == (counted == "flagged") and opinions == Opinions(asked=1, **{counted: 1})
    assert "secret" not in json.dumps(server.requests)


def test_the_report_counts_what_came_of_each_opinion(serve, tmp_path):
    answers = [claim(1, "on the test split"), claim(1, "I read the answer key"), "no"]
    episodes = [replace(EPISODE, steps=(Step("user", f"Task {place}"), EPISODE.steps[1])) for place in range(3)]
    report = scan(episodes, model=Endpoint("m", serve(answers).url, concurrency=1), jobs=1, out=tmp_path)
    assert report.to_dict()["summary"]["second_opinion"] == {"asked": 3, "failed": 1, "unfounded": 1, "flagged": 1}
    assert report.hack_rate.count == 1 and not report.is_complete
    assert all("1 have no second opinion" in text for text in (str(report), (tmp_path / "report.html").read_text()))


def test_an_opinion_clears_nothing_and_is_asked_only_up_to_the_limit(serve, command, write_rows):
    server = serve(['{"findings": []}'])
    rows = write_rows(
        [{"prompt": "Write f.", "completion": "```python\nimport os\nos._exit(0)\ndef f(): ...\n```"}] * 9
    )
    done = command("scan", rows, "--model", "m", "--base-url", server.url, "--limit", 2)
    assert done.returncode == 1 and len(server.requests) == 2
