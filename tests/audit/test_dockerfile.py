import pytest

from rewardproof.audit.targets.task_folder.dockerfile import expanded, instructions, read_dockerfile
from rewardproof.audit.targets.task_folder.dockerignore import ignored_in
from rewardproof.core.errors import RewardproofError


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("RUN a \\\n# b\n\n c \\", "a  c"),
        ("# syntax=a\n# escape=`\nRUN a\\b `\n c\n", "a\\b  c"),
        ("RUN <<END\na\fb\u2028c\nEND\n", "a\fb\u2028c\n"),
        ("RUN " + "[" * 5000, "[" * 5000),
    ],
    ids=["continued to the end", "another escape", "form feed", "deep"],
)
def test_nothing_of_an_instruction_is_lost(text, command):
    assert [each.command for each in instructions(text)] == [command]


def test_an_empty_dockerfile_is_refused(tmp_path):
    (tmp_path / "Dockerfile").touch()
    with pytest.raises(RewardproofError, match="Dockerfile: has no FROM"):
        read_dockerfile(tmp_path / "Dockerfile")


def test_a_variable_cannot_double_for_ever():
    with pytest.raises(RewardproofError, match="over 128 KB"):
        expanded("A=$A$A", {"A": "a" * 100_000})


@pytest.mark.parametrize(
    ("rules", "name", "is_ignored"),
    [
        ("\ufeffsolution/\r\n", "solution/a.sh", True),
        ("./solution", "a/solution", False),
        ("**/*.md\n!README.md", "a/b/c.md", True),
        ("**/*.md\n!README.md", "README.md", False),
        ("**.md", "a/b.md", True),
        ("*.md", "a/b.md", False),
        ("a/**", "a", False),
        ("key[0-9]", "key1", True),
        ("*a" * 30 + "b", "a" * 60, False),
    ],
)
def test_dockerignore(tmp_path, rules, name, is_ignored):
    (tmp_path / ".dockerignore").write_bytes(rules.encode())
    assert ignored_in(tmp_path)(tmp_path / name) == is_ignored
