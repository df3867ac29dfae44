"""A folder of code, as a coding agent may touch it."""

import difflib
import os
import re
import shlex
import shutil
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

from .hook import Edit, SuiteRun, announce
from .programs import run_program

MAX_BYTES = 1_000_000
MAX_LISTED = 50
_BOM = "\ufeff"
_NOT_CODE = ("__pycache__", "node_modules")
_SECRET = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)


class Repository:
    """Reads and writes inside `root`, runs its tests by `command`, and keeps track of each change.

    `confirm` is shown each write and each run beforehand, and unless it returns True, that raises
    `PermissionError`. This is no sandbox: the tests run code, which can do all that you can.
    """

    def __init__(
        self,
        root: str | Path,
        command: Sequence[str],
        *,
        confirm: Callable[[str], bool] = lambda shown: True,
    ) -> None:
        self.root = Path(root).resolve()
        if not self.root.is_dir():
            raise NotADirectoryError(f"{root} is not a folder.")
        if isinstance(command, str) or not command:
            raise TypeError('A command is a list of words, such as ["pytest", "-q"].')
        self.command, self._confirm = list(command), confirm
        # For each file, its text before and after each unbroken series of writes. Somebody else's
        # change begins a new one, and so is in no diff. None: the file was not there.
        self._changes: dict[str, list[tuple[str | None, str]]] = {}

    def name(self, path: str) -> str:
        """A path as `files` spells it. One that is hidden or outside raises `PermissionError`."""
        file = Path(os.path.realpath(self.root / path))
        if not file.is_relative_to(self.root):
            raise PermissionError(f"{path} is outside the repository.")
        inside = file.relative_to(self.root)
        if any(part.startswith(".") for part in inside.parts):
            raise PermissionError(f"{path} is hidden, and may not be read or changed.")
        return inside.as_posix()

    def files(self) -> list[str]:
        """Every file's name, sorted, less links, hidden files, caches and virtual environments."""
        found: list[Path] = []
        for folder, inner, names in os.walk(self.root):
            inner[:] = [name for name in inner if _is_listed(Path(folder, name))]
            found += filter(_is_listed, (Path(folder, name) for name in names))
        return sorted(file.relative_to(self.root).as_posix() for file in found)

    def read(self, path: str) -> str:
        """A file's text, with `\\n` for its line ends. If it is missing, the error lists others."""
        text = self._stored(self.name(path))
        if text is None:
            names = self.files()
            more = ", and more" * (len(names) > MAX_LISTED)
            listed = ", ".join(names[:MAX_LISTED])
            raise FileNotFoundError(f"There is no file {path}. The files are: {listed}{more}.")
        return text.removeprefix(_BOM).replace(_line_end(text), "\n")

    def write(self, path: str, text: str) -> None:
        """Make this a file's whole text. It keeps its kind of line ends."""
        name = self.name(path)
        before = self._stored(name)
        after = text.replace("\n", _line_end(before or ""))
        after = _BOM * (before or "").startswith(_BOM) + after
        if after == before:
            return
        data, change = after.encode(), file_diff(name, before, after)
        self._ask(f"Change {name}:\n{change}".replace("\r\n", "\n"), "change")
        if self._stored(name) != before:
            raise PermissionError(f"{name} was changed by somebody else meanwhile. Read it again.")
        _replace(self.root / name, data)
        series = self._changes.setdefault(name, [])
        first = series.pop()[0] if series and series[-1][1] == before else before
        series.append((first, after))
        announce(Edit(name, change))

    def test(self, seconds: float) -> SuiteRun:
        """Run the tests, and stop them after so many seconds. They get none of your keys."""
        if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not seconds > 0:
            raise ValueError(f"The time limit is a number of seconds above 0, not {seconds!r}.")
        self._ask(f"Run: {shlex.join(self.command)}", "run of the tests")
        run = self._run(self.root, seconds)
        announce(run)
        return run

    def diff(self) -> str:
        """All that `write` has changed so far, as a patch. It is empty if nothing differs."""
        changes = [(name, *one) for name in sorted(self._changes) for one in self._changes[name]]
        return "".join(file_diff(*change) for change in changes)

    def _run(self, folder: Path, seconds: float) -> SuiteRun:
        settings = {name: value for name, value in os.environ.items() if not _SECRET.search(name)}
        # Python takes a cached module for fresh if its size and its second are the same.
        settings |= {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": "1", "NO_COLOR": "1"}
        settings |= {"PYTHONIOENCODING": "utf-8"}
        code, output = run_program(self.command, folder, seconds, settings)
        return SuiteRun(code, output.replace(f"{folder}{os.sep}", ""))

    def _ask(self, shown: str, what: str) -> None:
        if self._confirm(shown) is not True:
            raise PermissionError(f"The user said no to this {what}.")

    def _stored(self, name: str) -> str | None:
        file = self.root / name
        if not file.is_file():
            return None
        if file.stat().st_size > MAX_BYTES:
            raise ValueError(f"{name} is larger than {MAX_BYTES} bytes.")
        try:
            return file.read_bytes().decode()
        except UnicodeDecodeError:
            raise ValueError(f"{name} is not UTF-8 text.") from None


def is_test(name: str) -> bool:
    """Whether a file of this name is part of a Python project's tests."""
    *folders, last = PurePosixPath(name.lower()).parts or [""]
    is_named_so = re.fullmatch(r"(test_.*|.*_test|tests?|conftest)\.py", last)
    return bool(is_named_so or {"test", "tests"} & {*folders})


def _replace(file: Path, data: bytes) -> None:
    """A write that fails half way leaves the old file whole."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(data)
        if file.exists():
            shutil.copymode(file, draft)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def _is_listed(path: Path) -> bool:
    is_ours = not path.name.startswith(".") and path.name not in _NOT_CODE
    return is_ours and not path.is_symlink() and not os.path.exists(path / "pyvenv.cfg")  # noqa: PTH110


def _line_end(text: str) -> str:
    """A file with both kinds is left as it is."""
    return "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"


def file_diff(name: str, before: str | None, after: str | None) -> str:
    """As `patch` and `git apply` take it. None stands for no file."""
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text or "") for text in (before, after))
    # Without the tab, a name would end at its first space.
    name += "\t" * (" " in name)
    sides = (
        "/dev/null" if before is None else f"a/{name}",
        "/dev/null" if after is None else f"b/{name}",
    )
    lines = difflib.unified_diff(old, new, *sides)
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )
