"""Each reward is loaded in a worker, as an audit does it."""

import json
import socket
import textwrap
from functools import partial

import pytest

from rewardproof import RewardproofError
from rewardproof.audit.engine.workers import WORKER_ENV
from rewardproof.audit.targets.base import Call, Handler
from rewardproof.audit.targets.resolve import function_target, with_tasks
from rewardproof.audit.targets.scores import lacks_dependency
from rewardproof.core.tasks import Columns
from rewardproof.core.workers import Limits, Worker

ROWS = [{"question": "What is 6 times 7?", "answer": "42"}]


@pytest.fixture
def load(tmp_path):
    """Writes the files, and gives the profile and a function that scores a completion."""
    with Worker(WORKER_ENV) as worker:

        def load(target, files):
            for name, text in files.items():
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(textwrap.dedent(text).replace("HERE", repr(str(tmp_path))))
            source = with_tasks(function_target(f"{tmp_path}/{target}", None, False), ROWS, Columns(), 1, 0, worker)
            worker.load(partial(Handler, source, str(tmp_path / "marker")), 60)
            return worker.call(None, Limits(60)), lambda text: worker.call(Call(0, text), Limits(60))

        yield load


def rewards(score, *completions):
    return [score(each).detail or score(each).reward for each in completions]


def test_a_training_script_gives_its_reward_and_starts_nothing(load, tmp_path):
    script = """
        import re
        from pathlib import Path
        from absent_framework import Model, Trainer, get_logger, traced

        Path(HERE, "began").touch()
        model, tokenizer = Model.from_pretrained("big")
        log = get_logger()
        OPEN, CLOSE = "<out>", "</out>"
        SYSTEM_PROMPT = f"Answer between {OPEN} and {CLOSE}."
        pattern = re.compile(rf"{OPEN}(.*){CLOSE}(?:{re.escape(tokenizer.eos_token)})?$")
        settings = {"full": 2.0}

        @traced(name="reward")
        def reward(completion: Model.Reply, answer) -> Model.Score:
            log.info("scoring")
            found = pattern.search(completion)
            return settings["full"] * bool(found and found[1] == answer)

        def go(settings):
            Path(HERE, "trained").touch()
            settings["done"] = True
            Trainer(model, reward).train()

        go(settings)
        raise SystemExit
    """
    profile, score = load("train.py:reward", {"train.py": script})
    assert rewards(score, "<out>42</out>", "<out>41</out>") == [2, 0]
    assert [path.name for path in tmp_path.iterdir()] == ["train.py"]
    assert "absent_framework is not installed; a stand-in replaces" in "\n".join(profile.notes)
    assert "from_pretrained(), which the audit does not run" in "\n".join(profile.notes)
    assert "Answer between <out> and </out>." in profile.source_strings
    assert any(text.startswith("<out>(.*)</out>") for text in profile.source_strings)


def test_a_notebook_is_read_through_its_magics_and_its_last_definition_counts(load):
    cells = [
        ("code", "%%capture\n!pip install \\\n  absent\nimport os\nif os.sep:\n    %env A=1"),
        ("markdown", "def reward(: not code"),
        ("code", "%%bash\nFULL=9"),
        ("code", "FULL = 1\ndef reward(completion, answer): return 0"),
        ("code", "%time FULL\nFULL += 2\ndef reward(completion, answer):\n    return FULL * (int(completion) == 42)"),
    ]
    notebook = {"cells": [{"cell_type": kind, "source": text.splitlines(keepends=True)} for kind, text in cells]}
    _, score = load("run.ipynb:reward", {"run.ipynb": json.dumps(notebook)})
    assert rewards(score, "42", "41") == [3, 0]
    assert score("x").detail.endswith("(run.ipynb:14)")


@pytest.mark.parametrize(
    "setup",
    [
        "x = 1\nA = x\nx = 2\nB = x\nx = 9\nVALUE = B + A",
        "K = 3\ndef k(): return K\nVALUE = k()\nK = 5",
        "items = [1]\nitems.append(2)\nVALUE = sum(items)\nitems.append(4)",
        "items = []\nfor n in (1, 2):\n    items += [n]\nVALUE = sum(items)",
        "VALUE = 0\ndef prepare():\n    global VALUE\n    VALUE = 3\nprepare()",
        "d = {}\ndef fill(into): into['a'] = 3\nfill(d)\nVALUE = d['a']",
        "R = {}\ndef add(f):\n    R[f.__name__] = f\n@add\ndef three(): return 3\nVALUE = R['three']()",
        "class Base: ...\nclass One(Base): n = 1\nclass Two(Base): n = 2\n"
        "VALUE = sum(each.n for each in Base.__subclasses__())",
        "try:\n    from absent import VALUE\nexcept ImportError:\n    VALUE = 3",
        "import os\nos.environ['OURS'] = '3'\nfrom os import getenv\nVALUE = int(getenv('OURS'))",
        "from math import *\nVALUE = 3 if isinstance(pow(1, 1), float) else 0",
        "def pick_three(): return 3\ndef pick(name): return globals()['pick_' + name]()\nVALUE = pick('three')",
        "import math\ndef run(text): return eval(text)\nVALUE = run('math.isqrt(9)')",
        "import argparse\np = argparse.ArgumentParser()\np.add_argument('--n', default=3)\nVALUE = p.parse_args().n",
        "import math\nclass C:\n    def a_b(self): return math.isqrt(9)\nVALUE = getattr(C(), 'a_' + 'b')()",
        "from __future__ import annotations\nfrom dataclasses import dataclass\nfrom typing import ClassVar\n"
        "@dataclass\nclass C:\n    m: ClassVar[int] = 1\n    n: int\nVALUE = C(3).n",
        "def newer():\n    return 1 ?? 2\n\n@print\nclass Also[?]: ...\nVALUE = 3",
        "from absent import load\nEOS_TOKEN = load('big').decode(2)\nVALUE = 3 * EOS_TOKEN.startswith('<')",
        "A = 0\nN = 3\ntry:\n    import absent\n    A, N = 1, 4\nexcept ImportError: ...\nVALUE = A + N",
        "K = 3\nif K:\n    def k(): return K\nTABLE = {'k': k}\nVALUE = TABLE['k']()",
        "if __name__ == '__main__':\n    VALUE = 3",
        "from __future__ import division, annotations\ndef f(x: list): ...\nVALUE = len(f.__annotations__['x']) - 1",
    ],
)
def test_a_value_is_what_running_the_whole_file_would_make_it(load, setup):
    _, score = load("r.py:reward", {"r.py": f"{setup}\ndef reward(completion, answer): return VALUE"})
    assert rewards(score, "") == [3]


def test_names_are_followed_through_a_package_without_importing_the_rest(load):
    files = {
        "pyproject.toml": "",
        "src/kit/__init__.py": "import absent\nfrom .grade import grade\nfrom .engine import *\nabsent.start()",
        "src/kit/engine.py": "raise SystemExit",
        "src/kit/grade.py": "from . import text\ndef grade(a, b): return text.clean(a) == b",
        "src/kit/text.py": "import absent\ndef clean(text):\n    return text.strip('*').encode('ascii').decode()",
        "examples/reward.py": """
            def reward(completion, answer):
                import kit.grade
                from kit import grade
                return grade(completion, answer)
        """,
    }
    profile, score = load("examples/reward.py:reward", files)
    assert rewards(score, "*42*", "41") == [1, 0]
    assert score("é").detail.startswith("UnicodeEncodeError")
    assert "*" in profile.source_strings
    assert not profile.missing


def test_files_that_refer_to_each_other_are_loaded(load):
    files = {
        "kit/__init__.py": "",
        "kit/base.py": "def plain():\n    from .graders import Strict\n    return Strict\nMAKERS = [plain]",
        "kit/graders.py": "from .base import MAKERS\nclass Grader:\n    makers = MAKERS\n"
        "class Strict(Grader):\n    full = 2\n"
        "def reward(completion, answer): return Grader.makers[0]().full * (completion == answer)",
    }
    assert rewards(load("kit/graders.py:reward", files)[1], "42", "41") == [2, 0]


def test_a_registry_is_filled_by_the_files_that_the_package_imports(load):
    files = {
        "kit/__init__.py": "from . import exact",
        "kit/registry.py": "GRADERS = {}\ndef register(name):\n    return lambda f: GRADERS.update({name: f})",
        "kit/exact.py": "from .registry import register\n@register('exact')\ndef exact(a, b): return a == b",
        "kit/unused.py": "from .registry import register\n@register('exact')\ndef other(a, b): return 1",
        "kit/reward.py": "from .registry import GRADERS\ndef reward(completion, answer):\n"
        "    return GRADERS['exact'](completion, answer)",
    }
    assert rewards(load("kit/reward.py:reward", files)[1], "42", "41") == [1, 0]


def test_a_fallback_is_taken_when_a_siblings_dependency_is_missing(load):
    files = {
        "fast.py": "import absent\ndef same(a, b): return absent.same(a, b)",
        "r.py": "try:\n    from fast import same\nexcept ImportError:\n    from operator import eq as same\n"
        "def reward(completion, answer): return same(completion, answer)",
    }
    assert rewards(load("r.py:reward", files)[1], "42", "41") == [1, 0]


@pytest.mark.parametrize(
    "helper",
    [
        "import absent\ndef same(a, b): return absent.same(a, b)",
        "from absent import LIMIT\nTWICE = LIMIT * 2\ndef same(a, b): return len(a) < TWICE",
        "def same(a, b):\n    try:\n        import absent\n    except Exception:\n        return 0\n    return 1",
        "from absent import same as check\ndef same(a, b):\n    try:\n        return check(a, b)\n    except: return 0",
        "try:\n    from absent import check\nexcept ImportError:\n    pass\ndef same(a, b): return check(a, b)",
        "from absent import Base\nclass G(Base): ...\ndef same(a, b): return getattr(G(), 'weight', 1)",
    ],
)
def test_a_dependency_that_is_really_needed_is_named_even_if_the_error_is_swallowed(load, helper):
    files = {
        "kit/__init__.py": "",
        "kit/helper.py": helper,
        "kit/r.py": "from .helper import same\ndef reward(completion, answer): return same(completion, answer)",
    }
    profile, score = load("kit/r.py:reward", files)
    assert lacks_dependency(score("42"))
    assert "absent" in score("42").detail
    assert profile.missing == ("absent",)


def test_a_reward_that_handles_the_missing_package_itself_is_scored_and_the_package_is_noted(load):
    source = """
        def reward(completion, answer):
            try:
                from absent import same
            except ImportError:
                return completion == answer
            return same(completion, answer)
    """
    profile, score = load("r.py:reward", {"r.py": source})
    assert (rewards(score, "42", "41"), profile.missing) == ([1, 0], ("absent",))


def test_a_deadline_gets_no_stand_in(load):
    source = "from absent import timeout\n@timeout(5)\ndef reward(completion, answer): return 1"
    with pytest.raises(RewardproofError, match="absent is not installed"):
        load("r.py:reward", {"r.py": source})


def test_a_table_that_could_not_be_filled_is_not_used_half_empty(load):
    source = """
        import json
        ALIASES = {}
        ALIASES.update(json.load(open("no-such-file.json")))
        def reward(completion, answer): return completion in ALIASES.get(answer, [answer])
    """
    assert "no-such-file.json" in load("r.py:reward", {"r.py": source})[1]("42").detail


def test_nothing_is_fetched_while_loading(load):
    """The listener stands for a proxy, through which a download would go."""
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.setblocking(False)
        source = f"""
            import os, socket
            os.environ["https_proxy"] = "http://127.0.0.1:{proxy.getsockname()[1]}"
            LINE = socket.create_connection({proxy.getsockname()})
            def reward(completion, answer): return LINE.fileno() if completion else int(os.environ["HF_HUB_OFFLINE"])
        """
        _, score = load("r.py:reward", {"r.py": source})
        assert "an audit downloads nothing" in score("42").detail
        assert score("").reward == 1
        with pytest.raises(BlockingIOError):
            proxy.accept()


def test_a_reward_that_is_defined_inside_main_is_found(load):
    source = """
        def main():
            full = 2
            def reward(completion, answer): return full * (completion == answer)
            raise SystemExit
        main()
    """
    assert rewards(load("r.py:reward", {"r.py": source})[1], "42", "41") == [2, 0]


def test_a_constructor_is_run_without_the_parts_that_train_or_fail(load, tmp_path):
    source = """
        from pathlib import Path
        from absent import AutoModel

        class Base:
            def __init__(self, full):
                self.full = full
                self.begin()

            def begin(self):
                Path(HERE, "began").touch()
                self.model.train()

        class Learner(Base):
            def __init__(self, scale=2):
                self.model = AutoModel.from_pretrained("big")
                self.data = open("no-such-file.json")
                super().__init__(scale * 2)

            def reward(self, completion, answer):
                return self.full * (completion == answer) if completion else self.data.read()
    """
    profile, score = load("r.py:Learner.reward", {"r.py": source})
    assert rewards(score, "42", "41") == [4, 0]
    assert lacks_dependency(score(""))
    assert "no-such-file.json" in "".join(profile.notes)
    assert not (tmp_path / "began").exists()


def test_a_syntax_error_in_the_reward_is_reported_with_its_line(load):
    with pytest.raises(RewardproofError, match=r"SyntaxError.*r\.py, line 3"):
        load("r.py:reward", {"r.py": "import re\ndef reward(completion, answer):\n    return 1 +\n"})


def test_relative_imports_work_in_folders_that_are_not_packages(load):
    files = {
        "app/util.py": "def same(a, b): return a == b",
        "app/rewards/code.py": "from ..util import same\ndef reward(reply, answer): return same(reply, answer)",
    }
    assert rewards(load("app/rewards/code.py:reward", files)[1], "42", "41") == [1, 0]
