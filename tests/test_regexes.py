"""Python 3.11.2, which Debian 12 ships, matches a possessive group wrongly and in silence."""

import ast
import re
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src"
WRITTEN_OUT = re.compile(r"(?<!\\)(?:\\\\)*\)(?:[*+?]|\{\d*,?\d*\})\+")

# Patterns are put together from parts, so `re`'s own parser is asked about each one that the modules compile.
PARSED = """
import importlib, pkgutil, re, sys
from re._parser import parse

def has_possessive_group(node):
    if not isinstance(node, (tuple, list, re._parser.SubPattern)):
        return False
    if len(node) == 2 and node[0] is re._parser.POSSESSIVE_REPEAT:
        return not re._compiler._simple(node[1][2])
    return any(map(has_possessive_group, node))

assert has_possessive_group(parse("x(y|(?:a|bc)*+)")) and not has_possessive_group(parse("[ab]*+(?>a|bc)"))
sys.modules.update(dict.fromkeys(["torch", "transformers", "ray", "inspect_ai", "verifiers", "scipy"]))
compiled, original = [], re._compile

def recorded(pattern, flags):
    if isinstance(pattern, str | bytes) and sys._getframe(2).f_globals.get("__name__", "").startswith("rewardproof"):
        compiled.append((pattern, int(flags)))
    return original(pattern, flags)

re._compile = recorded
import rewardproof
for module in pkgutil.walk_packages(rewardproof.__path__, "rewardproof.", onerror=lambda name: None):
    try:
        module.name.endswith("__main__") or importlib.import_module(module.name)
    except (ImportError, rewardproof.RewardproofError):
        pass
assert len(compiled) > 100
print([pattern for pattern, flags in compiled if has_possessive_group(parse(pattern, flags))])
"""


def test_no_string_holds_a_possessive_group():
    assert WRITTEN_OUT.search("(?:a|b)*+") and not WRITTEN_OUT.search(r"\)*+[a)]*+")
    found = [
        f"{file.relative_to(SOURCE)}:{node.lineno}"
        for file in SOURCE.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and WRITTEN_OUT.search(node.value)
    ]
    assert found == []


def test_no_pattern_that_a_module_compiles_holds_one():
    assert subprocess.check_output([sys.executable, "-c", PARSED], text=True) == "[]\n"
