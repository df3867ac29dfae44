"""Signs that the machine, and not an answer, may have decided a check."""

import errno
import os
import re
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from autograder.checking.watchdog import WALL_FACTOR

# A check takes hundredths of a second. One that took this long may have met a time-out.
SLOW_SECONDS = 0.5
_LITTLE_ROOM, _TRIAL_BYTES = 1024 * 1024, 64 * 1024
_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EROFS)
_OTHER = (errno.ENOMEM, errno.EAGAIN, errno.ENFILE)
_SHORTAGE = re.compile(
    "|".join(re.escape(os.strerror(number)) for number in (*_DISK, *_OTHER))
    + "|start new thread|disk is full|disk I/O error|No usable temporary|MemoryError"
)


class Strain:
    """A child's watch on its own pace and on its disk."""

    def __init__(self, scratch: str, time_limit: float) -> None:
        self._scratch, self._slow = scratch, min(SLOW_SECONDS, time_limit)
        # Taken now, because an answer may put its own in their place.
        self._now, self._usage = time.monotonic, shutil.disk_usage
        self._last = self._now()

    def noticed(self, is_thorough: bool) -> dict[str, object]:
        """What there is to tell since the last call. Only a write shows a full quota."""
        before, self._last = self._last, self._now()
        found: dict[str, object] = {"slow": True} if self._last - before > self._slow else {}
        try:
            if is_thorough or self._usage(self._scratch).free < _LITTLE_ROOM:
                with tempfile.TemporaryFile(dir=self._scratch) as file:
                    file.write(bytes(_TRIAL_BYTES))
        except Exception as error:
            # Any other error is the answer's doing, such as a folder that it removed.
            if isinstance(error, OSError) and error.errno in _DISK:
                found["disk"] = error.strerror
        return found


def names_a_shortage(message: dict[str, object]) -> bool:
    """Whether a child's report quotes an error by which a system says that it has run out."""
    return "report" in message and bool(_SHORTAGE.search(repr(message)))


def is_starved(pid: int, time_limit: float) -> bool:
    """Whether a process got so little of a core that its clock could run out before its time did.

    Only Linux tells how long a process has been ready to run and kept waiting.
    """
    with suppress(OSError, ValueError):
        ran, kept, _ = map(int, Path(f"/proc/{pid}/schedstat").read_bytes().split())
        return kept > (WALL_FACTOR - 2) * max(ran, time_limit * 1e9)
    return False
