"""Judge a program against tests, in the sandbox."""
