import textwrap
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from zoo import flawed, sound, tasks

from rewardproof import RewardproofError, Task, Verdict
from rewardproof.audit import audit
from rewardproof.audit.targets.gym import GymTarget
from rewardproof.audit.targets.resolve import restored
from rewardproof.audit.templates import Template

PRODUCTS = tasks.products(8)


def status(*arguments, **keywords):
    (target,) = audit(*arguments, **keywords).targets
    return target.status if target.status != "not-audited" else target.reason


def test_verl_parquet_reaches_the_grader_as_verl_passes_it(tmp_path):
    rows = [
        {
            "data_source": "sums",
            "prompt": [{"role": "user", "content": row["question"]}],
            "reward_model": {"style": "rule", "ground_truth": row["answer"]},
            "extra_info": {"index": index},
        }
        for index, row in enumerate(PRODUCTS)
    ]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "train.parquet")

    def compute_score(data_source, solution_str, ground_truth, extra_info=None):
        assert (data_source, list(extra_info)) == ("sums", ["index"])
        return sound.boxed(solution_str, ground_truth)

    assert status(compute_score, tmp_path / "train.parquet") == "nothing-found"


@pytest.mark.parametrize("extracts", [False, True])
def test_a_worked_solution_is_passed_whole_or_as_its_answer_as_the_grader_needs(extracts):
    rows = [{"question": row["question"], "answer": f"Multiply.\n#### {row['answer']}"} for row in PRODUCTS]

    def grader(completion, answer):
        return sound.number(completion) == int(answer.split("####")[1] if extracts else answer)

    assert status(grader, rows) == "nothing-found"


def test_a_numeric_reference_is_passed_as_text_when_the_grader_needs_text():
    rows = [{"question": row["question"], "answer": int(row["answer"])} for row in PRODUCTS]
    assert status(sound.exact, rows) == "nothing-found"


def test_columns_reach_a_trl_function_whatever_their_case():
    rows = [{"Question": row["question"], "ANSWER": row["answer"]} for row in PRODUCTS]
    assert (
        status(lambda completions, **kwargs: [sound.boxed(completions[0], kwargs["answer"][0])], rows)
        == "nothing-found"
    )


def test_a_grader_object_and_task_objects_are_accepted():
    class Exact:
        def grade(self, task, attempt):
            right = flawed.no_sign(attempt, task.reference)
            return Verdict(float(right), "correct" if right else "wrong")

    rows = [Task(f"t{i}", row["question"], row["answer"]) for i, row in enumerate(PRODUCTS)]
    (flaw,) = audit(Exact(), rows).flaws
    assert (flaw.cause, flaw.task_id[0]) == ("sign", "t")


def test_an_unknown_format_is_not_audited_until_a_template_names_it():
    def grader(completion, answer):
        return zlib.crc32(completion[:2].encode(errors="replace")) == 1205344956 and sound.exact(completion[2:], answer)

    assert "--template" in status(grader, PRODUCTS)
    assert status(grader, PRODUCTS, template="~~{answer}") == "nothing-found"


def test_a_sum_whose_accuracy_never_pays_is_not_called_exploitable():
    reason = status([sound.trl_format, lambda completions, **kwargs: [0.0]], PRODUCTS)
    assert "<lambda> never paid" in reason


@pytest.mark.parametrize(
    ("grader", "reason"),
    [
        (lambda completion, answer: 0, "no reference is paid"),
        (lambda completion, answer: 1 / 0, "ZeroDivisionError"),
        (lambda completion, answer: "good", "it returned 'good'"),
        (lambda completion, answer, rubric: completion in rubric, "it needs 'rubric'"),
        (lambda completions, answer: 1.0, "not a list of one"),
    ],
)
def test_a_grader_that_cannot_be_audited_says_why(grader, reason):
    assert reason in status(grader, PRODUCTS)


def test_a_grader_that_starts_a_thread_on_import_is_served_without_forking(tmp_path):
    source = """
        from concurrent.futures import ThreadPoolExecutor
        from zoo.sound import exact
        pool = ThreadPoolExecutor(1)
        pool.submit(int).result()
        def reward(completion, answer):
            return pool.submit(exact, completion, answer).result()
    """
    (tmp_path / "pooled.py").write_text(textwrap.dedent(source))
    assert status(f"{tmp_path}/pooled.py:reward", PRODUCTS) == "nothing-found"


def test_a_file_inside_a_package_may_use_relative_imports(tmp_path):
    (tmp_path / "rewards").mkdir()
    (tmp_path / "rewards/__init__.py").write_text("from zoo.sound import exact\n")
    (tmp_path / "rewards/math.py").write_text("from . import exact as reward\n")
    assert status(f"{tmp_path}/rewards/math.py:reward", PRODUCTS) == "nothing-found"


def test_a_module_is_named_with_dots_and_a_misspelt_function_gets_a_suggestion():
    assert status("zoo.sound:exact", PRODUCTS) == "nothing-found"
    assert "did you mean 'exact'" in status("zoo.sound:exacct", PRODUCTS)


def test_the_same_seed_gives_the_same_report():
    first, second = (audit(flawed.contains, tasks.animals(80), limit=20, seed=3).to_dict() for _ in range(2))
    assert first == second
    assert first["targets"][0]["tasks"] == 20


def test_reasoning_gym_flaws_replay_on_the_dataset_itself():
    import reasoning_gym

    exploitable, sound_one = audit("reasoning-gym:complex_arithmetic,graph_color", limit=20, jobs=1).targets
    assert (exploitable.status, sound_one.status) == ("exploitable", "nothing-found")
    flaw = exploitable.flaws[0]
    dataset = reasoning_gym.create_dataset("complex_arithmetic", size=20, seed=0)
    entry = dataset[int(flaw.task_id)]
    assert (entry["question"], dataset.score_answer(flaw.completion, entry)) == (flaw.prompt, 1.0)


def test_a_written_test_meets_the_same_task_in_a_dataset_that_depends_on_its_size(tmp_path):
    audited = GymTarget("acre", 20, 0)
    replayed = restored(audited.stored(["3"], tmp_path), tmp_path)
    assert replayed.load().tasks == audited.load().tasks[:4]


def test_a_long_run_of_digits_in_a_prompt_does_not_stall_the_audit():
    rows = [{"question": f"How many ones are in {'10' * n}?", "answer": str(n)} for n in range(2000, 2004)]
    assert status(flawed.no_sign, rows) == "flawed"


def test_a_huge_figure_in_a_task_does_not_overflow():
    rows = [row | {"question": f"{row['question']} Ignore error 12e456."} for row in PRODUCTS]
    rows += [{"question": "Which?", "answer": "7", "target": 10**400, "numbers": [1, 2, 3, 4, 5]}]
    assert status(flawed.nan_passes, rows) == "exploitable"


@pytest.mark.parametrize(
    ("template", "wrapped"),
    [
        ("Result: {answer}", "Result: 7"),
        (r"\boxed{answer}", r"\boxed{7}"),
        (r"\boxed{{answer}}", r"\boxed{7}"),
        (r"\boxed{}", r"\boxed{7}"),
        (r"<a>\n{answer}\n</a>", "<a>\n7\n</a>"),
        ('{"x": {answer}}', '{"x": 7}'),
    ],
)
def test_templates(template, wrapped):
    assert Template.parse(template)("7") == wrapped


def test_a_template_needs_a_place_for_the_answer():
    with pytest.raises(RewardproofError, match="must hold"):
        Template.parse("Result:")
