"""Read the files and the environment of a container task, in either layout."""

import os
from dataclasses import replace
from pathlib import Path

from rewardproof.audit.targets.task_folder.layouts.settings import Settings
from rewardproof.audit.targets.task_folder.task import Recipe
from rewardproof.audit.targets.task_folder.tree import Tree, read_tree
from rewardproof.core.errors import file_error
from rewardproof.core.reading.yaml_file import read_yaml

_COMPOSE_FILES = ("docker-compose.yaml", "docker-compose.yml")
_AGENT_SERVICES = ("main", "client")


def copied(task: Path, name: str, target: str) -> Tree:
    """Tasks may share files through links, but a link cannot bring in whatever else is on this machine."""
    source = task / name
    real = Path(os.path.realpath(source))  # `resolve` raises for a link that leads to itself
    if not real.is_relative_to(task.resolve().parent):
        raise file_error(source, None, "is a link that leads out of the folder of tasks")
    return read_tree(source, target)


def recipe_in(folder: Path) -> Recipe | None:
    """From a compose file or a Dockerfile, if there is one."""
    dockerfile = folder / "Dockerfile"
    recipe = Recipe(dockerfile) if dockerfile.is_file() else None
    for path in (folder / name for name in _COMPOSE_FILES):
        if path.is_file():
            return _composed(Settings(path, read_yaml(path)).table("services"), recipe or Recipe())
    return recipe


def _composed(services: Settings, recipe: Recipe) -> Recipe:
    names = list(services.values)
    if not names:
        return recipe
    own = next((name for name in names if name in _AGENT_SERVICES), names[0])
    service = services.table(own)
    folder = services.path.parent
    if "build" in service.values:
        short = service.values["build"]
        build = Settings(services.path, {"context": short}) if isinstance(short, str) else service.table("build")
        context = folder / (build.get("context", str) or ".")
        dockerfile = context / (build.get("dockerfile", str) or "Dockerfile")
        exists = os.path.isfile(dockerfile)  # noqa: PTH113, since a name that is too long is no error here
        if exists and context.resolve().is_relative_to(folder.resolve().parent):
            recipe = Recipe(dockerfile, context)
    return replace(
        recipe,
        base=service.get("image", str),
        cwd=service.get("working_dir", str),
        variables=service.variables("environment"),
        lacks=tuple(f"the service {name}" for name in names if name != own),
    )
