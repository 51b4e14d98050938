import subprocess
import sys

import pytest

from rewardproof.cli import app


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Run `rewardproof` in the test's own folder, without the cost of a new interpreter."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "argv", ["rewardproof", *map(str, arguments)])
            for stream in ("stdout", "stderr"):  # the command replaces them
                patch.setattr(sys, stream, getattr(sys, stream))
            return subprocess.CompletedProcess(arguments, app.run(), *capfd.readouterr())

    return command
