"""Read a Kattis problem package."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from rewardproof.core.errors import describe, file_error
from rewardproof.rewards.code.problem import Problem, Test, Validator, shortest_first


def is_package(folder: Path) -> bool:
    return (folder / "problem.yaml").is_file() or any(
        (folder / "data" / part).is_dir() for part in ("sample", "secret")
    )


def read_package(folder: Path) -> Problem:
    settings = _yaml(folder / "problem.yaml")
    if "interactive" in f"{settings.get('validation')} {settings.get('type')}":
        raise file_error(folder, None, "interactive problems cannot be judged")
    flags = _flags(settings, *(_yaml(folder / "data" / name) for name in ("testdata.yaml", "test_group.yaml")))
    limits = settings.get("limits") or {}
    seconds = limits.get("time_limit")
    with suppress(OSError):
        seconds = seconds or (folder / ".timelimit").read_text()

    def tolerance(kind: str) -> float | None:
        names = [name for name in ("float_tolerance", f"float_{kind}_tolerance") if name in flags]
        return float(flags[flags.index(names[0]) + 1]) if names else None

    try:
        return Problem(
            "stdin",
            shortest_first([_test(folder, path) for path in _inputs(folder)]),
            time_limit_s=float(seconds or Problem.time_limit_s),
            memory_mb=int(limits.get("memory", Problem.memory_mb)),
            case_sensitive="case_sensitive" in flags,
            absolute_tolerance=tolerance("absolute"),
            relative_tolerance=tolerance("relative"),
            checker=_validator(folder, flags, required="custom" in str(settings.get("validation"))),
        )
    except (ValueError, IndexError) as error:
        raise file_error(folder, None, f"a limit or tolerance is not a number ({describe(error)})") from error


def _inputs(folder: Path) -> list[Path]:
    return [path for part in ("sample", "secret") for path in sorted((folder / "data" / part).rglob("*.in"))]


def _test(folder: Path, given: Path) -> Test:
    try:
        text, answer = (
            path.read_bytes().decode(errors="surrogateescape") for path in (given, given.with_suffix(".ans"))
        )
    except OSError as error:
        raise file_error(Path(error.filename), None, f"cannot be read ({error.strerror})") from error
    return Test(str(given.relative_to(folder / "data").with_suffix("")), len(text), text, answer)


def _yaml(path: Path) -> dict[str, Any]:
    try:
        settings = yaml.safe_load(path.read_bytes()) if path.is_file() else None
    except yaml.YAMLError as error:
        line = getattr(getattr(error, "problem_mark", None), "line", None)
        raise file_error(path, None if line is None else line + 1, "not valid YAML") from error
    return settings if isinstance(settings, dict) else {}


def _flags(*settings: dict[str, Any]) -> tuple[str, ...]:
    names = ("validator_flags", "output_validator_flags", "output_validator_args")
    given = [each[name] for each in settings for name in names if each.get(name)]
    return tuple(
        word for value in given for word in (map(str, value) if isinstance(value, list) else str(value).split())
    )


def _validator(folder: Path, flags: tuple[str, ...], required: bool) -> Validator | None:
    homes = [folder / "output_validator", *([folder / "output_validators"] if required else [])]
    files = sorted(path for home in homes for path in home.rglob("*") if path.is_file())
    sources = [path for path in files if path.suffix in (".cpp", ".cc", ".py")]
    if not files and not required:
        return None
    if len(sources) != 1:
        raise file_error(folder, None, "its output validator must be one C++ or Python file, with any headers")
    headers = {path.name: path.read_bytes() for path in files if path.suffix in (".h", ".hpp")}
    return Validator(
        "python" if sources[0].suffix == ".py" else "cpp", sources[0].read_text(errors="replace"), headers, flags
    )
