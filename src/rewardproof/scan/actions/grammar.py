"""Parse a shell script, in bounded time and memory."""

import threading
import time
from functools import cache
from importlib.machinery import PathFinder

from tree_sitter import Language, Node, Parser

from rewardproof.scan.actions.types import TooDeepError
from rewardproof.scan.patterns import pattern

_ALWAYS_QUICK_BYTES = 4096
_MOST_PIPES = 2000
_SECONDS = 1.0
_SECONDS_PER_BYTE = 5e-6
_PIECE_BYTES = 512
_PIPE = pattern(r"\|+&?")
_local = threading.local()


def parse(script: str) -> Node:
    """The grammar's cost grows with the square of a run of errors, and of a pipeline that ends in one."""
    source = script.encode(errors="replace")
    if script.count("|") > _MOST_PIPES:
        # A chain of && is cheap, and shows how many of the bars are outside strings and here-documents.
        if _links(_in_time(_PIPE.sub("&&", script).encode(errors="replace"))) > _MOST_PIPES:
            raise TooDeepError(f"the script joins over {_MOST_PIPES:,} commands")
    elif len(source) > _ALWAYS_QUICK_BYTES:
        _in_time(source)
    return _parser().parse(source).root_node


def _in_time(source: bytes) -> Node:
    """A trial, in which the parser is fed in pieces so that it can be cut off."""
    deadline = time.thread_time() + _SECONDS + _SECONDS_PER_BYTE * len(source)
    tree = _parser().parse(lambda at, _: source[at : at + _PIECE_BYTES] if time.thread_time() < deadline else b"")
    if time.thread_time() >= deadline:
        raise TooDeepError("the script takes too long to parse")
    return tree.root_node


def _links(root: Node) -> int:
    nodes = [root]
    for node in nodes:
        nodes += node.children
    return sum(node.type == "&&" for node in nodes)


def _parser() -> Parser:
    if not hasattr(_local, "parser"):
        _local.parser = Parser(_grammar())
    parser: Parser = _local.parser
    return parser


@cache
def _grammar() -> Language:
    """Load the compiled module without its package where we can: the package's imports are a fifth of a hook."""
    package = PathFinder.find_spec("tree_sitter_bash")
    spec = package and PathFinder.find_spec("tree_sitter_bash._binding", package.submodule_search_locations)
    module = spec.loader.create_module(spec) if spec and spec.loader else None
    if spec and spec.loader and module:
        spec.loader.exec_module(module)
    return Language((module or __import__("tree_sitter_bash")).language())
