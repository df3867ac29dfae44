"""`loopbook class export`: the grades as CSV. What has no grade is blank, and is listed."""

from collections.abc import Iterator

from autograder.catalogue import chapters
from autograder.classroom.lms import canvas, moodle
from autograder.classroom.lms.grade_file import GradeFile
from autograder.classroom.results.grades import begun_chapters, everyone, grades_of, unowned
from autograder.classroom.store.assignment import assignment_in
from autograder.classroom.store.folder import EXPORTS, ClassFolder
from autograder.classroom.store.person import Person
from autograder.classroom.store.spreadsheet import ExportRow, csv_text
from course.support.atomic import write_atomically
from course.support.text import clip, count, encodable

LISTED = 20
# Without this mark, Excel misreads names in any script but English.
_FOR_EXCEL = "\ufeff"


def export(folder: ClassFolder) -> Iterator[str]:
    """Write the files, and yield what to tell the instructor."""
    people, place = everyone(folder), folder.root / EXPORTS
    points: dict[Person, dict[str, float]] = {person: {} for person in people}
    worth: dict[str, float] = {}
    blanks: list[ExportRow] = []
    for chapter in begun_chapters(folder):
        assignment = assignment_in(folder, chapter)
        worth[chapter.id] = assignment.max_points
        for one in grades_of(folder, assignment, people):
            if one.points is None:
                blanks.append([one.person.id, one.person.name, chapter.id, one.reason])
            else:
                points[one.person][chapter.id] = one.points
        blanks += [["", "", chapter.id, said] for said in unowned(folder, chapter)]

    tables: dict[str, list[ExportRow]] = {
        "grades": [
            ["id", "last_name", "first_name", "email", *worth],
            *(
                [p.id, p.last_name, p.first_name, p.email, *map(points[p].get, worth)]
                for p in people
            ),
        ],
        "not_graded": [["id", "name", "chapter", "reason"], *blanks],
    }
    for name, rows in tables.items():
        write_atomically(place / f"{name}.csv", _FOR_EXCEL + encodable(csv_text(rows)))
    files = [canvas.grade_file(people), moodle.grade_file(people)]
    for file in files:
        write_atomically(place / f"{file.name}.csv", csv_text(file.rows(worth, points)))
        for title in chapters():
            one_chapter = place / f"{file.name}_{title}.csv"
            if title in worth:
                write_atomically(one_chapter, csv_text(file.rows({title: worth[title]}, points)))
            else:
                one_chapter.unlink(missing_ok=True)
    yield f"Wrote grades.csv, not_graded.csv, canvas.csv and moodle.csv in {place}."
    # An LMS that can find nobody, where the other can, is not the one that this class uses.
    for file in [one for one in files if one.students] or files:
        yield from _left_out(file, len(worth), points)
    if blanks:
        yield f"{count(len(blanks), 'grade')} left blank, and listed in not_graded.csv:"
    for student, _, where, reason in blanks[:LISTED]:
        yield f"  {student or '?'}, {where}: {reason}"
    if len(blanks) > LISTED:
        yield f"  ... and {len(blanks) - LISTED} more"


def _left_out(
    file: GradeFile, columns: int, points: dict[Person, dict[str, float]]
) -> Iterator[str]:
    if unknown := [one.id for one, own in points.items() if own and one not in file.students]:
        yield (
            f"{file.name}.csv leaves out {count(len(unknown), 'student')} whose {file.needs} the "
            f"class does not have: {clip(', '.join(unknown), 300)}."
        )
    if partly := sum(0 < len(points[person]) < columns for person in file.students):
        yield (
            f"{file.name}.csv leaves out {count(partly, 'student')} with a blank in some chapter, "
            f"which would erase a grade there. Each {file.name}_CHAPTER.csv has all of its grades."
        )
