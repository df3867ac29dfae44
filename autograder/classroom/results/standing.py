"""What the class's page says of one student in one chapter."""

from dataclasses import dataclass, replace

from autograder.classroom.results.grade import Grade
from autograder.classroom.store.assignment import Assignment
from course.support.text import clip


@dataclass(frozen=True)
class Standing:
    """The grade is without its reports, which a large class has no room for."""

    chapter: str
    max_points: float
    grade: Grade
    # For each exercise that lost points, the first thing that its report says.
    failures: dict[str, str]
    # The path of the feedback page, if there is one.
    feedback: str

    @property
    def marks(self) -> list[str]:
        """The words for its cell in the table."""
        grade = self.grade
        marks = {
            "waiting": grade.status == "waiting",
            "not graded": grade.status == "ungraded",
            "excused": grade.status == "excused",
            "missing": grade.status == "zero",
            "late": grade.late.is_late,
            "resubmitted": grade.is_resubmitted,
            "flagged": bool(grade.flags),
        }
        return [word for word, holds in marks.items() if holds]


def standing_of(assignment: Assignment, grade: Grade, feedback: str) -> Standing:
    """What is kept of a grade until the page is written."""
    failures = {
        report.name: clip(failure.cause or f"{failure.scenario} {failure.happened}", 240)
        for report in (grade.result.reports if grade.result else [])
        if (failure := report.failure)
    }
    slim = replace(grade, result=None, stock=None, stamps={})
    return Standing(assignment.chapter.id, assignment.max_points, slim, failures, feedback)
