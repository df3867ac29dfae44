"""The folder that an agent may read."""

import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Annotated

from course.support.text import decoded

MAX_BYTES = 1_000_000
_ORIGINAL = Path(__file__).with_name("workspace")


def read_file(path: Annotated[str, "A file's name, such as cities.txt"]) -> str:
    """Read a text file in the workspace."""
    return _read(_ORIGINAL, path)


class Workspace:
    """A temporary copy of the workspace, in which you may change or delete files."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="loopbook-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)
        for original in _ORIGINAL.iterdir():
            shutil.copyfile(original, self.path / original.name)

    def read_file(self, path: Annotated[str, "A file's name, such as cities.txt"]) -> str:
        """Read a text file in the workspace."""
        return _read(self.path, path)


def _read(folder: Path, path: str) -> str:
    folder = folder.resolve()
    try:
        file = (folder / path.strip()).resolve()
        inside = file.is_relative_to(folder)
        found = inside and file.is_file()
    except (OSError, ValueError):
        raise ValueError(f"{path[:80]!r} is not a usable file name") from None
    if not inside:
        raise PermissionError(f"{path} is outside the workspace")
    if not found:
        names = ", ".join(sorted(entry.name for entry in folder.iterdir())) or "nothing"
        raise FileNotFoundError(f"there is no file {path}. The workspace holds: {names}")
    if file.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than {MAX_BYTES} bytes")
    try:
        return "\n".join(decoded(file.read_bytes()).splitlines())
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text") from None
