"""All the limits on one submission's process, and which of them this kernel cannot set."""

import os
import resource
import struct
import threading
from contextlib import suppress
from multiprocessing.context import ForkContext
from multiprocessing.pool import Pool, ThreadPool
from pathlib import Path
from typing import Any

from autograder.isolation.sandbox import landlock, linux, seccomp

MAX_MEMORY = 1024 * 1024 * 1024
MAX_FILE = 64 * 1024 * 1024
MAX_OPEN_FILES = 512

_TEMPORARY = ("/tmp", "/var/tmp")
_CAPSET = {"x86_64": 126, "aarch64": 91}
_CAPABILITIES_VERSION = 0x20080522
# Root keeps only the right to read past a file's mode, without which it may not reach Python.
_READ_ANY_FILE = 1 << 2


class Confinement:
    """Worked out once in the reaper, and applied in each child."""

    def __init__(self, private: list[Path]) -> None:
        self._readable = landlock.readable(private)
        self._private = private
        self._landlock = landlock.version()
        self._seccomp = _can_filter()

    @property
    def gaps(self) -> list[str]:
        """What a submission can do here that it should not."""
        known, filtered = self._landlock, self._seccomp
        sockets = "UDP and Unix sockets" if known >= landlock.TCP_SINCE else "the network"
        cut = "empty or " * (known < landlock.TRUNCATE_SINCE)
        gaps = {
            "read and write your files, since this kernel has no Landlock": not known,
            "signal your other processes, since that needs Linux 6.12": known
            < landlock.SIGNALS_SINCE,
            f"use {sockets}, and {cut}change the mode of your files, without seccomp": not filtered,
        }
        return [gap for gap, is_open in gaps.items() if is_open]

    def is_temporary(self, path: Path) -> bool:
        """Whether this is a place in the system's temporary folder, and none of the grader's."""
        taken = [*self._private, *self._readable]
        return any(map(path.is_relative_to, _TEMPORARY)) and not any(
            map(path.is_relative_to, taken)
        )

    def apply(self, scratch: Path) -> None:
        """Confine this process, for good, to work in `scratch`."""
        os.environ["HOME"] = str(scratch)
        ThreadPool.__init__ = _start_thread_pool  # type: ignore[method-assign, assignment]
        pages = int(Path("/proc/self/statm").read_bytes().split()[0])
        limits = {
            resource.RLIMIT_AS: pages * resource.getpagesize() + MAX_MEMORY,
            resource.RLIMIT_FSIZE: MAX_FILE,
            resource.RLIMIT_NOFILE: MAX_OPEN_FILES,
            resource.RLIMIT_CORE: 0,
        }
        for kind, most in limits.items():
            # It fails where the limit is already lower.
            with suppress(ValueError):
                resource.setrlimit(kind, (most, most))
        linux.prctl(linux.SET_NO_NEW_PRIVILEGES, 1)
        if self._landlock:
            landlock.confine(self._readable, scratch)
        if self._seccomp:
            seccomp.confine()
        _drop_capabilities()


class _AmongThreads(ForkContext):
    def Lock(self) -> Any:
        return threading.Lock()


def _start_thread_pool(pool: Pool, *arguments: Any, **named: Any) -> None:
    """Its usual locks are files in /dev/shm, through which submissions could reach each other."""
    named["context"] = _AmongThreads()
    Pool.__init__(pool, *arguments, **named)


def _drop_capabilities() -> None:
    """Root could otherwise lift its limits, or load code into the kernel."""
    if os.geteuid() == 0 and (number := _CAPSET.get(os.uname().machine)):
        header = struct.pack("Ii", _CAPABILITIES_VERSION, 0)
        try:
            linux.syscall(number, header, struct.pack("6I", *[_READ_ANY_FILE] * 2, 0, 0, 0, 0))
        except PermissionError:
            # In a container, root may lack that right in the first place.
            linux.syscall(number, header, bytes(24))


def _can_filter() -> bool:
    if (child := os.fork()) == 0:
        try:
            linux.prctl(linux.SET_NO_NEW_PRIVILEGES, 1)
            seccomp.confine()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0
