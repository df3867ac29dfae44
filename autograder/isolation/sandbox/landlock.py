"""Confines a process to the files that it needs, with Linux's Landlock."""

import os
import struct
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from autograder.catalogue import CHECKOUT, PACKAGES
from autograder.isolation.sandbox.linux import syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_MAKE_DEVICES = 1 << 6 | 1 << 11
_FOR_A_FILE = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_READ = _EXECUTE | _READ_FILE | _READ_DIR
# How many kinds of file access each version of Landlock knows. Later versions know 16 or more.
_KINDS = {1: 13, 2: 14, 3: 15, 4: 15}
TRUNCATE_SINCE, TCP_SINCE, SIGNALS_SINCE = 3, 4, 6

_SYSTEM = (
    *("/usr", "/bin", "/lib", "/lib64", "/nix/store", "/dev/urandom", "/dev/zero"),
    *("/etc/ld.so.cache", "/etc/localtime", "/etc/mime.types", "/etc/os-release", "/etc/ssl/certs"),
    *("/proc/cpuinfo", "/sys/devices/system/cpu"),
)
# In a checkout, the folder above these can hold anything: a class, or a file with a key.
_PROJECT = (*PACKAGES, "starter")


def version() -> int:
    """The version of Landlock in the running kernel, or 0 without it."""
    try:
        return syscall(_CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def readable(private: Iterable[Path]) -> list[Path]:
    """What Python and the course need to read, less the private places that lie within it."""
    imports = [Path(entry) for entry in sys.path if entry and Path(entry).resolve() != CHECKOUT]
    wanted = [*map(Path, (*_SYSTEM, sys.prefix, sys.base_prefix)), *imports]
    wanted += [CHECKOUT / name for name in _PROJECT]
    hidden = [path.resolve() for path in private]
    return sorted({path for one in wanted for path in _around(one.resolve(), hidden)})


def confine(read: Iterable[Path], write: Path) -> None:
    """From now on, allow these files alone, no TCP, and no signals to other processes."""
    known = version()
    files = (1 << _KINDS.get(known, 16)) - 1
    handled = struct.pack("QQQ", files, 3 * (known >= TCP_SINCE), 3 * (known >= SIGNALS_SINCE))
    ruleset = syscall(_CREATE_RULESET, handled, len(handled), 0)
    rules = [(path, _READ) for path in read]
    rules += [(write, ~_MAKE_DEVICES), (Path(os.devnull), _FOR_A_FILE)]
    for path, rights in rules:
        with suppress(FileNotFoundError, PermissionError):
            handle = os.open(path, os.O_PATH)
            rights &= files if path.is_dir() else files & _FOR_A_FILE
            syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, handle), 0)
            os.close(handle)
    syscall(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _around(path: Path, hidden: list[Path]) -> Iterator[Path]:
    """A rule opens all that is below it, so a folder with a private part is opened piecemeal."""
    if not any(one.is_relative_to(path) for one in hidden):
        yield path
    elif path not in hidden:
        for child in path.iterdir():
            if not child.is_symlink():
                yield from _around(child, hidden)
