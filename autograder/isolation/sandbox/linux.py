"""The system calls that Python has no names for."""

import ctypes
import os

SET_PARENT_DEATH_SIGNAL = 1
SET_SECCOMP = 22
SET_CHILD_SUBREAPER = 36
SET_NO_NEW_PRIVILEGES = 38


def syscall(number: int, *arguments: int | bytes | None) -> int:
    """Make a system call, or raise `OSError`."""
    return _call("syscall", number, *arguments)


def prctl(option: int, *arguments: int | bytes) -> None:
    """Set a property of this process."""
    _call("prctl", option, *arguments, *[0] * (4 - len(arguments)))


def _call(function: str, *arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(one) if isinstance(one, int) else one for one in arguments]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
