"""The first process of a workspace's PID namespace. It builds the root, keeps the shell, and passes files.

The agent cannot signal it or look into it. When it ends, the kernel ends every process in the workspace, and the
files, which are in memory, go with the last of them.

One is started for every attempt, so `typing`, which would be most of its imports, is left to the type checker.
"""

TYPE_CHECKING = False

PYTHON = "/opt/bin/python"
"""A link to the host's own."""
