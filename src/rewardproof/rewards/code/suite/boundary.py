"""Tests and code run in two processes: what tests may use across that boundary, and what must then be shared."""

import ast
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec

from rewardproof.rewards.code.problem import BrokenProblemError
from rewardproof.rewards.code.suite.flow import Flow, Variable
from rewardproof.rewards.code.suite.source import Source, called_name, dotted
from rewardproof.sandbox.guest.wire import SOLUTION
from rewardproof.sandbox.profiles import PACKAGES

_STATELESS = frozenset("""
    __future__ bisect cmath collections copy functools heapq itertools math operator random re string typing
""".split())  # noqa: SIM905  # fmt: skip
_FILES = frozenset("""
    configparser csv filecmp fnmatch glob gzip os pathlib shutil stat tarfile tempfile zipfile
""".split())  # noqa: SIM905  # fmt: skip
_SUPPORTED = _STATELESS | _FILES | frozenset("""
    abc array ast asyncio base64 binascii builtins bz2 calendar codecs colorsys contextlib dataclasses datetime decimal
    difflib enum errno fractions graphlib hashlib hmac html io ipaddress json keyword locale lzma numbers platform
    pprint pytest queue secrets shlex signal statistics struct sys textwrap time timeit tomllib traceback types
    unicodedata unittest urllib uuid warnings xml zlib zoneinfo
""".split())  # noqa: SIM905  # fmt: skip
_NEED_ONE_PROCESS = frozenset("""
    __closure__ __code__ __dict__ __slots__ assertLogs assertNoLogs assertWarns assertWarnsRegex caplog deprecated_call
    getrefcount getsizeof recwarn setprofile settrace warns
""".split())  # noqa: SIM905  # fmt: skip
_RUN_TEXT = frozenset(("exec", "compile", "sympify", "parse_expr"))
_REACHING = frozenset("""
    __builtins__ __import__ attrgetter compile delattr eval exec getattr globals locals methodcaller open setattr sys
    np numpy pytest unittest update_wrapper vars wraps
""".split())  # noqa: SIM905  # fmt: skip
_FILE_NAMES = frozenset(("open", "tmp_path", "tmpdir", "tmp_path_factory", "load", "loadtxt", "parse"))


def is_self_contained(sources: Sequence[Source]) -> bool:
    """Whether they only compute and compare, and so can leave nothing behind in the process that runs them."""
    return all(
        not source.sets_attributes
        and all(each.package in _STATELESS or each.package == SOLUTION for each in source.imports)
        and not any(name in _REACHING or name.startswith("__") for name in source.names - {"__name__", "__future__"})
        and not any(name.lower().startswith("test") for name in source.code.co_names)
        for source in sources
    )


def require_modules(sources: Sequence[Source]) -> None:
    for source in sources:
        for each in source.imports:
            if each.package in _SUPPORTED or each.package == SOLUTION or _is_installed(each.package):
                continue
            if not _is_standard(each.package):
                if not each.is_optional:
                    raise BrokenProblemError(f"its tests import '{each.package}', which the sandbox does not have")
            elif each.bound == "*" or any(node.id == each.bound for node in source.nodes(ast.Name)):
                raise _not_across(f"use '{each.package}'")


def require_separable(sources: Sequence[Source], flow: Flow, results: set[Variable]) -> None:
    def is_theirs(node: ast.AST) -> bool:
        return bool(flow.variables(node) & results)

    for source in sources:
        parameters = {node.arg for node in source.nodes(ast.arg)}
        if found := sorted((source.names | parameters) & _NEED_ONE_PROCESS):
            raise _not_across(f"use '{found[0]}'")
        for node in source.nodes(ast.ClassDef):
            if any(map(is_theirs, node.bases)):
                raise _not_across(f"derive {node.name} from one of the solution's classes")
    coroutines = {node.name for source in sources for node in source.nodes(ast.AsyncFunctionDef)}
    for call in flow.calls:
        name = called_name(call)
        if name in _RUN_TEXT and dotted(call.func) != "re.compile" and any(map(is_theirs, call.args[:1])):
            raise _not_across(f"pass a result to {name}(), which would run it beside the expected answers")
        if name == "catch_warnings" and any(keyword.arg == "record" for keyword in call.keywords):
            raise _not_across("record warnings")
        if coroutines and is_theirs(call.func) and any(coroutines & {*flow.globals_read(each)} for each in call.args):
            raise _not_across("pass the code a coroutine")


def uses_files(sources: Sequence[Source]) -> bool:
    return any(
        not _FILE_NAMES.isdisjoint(source.names | {node.arg for node in source.nodes(ast.arg)})
        or any(each.package in _FILES for each in source.imports)
        for source in sources
    )


def patched(sources: Sequence[Source], flow: Flow) -> set[tuple[str, str]]:
    """What the tests may replace in a library, as the owner's dotted name and the attribute."""
    paths = {
        each.bound: each.path if each.bound != each.package else each.package
        for source in sources
        for each in source.imports
    }
    found = set()
    for is_text, target in _patch_targets(sources, flow):
        root, dot, rest = target.partition(".")
        owner, _, name = (target if is_text else f"{paths.get(root, '')}{dot}{rest}").rpartition(".")
        package = owner.partition(".")[0]
        if package and package != SOLUTION:
            if package not in _SUPPORTED and not _is_installed(package):
                raise _not_across(f"patch '{target}'")
            found.add((owner, name))
    return found


def _patch_targets(sources: Sequence[Source], flow: Flow) -> Iterator[tuple[bool, str]]:
    """Each with whether it is written as text, and not by the tests' own name for the module."""
    for source in sources:
        yield from ((False, dotted(node)) for node in source.nodes(ast.Attribute) if isinstance(node.ctx, ast.Store))
    for call in flow.calls:
        if called_name(call) in ("patch", "object", "setattr"):
            match call.args:
                case [ast.Constant(str(target)), *_]:
                    yield True, target
                case [owner, ast.Constant(str(name)), *_]:
                    yield False, f"{dotted(owner)}.{name}"


@cache
def _is_installed(package: str) -> bool:
    return package in PACKAGES and find_spec(package) is not None


def _is_standard(package: str) -> bool:
    return package in sys.stdlib_module_names


def _not_across(what: str) -> BrokenProblemError:
    return BrokenProblemError(f"its tests {what}, and that needs the code in their own process")
