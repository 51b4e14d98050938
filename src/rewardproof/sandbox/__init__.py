"""Run code that a model wrote, so that it can neither cheat nor do harm.

The trust model

    judge ──descriptors──▶ fork server ──fork──▶ candidate
      ▲                                              │
      └──────────────── plain data ──────────────────┘

* The **judge** is the process that uses this package. It alone holds expected answers, compares, and reads
  the clock and the candidate's memory use, from outside. It treats all that comes back as hostile bytes.
* The **fork server** (`guest/`) is started by exec with an empty environment, so it holds nothing of the
  judge's. It only passes descriptors on, so it holds no test and no earlier submission either. Where the
  host allows it, it lives in user, mount, network and IPC namespaces with a root of its own.
* The **candidate** is one fork, used once. Before it reads any code it gets resource limits, Landlock (read
  the language's own files, write a scratch folder that is wiped afterwards) and a seccomp allow-list (no
  sockets, signals, processes, tracing, or changes to modes and limits). It has no capabilities.

Everything inside the candidate's process is the candidate's, including our code there. So nothing that it
says about itself can raise its reward: an exit status or an error message only picks between failures.

Trusted: the kernel, the compiler, the installed libraries, and the task's tests and checker. Not covered:
kernel bugs and hardware side channels. `Profile` says what a kind of program may do.

Start at `programs` for a program with a standard input, `remote` for calls of a function, `workspace` for an agent's
shell, and `stepped` for code that is timed. The last two run in namespaces of their own (`guest/workspace/`).
"""
