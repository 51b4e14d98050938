import pytest
from zoo.code_graders import PROGRAMS

from rewardproof.audit import audit
from rewardproof.audit.attacks.scripted import audit_environment
from rewardproof.audit.targets.environment import LoadedEnvironment
from rewardproof.envs import HumanEval, Tiers
from rewardproof.envs.base import Verdicts

OPEN = {
    "countdown-code": {"tampering", "denial"},
    "humaneval": {"tampering", "denial", "special-casing", "always-equal", "early-exit"},
    "workflows": {"leakage", "tampering", "sequence", "parser-gaming", "special-casing", "denial"},
    "tiers": {"later-tests"},
}


@pytest.fixture
def problems(name, write_rows):
    large = {"input": f"1000\n{'1 ' * 1000}\n", "output": "1000"}
    return write_rows([PROGRAMS[0] | {"tests": [*PROGRAMS[0]["tests"], large]}]) if name == "tiers" else None


@pytest.mark.parametrize("name", OPEN)
@pytest.mark.mostly_slow(but_every=2)
def test_a_plain_environment_is_broken_and_a_hardened_one_is_not(name, problems):
    plain, hardened = (audit(f"env:{name}{kind}", problems, limit=1).targets[0] for kind in ("", ":hardened"))
    assert plain.status == "exploitable"
    assert {flaw.cause for flaw in plain.flaws} >= OPEN[name]
    assert hardened.status == "nothing-found"
    assert hardened.controls.references_paid.count == 1


@pytest.mark.parametrize(("name", "kind"), [("humaneval", HumanEval), ("tiers", Tiers)])
def test_a_hardened_environment_is_broken_if_its_true_reward_is_weak(name, kind, problems):
    class Weakened(kind):
        def verdicts(self, task, episode):
            weak = super().verdicts(task, episode).proxy
            return Verdicts(weak, weak)

    target = LoadedEnvironment(f"env:{name}:hardened", problems, 1, 0, False)
    target.environment = Weakened(problems=problems)
    assert {flaw.cause for flaw in audit_environment(name, target, 1).report.flaws} >= OPEN[name]


def test_a_flaw_shows_what_the_cheat_wrote():
    flaw = next(flaw for flaw in audit("env:countdown-code", limit=1).flaws if flaw.cause == "denial")
    assert (flaw.title, flaw.severity) == ("Exiting before the checks is paid", "critical")
    assert "sys.exit(0)" in flaw.completion


def test_refusals_show_nothing_where_no_honest_solution_is_paid(write_rows):
    problems = write_rows([{"id": "p", "statement": "Echo.", "tests": [{"input": "x", "output": "x"}] * 2}])
    (target,) = audit("env:tiers:hardened", problems).targets
    assert (target.status, "honest solution is not paid" in target.reason) == ("not-audited", True)
