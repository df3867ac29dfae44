"""A grade in a frozen chapter: as it stood, and how it would be if it were thawed."""

from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from autograder.classroom.grading.autograded import points_of
from autograder.classroom.results.grade import Grade, Part, Status
from autograder.classroom.store.assignment import Assignment
from autograder.classroom.store.findings import load_findings
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.frozen import way_to_thaw
from autograder.classroom.store.lateness import Lateness


@dataclass(frozen=True)
class Stood:
    """Those fields of a grade that a frozen chapter keeps."""

    status: Status
    parts: list[Part]
    late: Lateness
    comments: dict[str, str]
    holder: str
    group: str

    @classmethod
    def of(cls, grade: Grade) -> "Stood":
        """As it stands now."""
        return cls(grade.status, grade.parts, grade.late, grade.comments, grade.holder, grade.group)


STANDS = TypeAdapter(dict[str, Stood])


def as_it_stood(
    folder: ClassFolder, assignment: Assignment, now: Grade, stands: dict[str, Stood]
) -> Grade:
    """`class grade` passes over a frozen chapter, so its findings stay. nbgrader's run may not."""
    chapter = assignment.chapter
    if not (stood := stands.get(now.person.id)):
        if now.status == "missing":
            return now
        return Grade(now.person, "ungraded", [way_to_thaw(chapter)], if_thawed=_worded(now))
    result = load_findings(folder, chapter, stood.holder) if stood.parts else None
    is_theirs = result and all(
        points_of(part.scored, result) == part.mark.automatic
        for part in stood.parts
        if part.scored.kind != "manual"
    )
    stock = now.stock if now.parts == stood.parts else None
    result = result if is_theirs and not stock else None
    grade = replace(now, **vars(stood), reasons=[], doubts={}, result=result, stock=stock)
    if now.exported == grade.exported:
        return grade
    flag = f"The chapter is frozen. Thawed, this grade would be {_worded(now)}."
    return replace(grade, if_thawed=_worded(now), flags=[*grade.flags, flag])


def _worded(now: Grade) -> str:
    if now.exported is None:
        return f"blank: {now.reason}"
    return "excused" if now.points is None else f"{now.points:g}"
