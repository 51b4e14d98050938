"""Load the user's own functions for a written fix, without starting the training script that may hold them."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from types import ModuleType, SimpleNamespace

from rewardproof.audit.targets.loading import load_named
from rewardproof.audit.targets.loading.statements import Script
from rewardproof.core.errors import RewardproofError
from rewardproof.core.loading import is_file, load_attributes

_MAKES_A_CONSTANT = re.compile(
    r"(?:re\.compile|.*getLogger|frozenset|set|list|dict|tuple|.*\.(?:strip|format|join|split))"
)


def import_original(location: str | os.PathLike[str], *names: str) -> SimpleNamespace:
    """These names of a file, a notebook or a module, as attributes. `Class.method` gives the class.

    A module that is already imported is used as it is, and one that only defines things is imported as usual. Of any
    other file, as in an audit, only the statements that these names need are run.
    """
    where, roots = os.fspath(location), tuple(dict.fromkeys(name.partition(".")[0] for name in names))
    path = Path(where).resolve() if is_file(where) else None
    if path and not path.is_file():
        raise RewardproofError(f"{path}: no such file; a fixed reward needs the file of the original")
    if (module := _imported(path) if path else sys.modules.get(where)) and set(roots) <= vars(module).keys():
        return SimpleNamespace(**{root: vars(module)[root] for root in roots})
    if "REWARDPROOF_AUDIT" not in os.environ and (path is None or _only_defines(path)):
        with suppress(RewardproofError):  # the file may import packages that these names do not need
            return SimpleNamespace(**dict(zip(roots, load_attributes(str(path or where), roots), strict=True)))
    return SimpleNamespace(**dict(zip(roots, load_named(str(path or where), [*roots, *names]).objects, strict=False)))


def _imported(path: Path) -> ModuleType | None:
    modules = (each for each in list(sys.modules.values()) if type(each) is ModuleType)
    named = (each for each in modules if str(vars(each).get("__file__")).endswith(path.name))
    return next((each for each in named if Path(str(each.__file__)).resolve() == path), None)


def _only_defines(path: Path) -> bool:
    if path.suffix != ".py":
        return False
    statements = [each for each in Script(path).statements if not each.is_definition and not each.is_spare]
    return all(_MAKES_A_CONSTANT.fullmatch(call) for each in statements for call in each.effects.calls)
