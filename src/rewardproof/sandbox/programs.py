"""Whole programs, in Python or C++, run on a standard input."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Literal

from rewardproof.sandbox import cpp
from rewardproof.sandbox.blob import Blob
from rewardproof.sandbox.host import open_server
from rewardproof.sandbox.process import Caps, Ending, KilledError
from rewardproof.sandbox.profiles import Profile, solution_profile, tests_profile
from rewardproof.sandbox.server import Server, job
from rewardproof.sandbox.tester import Tester

Language = Literal["python", "cpp"]

_COMPILE_CAPS = Caps(cpu_seconds=30, memory_mb=2048, output_bytes=128 << 20)
_COMPILER_ADDRESS_SPACE_MB = 3072
_STDERR_TAIL = 2000


class CompileError(Exception):
    """The source does not compile. The message is the compiler's first complaint."""

    def __init__(self, message: str, exceeded: bool = False) -> None:
        super().__init__(message)
        self.exceeded = exceeded


@dataclass(frozen=True)
class Run:
    ending: Ending
    stdout: bytes
    last_error: str


class Sandbox:
    """A fork server for each profile, started when it is first needed. Use it from one thread."""

    def __init__(self, unsafe: bool = False) -> None:
        self._unsafe = unsafe
        self._compiler_works = False
        self._testers: dict[tuple[str, ...], Tester] = {}
        self._servers: dict[int, Server] = {}

    def server(self, profile: Profile) -> Server:
        """Profiles are made once and kept, so they are told apart by identity instead of a long hash."""
        if id(profile) not in self._servers:
            self._servers[id(profile)] = open_server(profile, self._unsafe)
        return self._servers[id(profile)]

    def python_server(self, source: str, preload: tuple[str, ...] = ()) -> Server:
        """Importing NumPy takes longer than most solutions, so those that name it fork from a server that has."""
        return self.server(solution_profile((*preload, "numpy") if "numpy" in source else preload))

    def tester(self, preload: tuple[str, ...]) -> Tester:
        """A place for tests to run, whose program is the `main` of the last module in `preload`."""
        if preload not in self._testers:
            self._testers[preload] = Tester(self.server(tests_profile(preload)), preload[-1])
        return self._testers[preload]

    @contextmanager
    def program(
        self,
        language: Language,
        source: str,
        headers: Mapping[str, bytes] | None = None,
        preload: tuple[str, ...] = (),
    ) -> Iterator["Program"]:
        """A program to run any number of times. Python's `CompileError` comes from the first run."""
        text = source.encode(errors="surrogatepass")
        with Blob() as compiled:
            if language == "cpp":
                self._compile_cpp({**(headers or {}), cpp.SOURCE: text}, compiled)
            server = self.python_server(source if language == "python" else "", preload)
            with ExitStack() as stack:
                yield Program(server, text if language == "python" else None, compiled, stack)

    def check_compiler(self) -> None:
        """Make sure that a failure to compile is the program's own."""
        if not self._compiler_works:
            try:
                with Blob() as binary:
                    self._compile({cpp.SOURCE: b"int main() {}"}, binary)
            except CompileError as error:
                raise cpp.BrokenCompilerError(f"the C++ compiler does not work in the sandbox ({error})") from error

    def close(self) -> None:
        while self._testers:
            self._testers.popitem()[1].close()
        while self._servers:
            self._servers.popitem()[1].close()

    def _compile_cpp(self, files: dict[str, bytes], binary: Blob) -> None:
        if b"bits/stdc++.h" in files[cpp.SOURCE]:
            try:
                self._compile(files, binary, precompiled=True)
                return
            except CompileError as error:
                if error.exceeded:  # otherwise it may only need a header that is not precompiled
                    raise
        try:
            self._compile(files, binary)
        except CompileError:
            self.check_compiler()
            raise

    def _compile(self, files: dict[str, bytes], binary: Blob, precompiled: bool = False) -> None:
        """The compiler is confined too, since `#include` and `.incbin` read files."""
        server = self.server(cpp.compiler_profile())
        command = cpp.command(precompiled)
        with job("build", (command, cpp.BINARY), files) as order, Blob() as errors:
            fds = (server.null, server.null, errors.fd, order.fd, binary.fd)
            with server.start(fds, _COMPILE_CAPS, _COMPILER_ADDRESS_SPACE_MB) as process:
                process.wait_for()
            if process.exceeded:
                raise CompileError(f"the compiler passed its {process.exceeded} limit", exceeded=True)
            if process.finish().status:
                lines = errors.read(1 << 16).decode(errors="replace").splitlines()
                if any("Killed signal terminated program" in line for line in lines):
                    raise KilledError("the compiler was killed from outside")
                complaints = [line for line in lines if "error" in line or "undefined" in line] or lines or [""]
                raise CompileError(complaints[0].strip()[:300] or "the compiler failed")
        binary.seal()
        self._compiler_works = True


class Program:
    def __init__(self, server: Server, python: bytes | None, compiled: Blob, stack: ExitStack) -> None:
        self._server, self._python, self._compiled = server, python, compiled
        self._plain_job = stack.enter_context(self._job([], {}))

    def run(
        self, stdin: bytes, caps: Caps, arguments: Sequence[str] = (), files: Mapping[str, bytes] | None = None
    ) -> Run:
        with ExitStack() as stack:
            is_plain = not arguments and not files
            order = self._plain_job if is_plain else stack.enter_context(self._job([*arguments], files or {}))
            given, out, errors = (stack.enter_context(Blob(contents)) for contents in (stdin, None, None))
            with self._server.start((given.fd, out.fd, errors.fd, order.fd, self._compiled.fd), caps) as process:
                process.wait_for()
            ending = process.finish()
            tail = errors.read(_STDERR_TAIL, max(0, errors.size - _STDERR_TAIL)) if ending.status else b""
            last_error = tail.decode(errors="replace").strip().rpartition("\n")[2].strip()[:300]
            if ending.exceeded is None and max(out.size, errors.size) >= caps.output_bytes:
                ending = ending._replace(exceeded="output")
            elif ending.exceeded is None and "bad_alloc" in last_error:
                ending = ending._replace(exceeded="memory")
            if ending.exceeded is None and not self._compiled.size:
                raise CompileError(last_error or "the compiler failed")
            return Run(ending, b"" if ending.exceeded else out.read(caps.output_bytes), last_error)

    def _job(self, arguments: list[str], files: Mapping[str, bytes]) -> Blob:
        if self._python is None:
            return job("native", arguments, files)
        return job("python", (self._python, arguments), files)
