"""Judge a program against tests, in the sandbox. Start at `reward`, which has `CodeReward`.

reading a problem     `problem`, from `layouts` or `kattis`; `statements` has the rest of its row
in a worker           `judge` takes the program with `extract`, and runs `stdin_tests` or `function_tests`
is the result right?  `compare` for input/output pairs; `asserts` and `weak_spots` for tests written in Python
the commands          `files`, `batch` and `report` for `judge`
"""
