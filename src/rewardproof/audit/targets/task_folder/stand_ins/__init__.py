"""What takes the place of a base image: this machine's programs, and scripts for those that need a network or root.

There are two Pythons, as in a real task. The image's own has a site-packages that root can write. The one that
`uv` and `venv` give the tests is made afresh, so nothing that an agent put in the first one reaches it.
"""

import sys
from functools import cache
from importlib import resources
from pathlib import Path

from rewardproof.audit.targets.task_folder import container
from rewardproof.audit.targets.task_folder.tree import Tree, file, folder, link, program

HOME = "/opt/stand-in"
MISSED = f"{HOME}/log/missed"
"""A line for each thing that a script asked for and did not get."""
OWNERS = f"{HOME}/log/owners"
"""A line of `user:group`, a tab and a path, for each change of owner. The sandbox itself has only one user."""
PYTHON = f"python{sys.version_info.major}.{sys.version_info.minor}"

_PACKAGES = f"{HOME}/packages"
_NAMES = {
    "python.sh": ("python", "python3", "pytest", *(f"python3.{minor}" for minor in range(8, 15))),
    "install.sh": ("pip", "pip3", "apt", "apt-get", "apk", "dnf", "update-alternatives", "update-ca-certificates"),
    "download.sh": ("curl", "wget"),
    "link.sh": ("ln",),
    "uv.sh": ("uv", "uvx"),
    "accounts.sh": ("useradd", "adduser", "groupadd", "addgroup", "usermod", "chpasswd", "chown", "chgrp"),
    "become.sh": ("su", "sudo", "runuser", "gosu", "setpriv"),
}
_NOT_FOUND = f"""() {{
    echo "the command $1" >> {MISSED}
    echo "$1: command not found" >&2
    return 127
}}"""


def variables() -> dict[str, str]:
    return container.host_variables() | {
        "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        "LANG": "C.UTF-8",
        "PYTHONDONTWRITEBYTECODE": "1",
        "BASH_FUNC_command_not_found_handle%%": _NOT_FOUND,
    }


@cache
def base() -> Tree:
    tree = {path: folder() for path in ("/home", "/etc", "/var", "/var/log", "/run", "/srv", "/mnt", "/opt")}
    tree |= {path: folder(0o1777) for path in ("/tmp", "/var/tmp")}
    tree["/root"] = folder(0o700)
    tree["/etc/passwd"] = file("root:x:1000:1000::/root:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n")
    tree["/etc/group"] = file("root:x:1000:\nnogroup:x:65534:\n")
    tree |= {path: file("", 0o666) for path in (MISSED, OWNERS)}
    for script, names in _NAMES.items():
        for name in names:
            tree[f"{HOME}/bin/{name}"] = tree[f"/usr/local/bin/{name}"] = program(_text(script))
    python = container.host_python()
    if python.startswith("/usr/local/bin/"):  # that folder starts empty
        tree[python] = program(Path(python).read_bytes())
    if container.is_emptied(container.DEBIAN_PACKAGES):
        tree[f"{container.DEBIAN_PACKAGES}/stand-in.pth"] = file(f"{_PACKAGES}\n")
    return tree | _packages() | _environment(f"{HOME}/image") | _environment(f"{HOME}/fresh")


def _environment(prefix: str) -> Tree:
    python = container.host_python()
    return {
        f"{prefix}/pyvenv.cfg": file(f"home = {Path(python).parent}\ninclude-system-site-packages = false\n"),
        f"{prefix}/bin/python": link(python),
        f"{prefix}/bin/python3": link(python),
        f"{prefix}/lib/{PYTHON}/site-packages/stand-in.pth": file(f"{_PACKAGES}\n"),
    }


def _packages() -> Tree:
    """What is installed beside rewardproof, with a pip that does nothing and a pytest that knows Harbor's options."""
    tree: Tree = {}
    for place in reversed(container.host_packages()):
        installed = place.iterdir() if place.is_dir() else ()
        tree |= {f"{_PACKAGES}/{each.name}": link(str(each)) for each in installed if not _interferes(each)}
    about = f"{_PACKAGES}/stand_in-0.dist-info"
    return tree | {
        f"{_PACKAGES}/pip.py": file(""),
        f"{_PACKAGES}/stand_in_plugin.py": file(_text("plugin.py")),
        f"{about}/METADATA": file("Metadata-Version: 2.1\nName: stand-in\nVersion: 0\n"),
        f"{about}/entry_points.txt": file("[pytest11]\nstand_in = stand_in_plugin\n"),
    }


def _interferes(installed: Path) -> bool:
    """pytest reads the metadata of every package at each start, and loads the plugins that it names."""
    if installed.name.startswith("pytest"):
        return False
    entry_points = installed / "entry_points.txt"
    if entry_points.is_file():
        return "[pytest11]" in entry_points.read_text(errors="replace")
    return installed.stem in ("pip", "sitecustomize", "usercustomize")


def _text(name: str) -> str:
    return (resources.files(__name__) / name).read_text()
