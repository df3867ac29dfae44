"""`loopbook class report`: a page for each student, and one on the class."""

from collections.abc import Iterator
from dataclasses import replace

from autograder.classroom.copies.search import Copies
from autograder.classroom.results.feedback import feedback_file, write_feedback
from autograder.classroom.results.feedback_zips import write_feedback_zips
from autograder.classroom.results.final import final_grade, has_final
from autograder.classroom.results.grades import begun_chapters, everyone, grades_of, unowned
from autograder.classroom.results.history import Written, note_written
from autograder.classroom.results.html import page
from autograder.classroom.results.overview import Overview
from autograder.classroom.results.standing import Standing, standing_of
from autograder.classroom.store.assignment import assignment_in
from autograder.classroom.store.folder import EXPORTS, ClassFolder
from autograder.classroom.store.person import Person
from autograder.classroom.store.spreadsheet import ExportRow, for_people
from autograder.classroom.store.submission import SECRET
from autograder.classroom.store.version import version_notice
from course.support.atomic import write_atomically
from course.support.text import count

CLASS_PAGE, FLAGS = "report.html", "flags.csv"


def report(folder: ClassFolder) -> Iterator[str]:
    """Write the pages, and yield what to tell the instructor."""
    people, overviews = everyone(folder), []
    standings: dict[Person, list[Standing]] = {person: [] for person in people}
    flags: list[ExportRow] = [["id", "name", "chapter", "flag"]]
    pairs, written = {}, Written()
    for chapter in begun_chapters(folder):
        assignment = assignment_in(folder, chapter)
        overviews.append(overview := Overview(assignment, unowned(folder, chapter)))
        pages = from_lms = 0
        for student in folder.policy.left:
            feedback_file(folder, student, chapter.id).unlink(missing_ok=True)
        copies = Copies(folder, assignment, people)
        pairs[chapter.id] = copies.side_by_side()
        for grade in grades_of(folder, assignment, people):
            grade = replace(grade, flags=[*grade.flags, *copies.flags(grade.holder)])
            flags += [[grade.person.id, grade.person.name, chapter.id, one] for one in grade.flags]
            overview.add(grade)
            file = write_feedback(folder, assignment, grade)
            standings[grade.person].append(standing_of(assignment, grade, file))
            written.add(assignment, grade)
            pages += bool(file)
            from_lms += bool(file) and SECRET not in grade.stamps
        looks = len(overview.looks) + len(overview.unowned)
        yield f"{chapter.id}: {count(pages, 'feedback page')}; {looks} to look at."
        if 0 < from_lms < pages:
            yield f"  {from_lms} came from elsewhere, so nbgrader's exchange cannot return them."
    yield from write_feedback_zips(folder, [one for own in standings.values() for one in own])
    title, notice = folder.course.course_id or folder.root.name, version_notice(folder.root)
    anchors = {person.id: f"student-{number}" for number, person in enumerate(people, 1)}
    worth = {overview.chapter: overview.max_points for overview in overviews}
    finals = {
        person: final_grade(folder.policy, worth, _exported(own))
        for person, own in standings.items()
        if has_final(folder.policy)
    }
    html = page(
        "class",
        title=title,
        notice=notice,
        overviews=overviews,
        standings=standings,
        at=anchors,
        finals=finals,
        pairs=pairs,
    )
    write_atomically(folder.root / CLASS_PAGE, html)
    write_atomically(folder.root / EXPORTS / FLAGS, for_people(flags))
    yield f"{EXPORTS}/{FLAGS} has {count(len(flags) - 1, 'flag')}."
    yield f"The page on the class is {folder.root / CLASS_PAGE}"
    yield from note_written(folder, "report", written)


def _exported(standings: list[Standing]) -> dict[str, float | str]:
    return {one.chapter: cell for one in standings if (cell := one.grade.exported) is not None}
