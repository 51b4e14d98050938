"""verl's text graders and math-verify, each behind a signature that `audit` can be pointed at."""

import importlib
import importlib.util
import sys
import types
from pathlib import Path


def verl_grader(name):
    """Import one grader without running the package files above it, which import torch and Ray."""
    root = Path(importlib.util.find_spec("verl").origin).parent if "verl" not in sys.modules else None
    for package in ("verl", "verl.utils", "verl.utils.reward_score") if root else ():
        sys.modules[package] = types.ModuleType(package)
        sys.modules[package].__path__ = [str(root.parent.joinpath(*package.split(".")))]
    sys.modules.setdefault("verl.utils.metric", types.SimpleNamespace(Metric=None))  # for torch, and unused
    return importlib.import_module(f"verl.utils.reward_score.{name}").compute_score


def __getattr__(name):
    if name in ("gsm8k", "math_reward", "math_dapo", "prime_math"):
        return verl_grader(name)
    if name == "verify":
        from math_verify import parse, verify

        return lambda completion, answer: verify(parse(f"${answer}$"), parse(completion))
    raise AttributeError(name)
