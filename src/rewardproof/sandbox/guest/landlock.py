"""Which files a program may open."""

import os
import stat
import struct

from . import libc, syscalls

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_REMOVE, _MAKE_DIR, _MAKE_FILE, _REFER, _TRUNCATE = 0x30, 0x80, 0x100, 1 << 13, 1 << 14
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_RIGHTS = {
    "list": _READ_DIR,
    "read": _READ_DIR | _READ_FILE,
    "run": _READ_DIR | _READ_FILE | _EXECUTE,
    "write": _READ_DIR | _READ_FILE | _WRITE_FILE | _TRUNCATE | _REMOVE | _MAKE_DIR | _MAKE_FILE | _REFER,
}
_RIGHTS_BY_VERSION = {1: 13, 2: 14, 3: 15, 4: 15}


def version() -> int:
    return libc.call("syscall", syscalls.LANDLOCK_CREATE_RULESET, None, 0, 1)


def installer(grants: list[tuple[str, str]]) -> tuple[object, ...]:
    """Build the rules once, and return the call that puts a process under them."""
    known = version()
    files = (1 << _RIGHTS_BY_VERSION.get(known, 16)) - 1
    tcp, outsiders = 3 * (known >= 4), 3 * (known >= 6)  # seccomp stops these too
    handled = struct.pack("QQQ", files, tcp, outsiders)
    ruleset = libc.call("syscall", syscalls.LANDLOCK_CREATE_RULESET, handled, len(handled), 0)
    for path, access in grants:
        try:
            target = os.open(path, os.O_PATH)
        except OSError:
            continue  # out of this user's reach, so out of the program's
        rights = _RIGHTS[access] & files & (-1 if stat.S_ISDIR(os.fstat(target).st_mode) else _FOR_FILES)
        libc.call("syscall", syscalls.LANDLOCK_ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, target), 0)
        os.close(target)
    return libc.prepared("syscall", syscalls.LANDLOCK_RESTRICT_SELF, ruleset, 0)
