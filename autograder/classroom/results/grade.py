"""One student's grade in one chapter, or the reasons why there is none."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from autograder.classroom.grading.stock_results import StockRun
from autograder.classroom.results.final import EXCUSED
from autograder.classroom.store.findings import Findings
from autograder.classroom.store.gradebook import Mark
from autograder.classroom.store.lateness import Lateness
from autograder.classroom.store.master import Scored
from autograder.classroom.store.person import Person
from autograder.classroom.store.receipt import Doubt
from autograder.classroom.store.submission import Files

Status: TypeAlias = Literal["graded", "waiting", "ungraded", "missing", "zero", "excused"]

NOTHING = "nothing was handed in"
GONE = (
    "its files are gone from submitted/. Put them back. If they were not theirs, name the student "
    "to `loopbook class accept DIR CHAPTER missing` for a 0"
)


@dataclass(frozen=True)
class Part:
    """One cell of a grade."""

    scored: Scored
    mark: Mark


@dataclass(frozen=True)
class Grade:
    """`reasons` say why there is no number. It has a `result`, or else nbgrader's `stock`."""

    person: Person
    status: Status
    reasons: list[str] = field(default_factory=list)
    # Those of the reasons that `class accept` can settle.
    doubts: dict[Doubt, str] = field(default_factory=dict)
    parts: list[Part] = field(default_factory=list)
    late: Lateness = field(default_factory=Lateness)
    comments: dict[str, str] = field(default_factory=dict)
    result: Findings | None = None
    stock: StockRun | None = None
    stamps: Files = field(default_factory=dict)
    is_resubmitted: bool = False
    # What an instructor may want to look at. A flag changes no points.
    flags: list[str] = field(default_factory=list)
    # Under whose id the work is kept, and the group for which it counts, if any.
    holder: str = ""
    group: str = ""
    # Whose folder says when and how it came, if that is not the holder's.
    sender: str = ""
    # What the class would make of it now, where a frozen chapter keeps something else.
    if_thawed: str = ""

    @property
    def reason(self) -> str:
        """All the reasons, on one line."""
        return ". Also, ".join(self.reasons)

    @property
    def earned(self) -> float:
        """The points before the penalty, of those cells that have any."""
        return round(sum(part.mark.points or 0 for part in self.parts), 6)

    @property
    def points(self) -> float | None:
        """The grade, if it is final."""
        points = round(max(0.0, self.earned - self.late.penalty), 6)
        return points if self.status in ("graded", "zero") else None

    @property
    def exported(self) -> float | str | None:
        """Its cell in a table of grades."""
        return EXCUSED if self.status == "excused" else self.points
