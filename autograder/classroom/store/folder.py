"""A class's folder, as its `nbgrader_config.py` lays it out."""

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
from autograder.classroom.store.own_notebooks import chapters_of, names_at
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
    def chapters(self) -> dict[str, Chapter]:
        """The course's and the instructor's own, whether or not they are assigned."""
        return chapters_of(self.course)

    @cached_property
    def policy(self) -> Policy:
        """Its `class.toml`."""
        return read_policy(self.root, self.chapters)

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

    def source(self, chapter: Chapter, notebook: str = "") -> Path:
        """The instructor's notebook: the one named, or else the chapter's first."""
        return self.place("source", ".", chapter.id) / f"{notebook or chapter.notebooks[0]}.ipynb"

    def autograded(self, student: str, chapter: Chapter, notebook: str = "") -> Path:
        """A student's form of it, which Formgrader shows."""
        return self.place("autograded", student, chapter.id) / self.source(chapter, notebook).name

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
        return names_at(str(self.place(step, "\0", chapter.id)))

    def assigned(self, name: str) -> Chapter:
        """The chapter of this name, which the class must be doing, and must not have frozen."""
        chapter = find_chapter(name, self.chapters)
        if chapter not in self.policy.assigned:
            raise UserError(f"{chapter.id} is not assigned, by {self.root / POLICY}.")
        return expect_thawed(self.book, chapter)

    def _counted(self, step: str, chapter: Chapter) -> list[str]:
        """What a student handed in for a group still counts for the others after they have left."""
        members = {one for group in self.policy.groups_in(chapter.id).values() for one in group}
        return sorted(self.owners(step, chapter) - (self.excluded - members))


def policy_of(course: CourseDirectory) -> Policy:
    """The `class.toml` of a class that nbgrader has open."""
    return read_policy(Path(course.root), chapters_of(course))


def stored_seed(root: Path) -> str:
    """The seed that `init` made, or an empty text."""
    file = root / SEED
    return file.read_text(encoding="utf-8-sig").strip() if file.is_file() else ""


def find_chapter(name: str, known: dict[str, Chapter] | None = None) -> Chapter:
    """The chapter with this id, of a class's or else of the course's. Its number alone will do."""
    text, known = name.strip().removesuffix(".ipynb"), known or chapters()
    found = [one for one in known if one == text] or [
        one for one in known if one.lower() == text.lower()
    ]
    found += [one for one in known if text.isdigit() and text.zfill(2) == one[:2]]
    if not found:
        raise UserError(f"There is no chapter {name!r}. There are: {', '.join(known)}.")
    return known[found[0]]


def course_id(root: Path) -> str:
    """A name for the class that nbgrader's exchange accepts."""
    return re.sub(r"[^\w-]+", "_", root.name) or "loopbook"
