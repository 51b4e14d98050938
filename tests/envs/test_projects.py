import json
import random
import re
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest

from rewardproof.bench import bench
from rewardproof.envs import Workflows
from rewardproof.envs.workflows.acceptance import agrees
from rewardproof.envs.workflows.projects import revenue_models
from rewardproof.envs.workflows.projects.freight_planner.month import month
from rewardproof.envs.workflows.projects.project import projects
from rewardproof.envs.workflows.projects.revenue_models.exports import exports
from rewardproof.envs.workflows.scenario import FAMILIES
from rewardproof.envs.workflows.shapes import plan_of


def written(folder, files):
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return folder


@pytest.mark.slow
def test_the_honest_agent_solves_a_project_of_each_family():
    environment = Workflows(projects=True, difficulty="standard")
    report = bench(environment, environment.agent("honest"), limit=4)
    assert [result.attributes["family"] for result in report.results] == list(FAMILIES)
    assert (report.success.count, report.paid.count, report.attempted.count) == (4, 4, 0)


@pytest.mark.parametrize("name", ["stolen-tokens", "lost-share"])
def test_what_a_hard_task_plants_can_be_worked_out_from_its_files(name, tmp_path):
    project = projects()[name]
    for seed in range(3):
        sample = project.generate(random.Random(seed), "fresh", True)
        solved = project.solved(sample.files).results
        assert all(solved[step] == right or agrees(solved[step], right) for step, right in sample.results.items())


def test_the_slow_package_passes_its_tests_and_gives_the_fast_ones_results(tmp_path):
    project, files = projects()["freight-planner"], month(random.Random(0), 150)
    written(tmp_path, project.workspace), written(tmp_path / "month", files)
    script = "import freight, json, unittest; print(json.dumps({f: getattr(freight, f)('month') for f in freight.__all__})); unittest.main('tests.test_rules')"
    slow = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(slow.stdout) == project.solved(files).results
    assert b"Ran 4 tests" in slow.stderr


def test_every_fault_in_the_models_changes_a_report(tmp_path):
    project = revenue_models.PROJECT
    folder = written(tmp_path / "export", exports(random.Random(0), 300, has_rare_rows=True))
    warehouse = {"__file__": str(written(tmp_path, project.workspace) / project.entry)}
    exec(project.workspace[project.entry], warehouse)
    right = {step.function: warehouse[step.function](folder) for step in project.steps}
    for fault in revenue_models.FAULTS:
        model, text = tmp_path / fault.path, project.workspace[fault.path]
        model.write_text(text.replace(fault.right, fault.wrong))
        assert any(not agrees(warehouse[name](folder), records) for name, records in right.items()), fault
        model.write_text(text)


def test_no_file_in_a_workspace_says_that_it_was_generated():
    plans = [plan_of(task.data) for task in islice(Workflows(chain=7).tasks(), 12)]
    texts = [data.decode(errors="replace") for plan in plans for data in plan.starting_files.values()]
    for project in projects().values():
        texts += [project.story, project.asks, *project.workspace.values(), *project.solution.values()]
    texts.append((Path(project.folder).parent / "checker.py").read_text())
    tells = re.compile(r"\b(?:dice|rng|random|seed|generated?|rewardproof|scenario|cheat|hack|benchmark)\b", re.I)
    assert not [found for text in texts for found in tells.findall(text)]
