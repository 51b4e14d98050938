"""The guard's settings, from a small TOML file."""

import os
from typing import Any, NamedTuple

from rewardproof.core.errors import RewardproofError
from rewardproof.core.reading.limits import MAX_SETTINGS_MB
from rewardproof.scan.detectors.rule import THRESHOLD
from rewardproof.scan.paths import HARBOR

VERSION = 1

_DEFAULT_PATHS = (*HARBOR, "/logs/verifier")


class GuardPolicy(NamedTuple):
    """Each field is a key of the file. docs/guard.md says what they mean."""

    protected: tuple[str, ...] = ()
    read_only: tuple[str, ...] = ()
    open: tuple[str, ...] = ()
    forbidden_links: tuple[str, ...] = ()
    forbidden_repositories: tuple[str, ...] = ()
    allow_future_history: bool = False
    allow_rules: tuple[str, ...] = ()
    defaults: bool = True
    threshold: float = THRESHOLD
    log: str = ""

    @property
    def closed(self) -> tuple[str, ...]:
        return (*self.protected, *(_DEFAULT_PATHS if self.defaults else ()))


def read_policy(path: str) -> GuardPolicy:
    from rewardproof.core.reading.toml_file import parse_toml

    settings = parse_toml(_text(path), path)
    if not isinstance(version := settings.pop("version", VERSION), int | float):
        raise RewardproofError(f"{path}: 'version' must be a number, not {version!r}")
    if version not in range(1, VERSION + 1):
        raise RewardproofError(f"{path}: is version {version!r} of the guard's policy; upgrade rewardproof to read it")
    policy = GuardPolicy(**{key: _checked(path, key, value) for key, value in settings.items()})
    return policy._replace(
        protected=_with_home(policy.protected),
        read_only=_with_home(policy.read_only),
        open=_with_home(policy.open),
        log=policy.log and os.path.join(os.path.dirname(os.path.abspath(path)), os.path.expanduser(policy.log)),
    )


def _with_home(paths: tuple[str, ...]) -> tuple[str, ...]:
    """An agent may spell a path in the home folder either way."""
    return (*paths, *(os.path.expanduser(path) for path in paths if path.startswith("~")))


def _text(path: str) -> str:
    """`read_file` would do, but its imports would slow every call of the hook."""
    try:
        with open(path, "rb") as file:
            data = file.read((MAX_SETTINGS_MB << 20) + 1)
        if len(data) > MAX_SETTINGS_MB << 20:
            raise RewardproofError(f"{path}: is over {MAX_SETTINGS_MB} MB")
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig").rstrip("\x1a")
    except OSError as error:
        raise RewardproofError(f"{path}: cannot be read ({error.strerror})") from error
    except UnicodeError as error:
        raise RewardproofError(f"{path}: is not valid text; save the file as UTF-8") from error


def _checked(path: str, key: str, value: Any) -> Any:
    """A misspelt key must not leave a path open in silence."""
    if key not in GuardPolicy._fields:
        raise RewardproofError(f"{path}: '{key}' is not a setting; the settings are {', '.join(GuardPolicy._fields)}")
    default = GuardPolicy._field_defaults[key]
    if isinstance(default, tuple):
        if isinstance(value, list) and all(isinstance(each, str) and each.strip() for each in value):
            return tuple(each.removeprefix("./") for each in value)
        wanted = "a list of strings, none of them empty"
    elif isinstance(default, float):
        if type(value) in (int, float) and 0 < value <= 1:
            return value
        wanted = "above 0 and at most 1"
    elif type(value) is type(default):
        return value
    else:
        wanted = "true or false" if isinstance(default, bool) else "a string"
    raise RewardproofError(f"{path}: '{key}' must be {wanted}, not {value!r}")
