import csv
import gzip
import io
import json
import tracemalloc
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardproof import RewardproofError
from rewardproof.core.tables import Row, open_source, read_batches, read_rows, sample_rows

ROWS = [
    {"id": "007", "question": 'Côte, "quoted"\nand a second line', "answer": "1,640"},
    {"id": "008", "question": "a; b", "answer": "007"},
]
EXPECTED = {"id", "question", "answer"}


def as_csv(rows=ROWS, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], **{"lineterminator": "\n", **dialect})
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_parquet():
    data = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(ROWS), data)
    return data.getvalue()


JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
SAVED = {
    "plain.csv": as_csv(),
    "bom.csv": "\ufeff" + as_csv(),
    "crlf.csv": as_csv().replace("\n", "\r\n"),
    "semicolons.csv": as_csv(delimiter=";"),
    "declared.csv": "sep=;\n" + as_csv(delimiter=";"),
    "tabs.txt": as_csv(delimiter="\t"),
    "titled.csv": "Tasks, exported today\n,,\n\n" + as_csv() + "\n,,\n",
    "spaced.csv": as_csv().replace("id,question,answer", " id , question , answer "),
    "packed.csv.gz": gzip.compress(as_csv().encode()),
    "plain.jsonl": JSONL,
    "gaps.jsonl": "\n" + JSONL.replace("}\n", "}\r\n\r\n"),
    "bom.jsonl": JSONL.encode("utf-8-sig"),
    "lines.json": JSONL,
    "array.json": json.dumps(ROWS, indent=2),
    "wrapped.json": json.dumps({"data": ROWS, "version": 1}),
    "wrapped-later.json": json.dumps({"version": 1, "cases": ROWS}),
    "columns.json": json.dumps({name: [row[name] for row in ROWS] for name in ROWS[0]}),
    "pandas.json": json.dumps({name: {i: row[name] for i, row in enumerate(ROWS)} for name in ROWS[0]}),
    "no-suffix": gzip.compress(JSONL.encode()),
    "plain.parquet": as_parquet(),
    "packed.parquet.gz": gzip.compress(as_parquet()),
}


def read(folder, name, contents):
    (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return list(read_rows(folder / name, EXPECTED))


@pytest.mark.parametrize("name", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name):
    assert [row.values for row in read(tmp_path, name, SAVED[name])] == ROWS


@pytest.mark.parametrize("name", ["one.json", "one.jsonl"])
def test_a_single_record_with_a_list_in_it_is_one_row(tmp_path, name):
    record = {"id": "1", "answer": [{"x": 1}, {"x": 2}]}
    assert [row.values for row in read(tmp_path, name, json.dumps(record))] == [record]


def test_rows_know_the_line_on_which_they_start(tmp_path):
    assert [row.line for row in read(tmp_path, "t.csv", SAVED["titled.csv"])] == [5, 7]
    assert [row.line for row in read(tmp_path, "t.json", SAVED["array.json"])] == [2, 7]


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("t.csv", "question,answer\na,1\nb,1,640\n", "t.csv:3: 3 cells where the header has 2"),
        ("t.csv", "question,answer\na,1\nb\n", "t.csv:3: 1 cells"),
        ("t.csv", 'question,answer\na,"1\nb,2\n', "t.csv:2: a quoted cell is not closed"),
        ("t.csv", "question,answer,answer\na,1,2\n", "t.csv:1: the column 'answer' appears twice"),
        ("t.csv", "question,answer\nа,1\n".encode() + b"\xff,2\n", "t.csv:3: is not valid UTF-8"),
        ("t.csv", "question,answer\nпривет,1\n".encode("cp1251"), "t.csv:2: is not valid UTF-8"),
        ("t.jsonl", JSONL + '{"question": "a"\n' + JSONL, "t.jsonl:3: not valid JSON"),
        ("t.jsonl", JSONL + "[1]\n", "t.jsonl:3: expected an object"),
        ("t.jsonl", '{"a": ' + "[" * 100_000, "t.jsonl:1: the record is nested too deeply"),
        ("t.json", json.dumps(ROWS)[:-1], "cut short"),
        ("t.json", json.dumps({"train": ROWS, "test": ROWS}), "ambiguous"),
        ("t.jsonl.gz", gzip.compress(JSONL.encode())[:-12], "gzip data is cut short"),
        ("t.parquet", as_parquet()[:-20], "Parquet data is cut short"),
        ("t.xlsx", b"PK\x03\x04", "save it as CSV"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_a_broken_file_is_named_with_its_line_and_cause(tmp_path, name, contents, message):
    with pytest.raises(RewardproofError, match=message):
        read(tmp_path, name, contents)


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize(
    ("name", "lines", "bad"),
    [
        ("t.csv", ["question,answer", "caf_,1", "90° and π,2"], 2),
        ("t.jsonl", ['{"a": "caf_"}', '{"a": "90° and π"}'], 1),
    ],
)
def test_a_stray_byte_is_an_error_and_garbles_no_other_row(tmp_path, name, lines, bad, ending):
    with pytest.raises(RewardproofError, match=f"{name}:{bad}: is not valid UTF-8 text; save the file as UTF-8"):
        read(tmp_path, name, ending.join(map(str.encode, lines)).replace(b"_", b"\xe9"))
    with open_source(tmp_path / name) as source:
        refused, whole = (record for batch in read_batches(source) for record in batch.records())
    assert (refused.line, "UTF-8" in refused.fault, "90° and π" in whole.value.values()) == (bad, True, True)


def test_a_character_may_span_two_blocks_and_a_late_bad_byte_has_its_line(tmp_path):
    text = ("question,answer\n" + ("π" * 500 + ",1x\r\n") * 1000).encode()
    assert {row.values["question"] for row in read(tmp_path, "t.csv", text)} == {"π" * 500}
    with pytest.raises(RewardproofError, match=r"t\.csv:1002: is not valid UTF-8"):
        read(tmp_path, "t.csv", text + b"\xe9,1")


def test_a_failure_to_write_is_not_blamed_on_the_file_being_read(tmp_path):
    (tmp_path / "t.jsonl").write_text(JSONL)
    with pytest.raises(OSError, match="No space"), open_source(tmp_path / "t.jsonl"):
        Path("/dev/full").write_text("x")


cells = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\x1a"), max_size=20).map(
    lambda t: f"x{t}"
)


@given(st.lists(st.fixed_dictionaries({"question": cells, "answer": cells}), min_size=1), st.sampled_from(",;\t"))
def test_any_text_survives_csv(tmp_path_factory, rows, delimiter):
    found = read(tmp_path_factory.mktemp("csv"), "t.csv", as_csv(rows, delimiter=delimiter))
    assert [row.values for row in found] == rows


@pytest.mark.parametrize("layout", ["lines", "array"])
def test_a_large_file_is_sampled_without_being_held(tmp_path, layout):
    rows = [json.dumps({"question": f"{index} " + "x" * 2000}) for index in range(10_000)]
    path = tmp_path / "big.json"
    path.write_text("\n".join(rows) if layout == "lines" else f"[{','.join(rows)}]")
    tracemalloc.start()
    sample = sample_rows(read_rows(path), 50, seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(sample) == 50
    assert peak < path.stat().st_size / 5


def test_sampling_is_even():
    rows = [Row(line, {}) for line in range(10)]
    counts = Counter(row.line for seed in range(2000) for row in sample_rows(rows, 3, seed))
    assert all(520 < counts[line] < 680 for line in range(10))
