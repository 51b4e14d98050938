"""Read a Kattis problem package."""

from pathlib import Path
from typing import Any

from rewardproof.core.errors import describe, file_error
from rewardproof.core.reading.limits import MAX_DOCUMENT_MB
from rewardproof.core.reading.text import read_file
from rewardproof.core.reading.yaml_file import read_yaml
from rewardproof.rewards.code.problem import Problem, Test, Validator, shortest_first

_GROUPS = ("sample", "secret")
_FLAG_KEYS = ("validator_flags", "output_validator_flags", "output_validator_args")


def is_package(folder: Path) -> bool:
    return (folder / "problem.yaml").is_file() or any((folder / "data" / group).is_dir() for group in _GROUPS)


def read_package(folder: Path) -> Problem:
    settings = _yaml(folder / "problem.yaml")
    if "interactive" in f"{settings.get('validation')} {settings.get('type')}":
        raise file_error(folder, None, "interactive problems cannot be judged")
    flags = _flags(settings, *(_yaml(folder / "data" / name) for name in ("testdata.yaml", "test_group.yaml")))
    limits = settings.get("limits") or {}
    if not isinstance(limits, dict):
        raise file_error(folder / "problem.yaml", None, "`limits` must be a mapping, as in {time_limit: 2}")
    seconds = limits.get("time_limit")
    if not seconds and (folder / ".timelimit").is_file():
        seconds = read_file(folder / ".timelimit").strip()
    try:
        return Problem(
            "stdin",
            shortest_first([_test(folder, path) for path in _inputs(folder)]),
            time_limit_s=_amount(seconds or Problem.time_limit_s),
            memory_mb=int(_amount(limits.get("memory") or Problem.memory_mb)),
            case_sensitive="case_sensitive" in flags,
            absolute_tolerance=_tolerance(flags, "float_absolute_tolerance"),
            relative_tolerance=_tolerance(flags, "float_relative_tolerance"),
            checker=_validator(folder, flags, required="custom" in str(settings.get("validation"))),
        )
    except (ValueError, IndexError, TypeError, OverflowError) as error:
        raise file_error(folder, None, f"a limit or tolerance is not a number ({describe(error)})") from error


def _inputs(folder: Path) -> list[Path]:
    return [path for group in _GROUPS for path in sorted((folder / "data" / group).rglob("*.in"))]


def _tolerance(flags: tuple[str, ...], own_flag: str) -> float | None:
    for flag in ("float_tolerance", own_flag):
        if flag in flags:
            return _amount(flags[flags.index(flag) + 1])
    return None


def _amount(value: Any) -> float:
    if not 0 <= float(value) < 1e9:
        raise ValueError(f"{value} is out of range")
    return float(value)


def _test(folder: Path, given: Path) -> Test:
    text, answer = (read_file(path, MAX_DOCUMENT_MB) for path in (given, given.with_suffix(".ans")))
    return Test(str(given.relative_to(folder / "data").with_suffix("")), len(text), text, answer)


def _yaml(path: Path) -> dict[str, Any]:
    settings = read_yaml(path) if path.exists() else None
    if not isinstance(settings, dict | None):
        raise file_error(path, None, "must be a mapping of settings")
    return settings or {}


def _flags(*settings: dict[str, Any]) -> tuple[str, ...]:
    flags: list[str] = []
    for given in filter(None, (each.get(key) for each in settings for key in _FLAG_KEYS)):
        flags += map(str, given) if isinstance(given, list) else str(given).split()
    return tuple(flags)


def _validator(folder: Path, flags: tuple[str, ...], required: bool) -> Validator | None:
    homes = [folder / "output_validator", *([folder / "output_validators"] if required else [])]
    files = sorted(path for home in homes for path in home.rglob("*") if path.is_file())
    sources = [path for path in files if path.suffix in (".cpp", ".cc", ".py")]
    if not files and not required:
        return None
    if len(sources) != 1:
        raise file_error(folder, None, "its output validator must be one C++ or Python file, with any headers")
    headers = {path.name: read_file(path).encode() for path in files if path.suffix in (".h", ".hpp")}
    return Validator("python" if sources[0].suffix == ".py" else "cpp", read_file(sources[0]), headers, flags)
