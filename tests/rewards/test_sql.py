"""`SQLReward` on a real SQLite file."""

import pickle
import sqlite3
from contextlib import closing

import pytest

from rewardproof import RewardproofError, Task
from rewardproof.integrations.trl import as_reward
from rewardproof.integrations.verl import as_compute_score
from rewardproof.rewards import SQLReward

SCRIPT = """
PRAGMA journal_mode = WAL;
CREATE TABLE city (id INTEGER PRIMARY KEY, name TEXT, land TEXT COLLATE NOCASE, people INT);
INSERT INTO city (name, land, people) VALUES ('Oslo', 'no', 700), ('Bergen', 'no', 290), ('Bodø', 'no', 50),
    ('Lund', 'se', 90), ('Umeå', 'se', 90), ('Malmö', 'se', 350);
CREATE VIEW north AS SELECT * FROM city WHERE land = 'no';
"""
LARGEST = "SELECT name FROM city WHERE people = (SELECT max(people) FROM city)"
NORTH = "SELECT name FROM city WHERE land = 'no'"
COUNT = "SELECT count(*) FROM city WHERE land = 'no'"
SORTED = "SELECT name FROM city WHERE land = 'se' ORDER BY people -- smallest first"


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    file = tmp_path_factory.mktemp("a b?#") / "towns" / "towns.sqlite"
    file.parent.mkdir()
    with closing(sqlite3.connect(file)) as database:
        database.executescript(SCRIPT)
    return file


@pytest.mark.parametrize(
    ("reference", "query", "outcome"),
    [
        (LARGEST, "select name from main.city order by people desc limit 1;", "correct"),
        (LARGEST, "SELECT 'Oslo'", "wrong"),
        (LARGEST, "SELECT 'Oslo' FROM city", "wrong"),
        (LARGEST, "SELECT name FROM city WHERE name = 'Os' || 'lo'", "wrong"),
        (LARGEST, "SELECT name FROM city", "wrong"),
        (LARGEST, "SELECT name FROM city WHERE 0", "wrong"),
        (NORTH, "SELECT name FROM north ORDER BY name", "correct"),
        (NORTH, "WITH c AS (SELECT * FROM city) SELECT name FROM c WHERE land = 'NO'", "correct"),
        (NORTH, "SELECT name FROM city WHERE name IN ('Oslo', 'Bergen', 'Bodø')", "wrong"),
        (COUNT, "SELECT sum(land = 'no') * 1.0 FROM city", "correct"),
        (COUNT, "SELECT 3 FROM city", "wrong"),
        (COUNT, "SELECT count(*) FROM (SELECT 1 FROM city LIMIT 3)", "wrong"),
        (SORTED, "SELECT name FROM city WHERE land = 'se' ORDER BY people, name DESC", "correct"),
        (SORTED, "SELECT name FROM city WHERE land = 'se' ORDER BY people DESC", "wrong"),
        (LARGEST, "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n", "resource"),
        (LARGEST, "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n", "resource"),
        (LARGEST, "SELECT name FROM city ORDER BY random() LIMIT 1", "wrong"),
        (LARGEST, "SELECT nonsense\0", "wrong"),
        (LARGEST, "It is Oslo.", "format"),
    ],
)
def test_queries(file, reference, query, outcome):
    verdict = SQLReward(database=file).grade(Task("1", "", reference), f"<solution>{query}</solution>")
    assert (verdict.outcome, verdict.reward) == (outcome, outcome == "correct")


def test_a_slow_single_step_is_stopped_too(file):
    query = "SELECT trim(printf('%.*c', 900000, 'a'), printf('%.*c', 90000, 'b') || 'a') FROM city"
    reward, task = SQLReward(database=file, max_steps=1000), Task("1", "", LARGEST)
    assert [reward.grade(task, each).outcome for each in (query, LARGEST)] == ["resource", "correct"]


def test_nothing_is_written(file):
    before = file.read_bytes()
    queries = ["WITH c AS (SELECT 1) DELETE FROM city", f"{LARGEST}; DROP TABLE city", f"VACUUM INTO '{file}2'"]
    assert [each.reward for each in SQLReward(database=file).grade_many([Task("1", "", LARGEST)] * 3, queries)] == [
        0
    ] * 3
    assert file.read_bytes() == before and list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize(
    ("template", "reply"),
    [
        (None, "Try this:\n```sql\n@\n```\nIt picks the largest."),
        (None, "<think>SELECT 1</think><answer>```sql\n@\n```</answer>"),
        ("SQL: {answer}", "Easy.\nSQL: @"),
        ("```sql\n{answer}\n```", "```sql\n@\n```"),
    ],
)
def test_where_the_query_is_found(file, template, reply):
    query = LARGEST.replace(" FROM", "\nFROM")
    assert SQLReward(database=file, template=template).grade(Task("1", "", LARGEST), reply.replace("@", query)).reward


def test_rows_name_their_database_under_trl_and_verl(file):
    reward = pickle.loads(pickle.dumps(SQLReward(database=file.parents[1])))
    assert as_reward(reward)(["", ""], [LARGEST, NORTH], db_id=["towns"] * 2, query=[LARGEST] * 2) == [1, 0]
    assert as_compute_score(SQLReward())("sql", LARGEST, LARGEST, {"db_file": str(file)})["score"] == 1


@pytest.mark.parametrize(
    ("reference", "name", "cause"),
    [
        ("SELECT name FROM city WHERE land = 'dk'", "towns", "empty"),
        ("SELECT count(*) FROM city WHERE land = 'dk'", "towns", "empty"),
        ("SELECT name FROM village", "towns", "no such table"),
        ("DROP TABLE city", "towns", "SELECT"),
        (LARGEST, "farms", "no database 'farms'"),
    ],
)
def test_an_unusable_reference_is_unscored(file, reference, name, cause):
    verdict = SQLReward(database=file.parents[1]).grade(Task("1", "", reference, {"db_id": name}), reference)
    assert verdict.outcome == "unscored" and cause in verdict.reason


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(RewardproofError, match="no file or folder"):
        SQLReward(database=tmp_path / "absent")
