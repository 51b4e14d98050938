"""Empty the scratch folder, whatever a program left in it."""

import os


def wipe() -> None:
    """The folder is the working directory. Nested folders are moved up to it, so depth costs no stack."""
    moved = 0
    while entries := list(os.scandir()):
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                os.unlink(entry.name)
                continue
            os.chmod(entry.name, 0o700)
            for inner in list(os.scandir(entry.name)):
                if not inner.is_dir(follow_symlinks=False):
                    os.unlink(inner.path)
                    continue
                os.chmod(inner.path, 0o700)
                while os.path.lexists(name := f"{moved}"):
                    moved += 1
                os.rename(inner.path, name)
            os.rmdir(entry.name)
    os.utime(".", (0, 0))  # so that any later change shows, and the time itself carries no message
