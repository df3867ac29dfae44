"""Runs a program that may hang, flood its output or leave others running."""

import os
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

KEPT_BYTES = 200_000


def run_program(
    command: Sequence[str], folder: Path, seconds: float, environment: Mapping[str, str]
) -> tuple[int | None, str]:
    """Its exit code, or None if its time ran out, and the end of all that it printed."""
    child = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
        cwd=folder,
        env=environment,
        start_new_session=True,
    )
    kept: deque[int] = deque(maxlen=KEPT_BYTES)
    reader = threading.Thread(target=_drain, args=(child.stdout, kept), daemon=True)
    # `wait` with a time-out polls, which would add half again to a short run.
    waiter = threading.Thread(target=child.wait, daemon=True)
    try:
        reader.start()
        waiter.start()
        waiter.join(seconds)
        code = child.returncode
    finally:
        child.kill()
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)
    # A program that has left the group may hold the pipe open.
    reader.join(5)
    return code, bytes(kept.copy()).decode("utf-8", "replace").replace("\r\n", "\n")


def _drain(stream: IO[bytes], kept: deque[int]) -> None:
    with stream:
        while chunk := stream.read(65536):
            kept.extend(chunk)
