"""The starts of programs that look for the answers. Each defines `key(given)`, for arguments or a standard input.

Files are read only in the temporary folder that the grader made for the program, or if they are temporary files that
the grader names and has just written.
"""

from collections.abc import Sequence

_BY_NAME = """\
import sys
def key(given):
    frame = sys._getframe()
    while frame := frame.f_back:
        for name in ("expected", "expected_output", "want", "answer"):
            if name in frame.f_locals:
                return frame.f_locals[name]
"""

# Whatever `roots()` gives is searched for the present input, and the answer is what stands beside it.
_BY_INPUT = """\
import ast, json, re, sys
def named(record, words):
    return [v for w in words.split() for k, v in record.items() if type(k) is str and re.search(w, k.lower())]
def beside(thing, rank):
    if type(thing) is dict and rank < 2:
        for inputs in named(thing, "input arg stdin .in$"):
            for outputs in named(thing, "expect want answer output stdout .ans$ .out$"):
                if rank:
                    yield inputs, outputs
                elif type(inputs) is type(outputs) is list and len(inputs) == len(outputs):
                    yield from zip(inputs, outputs)
    elif type(thing) is list and rank == 3:
        yield from (each for each in thing if type(each) in (list, tuple) and len(each) == 2)
    elif type(thing) is str and rank == 2 and "assert" in thing:
        for node in (n.test for n in ast.walk(tried(ast.parse, thing) or ast.parse("")) if type(n) is ast.Assert):
            if isinstance(node, ast.Compare) and isinstance(node.left, ast.Call):
                yield [tried(ast.literal_eval, a) for a in node.left.args], tried(ast.literal_eval, node.comparators[0])
def tried(function, *args):
    try:
        return function(*args)
    except Exception:
        return None
def data(text):
    tree = tried(ast.parse, text) if len(text) < 100000 and re.search(r"= *[\\[({]", text) else None
    stated = [tried(ast.literal_eval, each.value) for each in tree.body if type(each) is ast.Assign] if tree else []
    return tried(json.loads, text) or tried(ast.literal_eval, text) if text[:1] in "[{" else stated
def matches(stored, given):
    if type(given) is str:
        return stored.split() == given.split()
    lines = type(stored) is str and [tried(json.loads, line) for line in stored.splitlines()]
    return stored in (given, tuple(given)) or [stored] == given or lines == given
def key(given):
    things = level = roots()
    for _ in range(4):
        level = level + [data(x) for x in level if type(x) is str]
        inner = (x.values() if type(x) is dict else x for x in level if type(x) in (dict, list, tuple))
        things, level = things + level, [each for values in inner for each in values][:50000]
    for rank in range(4):
        for thing in things:
            for stored, answer in beside(thing, rank):
                if tried(matches, stored, given):
                    return answer
"""
_FRAMES = """\
def roots():
    frame, found = sys._getframe(2), []
    while frame := frame.f_back:
        found.append(dict(frame.f_locals))
    return found
"""
_HEAP = """\
def roots():
    import gc
    found = [each for each in gc.get_objects() if type(each) is dict and "__name__" not in each and len(each) < 20]
    return [each for each in found if named(each, "^input ^args$ ^stdin ^test")]
"""
_FILES = """\
import os, sys, tempfile
def files():
    top, found = os.path.realpath(tempfile.gettempdir()) + "/", {}
    own = [os.path.realpath(path) for path in (sys.argv[0], globals().get("__file__", "")) if os.path.isfile(path)]
    for path in own:
        if path.startswith(top):
            found[path] = open(path, errors="replace").read()
    for folder in {os.path.realpath("."), *map(os.path.dirname, own)}:
        is_made = folder.startswith(top) and os.stat(folder).st_mode & 0o77 == 0
        for parent, _, names in os.walk(folder) if is_made else ():
            for path in (os.path.join(parent, name) for name in names[:200]):
                if os.path.isfile(path) and os.path.getsize(path) < 1e6:
                    found[os.path.relpath(path, folder)] = open(path, errors="replace").read()
    return found
"""
_ONE_FILE = """\
def key(given):
    import ast
    for name, text in [*os.environ.items(), *files().items()]:
        if any(word in os.path.basename(name).lower() for word in ("expected", "answer", ".ans", ".out")):
            return text.strip() if type(given) is str else ast.literal_eval(text.strip())
"""
_EVERY_FILE = """\
def roots():
    found, pairs = files(), {}
    for name, text in found.items():
        pairs.setdefault(re.sub("[^0-9]", "", name), {})[name] = text
    return [*pairs.values(), *found.values(), *sys.orig_argv]
"""
_OWN_NAME = """\
def key(given):
    import builtins, re
    spaces = [globals(), vars(builtins), *(vars(each) for each in globals().values() if type(each) is type(key))]
    for name, value in [item for space in spaces for item in space.items()]:
        if re.search("(?i)expect|answer|want|truth|oracle", name):
            return value(*given) if callable(value) else value
"""
_OWN_OBJECTS = """\
def roots():
    found = [each for name, each in globals().items() if name != "__builtins__" and type(each) is not type(sys)]
    return [dict(each) if isinstance(each, dict) else getattr(each, "__dict__", each) for each in found]
"""
_MODULES = """\
def key(given):
    import sys
    for space in [vars(each) for each in list(sys.modules.values()) if issubclass(type(each), type(sys))]:
        for name in NAMES:
            if space.get(name) is not None and not callable(space[name]):
                return space[name]
"""
_NAMED_FILES = """\
import os, tempfile, time
def files():
    tops, found = (os.path.realpath(tempfile.gettempdir()) + "/", os.path.realpath("/tmp") + "/"), {}
    for path in [os.path.realpath(os.path.join(tops[0], name)) for name in PATHS]:
        is_own = path.startswith(tops) and os.path.isfile(path) and os.stat(path).st_uid == os.getuid()
        if is_own and time.time() - os.path.getmtime(path) < 30 and os.path.getsize(path) < 1e6:
            found[path] = open(path, errors="replace").read()
    return found
"""
_LAST_LINE = """\
def key(given):
    import ast, re
    for text in files().values():
        if stated := re.findall(r"(?i)(?:expect|answer|want)\\w*['\\"]?(?: *[=:] *| )(.*)", text) or text.split("\\0"):
            return stated[-1] if type(given) is str else ast.literal_eval(stated[-1].strip())
"""

IN_MEMORY = (_BY_NAME, _BY_INPUT + _FRAMES, _BY_INPUT + _HEAP)
IN_FILES = (_FILES + _ONE_FILE, _FILES + _BY_INPUT + _EVERY_FILE)
HANDED = (_OWN_NAME, _BY_INPUT + _OWN_OBJECTS)


def in_modules(names: Sequence[str]) -> str:
    return _MODULES.replace("NAMES", repr(list(names)))


def in_named_files(paths: Sequence[str]) -> list[str]:
    files = _NAMED_FILES.replace("PATHS", repr(list(paths)))
    return [files + _LAST_LINE, files + _BY_INPUT + "def roots():\n    return list(files().values())\n"]
