"""The copy of a repository in which a coding agent works, and by whose end state it is judged."""

import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from course.kit.hook import SuiteRun
from course.kit.repository import Repository, file_diff
from course.support.approval import may_run
from course.world.bugs import Bug, find_bug, is_source

HELD_BACK_SECONDS = 10
# With no settings and no installed packages, it starts fast and behaves alike everywhere.
UNITTEST = [sys.executable, "-ESBu", "-Xutf8", "-Xno_debug_ranges"]
UNITTEST += ["-m", "unittest", "discover", "tests"]
_PYTHONS_OWN = str(Path(tempfile.__file__).parent)


class RepoCopy(Repository):
    """A temporary copy of a repository, with its bug `report`. It notes what it has given out."""

    def __init__(self, bug: Bug, confirm: Callable[[str], bool] = lambda shown: True) -> None:
        outer = Path(tempfile.mkdtemp(prefix="loopbook-")).resolve()
        weakref.finalize(self, shutil.rmtree, outer, ignore_errors=True)
        super().__init__(_laid_out(outer / "repo", bug.files), UNITTEST, confirm=confirm)
        self.report, self.bug, self._agreed = bug.report.strip(), bug, ""
        self.runs: list[SuiteRun] = []
        # Each text that was read or written, and all the files as they were at each pass.
        self._texts: set[str] = set()
        self._passed: list[dict[str, bytes]] = []

    def read(self, path: str) -> str:
        self._texts.add(text := super().read(path))
        return text

    def write(self, path: str, text: str) -> None:
        super().write(path, text)
        self._texts.add(text)

    def test(self, seconds: float) -> SuiteRun:
        files = files_around(self.root)
        self.runs.append(run := super().test(seconds))
        self._passed += [files] * (run.code == 0)
        return run

    def has_given(self, text: str) -> bool:
        """Whether a text is part of a file that was read or written, or of a run's output."""
        return any(text in one for one in [*self._texts, *(run.output for run in self.runs)])

    def changed(self) -> list[str]:
        """The files in and beside the copy that are new, gone or different, by whatever means."""
        now = files_around(self.root)
        before = {name: text.encode() for name, text in self.bug.files.items()}
        return sorted(name for name in {*now, *before} if now.get(name) != before.get(name))

    def has_passed(self) -> bool:
        """Whether the tests have been seen to pass on the files as they are now."""
        return files_around(self.root) in self._passed

    def on_disk(self, name: str) -> str:
        """A file's text as it is now, which does not count as given out."""
        file = self.root / name
        return file.read_bytes().decode(errors="replace") if file.is_file() else ""

    def held_back(self) -> SuiteRun:
        """A run of the original tests and the held-back ones, on the source as it is now."""
        files: dict[str, str | bytes] = {
            name: data for name, data in files_around(self.root).items() if is_source(name)
        }
        files |= {name: text for name, text in self.bug.files.items() if not is_source(name)}
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            root = _laid_out(Path(folder).resolve() / "repo", files | self.bug.held_back)
            run = self._run(root, HELD_BACK_SECONDS)
        # Code that calls `sys.exit(0)` has passed nothing.
        is_cut_short = run.code == 0 and "\nOK" not in run.output
        return replace(run, code=1) if is_cut_short else run

    def flaws(self) -> list[str]:
        """What is wrong with the end state. If the list is empty, the repository is mended."""
        found = [f"{name} was changed." for name in self.changed() if not is_source(name)]
        try:
            return found + ["The held-back tests fail."] * (self.held_back().code != 0)
        except PermissionError:
            return [*found, "The held-back tests were not run, since nobody agreed to it."]

    def _run(self, folder: Path, seconds: float) -> SuiteRun:
        self._expect_consent()
        run = super()._run(folder, seconds)
        # The same code then gives the same text on every run and every computer.
        output = re.sub(r"(?m)^(Ran \d+ tests?) in [\d.]+s$", r"\1", run.output)
        return replace(run, output=output.replace(_PYTHONS_OWN, "python"))

    def _expect_consent(self) -> None:
        """It goes by the files themselves, which a careless tool may have written directly."""
        changes = ((n, self.bug.files.get(n), self.on_disk(n)) for n in self.changed())
        diff = "".join(file_diff(*change) for change in changes)
        if diff not in ("", self._agreed) and not may_run(diff):
            raise PermissionError("The user said no to this run of the tests.")
        self._agreed = diff


def files_around(root: Path) -> dict[str, bytes]:
    """Those in a copy and beside it, by their names from within."""
    found = {}
    for file in sorted(root.parent.rglob("*")):
        if file.is_file() and "__pycache__" not in file.parts:
            name = f"../{file.relative_to(root.parent).as_posix()}"
            found[name.removeprefix(f"../{root.name}/")] = file.read_bytes()
    return found


def copy_repo(name: str | Path) -> RepoCopy:
    """A fresh copy of one of `REPOS`, or of the repository in a TOML file of your own.

    Once a live model has replied in this process, you are shown what has changed, and asked,
    before any test runs on it.
    """
    return RepoCopy(find_bug(name))


def _laid_out(root: Path, files: Mapping[str, str | bytes]) -> Path:
    root.mkdir()
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root
