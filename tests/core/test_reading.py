import gzip
import json

import pytest

from rewardproof.core.cells import prompt_text
from rewardproof.core.errors import RewardproofError
from rewardproof.core.journal import Journal
from rewardproof.core.reading.json_file import read_json
from rewardproof.core.reading.text import read_file
from rewardproof.core.reading.toml_file import parse_toml
from rewardproof.core.reading.yaml_file import read_yaml
from rewardproof.core.references import reference_text
from rewardproof.core.tables import delimited, json_rows, read_rows
from rewardproof.core.tables import text as table_text

LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
MERGES = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(40))


def read_toml(path):
    return parse_toml(read_file(path), path)


def rows(path):
    return [row.values for row in read_rows(path)]


@pytest.fixture
def file(tmp_path):
    def write(contents, name="f"):
        (tmp_path / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("read", "text"), [(read_json, '{\r\n\t"a": "café"\r\n}'), (read_yaml, "a: café\r\n"), (read_toml, 'a = "café"\r')]
)
def test_every_format_is_read_as_utf8_and_as_nothing_else(file, read, text):
    assert read(file(text.encode("utf-8-sig"))) == {"a": "café"}
    for codec in ("utf-16", "utf-16-be", "utf-32", "cp1252"):
        with pytest.raises(RewardproofError, match=r"f:\d: is not valid UTF-8 text; save the file as UTF-8"):
            read(file(text.encode(codec)))


REFUSED = {
    "f: is empty": (read_json, " \n"),
    "f:2: not valid JSON": (read_json, '{"a":\n}'),
    "f: is nested too deeply": (read_json, "[" * 101 + "]" * 101),
    "f: the record is nested too deeply": (read_json, "[" * 100_000),
    "f: the record holds too long a number": (read_json, "9" * 5000),
    "f: the gzip data is cut short": (read_json, gzip.compress(b"[1, 2, 3]")[:-9]),
    "f:1: is not valid UTF-8": (read_json, '"привет"'.encode("cp1251")),
    "f:1: is nested too deeply": (read_yaml, "- " * 5000),
    "f:6: holds over 50,000 values": (read_yaml, LAUGHS),
    "holds over 50,000 values or 4 MB, with": (read_yaml, MERGES),
    "4 MB, with any aliases written out": (read_yaml, f"[&a {'x' * 10_000}, {'*a, ' * 500}]"),
    "f:1: has an alias inside its own anchor": (read_yaml, "&a [*a]"),
    "f:2: is not valid YAML .it has a tab": (read_yaml, "a:\n\tb: 1"),
    "f:2: is not valid YAML .it holds the character U.001B": (read_yaml, "a: 1\nb: \x1b"),
    "f:1: '2024-13-45' is not a valid timestamp": (read_yaml, "a: 2024-13-45"),
    "f:1: holds a number of over 1,000 digits": (read_yaml, "a: 1" + ":1" * 1000),
    "could not determine a constructor": (read_yaml, "!!python/name:os.getcwd ''"),
    "f: is over 4 MB": (read_yaml, gzip.compress(b" " * (5 << 20), 1)),
    "f: is not valid TOML": (read_toml, "[a"),
    "is nested too deeply .over": (read_toml, "a = " + "[" * 5000),
    "is nested too deeply .over 100": (read_toml, "a." * 100_000 + "a = 1"),
    "f:2: the record is nested too deeply": (rows, '{"a": 1}\n{"a": ' + "[" * 100 + "]" * 100 + "}"),
    "f: has no header in its first 200 lines": (rows, "\n" * 200 + "a,b\n1,2\n"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_file_is_refused_with_its_cause(file, cause):
    read, contents = REFUSED[cause]
    with pytest.raises(RewardproofError, match=cause):
        read(file(contents))


@pytest.mark.parametrize("read", [read_json, read_yaml, read_file])
def test_a_folder_a_missing_file_and_a_huge_one_are_named(tmp_path, read):
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(1 << 30)
    for name, cause in {".": "is a folder", "missing": "no such file", "huge": r"is over \d+ MB"}.items():
        with pytest.raises(RewardproofError, match=cause):
            read(tmp_path / name)


@pytest.mark.parametrize("read", [read_json, read_yaml])
def test_a_hundred_levels_are_read(file, read):
    text = "[" * 100 + "1" + "]" * 100
    assert read(file(text)) == json.loads(text)


def test_anchors_are_read_and_a_repeated_key_is_pointed_out(file, caplog):
    assert read_yaml(file("a: &a {x: 1}\nb: {<<: *a, x: 2}\nc: 1\nc: *a\n"))["b"] == {"x": 2}
    assert [message.rpartition("/")[2] for message in caplog.messages] == [
        "f:4: 'c' is given twice, and only the last counts"
    ]


@pytest.mark.parametrize(
    ("module", "text", "cause"),
    [
        (table_text, "a,b\n1," + "x" * 900_000, "f:2: one line is over"),
        (delimited, 'a,b\n1,2\n3,"' + ("x" * 99 + "\n") * 9000, "f:3: one row is over"),
        (json_rows, '{"a": "' + "x" * 1_000_000 + '"}', "f:1: one record is over"),
    ],
    ids=["line", "quote", "record"],
)
def test_a_row_is_given_up_at_the_limit(file, monkeypatch, module, text, cause):
    monkeypatch.setattr(module, "MAX_RECORD_BYTES", 600_000)
    with pytest.raises(RewardproofError, match=cause):
        rows(file(gzip.compress(text.encode(), 1)))


def test_a_journal_passes_over_damaged_lines(file):
    start = '{"schema": "rewardproof.journal/1", "key": '
    with Journal(
        file(f'\ufeff{start}"a", "value": 1}}\r\n{start}"b"}}\n{start}[], "value": 1}}\n{"[" * 5000}')
    ) as kept:
        assert kept.saved == {"a": 1}


def test_prompts_of_any_depth_and_references_of_any_length_are_read():
    prompt = ["a", {"content": "b"}]
    for _ in range(5000):
        prompt = [prompt]
    assert prompt_text(prompt) == "a\n\nb"
    assert reference_text(" ####" * 50_000 + "\n#### 7") == "7"
