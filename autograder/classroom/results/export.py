"""`loopbook class export`: the grades as CSV. What has no grade is blank, and is listed."""

from collections.abc import Iterator

from autograder.classroom.lms import canvas, moodle
from autograder.classroom.lms.grade_file import Column, GradeFile, Grades
from autograder.classroom.results.final import FINAL, final_grade, has_final
from autograder.classroom.results.grade import NOTHING, Grade
from autograder.classroom.results.grades import begun_chapters, everyone, grades_of, unowned
from autograder.classroom.results.history import Written, note_changes, note_written
from autograder.classroom.results.worksheets import write_worksheets
from autograder.classroom.store.assignment import Assignment, assignment_in
from autograder.classroom.store.folder import EXPORTS, ClassFolder
from autograder.classroom.store.gradebook import due_date
from autograder.classroom.store.person import Person
from autograder.classroom.store.policy import Policy
from autograder.classroom.store.spreadsheet import ExportRow, csv_text, for_people
from autograder.classroom.store.teams import Teams
from course.support.atomic import write_atomically
from course.support.text import clip, count, listed

_DETAILS: ExportRow = [
    *("id", "name", "chapter", "group", "earned", "hours late", "free days used", "penalty"),
    *("grade", "out of", "weight"),
]


def export(folder: ClassFolder) -> Iterator[str]:
    """Write the files, and yield what to tell the instructor."""
    people, place, policy = everyone(folder), folder.root / EXPORTS, folder.policy
    grades: dict[Person, dict[str, float | str]] = {person: {} for person in people}
    worth: dict[str, float] = {}
    written, needs_marks = Written(), False
    blanks: list[ExportRow] = []
    details, remarks, frozen = [_DETAILS], list[str](), list[str]()
    for chapter in begun_chapters(folder):
        assignment = assignment_in(folder, chapter)
        worth[chapter.id], held = assignment.max_points, []
        Teams(folder, chapter).remember()
        for one in grades_of(folder, assignment, people):
            if one.exported is None:
                blanks.append([one.person.id, one.person.name, chapter.id, one.reason])
                needs_marks |= any(part.mark.points is None for part in one.parts)
            else:
                grades[one.person][chapter.id] = one.exported
                details.append(_in_detail(policy, assignment, one))
            written.add(assignment, one)
            held += [one.person.id] * bool(one.if_thawed)
        frozen += [chapter.id] * bool(assignment.frozen)
        remarks += _on_chapter(folder, assignment, held)
        blanks += [["", "", chapter.id, said] for said in unowned(folder, chapter)]

    reasons: list[ExportRow] = [["id", "name", "chapter", "reason"], *blanks]
    tables = {"grades": _table(policy, worth, grades), "details": details, "not_graded": reasons}
    for name, rows in tables.items():
        write_atomically(place / f"{name}.csv", for_people(rows))
    files = [canvas.grade_file(people), moodle.grade_file(people)]
    columns = [_column(policy, chapter, points) for chapter, points in worth.items() if points]
    in_lms = {
        person: {one.chapter: own[one.chapter] for one in columns if one.chapter in own}
        for person, own in grades.items()
    }
    for file in files:
        _write_for_lms(folder, file, columns, in_lms)
    yield f"Wrote grades.csv, details.csv, not_graded.csv, canvas.csv and moodle.csv in {place}."
    yield from write_worksheets(folder, columns, in_lms)
    yield from remarks
    if has_final(policy):
        yield from _on_final(policy, worth, [row for row in blanks if row[2] not in frozen])
    # An LMS that can find nobody, where the other can, is not the one that this class uses.
    for file in [one for one in files if one.students] or files:
        yield from _left_out(file, len(columns), in_lms)
    yield from note_changes(folder, written, {person.id for person in people})
    if blanks:
        yield f"{count(len(blanks), 'grade')} left blank, and listed in not_graded.csv:"
    yield from listed([f"{who or '?'}, {where}: {reason}" for who, _, where, reason in blanks])
    if needs_marks:
        yield "Written answers can also be marked in a spreadsheet: see `loopbook class sheets`."
    yield from note_written(folder, "export", written)


def _in_detail(policy: Policy, assignment: Assignment, grade: Grade) -> ExportRow:
    chapter, late = assignment.chapter.id, grade.late
    hours = round(late.seconds / 3600, 2) if late.seconds or not late.is_late else None
    who: ExportRow = [grade.person.id, grade.person.name, chapter, grade.group]
    steps = [grade.earned, hours, late.free_days, round(late.penalty, 6), grade.exported]
    return [*who, *steps, assignment.max_points, policy.chapter(chapter).weight]


def _on_chapter(folder: ClassFolder, assignment: Assignment, held: list[str]) -> Iterator[str]:
    """The settings that do not do what they seem to. `held` would get other grades if thawed."""
    chapter = assignment.chapter
    if not assignment.max_points:
        yield f"{chapter.id} has no points that count, so it is in no file for an LMS."
    if folder.policy.late.percent_per_day and not due_date(folder.book, chapter):
        yield f"{chapter.id} has no due date, so none of its work is late. `init --due` sets one."
    if held:
        yield (
            f"{chapter.id} is frozen, so what has changed for {clip(', '.join(held), 300)} does "
            f"not count. For a new mark, excuse or extension, run `loopbook class freeze DIR "
            f"{chapter.id} ID`. New work, groups or points need `thaw`."
        )


def _table(policy: Policy, worth: dict[str, float], grades: Grades) -> list[ExportRow]:
    finals = int(has_final(policy))
    rows: list[ExportRow] = [["id", "last_name", "first_name", "email", *worth, *[FINAL] * finals]]
    for one, own in grades.items():
        final = [final_grade(policy, worth, own)] * finals
        rows.append(
            [one.id, one.last_name, one.first_name, one.email, *map(own.get, worth), *final]
        )
    return rows


def _column(policy: Policy, chapter: str, max_points: float) -> Column:
    worth = policy.chapter(chapter).lms.points
    return Column(
        chapter, max_points, policy.column(chapter), max_points if worth is None else worth
    )


def _write_for_lms(
    folder: ClassFolder, file: GradeFile, columns: list[Column], grades: Grades
) -> None:
    place = folder.root / EXPORTS
    write_atomically(place / f"{file.name}.csv", csv_text(file.rows(columns, grades)))
    for chapter in folder.chapters:
        one_chapter = place / f"{file.name}_{chapter}.csv"
        if own := [column for column in columns if column.chapter == chapter]:
            write_atomically(one_chapter, csv_text(file.rows(own, grades)))
        else:
            one_chapter.unlink(missing_ok=True)


def _on_final(policy: Policy, worth: dict[str, float], blanks: list[ExportRow]) -> Iterator[str]:
    if to_come := [chapter.id for chapter in policy.assigned if chapter.id not in worth]:
        yield f"The final grade is that of the term so far. It lacks {', '.join(to_come)}."
    if any(reason == NOTHING for *_, reason in blanks):
        yield (
            "Missing work leaves the final grade blank. To count it as 0, run "
            "`loopbook class accept DIR CHAPTER missing`."
        )


def _left_out(file: GradeFile, columns: int, grades: Grades) -> Iterator[str]:
    points = {person: file.taken(own) for person, own in grades.items()}
    if unknown := [one.id for one, own in points.items() if own and one not in file.students]:
        yield (
            f"{file.name}.csv leaves out {count(len(unknown), 'student')} whose {file.needs} the "
            f"class does not have: {clip(', '.join(unknown), 300)}."
        )
    if partly := [person.id for person in file.students if 0 < len(points[person]) < columns]:
        what = "a blank" if file.takes_excuses else "a blank or an excuse"
        yield (
            f"{file.name}.csv leaves out {count(len(partly), 'student')} with {what} in some "
            f"chapter, which would erase a grade there: {clip(', '.join(partly), 300)}. Each "
            f"{file.name}_CHAPTER.csv has all of its grades."
        )
