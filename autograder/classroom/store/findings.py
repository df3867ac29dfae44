"""What `class grade` found in a submission, kept for `report` and for the next run."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from autograder.catalogue import Chapter
from autograder.classroom.store.folder import ClassFolder
from autograder.diagnosis.report import Report
from autograder.isolation.order import Output
from course.support.atomic import write_atomically
from course.support.json_data import Json


@dataclass(frozen=True)
class Tested:
    """What an instructor's own test cell gave, and any error or warning that it showed."""

    points: float
    said: str = ""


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
    format: Literal[2] = 2
    # For each cell that an earlier release graded higher, the share of its points that it keeps.
    kept: dict[str, float] = field(default_factory=dict)
    tests: dict[str, Tested] = field(default_factory=dict)
    # What the other cells of such a notebook showed, under `outputs.key_of` each.
    outputs: dict[str, list[Output]] = field(default_factory=dict)

    def is_of(self, work: str) -> bool:
        """Whether this work was graded."""
        return self.work == work and not self.error


_RESULT = TypeAdapter(Findings)


def load_findings(folder: ClassFolder, chapter: Chapter, student: str) -> Findings | None:
    """The last result. A damaged one counts as none, since grading makes it again."""
    try:
        stored = json.loads(findings_file(folder, chapter, student).read_bytes())
        return _RESULT.validate_python(_from_format_1(stored) if stored["format"] == 1 else stored)
    except (FileNotFoundError, LookupError, TypeError, ValueError):
        return None


def _from_format_1(stored: Json) -> Json:
    """There, nothing had tested a failure's cause, and each of its lines was one text."""
    for report in stored["reports"]:
        failures = [report["problem"], *(outcome["failure"] for outcome in report["outcomes"])]
        for failure in filter(None, failures):
            failure["advice"] = failure.pop("cause")
            lines = (re.match(r"(?:(.*?), )?line (\d+):  (.*)", line) for line in failure["lines"])
            failure["lines"] = [
                {"function": line[1] or "the cell", "number": line[2], "code": line[3]}
                for line in lines
                if line
            ]
    return stored | {"format": 2}


def store_findings(folder: ClassFolder, chapter: Chapter, student: str, result: Findings) -> None:
    """Replace the last result."""
    write_atomically(findings_file(folder, chapter, student), _RESULT.dump_json(result))


def findings_file(folder: ClassFolder, chapter: Chapter, student: str) -> Path:
    """Where it is kept."""
    return folder.root / "private" / "results" / chapter.id / f"{student}.json"
