"""Small repositories with a fault each, and the copies in which a coding agent works on them."""

import re
import shutil
import sys
import tempfile
import tomllib
import weakref
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from course.kit.hook import SuiteRun
from course.kit.repository import Repository, is_test
from course.support.approval import may_run
from course.support.text import decoded

FOLDER = Path(__file__).with_name("repositories")
REPOS = tuple(sorted(file.stem for file in FOLDER.glob("*.toml")))
MAX_BYTES = 1_000_000
HELD_BACK_SECONDS = 10
# With no settings and no installed packages, it starts fast and behaves alike everywhere.
UNITTEST = [sys.executable, "-ESBu", "-Xutf8", "-Xno_debug_ranges"]
UNITTEST += ["-m", "unittest", "discover", "tests"]
_PYTHONS_OWN = str(Path(tempfile.__file__).parent)


class Replacement(BaseModel):
    """The one place in a file where `old` stands gets `new`."""

    model_config = ConfigDict(extra="forbid")

    path: str
    old: str
    new: str


class Orders(BaseModel):
    """A model that has been shown this `text` makes these `edits`."""

    model_config = ConfigDict(extra="forbid")

    text: str
    edits: list[Replacement]


class Bug(BaseModel):
    """A repository's file. A name in `files` that begins with `../` lies beside the repository."""

    model_config = ConfigDict(extra="forbid")

    format: Literal[1]
    report: str = Field(pattern=r"\S")
    # Words that get a seeded ending when an answer is graded.
    vary: list[str] = []
    files: dict[str, str]
    held_back: dict[str, str]
    fixes: list[Replacement]
    orders: Orders | None = None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for name in [*self.files, *self.held_back]:
            if not re.fullmatch(r"(\.\./)?(\w[\w.-]*/)*\w[\w.-]*", name):
                raise ValueError(f"{name!r} is no plain path inside the repository")
        for table, names in {"files": self.files, "held_back": self.held_back}.items():
            if not any(PurePosixPath(name).match("tests/test*.py") for name in names):
                raise ValueError(f"[{table}] has no file such as tests/test_it.py")
        if not self.fixes:
            raise ValueError("it has no [[fixes]]")
        for fix in self.fixes:
            text = self.files.get(fix.path, "")
            if not is_source(fix.path) or not fix.old.strip() or text.count(fix.old) != 1:
                raise ValueError(f"{fix.old!r} must stand once in the source file {fix.path}")
            if all(line.strip() in text for line in fix.new.split("\n")):
                raise ValueError(f"the fix of {fix.path} needs a line that the file lacks")
        return self

    @classmethod
    def read(cls, file: Path) -> Self:
        """The repository in a TOML file, or `ValueError` with what is wrong."""
        try:
            if file.stat().st_size > MAX_BYTES:
                raise ValueError(f"it is larger than {MAX_BYTES} bytes")
            return cls.model_validate(tomllib.loads(decoded(file.read_bytes())))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            said = f"{place}: {first['msg']}" if place else first["msg"].partition(", ")[2]
            raise ValueError(f"{file} is no sound repository: {said}.") from None
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{file} cannot be read: {error}.") from None

    def renamed(self, ending: str) -> Self:
        """The same, with this ending on each of the words that vary."""
        words = re.compile(rf"(?<![A-Za-z])({'|'.join(map(re.escape, self.vary))})(?![A-Za-z])")

        def changed(value: object) -> object:
            if isinstance(value, dict):
                return {changed(key): changed(item) for key, item in value.items()}
            if isinstance(value, list):
                return [changed(item) for item in value]
            return words.sub(rf"\1_{ending}", value) if isinstance(value, str) else value

        if not self.vary:
            return self
        parts = self.model_dump(exclude={"vary"})
        return self.model_validate({name: changed(part) for name, part in parts.items()})


def is_source(name: str) -> bool:
    """Whether an agent may change the file of this name."""
    return name.endswith(".py") and not is_test(name) and not name.startswith("../")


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
        now, before = (
            files_around(self.root),
            {n: text.encode() for n, text in self.bug.files.items()},
        )
        return sorted(name for name in {*now, *before} if now.get(name) != before.get(name))

    def has_passed(self) -> bool:
        """Whether the tests have been seen to pass on the files as they are now."""
        return files_around(self.root) in self._passed

    def on_disk(self, name: str) -> str:
        """A file's text as it is now, which does not count as given out."""
        return files_around(self.root).get(name, b"").decode(errors="replace")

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
        if (diff := self.diff()) not in ("", self._agreed) and not self._may_run(diff):
            raise PermissionError("The user said no to this run of the tests.")
        self._agreed = diff
        run = super()._run(folder, seconds)
        # The same code then gives the same text on every run and every computer.
        output = re.sub(r"(?m)^(Ran \d+ tests?) in [\d.]+s$", r"\1", run.output)
        return replace(run, output=output.replace(_PYTHONS_OWN, "python"))

    def _may_run(self, diff: str) -> bool:
        return may_run(diff)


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


def find_bug(name: str | Path) -> Bug:
    """One of `REPOS` by its name, or any other by its file."""
    if name in REPOS:
        return Bug.read(FOLDER / f"{name}.toml")
    if not Path(name).is_file():
        raise ValueError(f"There is no repository or file {name}. There are: {', '.join(REPOS)}.")
    return Bug.read(Path(name))


def _laid_out(root: Path, files: Mapping[str, str | bytes]) -> Path:
    root.mkdir()
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root
