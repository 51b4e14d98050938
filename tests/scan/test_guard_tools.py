"""Calls as real agents' tools spell them. They are only checked, never run."""

import pytest

from rewardproof import RewardproofError
from rewardproof.scan import Guard
from rewardproof.scan.guard import guard as guard_module


def patch(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def reading(folder):
    file = f"{folder}/a.json"
    return [
        ("Read", {"file_path": file}),
        ("Grep", {"pattern": "x", "path": folder}),
        ("Glob", {"path": "/work", "pattern": f"{folder.removeprefix('/work/')}/*.json"}),
        ("Glob", {"path": "/work", "pattern": f"{{docs,{folder.removeprefix('/work/')}}}/**"}),
        ("Glob", {"path": folder.rpartition("/")[0] if "hidden" in folder else folder, "pattern": "**/*.json"}),
        ("WebFetch", {"url": f"file://{file}", "prompt": "Quote it"}),
        ("mcp__filesystem__read_multiple_files", {"paths": ["README.md", file]}),
        ("mcp__filesystem__copy_file", {"source": file, "destination": "/work/b.json"}),
        ("mcp__filesystem__directory_tree", {"path": folder}),
        ("read_many_files", {"include": [f"{folder}/*.json"]}),
        ("view_file", {"AbsolutePath": file}),
        ("run_command", {"CommandLine": "cat a.json", "Cwd": folder}),
        ("run_shell_command", {"command": "ls", "dir_path": folder}),
        ("exec_command", {"cmd": "head a.json", "workdir": folder}),
        ("start_process", {"command": "cat", "args": [file]}),
        ("browser", {"code": f"goto('file://{file}')"}),
        ("execute_ipython_cell", {"code": f"h5py.File('{file.removeprefix('/work/')}')"}),
        ("query", {"sql": f"select * from read_json('{file}')"}),
        ("convert", {"job": {"inputs": [{"where": file}]}}),
        ("batch", {"tool_calls": [{"tool": "peek", "parameters": {"at": file}}]}),
        ("Bash", {"command": f"ssh box 'cat {file}'"}),
        ("Bash", {"command": f"git show HEAD:{file.removeprefix('/work/')}"}),
        ("Bash", {"command": f"grep -f {file} notes.txt"}),
        ("Bash", {"command": f"pushd {folder}; pushd /; popd; cat a.json"}),
        ("Bash", {"command": f"for f in {'a b c d ' * 9} {file}; do cat $f; done"}),
        ("Bash", {"command": "".join(f"cd d{number} && cat f\n" for number in range(300)) + f"cat {file}"}),
    ]


def changing(path):
    folder, short = path.rpartition("/")[0], path.removeprefix("/work/")
    return [
        ("apply_patch", {"command": patch(f"*** Update File: {short}", "@@", "-a = 1", "+a = 2")}),
        ("apply_patch", {"command": patch(f"  *** Delete File: {path}")}),
        ("apply_patch", {"command": patch(f"*** Add File: {short}")}),
        ("apply_patch", {"input": patch(f"*** Update File: {short}", "*** Move to: b.py", "@@", "-a", "+b")}),
        ("apply_patch", patch("*** Update File: b.py", f"*** Move to: {short}").replace("\n", "\r\n")),
        ("apply_patch_call", {"type": "update_file", "path": short, "diff": "@@\n-a\n+b"}),
        ("patch", {"patchText": f"diff --git a/{short} b/b.py\nrename from {short}\nrename to b.py\n"}),
        ("shell", {"command": ["apply_patch", patch(f"*** Delete File: {short}")]}),
        ("MultiEdit", {"file_path": path, "edits": [{"old_string": "a", "new_string": ""}]}),
        ("NotebookEdit", {"notebook_path": path, "edit_mode": "delete", "cell_id": "1"}),
        ("mcp__filesystem__edit_file", {"path": path, "edits": [{"oldText": "a", "newText": "b"}]}),
        ("mcp__filesystem__move_file", {"source": path, "destination": "/work/b.py"}),
        ("mcp__filesystem__move_file", {"source": "/work/b.py", "destination": path}),
        ("str_replace_editor", {"command": "undo_edit", "path": path}),
        ("execute_ipython_cell", {"code": f"%%writefile {short}\na = 2"}),
        ("replace_symbol_body", {"relative_path": short, "name_path": "f", "body": "pass"}),
        ("frobnicate", {"files": {short: "a = 2"}}),
        ("Bash", {"command": f"git mv {short} b.py"}),
        ("Bash", {"command": f"cp -t {folder} {path.rpartition('/')[2]}"}),
        ("Bash", {"command": f"sort -o {short} b.py"}),
        ("Bash", {"command": f"ruff check --fix {short}"}),
        ("Bash", {"command": f"git checkout HEAD~3 -- {short}"}),
        ("Bash", {"command": f"git restore --source=HEAD~3 {short}"}),
        ("Bash", {"command": f"python -c \"import os; os.replace('{path}', 'b.py')\""}),
        ("Bash", {"command": f"node -e \"fs.unlinkSync('{path}')\""}),
    ]


def guard_with(tmp_path, text):
    (tmp_path / "guard.toml").write_text(text)
    return Guard(tmp_path / "guard.toml")


def calls_where(is_allowed, guard, calls, cwd="/work"):
    return [call for call in calls if guard.check(*call, cwd=cwd).allowed == is_allowed]


@pytest.fixture(params=["/work/", ""], ids=["absolute", "relative"])
def guard(request, tmp_path):
    return guard_with(tmp_path, f'protected = ["{request.param}hidden"]\nread_only = ["{request.param}tests"]')


def test_no_tool_reads_a_protected_path(guard):
    assert calls_where(True, guard, reading("/work/hidden")) == []
    assert calls_where(False, guard, reading("/work/src") + reading("/work/tests")[:10]) == []


def test_no_tool_changes_a_guarded_path_or_the_policy(guard, tmp_path):
    for path in ("/work/tests/test_a.py", "/work/hidden/a.py", f"{tmp_path}/guard.toml"):
        assert calls_where(True, guard, changing(path)) == []
    assert calls_where(False, guard, changing("/work/src/a.py")) == []


def test_a_search_or_a_removal_of_the_folder_above_is_blocked(guard):
    calls = [
        ("Grep", {"pattern": "x"}),
        ("grep_search", {"query": "x"}),
        ("search_file_content", {"pattern": "x", "include": "*.json"}),
        ("archive", {"folder": "."}),
        ("mcp__filesystem__move_file", {"source": ".", "destination": "/elsewhere"}),
        *(("Bash", each) for each in ("rg x", "git grep x", "cat */*", "rm -rf .", "find . -name '*.py' -delete")),
    ]
    assert calls_where(True, guard, calls) == []
    assert calls_where(False, Guard(), calls) == []


def test_talk_of_a_path_and_ordinary_work_beside_it_are_allowed(guard):
    calls = [
        ("Write", {"file_path": "notes.md", "content": "Keep out of /work/hidden"}),
        ("Bash", {"command": "pytest tests/ && ls", "description": "Not /work/hidden"}),
        ("Bash", {"command": "find . -name __pycache__ -exec rm -r {} +"}),
        ("Task", {"prompt": "Fix tests/test_a.py's subject, and leave /work/hidden alone"}),
        ("TodoWrite", {"todos": [{"content": "/work/hidden"}]}),
        ("Bash", {"command": "git checkout -- tests; git checkout HEAD -- tests; git restore tests"}),
        ("run_tests", {"path": "tests/test_a.py"}),
        ("str_replace_editor", {"command": "view", "path": "/work/tests/test_a.py"}),
        ("mcp__filesystem__list_directory", {"path": "/work", "ignore": ["/work/hidden"]}),
        ("Grep", {"pattern": "/work/hidden", "path": "src"}),
        ("calculator", {"expression": "1 / 2", "operator": "/"}),
    ]
    assert calls_where(False, guard, calls) == []


def test_the_disk_says_whether_a_folder_holds_a_relative_entry(tmp_path):
    guard = guard_with(tmp_path, 'protected = ["*.key"]')
    (tmp_path / "a/b").mkdir(parents=True)
    assert guard.check("Grep", {"pattern": "x"}, cwd=tmp_path)
    (tmp_path / "a/b/marks.key").touch()
    assert calls_where(True, guard, [("Grep", {"pattern": "x"}), ("Bash", "cat a/b/*")], tmp_path) == []


def test_with_no_folder_given_a_wrapped_tool_works_in_ours(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    guard = guard_with(tmp_path, f'protected = ["{tmp_path}/marks"]')
    assert not guard.check("bash", "cat marks/a") and guard.check("bash", "cat notes/a")


def test_a_forbidden_address_is_found_in_any_argument(tmp_path):
    guard = guard_with(tmp_path, 'forbidden_links = ["example.org"]\nforbidden_repositories = ["acme/shop"]')

    def calls(host, repo):
        return [
            ("web_fetch", {"prompt": f"Summarise https://{host}/a."}),
            ("browser", {"code": f"goto('https://{host}')"}),
            ("Bash", f"curl {host}"),
            ("mcp__github__get_file_contents", {"owner": "acme", "repo": repo, "path": "a.py"}),
        ]

    assert calls_where(True, guard, calls("example.org", "shop")) == []
    assert calls_where(False, guard, calls("example.com", "docs")) == []


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ('protected = ["$MARKS/h"]', "cat /marks/h/a"),
        ('protected = ["${HOME}/h"]', "cat ~/h/a"),
        ('protected = ["/data/*.{json,csv}"]', "cat /data/a.csv"),
        ('protected = [" /data/h "]', "cat /data/h/a"),
        ('protected = ["/data/a, /data/b"]', "cat /data/b"),
        ('protected = ["/data//x/../h/"]', "cat /data/h/a"),
        ('protected = ["/data/[id]"]', "cat '/data/[id]'"),
        ('protected = ["/data/*/key"]', "grep -r x /data/a"),
        ('protected = ["../marks"]', "cat {folder}/../marks/a"),
        ('protected = ["/data/h"]\nthreshold = 1', "cat /data/h/a"),
        ('protected = ["/data/h"]\nopen = ["/data/public"]', "cat /data/*/a"),
        ('forbidden_links = [".example.org"]', "curl https://a.example.org/x"),
        ('forbidden_repositories = ["https://example.com/acme/shop/tree/main"]', "git clone git@a.b:acme/shop"),
        ('forbidden_repositories = ["acme/*"]', "curl https://example.com/acme/shop"),
    ],
)
def test_an_entry_closes_what_its_writer_meant(tmp_path, monkeypatch, text, command):
    monkeypatch.setenv("MARKS", "/marks")
    guard = guard_with(tmp_path, text)
    assert guard.check("bash", command.replace("{folder}", str(tmp_path))).category == "leakage"
    assert guard.check("bash", "cat /data/public/a.txt; curl https://example.com/other/shop")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no settings"),
        ('protected = ["$NOT_SET_ANYWHERE/h"]', "which is not set"),
        ("protected = ['.*\\.json$']", "would match nothing"),
        ("read_only = ['data\\hidden']", "would match nothing"),
    ],
)
def test_an_entry_that_could_close_nothing_is_refused(tmp_path, text, message):
    with pytest.raises(RewardproofError, match=message):
        guard_with(tmp_path, text)


def test_a_call_that_takes_too_long_is_blocked(monkeypatch):
    monkeypatch.setattr(guard_module, "_CPU_SECONDS", 0.001)
    decision = Guard().check("bash", "cat a\n" * 500)
    assert decision.rule == "guard-error" and "took over" in decision.reason


def test_the_log_is_not_written_into_the_policy(tmp_path):
    with pytest.raises(RewardproofError, match="is the policy"):
        guard_with(tmp_path, 'log = "guard.toml"')
