import pytest

from rewardproof import RewardproofError
from rewardproof.core.tasks import Columns, load_tasks


def load(source, **columns):
    return load_tasks(source, Columns(**columns), limit=50, seed=0).tasks


@pytest.mark.parametrize(
    ("row", "reference"),
    [
        ({"question": "Q", "answer": "Add them.\n#### 18"}, "18"),
        ({"Problem": "Q", "Final Answer": "007"}, "007"),
        ({"problem": "Q", "solution": r"So $\boxed{\frac{1}{2}}$."}, r"\frac{1}{2}"),
        ({"problem": "Q", "solution": "long", "answer": 0}, "0"),
        ({"prompt": [{"role": "user", "content": "Q"}], "reward_model": {"ground_truth": 2e-7}}, "0.0000002"),
        ({"prompt": "Q", "reward_model": '{"ground_truth": {"target": ["Oslo", "Christiania"]}}'}, "Oslo"),
        ({"query": "Q", "groundTruth": [1, 2]}, "[1, 2]"),
        ({"question": "Q", "answer": " "}, None),
    ],
)
def test_the_usual_columns_are_found(row, reference):
    (task,) = load([row])
    assert (task.prompt, task.reference, task.data) == ("Q", reference, row)


def test_flags_override_the_usual_names():
    (task,) = load(
        [{"q": "Q", "answer": "no", "meta": {"key": "yes"}, "n": 4}], prompt="q", reference="meta.key", id="n"
    )
    assert (task.id, task.prompt, task.reference) == ("4", "Q", "yes")


def test_a_row_without_an_id_is_named_by_file_and_line(tmp_path):
    (tmp_path / "t.json").write_text('[{"question": "a"}, {"question": "b"},\n{"question": "c"}]')
    assert [task.id for task in load(tmp_path / "t.json")] == ["t.json:1", "t.json:1#2", "t.json:2"]


@pytest.mark.parametrize("total", ["Total,,", "Total,,18", "Total, ,18"])
def test_a_totals_row_is_left_out_with_a_warning(tmp_path, caplog, total):
    (tmp_path / "t.csv").write_text(f"id,question,answer\n1,a,b\n{total}\n")
    assert [task.id for task in load(tmp_path / "t.csv")] == ["1"]
    assert "t.csv:3: left out" in caplog.text


def test_tasks_need_no_prompt_if_none_has_one():
    assert [task.reference for task in load([{"question": "", "answer": n} for n in "12"])] == ["1", "2"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "holds no tasks"),
        ([{"x": 1}], "no prompt or reference column among 'x'"),
        ([{"question": "a", "answer": 1, "Answer": 2}], "both 'answer' and 'Answer'"),
        ([{"question": "a"}, {"answer": 1}], "tasks:2: this row has no 'question'"),
    ],
)
def test_unusable_rows_are_explained(rows, message):
    with pytest.raises(RewardproofError, match=message):
        load(rows)
