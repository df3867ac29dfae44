"""Closes what Landlock leaves open: other kinds of socket, and a file's mode, owner and times."""

import ctypes
import errno
import platform
import struct

from autograder.isolation.sandbox.linux import SET_SECCOMP, prctl

# Each system call's number on x86-64 and on 64-bit Arm, which lacks the oldest ones.
_REFUSED = {
    "socket": (41, 198),
    "truncate": (76, 45),
    "io_uring_setup": (425, 425),
    "add_key": (248, 217),
    "keyctl": (250, 219),
}
# These report success and do nothing, because `shutil.copy` and its like use them in good faith.
_IGNORED = {
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, None),
    "fchown": (93, 55),
    "lchown": (94, None),
    "fchownat": (260, 54),
    "utime": (132, None),
    "utimes": (235, None),
    "futimesat": (261, None),
    "utimensat": (280, 88),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
    "setxattrat": (463, 463),
    "removexattrat": (466, 466),
    "file_setattr": (469, 469),
}
# A machine's column in those tables, and the kernel's number for its architecture.
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_SOCKETPAIR, _STREAM = (53, 199), 1

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _SECOND_ARGUMENT, _THIRD_ARGUMENT = 0, 4, 24, 32
_ALLOW, _SKIP = 0x7FFF0000, 0x00050000
_REFUSE = _SKIP | errno.EPERM
_X32_CALLS = 0x40000000
_FILTER_MODE = 2


def confine() -> None:
    """Filter the system calls of this process and its children, or raise `OSError`."""
    if platform.machine() not in _MACHINES or struct.calcsize("P") != 8:
        raise OSError(f"there is no filter for {platform.machine()}")
    column, architecture = _MACHINES[platform.machine()]
    # Each step is an operation, how far to jump if true and if false, and a value.
    steps = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, architecture)]
    steps += [(_RETURN, 0, 0, _REFUSE), (_LOAD, 0, 0, _NUMBER)]
    steps += [(_IF_AT_LEAST, 0, 1, _X32_CALLS), (_RETURN, 0, 0, _REFUSE)]
    # `Path.touch` first sets a file's time to now, and makes the file only if that fails.
    steps += [(_IF_EQUAL, 0, 4, _IGNORED["utimensat"][column] or 0), (_LOAD, 0, 0, _THIRD_ARGUMENT)]
    steps += [(_IF_EQUAL, 0, 1, 0), (_RETURN, 0, 0, _REFUSE), (_RETURN, 0, 0, _SKIP)]
    for table, outcome in ((_REFUSED, _REFUSE), (_IGNORED, _SKIP)):
        for number in filter(None, (numbers[column] for numbers in table.values())):
            steps += [(_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, outcome)]
    # asyncio needs a pair of stream sockets. One of a datagram pair could be aimed elsewhere.
    steps += [(_IF_EQUAL, 0, 4, _SOCKETPAIR[column]), (_LOAD, 0, 0, _SECOND_ARGUMENT)]
    steps += [(_AND, 0, 0, 0xF), (_IF_EQUAL, 1, 0, _STREAM), (_RETURN, 0, 0, _REFUSE)]
    steps += [(_RETURN, 0, 0, _ALLOW)]
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl(SET_SECCOMP, _FILTER_MODE, struct.pack("HP", len(steps), ctypes.addressof(program)))
