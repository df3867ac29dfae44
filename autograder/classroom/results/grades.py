"""The one place where a grade is made, from what was handed in, what the checks gave, and what
people decided. The export, the class's page and the feedback all ask here, each time anew.
"""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace

from autograder.catalogue import Chapter
from autograder.classroom.grading.autograded import points_of
from autograder.classroom.grading.moves import on_waivers
from autograder.classroom.grading.repair import repaired
from autograder.classroom.grading.stock_results import StockRun
from autograder.classroom.intake.reassigned import misfiled
from autograder.classroom.intake.unmatched import maybe_theirs, unmatched_files
from autograder.classroom.results.grade import GONE, NOTHING, Grade, Part
from autograder.classroom.results.stood import STANDS, as_it_stood
from autograder.classroom.store.assignment import Assignment, rules_of
from autograder.classroom.store.findings import Findings, load_findings
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.frozen import frozen_grades
from autograder.classroom.store.gradebook import Mark, Record
from autograder.classroom.store.hand_ins import HandIn, HandIns
from autograder.classroom.store.lateness import HIDDEN_DAYS, Deadline
from autograder.classroom.store.master import Scored
from autograder.classroom.store.people import people_of
from autograder.classroom.store.person import Person
from autograder.classroom.store.receipt import Doubt
from autograder.classroom.store.submission import Submission, not_handed_in
from autograder.classroom.store.zeros import zeros_in
from autograder.diagnosis.report import Report
from autograder.errors import UserError
from course.support.text import clip

# What settles a doubt, and what it means to accept it instead.
_WAYS_OUT: dict[Doubt, tuple[str, str]] = {
    "draft": ("", "To grade it all the same"),
    "earlier": ("Mend that upload, and collect it with --student. ", "To count the earlier one"),
    "worksheet": ("Download the submissions, and collect them again. ", "To count what is here"),
    "owner": ("If it is not theirs, move it out of submitted/. ", "To count it for them"),
    "time": (
        "Give its time with `loopbook class times`, or see to the deadline and collect it again, "
        "from Moodle with a new --worksheet. ",
        "To take it as it stands, {}",
    ),
    "marks": ("Mark it again, in Formgrader or in a sheet. ", "To let it stand"),
    "groups": ("", "To take the new one"),
}


def begun_chapters(folder: ClassFolder) -> list[Chapter]:
    """The assigned chapters for which anything has been handed in."""
    found = [
        chapter
        for chapter in folder.policy.assigned
        if folder.students_with("submitted", chapter)
        or folder.students_with("autograded", chapter)
        or unowned(folder, chapter)
        or zeros_in(folder.book, chapter)
        or frozen_grades(folder.book, chapter)
    ]
    if not found:
        raise UserError("Nothing has been handed in yet. Begin with `loopbook class collect`.")
    return found


def unowned(folder: ClassFolder, chapter: Chapter) -> list[str]:
    """A sentence on each piece of work that is no student's yet."""
    names = [file.relative_to(folder.root).as_posix() for file in unmatched_files(folder, chapter)]
    return [*(f"no student was found for {name}" for name in names), *folder.misnamed(chapter)]


def everyone(folder: ClassFolder) -> list[Person]:
    """The roster, and anyone else who has handed something in, less those who have left."""
    people = people_of(folder)
    for chapter in folder.policy.assigned:
        for student in folder.students_with("submitted", chapter):
            people.setdefault(student, Person(student, enrolled=False))
    return [people[student] for student in sorted(people.keys() - folder.excluded)]


def grades_of(folder: ClassFolder, assignment: Assignment, people: list[Person]) -> Iterator[Grade]:
    """One grade for each of these people, made as it is asked for."""
    grades = map(_Facts(folder, assignment, people).grade, people)
    if not assignment.frozen:
        return grades
    stands = STANDS.validate_json(frozen_grades(folder.book, assignment.chapter))
    return (as_it_stood(folder, assignment, one, stands) for one in grades)


class _Facts:
    """All that a class knows of one chapter."""

    def __init__(self, folder: ClassFolder, assignment: Assignment, people: list[Person]) -> None:
        self._folder, self._assignment, self._chapter = folder, assignment, assignment.chapter
        self._hand_ins, self._rules = HandIns(folder, self._chapter), rules_of(folder, assignment)
        self._deadline, self._zeros = (
            Deadline(folder, self._chapter),
            zeros_in(folder.book, self._chapter),
        )
        self._maybe_theirs = maybe_theirs(folder, self._chapter, people)
        self._groups = folder.policy.groups_in(self._chapter.id)
        # With the files go their receipts. Only what the first release graded does without those.
        self._is_archived = not any(folder.place("submitted", ".", ".").glob("*"))

    def grade(self, person: Person) -> Grade:
        if self._chapter.id in self._folder.policy.student(person.id).excused:
            return Grade(person, "excused")
        hand_in = self._hand_ins.of(person.id)
        submission, record = hand_in.submission, hand_in.record
        notebook = self._folder.autograded(hand_in.holder, self._chapter)
        team = self._hand_ins.teams.of(person.id)
        strays = [
            f"{name} may be theirs. Collect it with --student, or delete it"
            for name in sorted({name for one in team for name in self._maybe_theirs.get(one, [])})
        ]
        if hand_in.regrouped:
            grade = Grade(person, "ungraded", doubts={"groups": hand_in.regrouped})
            return replace(grade, reasons=list(self._to_settle(grade)))
        if not submission and not (record and notebook.is_file()):
            return self._without_work(person, strays)
        if not submission and not (self._is_archived and record and not record.basis.work):
            return Grade(person, "ungraded", [GONE])
        grade = Grade(
            person, "ungraded", holder=hand_in.holder, group=hand_in.group, sender=hand_in.sender
        )
        if hand_in.conflict:
            return replace(grade, reasons=[hand_in.conflict])
        return self._with_time(self._with_points(grade, submission, record), hand_in, strays)

    def _without_work(self, person: Person, strays: list[str]) -> Grade:
        """A 0 does not hold while the work may be here, or once they have been given more time."""
        if not person.is_nameless and (hidden := sorted(self._deadline.hidden)):
            strays = [
                *strays,
                f"theirs may be under a hidden name ({clip(', '.join(hidden), 60)}). Once "
                "the LMS shows the names, download and collect it all again. For a hidden name "
                "that is still left then, set enrolled = false in class.toml",
            ]
        chapters = {row.chapter for row in person.worksheets}
        if person.is_nameless and not chapters & {"", self._chapter.id}:
            strays = ["it is a hidden name of another chapter"]
        if strays or person.id not in self._zeros:
            return Grade(person, "missing", strays or [NOTHING])
        has_time_again = not self._zeros[person.id] and self._deadline.is_open(person.id)
        return Grade(person, "missing", [NOTHING]) if has_time_again else Grade(person, "zero")

    def _with_time(self, grade: Grade, hand_in: HandIn, strays: list[str]) -> Grade:
        """The late penalty, and all that is in doubt about how the work came."""
        submission, record = hand_in.submission, hand_in.record
        known = submission or Submission()
        late = self._deadline.lateness(grade.person.id, hand_in, grade.earned)
        doubts: dict[Doubt, str] = {**grade.doubts, **known.doubts, "time": late.doubt}
        doubts["owner"] = doubts.get("owner") or misfiled(self._groups, grade.holder, known.receipt)
        is_other_work = bool(record and submission and record.basis.work not in ("", known.digest))
        grade = replace(
            grade,
            doubts={kind: text for kind, text in doubts.items() if text},
            late=late,
            # nbgrader's exchange returns one page for each hand-in.
            stamps=known.stamps if grade.holder == grade.person.id else {},
            is_resubmitted=bool(known.receipt.replaced)
            or is_other_work
            or bool(record and record.basis.is_resubmitted),
            flags=[*known.receipt.remarks, *filter(None, [late.flag]), *grade.flags],
        )
        reasons = [*(grade.reasons or filter(None, [late.error])), *self._to_settle(grade), *strays]
        status = "waiting" if reasons and grade.status == "graded" else grade.status
        return replace(grade, status=status, reasons=reasons)

    def _with_points(
        self, grade: Grade, submission: Submission | None, record: Record | None
    ) -> Grade:
        """What the checks gave for the work that is there now, and the marks given by hand."""

        def to_grade(why: str) -> Grade:
            return replace(grade, reasons=[f"{why}; {self._way_to_grade(grade.holder)}"])

        result = load_findings(self._folder, self._chapter, grade.holder)
        result = result if result and (not submission or result.work == submission.digest) else None
        stock = StockRun.read(self._folder, grade.holder, self._chapter)
        if record and stock and (not submission or stock.is_of(submission, record.basis)):
            flags = [not_handed_in(name) for name in stock.absent]
            grade, result = replace(grade, stock=stock, flags=flags), None
            if not stock.has_run:
                return to_grade("nbgrader did not run its checks")
            if not stock.has_points_of(self._assignment):
                return to_grade("the points have changed")
        elif result and result.error:
            earlier = f" (an earlier submission earned {record.stored_points:g})" if record else ""
            reasons = [result.error + earlier]
            return replace(grade, reasons=reasons, result=result, flags=result.flags)
        elif not (result and record and _is_recorded(result, record)):
            return to_grade("it is not graded yet")
        if record.basis.rules not in ("", self._rules):
            return to_grade("the waivers, the seed or your own checks have changed")
        parts = [_part(scored, record, result) for scored in self._assignment.counted]
        if not all(parts):
            return to_grade("the chapter's cells or points have changed")
        if submission and self._has_false_zero(submission, record):
            return to_grade("a written answer may be in another cell")
        marks = {part.scored.name: part.mark for part in parts if part}
        unmarked = [name for name, mark in marks.items() if mark.points is None]
        outdated = [name for name, mark in marks.items() if mark.is_outdated]
        verb = "waits" if len(unmarked) == 1 else "wait"
        waits = f"{', '.join(unmarked)} {verb} for points in Formgrader"
        changed = f"the work or the points of {', '.join(outdated)} changed after it was marked"
        return replace(
            grade,
            status="graded",
            reasons=[waits] * bool(unmarked),
            doubts={"marks": changed} if outdated else {},
            parts=[part for part in parts if part],
            comments=record.comments,
            result=result and replace(result, reports=self._counted(result.reports)),
            flags=[*result.flags, *on_waivers(self._assignment, record.basis, result.kept)]
            if result
            else grade.flags,
        )

    def _way_to_grade(self, student: str) -> str:
        if not self._assignment.left_to_nbgrader:
            return "run `loopbook class grade`"
        command = shlex.join(["autograde", "--force", self._chapter.id, "--student", student])
        names = ", ".join(master.file.name for master in self._assignment.masters)
        return f"run `nbgrader {command}`, which takes no other files than {names}"

    def _counted(self, reports: list[Report]) -> list[Report]:
        return [report for report in reports if report.name not in self._assignment.dropped]

    def _has_false_zero(self, submission: Submission, record: Record) -> bool:
        """Whether the first release gave 0 to a written answer for lying in another cell."""
        manual = [scored.name for scored in self._assignment.counted if scored.kind == "manual"]
        zeros = [name for name in manual if record.marks[name] == Mark(0)]
        if record.basis.work or not zeros or not self._chapter.is_courses:
            return False
        try:
            choice = submission.choose(self._chapter)
        except UserError:
            return True
        master = self._assignment.masters[0]
        whole = repaired(choice.notebooks[master.name], master, choice.others)
        stubs = {cell.id: cell.source for cell in master.cells if cell.grade_id in zeros}
        return any(cell.source != stubs.get(cell.id, cell.source) for cell in whole.cells)

    def _to_settle(self, grade: Grade) -> Iterable[str]:
        for kind, text in grade.doubts.items():
            mend, accept = _WAYS_OUT[kind]
            mend = "Collect it again once the names are shown. " if text == HIDDEN_DAYS else mend
            accept = accept.format(f"which costs {grade.late.penalty:g} points")
            command = f"loopbook class accept DIR {self._chapter.id} {kind} {grade.person.id}"
            yield f"{text}. {mend}{accept}, run `{command}`"


def _is_recorded(result: Findings, record: Record) -> bool:
    """A killed run, or an older copy of the gradebook, can leave the two apart."""
    basis = record.basis
    return not basis.work or (basis.work, basis.conditions) == (result.work, result.conditions)


def _part(scored: Scored, record: Record, result: Findings | None) -> Part | None:
    """None where the gradebook or the result has yet to learn of the cell, or of its points."""
    mark = record.marks.get(scored.name)
    if mark is None or (mark.is_given and record.basis.points.get(scored.name) != scored.points):
        return None
    if result is None or scored.kind == "manual":
        return Part(scored, mark)
    points = points_of(scored, result)
    return None if points is None else Part(scored, replace(mark, automatic=points))
