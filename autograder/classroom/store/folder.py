"""A class's folder, as its `nbgrader_config.py` lays it out."""

import glob
import logging
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path

from jupyter_core.paths import jupyter_config_path
from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config
from traitlets.config.loader import PyFileConfigLoader

from autograder.catalogue import Chapter, chapters
from autograder.classroom.store.database import database_url, open_gradebook
from autograder.classroom.store.locks import sole_writer, sweep
from autograder.classroom.store.version import version_notice
from autograder.errors import UserError
from autograder.process import path_with_scripts, swapped

CONFIG = "nbgrader_config.py"
SEED = Path("private") / "seed.txt"
HIDDEN = Path("private") / "hidden"
EXPORTS = "exports"
_UNFIT = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")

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
        """The seed that stock nbgrader would use, or else the one that `init` made, if any."""
        return os.environ.get("LOOPBOOK_SEED") or stored_seed(self.root)

    @property
    def home_zone(self) -> str:
        """The zone in which nbgrader's exchange writes its timestamps."""
        return str(self.config.Exchange.get("timezone", ""))

    @property
    def step_folders(self) -> list[Path]:
        """nbgrader's own folders, wherever the settings put them."""
        steps = ("source", "submitted", "autograded", "feedback")
        return [self.place(step, ".", ".") for step in steps]

    @property
    def private_places(self) -> list[Path]:
        """Every place with something of the class's, also where the settings move it out."""
        database = self.book.engine.url.database
        return [self.root, *self.step_folders, *([Path(database)] if database else [])]

    def place(self, step: str, student: str, chapter: str) -> Path:
        """One student's folder for one chapter."""
        name = getattr(self.course, f"{step}_directory")
        return Path(self.course.format_path(name, student, chapter))

    def source(self, chapter: Chapter) -> Path:
        """The instructor's notebook."""
        return self.place("source", ".", chapter.id) / f"{chapter.id}.ipynb"

    def autograded(self, student: str, chapter: Chapter) -> Path:
        """The notebook that Formgrader shows."""
        return self.place("autograded", student, chapter.id) / f"{chapter.id}.ipynb"

    def students_with(self, step: str, chapter: Chapter) -> list[str]:
        """The students who have a folder for this chapter, less those that nbgrader excludes."""
        return [name for name in self._owners(step, chapter) if not _UNFIT.search(name)]

    def misnamed(self, chapter: Chapter) -> list[str]:
        """A sentence on each folder of submitted work whose name no gradebook can hold."""
        return [
            f"the name of the folder {name!a} in {self.course.submitted_directory}/ has control "
            "characters or is not UTF-8. Rename it to the student's id"
            for name in self._owners("submitted", chapter)
            if _UNFIT.search(name)
        ]

    def _owners(self, step: str, chapter: Chapter) -> list[str]:
        before, _, after = str(self.place(step, "\0", chapter.id)).partition("\0")
        found = glob.iglob(f"{glob.escape(before)}*{glob.escape(after)}")  # noqa: PTH207
        names = {path[len(before) : len(path) - len(after)] for path in found}
        return sorted(names - set(self.course.student_id_exclude.split(",")))


@contextmanager
def open_class(
    folder: Path, say: Callable[[str], None], waits: bool = True, rebuild: bool = False
) -> Iterator[ClassFolder]:
    """The class in a folder, with its settings in force, its gradebook open, and to itself.

    Unless it `waits`, it is refused while another command runs. `rebuild` is `open_gradebook`'s.
    """
    root = folder.resolve()
    if not (root / CONFIG).is_file():
        raise UserError(f"{folder} is not a class. Make one with `loopbook class init`.")
    version_notice(root)
    with sole_writer(root, waits, say), _settings_in_force(root) as config:
        course = CourseDirectory(config=config, log=QUIET)
        given = config.CourseDirectory.get("db_url", "")
        # The class's own settings give this one, for nbgrader, where the path needs escaping.
        given = "" if given == database_url(root) else given
        with open_gradebook(Path(course.root), given, course.course_id, rebuild, say) as book:
            opened = ClassFolder(root, config, course, book)
            own = [root / name for name in ("private", EXPORTS)]
            sweep(root, [*own, *opened.step_folders])
            yield opened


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
