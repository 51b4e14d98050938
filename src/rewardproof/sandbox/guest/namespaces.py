"""A root that holds only the granted paths, and no network. It hides what Landlock cannot: that a file exists."""

import os

from . import libc

SCRATCH = "/scratch"

_USER, _MOUNT, _NETWORK, _IPC, _HOSTNAME = 0x10000000, 0x20000, 0x40000000, 0x8000000, 0x4000000
_NO_SUID, _NO_DEVICES, _BIND, _RECURSIVE, _PRIVATE = 2, 4, 0x1000, 0x4000, 0x40000
_ROOT = "/proc"  # the new root is built over a folder that every host has and no grant lies under


def enter(paths: list[str], scratch_mb: int) -> None:
    user, group = os.geteuid(), os.getegid()
    libc.call("unshare", _USER | _MOUNT | _NETWORK | _IPC | _HOSTNAME)
    for name, text in {"setgroups": "deny", "uid_map": f"1000 {user} 1", "gid_map": f"1000 {group} 1"}.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    _mount("", "/", "", _RECURSIVE | _PRIVATE)
    _mount("root", _ROOT, "tmpfs", _NO_SUID)
    for path in sorted(paths):
        if os.path.exists(path) and not os.path.exists(inside := _ROOT + path):
            _make_mount_point(inside, os.path.isdir(path))
            _mount(path, inside, "", _BIND | _RECURSIVE)
    os.mkdir(_ROOT + SCRATCH)
    _mount("scratch", _ROOT + SCRATCH, "tmpfs", _NO_SUID | _NO_DEVICES, f"size={scratch_mb}m,nr_inodes=4096")
    os.chroot(_ROOT)


def _make_mount_point(path: str, is_folder: bool) -> None:
    os.makedirs(path if is_folder else os.path.dirname(path), exist_ok=True)
    if not is_folder:
        os.close(os.open(path, os.O_CREAT))


def _mount(source: str, target: str, kind: str, flags: int, options: str = "") -> None:
    libc.call("mount", *map(os.fsencode, (source, target, kind)), flags, options.encode() or None)
