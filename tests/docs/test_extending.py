"""Add the architecture page's examples to a copy of the package, and run the tests that it shows beside them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rewardproof

PAGE = Path(__file__).parents[2] / "docs/architecture.md"


@pytest.mark.slow
def test_each_kind_of_extension_takes_one_file_and_one_test(tmp_path):
    shutil.copytree(Path(rewardproof.__file__).parent, tmp_path / "rewardproof")
    blocks = re.findall(r"^```py\n(.*?)^```", PAGE.read_text(), re.MULTILINE | re.DOTALL)
    for source in blocks[::2]:
        name, table = re.match(r"# ([\w/.]+)(?:, in (\w+))?", source).groups()
        if table:
            before, start, rest = re.split(rf"^({table}\b.*\{{\n)", (tmp_path / name).read_text(), flags=re.MULTILINE)
            source = before + start + source + rest
        (tmp_path / name).write_text(source)
    (tmp_path / "test_added.py").write_text("\n".join(blocks[1::2]))
    env = os.environ | {"PYTHONPATH": str(tmp_path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "test_added.py"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert " 5 passed" in done.stdout, done.stdout
