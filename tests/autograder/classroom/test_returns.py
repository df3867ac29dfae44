"""What goes back to Canvas and Moodle. None of it has met a live system."""

import zipfile

import pytest

from tests.autograder.classroom.test_lms import CANVAS, GOOD, GROUPS, HALF, NAMED, cells, folder
from tests.classes import write

pytestmark = pytest.mark.usefixtures("remembering")
GERMAN = (
    "ID,Vollständiger Name,Status,Bewertung,Bestwertung,Zuletzt geändert (Abgabe),"
    "Zuletzt geändert (Bewertung),Feedback als Kommentar\n"
    'Teilnehmer/in31,Ann Ek,Zur Bewertung abgegeben,,"20,00",-,-,Gut\n'
    'Teilnehmer/in32,Bo Li,Keine Abgabe,"18,00","20,00",-,-,\n'
)


def pages(course, lms):
    file = course.root / "exports" / f"{lms}_feedback_01_loop.zip"
    if not file.exists():
        return None
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def test_canvas_gets_each_page_under_its_uploads_name(course):
    course.enrol(CANVAS)
    course.collect({"astudent_101_9001_w.ipynb": GOOD, "bstudent_LATE_102_9002_x.ipynb": HALF})
    course.collect({"astudent_101_9007_again.ipynb": GOOD})
    course("grade")
    assert "canvas_feedback_01_loop.zip has 2 pages" in course("report")
    assert pages(course, "canvas") == {
        "astudent_101_9007_again.html": course.feedback("101"),
        "bstudent_LATE_102_9002_x.html": course.feedback("102"),
    }
    assert pages(course, "moodle") is None


def test_nobody_gets_the_page_of_another(course):
    course.enrol(CANVAS)
    course.collect({"team_101_9001_w.ipynb": GOOD}, "--student", "101", "--student", "102")
    course("grade")
    assert "send their pages: 102." in course("report")
    assert pages(course, "canvas") == {"team_101_9001_w.html": course.feedback("101")}
    course.set_policy("[students.101]\nenrolled = false")
    course("report")
    assert pages(course, "canvas") is None


def test_canvas_gets_the_page_beside_the_notebook_of_several_uploads(course):
    course.collect({"a_101_9001_w.ipynb": GOOD, "a_101_9002_util.py": ""})
    course("grade")
    course("report")
    assert list(pages(course, "canvas")) == ["a_101_9001_w.html"]


def test_an_anonymous_upload_gets_its_page(course):
    course.collect({"LATE_anon_Qr7Tk_9002_w.ipynb": GOOD})
    course("grade")
    course("report")
    assert list(pages(course, "canvas")) == ["LATE_anon_Qr7Tk_9002_w.html"]


@pytest.mark.parametrize("roster", [NAMED, ""])
def test_moodle_gets_a_folder_and_a_row_for_each_participant(course, roster):
    if roster:
        course.enrol(roster)
    course.collect(folder("Student A_31"))
    for command in ("grade", "report", "export"):
        course(command)
    assert list(pages(course, "moodle")) == ["Student A_31_assignsubmission_file/01_loop.html"]
    row = {"Identifier": "Participant 31", "Full name": "Student A", "Grade": "6.0"}
    assert course.table("moodle_worksheet_01_loop") == [row | {"Last modified (grade)": ""}]


def test_a_groups_members_are_reached_by_their_own_numbers(course):
    course.enrol(GROUPS)
    course.collect(folder("Team 1_32"))
    for command in ("grade", "report", "export"):
        course(command)
    assert list(pages(course, "moodle")) == ["Participant_31_assignsubmission_file/01_loop.html"]
    assert [row[0] for row in cells(course, "moodle_worksheet_01_loop")] == ["Participant 31"]


def test_a_worksheet_goes_back_in_its_language_with_no_blank_grade_and_no_comment(course):
    sheet = write(course.root.parent, {"sheet.csv": GERMAN}) / "sheet.csv"
    course.collect(folder("Ann Ek_31", HALF), "--worksheet", sheet)
    course("grade")
    assert "out of 6, and Moodle's out of 20" in course("export")
    course.set_policy("[chapters.01_loop]\nlms = { points = 20 }")
    assert "out of" not in course("export")
    row = {"ID": "Teilnehmer/in31", "Full name": "Ann Ek", "Bewertung": "16.666667"}
    assert course.table("moodle_worksheet_01_loop") == [row | {"Zuletzt geändert (Bewertung)": ""}]
    course.collect(folder("Ann Ek_31"))
    course("export")
    assert not (course.root / "exports" / "moodle_worksheet_01_loop.csv").exists()


def test_work_that_was_given_to_a_student_by_hand_lends_them_no_number(course):
    course.enrol("id,name\nann,Ann Ek\nbo,Bo Li")
    course.collect(folder("Ann Ek_31"), "--student", "bo")
    for command in ("grade", "report", "export"):
        course(command)
    assert pages(course, "moodle") is None
    assert not list(course.root.glob("exports/moodle_worksheet*"))
