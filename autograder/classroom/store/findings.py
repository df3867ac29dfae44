"""What `class grade` found in a submission, kept for `report` and for the next run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from autograder.catalogue import Chapter
from autograder.classroom.store.folder import ClassFolder
from autograder.diagnosis.report import Report
from course.support.atomic import write_atomically


@dataclass(frozen=True)
class Findings:
    """A submission's reports, at the course's own points, or why it could not be graded."""

    # Digests of the work, and of all else that decides what it earns.
    work: str
    conditions: str
    error: str = ""
    reports: list[Report] = field(default_factory=list)
    # For each exercise that has hidden checks, whether it passed them.
    hidden: dict[str, bool] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    format: Literal[1] = 1


_RESULT = TypeAdapter(Findings)


def load_findings(folder: ClassFolder, chapter: Chapter, student: str) -> Findings | None:
    """The last result. A damaged one counts as none, since grading makes it again."""
    try:
        return _RESULT.validate_json(_file(folder, chapter, student).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def store_findings(folder: ClassFolder, chapter: Chapter, student: str, result: Findings) -> None:
    """Replace the last result."""
    write_atomically(_file(folder, chapter, student), _RESULT.dump_json(result))


def _file(folder: ClassFolder, chapter: Chapter, student: str) -> Path:
    return folder.root / "private" / "results" / chapter.id / f"{student}.json"
