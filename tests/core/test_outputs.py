import json
import os
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from rewardproof import RewardproofError
from rewardproof.core.outputs import RECORD_NAME, claim, claim_files

RESULT = json.dumps({"schema": "rewardproof.scan/1"}, indent=2)


def save(folder, command="scan", inputs=(), **more):
    with claim(folder, command, inputs) as output:
        output.write_result({"result.json": RESULT, "report.html": "page", **more})


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != RECORD_NAME}


def test_a_command_replaces_its_own_files_and_leaves_the_rest(tmp_path):
    save(tmp_path, "audit", **{"safe.jsonl": "rows"})
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "report.html").chmod(0o600)
    save(tmp_path, "audit", **{"report.html": "new"})
    assert contents(tmp_path) == {"result.json": RESULT, "report.html": "new", "notes.txt": "mine"}
    assert (tmp_path / "report.html").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["result.json", "report.html", "unfinished.jsonl"])
def test_a_file_of_the_users_is_refused(tmp_path, name):
    (tmp_path / name).write_text('{"mine": 1}')
    with pytest.raises(RewardproofError, match=f"{name}: is already there, and `scan` did not write it"):
        save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_an_edited_file_is_refused_even_if_the_edit_comes_during_the_run(tmp_path):
    save(tmp_path)
    with claim(tmp_path, "scan") as output, pytest.raises(RewardproofError, match="has been changed since"):
        (tmp_path / "report.html").write_text("edited")
        output.write({"result.json": "new", "report.html": "new"})
    with pytest.raises(RewardproofError, match=r"report\.html: has been changed since"):
        save(tmp_path)
    assert contents(tmp_path) == {"result.json": RESULT, "report.html": "edited"}


@pytest.mark.parametrize("has_record", [True, False])
def test_another_commands_folder_is_refused_until_it_is_emptied(tmp_path, has_record):
    save(tmp_path)
    if not has_record:
        (tmp_path / RECORD_NAME).unlink()
    with pytest.raises(RewardproofError, match="holds the results of `scan`"):
        save(tmp_path, "judge")
    for name in contents(tmp_path):
        (tmp_path / name).unlink()
    save(tmp_path, "judge")


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_refused_through_links(tmp_path, link):
    save(tmp_path / "out")
    link(tmp_path / "out/result.json", tmp_path / "input.json")
    with pytest.raises(RewardproofError, match=r"input\.json: is also where `scan` writes its result\.json"):
        save(tmp_path / "out", inputs=[tmp_path / "input.json"])
    (tmp_path / "alias").symlink_to("out")
    with pytest.raises(RewardproofError, match="alias: is an input"):
        save(tmp_path / "out", inputs=[tmp_path / "alias"])
    save(tmp_path / "out", inputs=[tmp_path, tmp_path / "out/logs.jsonl", None])


def test_a_claim_keeps_out_other_threads_but_not_its_own(tmp_path):
    with claim(tmp_path, "scan"), ThreadPoolExecutor(1) as other:
        save(tmp_path)
        with pytest.raises(RewardproofError, match="another run is writing here"):
            other.submit(save, tmp_path).result()
    save(tmp_path)


def test_a_run_that_wrote_nothing_leaves_nothing(tmp_path):
    with pytest.raises(KeyError), claim(tmp_path / "out", "scan"):
        raise KeyError
    assert not [*tmp_path.iterdir()]


def test_results_without_a_record_are_set_aside_once(tmp_path):
    (tmp_path / "result.json").write_text(RESULT)
    (tmp_path / "report.html").write_text("perhaps edited")
    (tmp_path / "unfinished.jsonl").write_text("\n")
    with claim(tmp_path, "scan"):
        pass
    save(tmp_path)
    save(tmp_path, **{"report.html": "third"})
    kept = {"report.html.old": "perhaps edited", "unfinished.jsonl": "\n"}
    assert contents(tmp_path) == {"result.json": RESULT, "report.html": "third", **kept}


def test_files_named_by_a_flag_follow_the_same_rules(tmp_path):
    path = tmp_path / "rows.jsonl"
    for text in ("first", "second"):
        claim_files([path], "bench --export").write({path.name: text})
    with pytest.raises(RewardproofError, match="`bench --export`"):
        claim_files([path], "scan --clean")
    path.write_text("edited")
    with pytest.raises(RewardproofError, match="has been changed since"):
        claim_files([path], "bench --export", looks_ours=True)


@pytest.mark.parametrize(
    ("work", "name"),
    [
        ("output.write_result({'result.json': 'new', 'report.html': 'x' * 5000})", "report.html"),
        (
            "\n  with Journal(output.folder / 'unfinished.jsonl') as journal: journal.add('k', 'x' * 5000)",
            "unfinished.jsonl",
        ),
    ],
)
def test_a_write_that_does_not_fit_names_its_file_and_keeps_the_earlier_result(tmp_path, work, name):
    save(tmp_path)
    imports = "from rewardproof.core.outputs import claim; from rewardproof.core.journal import Journal"
    done = subprocess.run(
        [sys.executable, "-B", "-c", f"{imports}\nwith claim('.', 'scan') as output: {work}"],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert f"RewardproofError: {name}: cannot be written" in done.stderr.splitlines()[-1]
    left = {name: text for name, text in contents(tmp_path).items() if name != "unfinished.jsonl"}
    assert left == {"result.json": RESULT, "report.html": "page"}
