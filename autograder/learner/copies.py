"""A copy of a learner's folder, in which their code can run and change nothing of theirs."""

import os
import shutil
from collections import deque
from contextlib import suppress
from itertools import islice
from pathlib import Path

# What is beyond either of these is linked, from the deepest folders up.
MAX_BYTES = 50 * 1024 * 1024
MAX_ENTRIES = 1000
# So that `../data` and `../../data` lead where they did.
LEVELS_ABOVE = 3


def copy_folder(folder: Path, scratch: Path) -> Path:
    """Copy the folder into `scratch`, among links to what is around it. Returns the copy."""
    above = folder.parents[:LEVELS_ABOVE]
    top = above[-1] if above else folder
    copy = scratch / "files" / folder.relative_to(top)
    copy.mkdir(parents=True)
    for parent in above:
        with suppress(OSError), os.scandir(parent) as entries:
            for other in map(Path, islice(entries, MAX_ENTRIES)):
                _link(other, scratch / "files" / other.relative_to(top))
    room, entries_left = MAX_BYTES, MAX_ENTRIES
    waiting = deque([folder])
    while waiting:
        with suppress(OSError):
            for entry in sorted(waiting.popleft().iterdir()):
                target, entries_left = copy / entry.relative_to(folder), entries_left - 1
                with suppress(OSError):
                    fits = entries_left >= 0 and entry.stat().st_size <= room
                    is_plain = entry.is_file() or (entry.is_dir() and not entry.is_symlink())
                    if entry == scratch or (not (fits and is_plain) and _link(entry, target)):
                        continue
                    if entry.is_file():
                        room -= Path(shutil.copy2(entry, target)).stat().st_size
                    elif is_plain:
                        target.mkdir()
                        waiting.append(entry)
    return copy


def _link(real: Path, link: Path) -> bool:
    """Windows allows links only with a privilege."""
    try:
        link.symlink_to(real, real.is_dir())
    except OSError:
        return False
    return True
