"""Start pytest once, on no tests. The fork server imports this, so that no fork loads pytest's plugins anew."""

import io
import os
import unittest.mock  # noqa: F401
from contextlib import redirect_stdout

import pytest

from rewardproof.rewards.code.tester.collection import OPTIONS

os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
with redirect_stdout(io.StringIO()):
    pytest.main([*OPTIONS, "--markers", f"-c{os.devnull}"])
