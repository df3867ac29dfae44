"""Writing files without ever leaving half of one."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

# The name of a file that is being written. One stays behind if the process is killed just then.
DRAFT = re.compile(r"\.[0-9a-f]{32}\.tmp")


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write bytes, or text as UTF-8. A reader sees the old file or the new one, never a part."""
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` once the block has ended well."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft_in(path.parent) as draft:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """A free name there. No file of that name outlasts the block."""
    draft = folder / f".{uuid.uuid4().hex}.tmp"
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)
