"""`loopbook class export`: the grades as CSV. What has no grade is blank, and is listed."""

from collections.abc import Iterator

from autograder.classroom.intake.filing import unmatched_files
from autograder.classroom.lms import canvas, moodle
from autograder.classroom.results.grades import begun_chapters, everyone, grades_of
from autograder.classroom.store.assignment import assignment_in
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.people import Person
from autograder.classroom.store.spreadsheet import ExportRow, csv_text
from course.support.atomic import write_atomically
from course.support.text import count

EXPORTS = "exports"
LISTED = 20
# Without this mark, Excel misreads names in any script but English.
_FOR_EXCEL = "\ufeff"


def export(folder: ClassFolder) -> Iterator[str]:
    """Write the four files, and yield what to tell the instructor."""
    people, begun = everyone(folder), begun_chapters(folder)
    points: dict[Person, ExportRow] = {person: [] for person in people}
    blanks: list[ExportRow] = []
    possible: ExportRow = []
    for chapter in begun:
        assignment = assignment_in(folder, chapter)
        possible.append(assignment.max_points)
        for one in grades_of(folder, assignment, people):
            points[one.person].append(one.points)
            if one.points is None:
                blanks.append([one.person.id, one.person.name, chapter.id, one.reason])
        for file in unmatched_files(folder, chapter):
            name = file.relative_to(folder.root).as_posix()
            blanks.append(["", "", chapter.id, f"no student was found for {name}"])

    titles = [chapter.id for chapter in begun]
    tables: dict[str, list[ExportRow]] = {
        "grades": [
            ["id", "last_name", "first_name", "email", *titles],
            *([p.id, p.last_name, p.first_name, p.email, *points[p]] for p in people),
        ],
        "canvas": [*canvas.grade_rows(titles, possible, points)],
        "moodle": [*moodle.grade_rows(titles, points)],
        "not_graded": [["id", "name", "chapter", "reason"], *blanks],
    }
    for name, rows in tables.items():
        mark = "" if name in ("canvas", "moodle") else _FOR_EXCEL
        write_atomically(folder.root / EXPORTS / f"{name}.csv", mark + csv_text(rows))
    yield f"Wrote {', '.join(f'{name}.csv' for name in tables)} in {folder.root / EXPORTS}."
    if blanks:
        yield f"{count(len(blanks), 'grade')} left blank, and listed in not_graded.csv:"
    for student, _, title, reason in blanks[:LISTED]:
        yield f"  {student or '?'}, {title}: {reason}"
    if len(blanks) > LISTED:
        yield f"  ... and {len(blanks) - LISTED} more"
