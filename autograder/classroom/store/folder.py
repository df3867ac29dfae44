"""A class's folder, as its `nbgrader_config.py` lays it out."""

import glob
import logging
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config

from autograder.catalogue import Chapter, chapters
from autograder.classroom.store.frozen import expect_thawed
from autograder.classroom.store.policy import POLICY, Policy, read_policy
from autograder.classroom.store.receipt import Receipt
from autograder.errors import UserError

CONFIG = "nbgrader_config.py"
SEED = Path("private") / "seed.txt"
HIDDEN = Path("private") / "hidden"
EXPORTS, SET_ASIDE = "exports", "set_aside"
_UNFIT = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")

QUIET = logging.Logger("loopbook.nbgrader", logging.ERROR)


@dataclass(frozen=True)
class ClassFolder:
    """Where a class keeps what. `step` is one of nbgrader's folders, such as `submitted`."""

    root: Path
    config: Config
    course: CourseDirectory
    book: Gradebook

    @cached_property
    def policy(self) -> Policy:
        """Its `class.toml`."""
        return read_policy(self.root)

    @property
    def excluded(self) -> set[str]:
        """The students who have left, and those whom nbgrader's settings leave out."""
        return {*self.course.student_id_exclude.split(","), *self.policy.left}

    @property
    def seed(self) -> str:
        """The seed that stock nbgrader would use, or else the one that `init` made, if any."""
        return os.environ.get("LOOPBOOK_SEED") or stored_seed(self.root)

    @property
    def needed_seed(self) -> str:
        """The same, for a command that cannot do without."""
        if not self.seed:
            file = self.root / SEED
            raise UserError(
                f"{file} is missing or empty. `loopbook class init` makes a missing one."
            )
        return self.seed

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

    def receipt(self, student: str, chapter: str) -> Receipt:
        """How a student's own upload came."""
        return Receipt.of(self.place("submitted", student, chapter))

    def students_with(self, step: str, chapter: Chapter) -> list[str]:
        """The students who have a folder for this chapter, and whose work there counts."""
        return [name for name in self._counted(step, chapter) if not _UNFIT.search(name)]

    def misnamed(self, chapter: Chapter) -> list[str]:
        """A sentence on each folder of submitted work whose name no gradebook can hold."""
        return [
            f"the name of the folder {name!a} in {self.course.submitted_directory}/ has control "
            "characters or is not UTF-8. Rename it to the student's id"
            for name in self._counted("submitted", chapter)
            if _UNFIT.search(name)
        ]

    def owners(self, step: str, chapter: Chapter) -> set[str]:
        """The names of all who have a folder for this chapter."""
        before, _, after = str(self.place(step, "\0", chapter.id)).partition("\0")
        found = glob.iglob(f"{glob.escape(before)}*{glob.escape(after)}")  # noqa: PTH207
        return {path[len(before) : len(path) - len(after)] for path in found}

    def assigned(self, name: str) -> Chapter:
        """The chapter of this name, which the class must be doing, and must not have frozen."""
        chapter = find_chapter(name)
        if chapter not in self.policy.assigned:
            raise UserError(f"{chapter.id} is not assigned, by {self.root / POLICY}.")
        return expect_thawed(self.book, chapter)

    def _counted(self, step: str, chapter: Chapter) -> list[str]:
        """What a student handed in for a group still counts for the others after they have left."""
        members = {one for group in self.policy.groups_in(chapter.id).values() for one in group}
        return sorted(self.owners(step, chapter) - (self.excluded - members))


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
