"""A Harbor task: instruction.md, task.toml, environment/, solution/solve.sh and tests/test.sh."""

from dataclasses import replace
from pathlib import Path

from rewardproof.audit.targets.task_folder.layouts.common import copied, recipe_in
from rewardproof.audit.targets.task_folder.layouts.settings import Settings
from rewardproof.audit.targets.task_folder.task import AgentTask, Recipe, Step, Verifier
from rewardproof.audit.targets.task_folder.tree import program, resolved
from rewardproof.core.errors import file_error
from rewardproof.core.reading.limits import MAX_SETTINGS_MB
from rewardproof.core.reading.text import read_file
from rewardproof.core.reading.toml_file import parse_toml


def is_task(folder: Path) -> bool:
    has_instruction = (folder / "instruction.md").is_file()
    return (folder / "task.toml").is_file() or (has_instruction and (folder / "tests/test.sh").is_file())


def read(folder: Path) -> AgentTask:
    settings = _settings(folder / "task.toml")
    if settings.get("steps", list):
        raise file_error(settings.path, None, "has several steps, and only tasks with one can be audited")
    agent = settings.table("agent")
    verifier = settings.table("verifier")
    tests = _step(folder, "tests", "test.sh", verifier, verifier.seconds("timeout_sec"))
    if tests is None:
        raise file_error(folder, None, "has no tests/test.sh")
    environment = _environment(folder, settings.table("environment"))
    instruction = folder / "instruction.md"
    return AgentTask(
        layout="harbor",
        instruction=read_file(instruction) if instruction.is_file() else "",
        environment=environment,
        tests=tests,
        scoring="reward-file",
        solution=_step(folder, "solution", "solve.sh", settings.table("solution"), agent.seconds("timeout_sec")),
        user=agent.get("user", str),
        verifier=_separate(folder, settings, environment),
    )


def _settings(path: Path) -> Settings:
    return Settings(path, parse_toml(read_file(path, MAX_SETTINGS_MB), path) if path.exists() else {})


def _step(folder: Path, part: str, script: str, settings: Settings, seconds: float | None) -> Step | None:
    files = copied(folder, part, f"/{part}")
    path = f"/{part}/{script}"
    if not (found := copied(folder, f"{part}/{script}", path)):
        return None
    files[path] = program(found[path].data)
    return Step(path, files, settings.variables("env"), seconds)


def _environment(folder: Path, settings: Settings) -> Recipe:
    cwd = settings.get("workdir", str)
    recipe = recipe_in(folder / "environment")
    if recipe is None:
        recipe = Recipe(base=settings.get("docker_image", str), files=copied(folder, "environment", cwd or "/app"))
    needs = {"gpus": "a GPU", "mcp_servers": "its MCP servers"}
    return replace(
        recipe,
        cwd=cwd or recipe.cwd,
        variables=recipe.variables | settings.variables("env"),
        lacks=(*recipe.lacks, *(need for key, need in needs.items() if settings.values.get(key))),
    )


def _separate(folder: Path, settings: Settings, environment: Recipe) -> Verifier | None:
    verifier = settings.table("verifier")
    mode = verifier.get("environment_mode", str) or ("separate" if "environment" in verifier.values else "shared")
    if mode not in ("shared", "separate"):
        raise file_error(settings.path, None, f"verifier.environment_mode must be shared or separate, not '{mode}'")
    if mode == "shared":
        return None
    own = verifier.table("environment")
    bundled = recipe_in(folder / "tests")
    base = own.get("docker_image", str)
    recipe = bundled or (Recipe(base=base) if base else environment)
    recipe = replace(recipe, cwd=own.get("workdir", str) or recipe.cwd)
    collect = tuple(each.get("command", str) or "true" for each in verifier.tables("collect"))
    return Verifier(recipe, _artefacts(settings), collect, has_tests=bundled is not None)


def _artefacts(settings: Settings) -> dict[str, list[str]]:
    artefacts: dict[str, list[str]] = {"/logs/artifacts": []}
    for each in settings.get("artifacts", list) or []:
        entry = Settings(settings.path, {"source": each} if isinstance(each, str) else each, "artifacts.")
        if source := entry.get("source", str):
            artefacts[resolved("/", source)] = [str(pattern) for pattern in entry.get("exclude", list) or []]
    return artefacts
