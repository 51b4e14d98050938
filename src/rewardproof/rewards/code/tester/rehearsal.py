"""Start pytest once, on no tests. The fork server imports this, so that no fork loads pytest's plugins anew."""

import os
import unittest.mock  # noqa: F401

import pytest

from rewardproof.rewards.code.tester.collection import OPTIONS

os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
pytest.main([*OPTIONS, "--markers", f"-c{os.devnull}"])
