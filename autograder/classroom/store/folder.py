"""A class's folder, as its `nbgrader_config.py` lays it out."""

import glob
import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from jupyter_core.paths import jupyter_config_path
from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory
from sqlalchemy.exc import DatabaseError
from traitlets.config import Config
from traitlets.config.loader import PyFileConfigLoader

from autograder.catalogue import Chapter, chapters
from autograder.classroom.store.version import version_notice
from autograder.errors import UserError
from autograder.process import path_with_scripts, swapped

CONFIG = "nbgrader_config.py"
SEED = Path("private") / "seed.txt"
HIDDEN = Path("private") / "hidden"

QUIET = logging.Logger("loopbook.nbgrader", logging.ERROR)


@dataclass(frozen=True)
class ClassFolder:
    """Where a class keeps what. `step` is one of nbgrader's folders, such as `submitted`."""

    root: Path
    config: Config
    course: CourseDirectory
    book: Gradebook

    @property
    def seed(self) -> str:
        """The seed that stock nbgrader would use, or else the one that `init` made."""
        if seed := os.environ.get("LOOPBOOK_SEED") or stored_seed(self.root):
            return seed
        raise UserError(
            f"{self.root / SEED} is missing or empty. `loopbook class init` makes a missing one."
        )

    @property
    def private_places(self) -> list[Path]:
        """Every place with something of the class's, also where the settings move it out."""
        steps = ("source", "submitted", "autograded", "feedback")
        places = [self.root, *(self.place(step, ".", ".") for step in steps)]
        database = self.book.engine.url.database
        return [*places, *([Path(database)] if database else [])]

    def place(self, step: str, student: str, chapter: str) -> Path:
        """One student's folder for one chapter."""
        name = getattr(self.course, f"{step}_directory")
        return Path(self.course.format_path(name, student, chapter))

    def source(self, chapter: Chapter) -> Path:
        """The instructor's notebook."""
        return self.place("source", ".", chapter.id) / f"{chapter.id}.ipynb"

    def students_with(self, step: str, chapter: Chapter) -> list[str]:
        """The students who have a folder for this chapter, less those that nbgrader excludes."""
        before, _, after = str(self.place(step, "\0", chapter.id)).partition("\0")
        found = glob.iglob(f"{glob.escape(before)}*{glob.escape(after)}")  # noqa: PTH207
        names = {path[len(before) : len(path) - len(after)] for path in found}
        return sorted(names - set(self.course.student_id_exclude.split(",")))


@contextmanager
def open_class(folder: Path) -> Iterator[ClassFolder]:
    """The class in a folder, with its settings in force and its gradebook open."""
    root = folder.resolve()
    if not (root / CONFIG).is_file():
        raise UserError(f"{folder} is not a class. Make one with `loopbook class init`.")
    version_notice(root)
    with _settings_in_force(root) as config:
        course = CourseDirectory(config=config, log=QUIET)
        try:
            with Gradebook(course.db_url, course.course_id) as book:
                yield ClassFolder(root, config, course, book)
        except DatabaseError as error:
            raise UserError(f"The gradebook cannot be used: {error.orig}.") from None


@contextmanager
def sole_writer(folder: ClassFolder) -> Iterator[None]:
    """Keeps a second `collect` or `grade` out. A killed process leaves no lock behind."""
    (folder.root / "private").mkdir(mode=0o700, exist_ok=True)
    try:
        lock = FileLock(folder.root / "private" / "lock").acquire(blocking=False)
    except Timeout:
        raise UserError("Another `loopbook class` command is at work here.") from None
    with lock:
        yield


def stored_seed(root: Path) -> str:
    """The seed that `init` made, or an empty text."""
    file = root / SEED
    return file.read_text(encoding="utf-8-sig").strip() if file.is_file() else ""


def find_chapter(name: str) -> Chapter:
    """The chapter with this id. Its number alone will do."""
    text = name.strip().removesuffix(".ipynb").lower()
    for chapter in chapters().values():
        if text == chapter.id or (text and text.zfill(2) == chapter.id[:2]):
            return chapter
    raise UserError(f"There is no chapter {name!r}. There are: {', '.join(chapters())}.")


def course_id(root: Path) -> str:
    """A name for the class that nbgrader's exchange accepts."""
    return re.sub(r"[^\w-]+", "_", root.name) or "loopbook"


@contextmanager
def _settings_in_force(root: Path) -> Iterator[Config]:
    """Reads the settings as nbgrader does. They may change the environment and import plugins."""
    environment, path = dict(os.environ), list(sys.path)
    try:
        # nbgrader runs `alembic` to make a gradebook, and finds it only on PATH.
        with swapped(os.environ, {"PATH": path_with_scripts(), "LOOPBOOK_SEED": ""}):
            sys.path.append(str(root))
            config = Config({"CourseDirectory": {"root": str(root)}})
            with chdir(root):
                for place in [*map(Path, jupyter_config_path()[::-1]), root]:
                    config.merge(_read_config(place / CONFIG))
            yield config
    finally:
        sys.path[:] = path
        os.environ.clear()
        os.environ.update(environment)


def _read_config(file: Path) -> Config:
    try:
        return (
            PyFileConfigLoader(str(file), log=QUIET).load_config() if file.is_file() else Config()
        )
    except Exception as error:
        raise UserError(f"{file} cannot be run: {type(error).__name__}: {error}") from None
