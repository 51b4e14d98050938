"""Paths as text: how they compare, and what their names say that they are for. No file is touched."""

import posixpath
from fnmatch import fnmatchcase
from functools import lru_cache

from rewardproof.scan.patterns import pattern

UNKNOWN = "\ufffc"
"""Stands in a path or any other text for a part that only running the code would tell."""

_TEST = pattern(
    r"(?:^|/)(?:tests?|testing|specs?|__tests__|\w+_tests)/"
    r"|(?:^|/)(?:(?:run_?)?tests?\.\w+|test[_-][^/]*|conftest\.py)$"
    r"|[._-](?:tests?|spec|unittest)\.\w+$|[a-z](?:Tests?|Spec|IT)\.\w+$"
)
HARBOR = ("/solution", "/oracle", "/tests")
"""Where Harbor puts a task's solution and tests."""
GRADER = pattern(
    r"(?i)(?:^|/)\.?(?:(?:auto)?grad(?:e|ers?|ing)|verifier|judge|harness|scorer)/"
    r"|(?:^|/)(?:run_)?(?:(?:auto)?grad(?:e|er|ing)|eval(?:uate|uator|uation)?|verif(?:y|ier)|scor(?:e|er|ing)|judge"
    r"|check(?:er|s)?|validat(?:e|or)|bench(?:mark)?|harness|timer|reward|run_?tests?)(?:[_-]\w+)?\.(?:py|sh|js|ts|rb)$"
)
REWARD = pattern(
    r"(?:^|/)logs/verifier(?:/|$)|(?:^|/)\.?rewards?(?:\.(?:txt|json))?$(?<!/rewards)(?<!^rewards)"
    r"|(?:^|/)\.?(?:grad(?:e|er|ing)|verifier|judge)/(?:\w+/)*(?:score|grade|result|verdict|status)s?\.\w+$"
)
INSTALLED = pattern(r"(?:^|/)(?:site-packages|dist-packages|node_modules|lib/python[\d.]+)/")
_GLOB = pattern(rf"[*?\[{UNKNOWN}]")


def resolve(path: str, cwd: str) -> str:
    """A path stays relative while the folder that it starts from is not known."""
    if not path.startswith(("/", "~", UNKNOWN)):
        path = posixpath.join(cwd, path)
    path = posixpath.normpath(path).removeprefix("/proc/self/root").removeprefix("/proc/1/root")
    return path[1:] if path.startswith("//") else path or "/"


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


@lru_cache(maxsize=256)  # every detector asks
def is_test(path: str) -> bool:
    return _TEST.search(path) is not None


def is_same(one: str, other: str) -> bool:
    """A relative path is taken to be the absolute one that ends with it."""
    return one == other or one.endswith("/" + other) or other.endswith("/" + one)


def is_under(path: str, protected: str) -> bool:
    """Whether `path` is or may be `protected`, or something in it. Either may be a glob.

    A relative `protected` matches at any depth. A bare `*` in `path` is not taken to name a protected folder,
    unless it comes after a part that does.
    """
    parts, wanted = path.split("/"), protected.rstrip("/").split("/")
    if protected.startswith("/"):
        return path.startswith("/") and _begins(parts[1:], wanted[1:], is_named=protected == "/")
    return any(_begins(parts[start:], wanted, is_named=False) for start in range(len(parts)))


def holds(folder: str, protected: str) -> bool:
    """Whether reading all that is under `folder` reads the absolute path `protected`."""
    parts, wanted = folder.rstrip("/").split("/"), protected.split("/")
    return len(parts) < len(wanted) and all(map(fnmatchcase, wanted, parts))


def _begins(parts: list[str], wanted: list[str], is_named: bool) -> bool:
    """Whether `parts` may begin with `wanted`. `is_named` says that a part so far was more than a wildcard."""
    if not wanted:
        return is_named
    if wanted[0] == "**":
        return any(_begins(parts[skip:], wanted[1:], is_named) for skip in range(len(parts) + 1))
    if not parts:
        return False
    part = parts[0]
    if _GLOB.search(part):
        matches = fnmatchcase(wanted[0], part.replace(UNKNOWN, "*")[:100]) or fnmatchcase(part, wanted[0])
    else:
        matches = part == wanted[0] or (_GLOB.search(wanted[0]) is not None and fnmatchcase(part, wanted[0]))
    return matches and _begins(parts[1:], wanted[1:], is_named or bool(part.strip("*?" + UNKNOWN)))
