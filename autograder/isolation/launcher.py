"""Starts the child processes in which notebooks are graded, and sees that they end.

The launcher starts one program, `helper`, which loads the grader. On Linux the helper forks a
`reaper` for each job, and that forks a child for each order. Where a process cannot be forked
safely, the helper is itself the child, and the next order gets a new one.
"""

import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Self

from autograder.errors import UserError
from autograder.isolation.sandbox.scratch import Sandbox
from autograder.isolation.slots import Pipes, ReaperSlot, SingleUseSlot, Slot

CAN_FORK = sys.platform == "linux"


class Launcher(AbstractContextManager["Launcher"]):
    """Children in a sandbox, or else with the user's own rights. Safe from several threads.

    The helper starts at once, so make this early: it loads while the caller does other work.
    """

    def __init__(self, sandbox: Sandbox | None = None) -> None:
        self._sandbox = sandbox
        self._lock = threading.Lock()
        self._closed = self._was_used = False
        self._busy: set[Slot] = set()
        self._idle: list[tuple[str, Slot]] = []
        self._helper = self._start_forking_helper() if CAN_FORK else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        if self._helper:
            process, control = self._helper
            control.close()
            if not self._was_used:
                # It has no child to wait for, and may still be loading.
                process.kill()
            process.wait()

    @contextmanager
    def child(self, chapter: str) -> Iterator[Pipes]:
        """A child that waits for its order. After the block it is dead, with all that it began."""
        slot, pipes = self._take_slot(chapter), None
        try:
            pipes, gaps = slot.start()
            if self._sandbox:
                self._sandbox.admit(gaps)
            yield pipes
        finally:
            is_sound = pipes and slot.end()
            if pipes:
                with suppress(OSError):
                    pipes[0].close()
            with self._lock:
                self._busy.remove(slot)
                if is_sound and not self._closed:
                    self._idle.append((chapter, slot))
                else:
                    slot.close()

    @contextmanager
    def threads(self, jobs: int) -> Iterator[Executor]:
        """Threads to run children from. An error in the block ends those, and waits for none."""
        with ThreadPoolExecutor(jobs) as pool:
            try:
                yield pool
            except BaseException:
                self._stop()
                raise

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder for one submission. In a sandbox, no other can see it."""
        root = self._sandbox.root if self._sandbox else None
        with tempfile.TemporaryDirectory(dir=root, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def _stop(self) -> None:
        """End the children that still run, and start no more."""
        with self._lock:
            self._closed = True
            for slot in [*self._busy, *(slot for _, slot in self._idle)]:
                slot.close()

    def _take_slot(self, chapter: str) -> Slot:
        with self._lock:
            if self._closed:
                raise UserError("grading was stopped")
            while self._idle:
                made_for, slot = self._idle.pop()
                if made_for == chapter or not self._sandbox:
                    break
                slot.close()
            else:
                slot = self._new_slot(chapter)
            self._busy.add(slot)
            self._was_used = True
            return slot

    def _new_slot(self, chapter: str) -> Slot:
        if self._helper is None:
            return SingleUseSlot(self._start_helper("once", subprocess.PIPE, subprocess.PIPE))
        if self._helper[0].poll() is not None:
            self._helper[1].close()
            self._helper = self._start_forking_helper()
        # A class has many submissions of a chapter, so there it pays to rehearse that chapter.
        hidden = self._sandbox and [str(path) for path in self._sandbox.private]
        return ReaperSlot(
            self._helper[1], {"chapter": chapter, "private": hidden} if hidden else None
        )

    def _start_forking_helper(self) -> tuple["subprocess.Popen[bytes]", socket.socket]:
        control, theirs = socket.socketpair()
        with theirs:
            return self._start_helper("fork", theirs.fileno(), subprocess.DEVNULL), control

    def _start_helper(self, mode: str, stdin: int, stdout: int) -> "subprocess.Popen[bytes]":
        sandbox = self._sandbox
        scratch = [str(sandbox.root)] if sandbox else []
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "autograder.isolation.helper", mode, *scratch],
            stdin=stdin,
            stdout=stdout,
            cwd=sandbox.root if sandbox else None,
            env=sandbox.environment if sandbox else None,
            # So that it outlives a Ctrl-C or a kill just long enough to clean up.
            start_new_session=True,
        )
