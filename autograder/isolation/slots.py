"""The launcher's hold on a place in which one child runs at a time."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from typing import IO, Protocol, TypeAlias

from autograder.errors import UserError

# What to write a child's order to, and what to read its messages from.
Pipes: TypeAlias = tuple[IO[bytes], IO[bytes]]


class Slot(Protocol):
    """A place in which one child runs at a time."""

    def start(self) -> tuple[Pipes, list[str] | None]:
        """A new child's pipes, and what its sandbox leaves open."""

    def end(self) -> bool:
        """Kill the child and all that it started. Returns whether the slot can take another."""

    def close(self) -> None:
        """Give the slot up. Any thread may call this, and a child that still runs is killed."""


class ReaperSlot:
    """The launcher's end of the leash to one reaper."""

    def __init__(self, control: socket.socket, settings: object) -> None:
        self._leash, theirs = socket.socketpair()
        self._gaps: list[str] | None = None
        with theirs, suppress(OSError):
            self._leash.sendall(json.dumps(settings).encode() + b"\n")
            socket.send_fds(control, [b"."], [theirs.fileno()])

    def start(self) -> tuple[Pipes, list[str] | None]:
        channel, theirs = socket.socketpair()
        with channel, theirs:
            try:
                if self._gaps is None:
                    with self._leash.makefile("rb") as stream:
                        self._gaps = json.loads(stream.readline())
                socket.send_fds(self._leash, [b"."], [theirs.fileno()])
            except (OSError, ValueError):
                raise UserError("the grader's helper process could not start") from None
            return (channel.makefile("wb"), channel.makefile("rb")), self._gaps

    def end(self) -> bool:
        with suppress(OSError):
            self._leash.sendall(b".")
            return bool(self._leash.recv(1))
        return False

    def close(self) -> None:
        with self._leash, suppress(OSError):
            self._leash.shutdown(socket.SHUT_RDWR)


class SingleUseSlot:
    """A helper that is its own child."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self._process = process

    def start(self) -> tuple[Pipes, list[str] | None]:
        assert self._process.stdin and self._process.stdout
        return (self._process.stdin, self._process.stdout), None

    def end(self) -> bool:
        self.close()
        return False

    def close(self) -> None:
        if self._process.returncode is None:
            with suppress(OSError):
                if sys.platform == "win32":
                    self._process.kill()
                else:
                    os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
