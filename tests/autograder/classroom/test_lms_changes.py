"""What changes in an LMS during a term: names are shown, dates move, and files are mixed up."""

import pytest

from autograder.classroom.setup.init import parse_due
from tests.autograder.classroom.test_lms import CANVAS, HALF, NAMED, A, folder, teams, worksheet
from tests.autograder.classroom.test_returns import pages
from tests.classes import with_essay, write
from tests.notebooks import right

pytestmark = pytest.mark.usefixtures("remembering")
TENTH = "[late]\npercent_per_day = 10\n"
ESSAY = with_essay("Because.")


def collect(course, files, sheet, **named):
    file = write(course.root.parent, {"sheet.csv": sheet}) / "sheet.csv"
    return course.collect(files, "--worksheet", file, **named)


@pytest.mark.parametrize("column", ["Email address", "Full name"])
def test_blind_work_from_moodle_goes_to_its_owner_with_its_marks(course, column):
    course.enrol("id,name,email\nann,Ann Ek,a@x\nbo,Bo Li,b@x")
    course.ask_for_an_essay()
    course("init", "--due", "01=2020-01-10")
    blind = "Identifier,Status\nParticipant 71,Submitted\nParticipant 72,No submission"
    collect(course, folder("Participant_71", ESSAY), blind)
    course("grade")
    course.mark("71", "why", 3)
    course("accept", "01_loop", "missing")
    assert course.exported() == {"71": "9.0", "72": "0.0", "ann": "", "bo": ""}
    assert "under a hidden name (71)" in course.reasons()["ann"]
    course("report")
    first, second = ("a@x", "b@x") if "mail" in column else ("Ann Ek", "Bo Li")
    shown = f"Identifier,{column}\nParticipant 71,{first}\nParticipant 72,{second}"
    assert "2 hidden names" in collect(course, folder("Ann Ek_71", ESSAY), shown)
    assert course.exported() == {"ann": "9.0", "bo": ""}
    assert "1 unchanged" in collect(course, folder("Participant_71", ESSAY), blind)
    course("report")
    assert list(pages(course, "moodle")) == ["Ann Ek_71_assignsubmission_file/01_loop.html"]
    assert [row["Grade"] for row in course.table("moodle_worksheet_01_loop")] == ["9.0"]


def test_anonymous_work_from_canvas_goes_to_its_owner_with_its_marks(course):
    course.enrol(CANVAS)
    course.ask_for_an_essay()
    course.collect({"anon_Qr7Tk_9001_w.ipynb": ESSAY, "anon_Zz9Aa_9002_w.ipynb": ESSAY})
    course("grade")
    course.mark("Qr7Tk", "why", 3)
    assert "1 hidden name" in course.collect({"astudent_101_9001_w.ipynb": ESSAY})
    assert course.exported() == {"101": "9.0", "102": "", "Zz9Aa": ""}
    assert "under a hidden name (Zz9Aa)" in course.reasons()["102"]
    course.set_policy("[students.Zz9Aa]\nenrolled = false")
    assert course.reasons() == {"102": "nothing was handed in"}
    course("report")
    assert list(pages(course, "canvas")) == ["astudent_101_9001_w.html"]


def test_moodles_lateness_waits_when_the_due_date_moves(course):
    course.set_policy(TENTH)
    late = worksheet("Submitted for grading - 2 days late")
    collect(course, folder("Student A_31"), late)
    course("grade")
    for day in ("13", "08"):
        course("init", "--due", f"01=2027-01-{day}T12:00Z")
        assert "the due date has moved since" in course.reasons()[A]
        collect(course, folder("Student A_31"), late)
        assert course.exported() == {A: "4.8"}


def test_nobody_gets_0_unasked_of_whom_moodle_has_work_or_an_extension(course):
    course("init", "--due", "01=2020-01-10")
    until = "No submission - Extension granted until: 15 January 2020"
    statuses = ["Submitted", "Submitted", until, f"{until} - Assignment is overdue by: 1 day"]
    rows = [f"Participant {n},{n}@x,{status}" for n, status in enumerate(statuses, 1)]
    collect(course, folder("Participant_1"), "\n".join(["Identifier,Email,Status", *rows]))
    course("grade")
    assert course("accept", "01_loop", "missing").count("since Moodle's worksheet says") == 2
    assert list(course.exported().values()) == ["6.0", "", "", "0.0"]


def test_last_weeks_worksheet_is_refused(course):
    first = teams(31, "T1,", "T2,")
    collect(course, folder("T1_7", right("00_welcome")), first, chapter="00")
    assert "the worksheet of 00_welcome" in collect(course, folder("T1_7"), first, code=2)
    assert course.submitted() == {}


def test_the_right_worksheet_takes_the_place_of_a_wrong_one(course):
    wrong, work = teams(31, "T1,", "T2,"), folder("T1_7") | folder("T2_8", HALF)
    course.enrol(wrong)
    assert "from the worksheet that `init` was given" in course.collect(work)
    collect(course, folder("T1_7"), teams(41, "T3,", "T1,"))
    course("grade")
    assert course.exported() == {"a@x": "", "b@x": "6.0"}
    assert [row["Identifier"] for row in course.table("moodle_worksheet_01_loop")] == [
        "Participant 42"
    ]
    collect(course, folder("T1_7", right("00_welcome")), wrong, chapter="00")
    course("grade")
    assert course.exported("00_welcome") == {"a@x": "2.0", "b@x": ""}


def test_a_moodle_group_in_the_policy_is_marked_once_and_each_has_their_own_lateness(course):
    course.ask_for_an_essay()
    sheet = teams(31, "T1,Submitted", "T1,Submitted - 1 day late")
    collect(course, folder("T1_7", ESSAY), sheet)
    course.set_policy(f"{TENTH}[groups]\nT1 = ['a@x', 'b@x']")
    course("grade")
    course.mark("a@x", "why", 4)
    assert course.exported() == {"a@x": "10.0", "b@x": "9.0"}
    course("init", "--due", "01=2027-01-12T12:00Z")
    course("accept", "01_loop", "time")
    assert course.exported() == {"a@x": "10.0", "b@x": "10.0"}
    course("report")
    assert not [row for row in course.table("flags") if "group" in row["flag"]]


def test_a_due_date_may_name_its_place():
    assert parse_due("01=2027-01-10 17:00 America/Chicago") == parse_due("01=2027-01-10T23:00Z")


def test_moodles_groups_count_where_the_policys_differ(course):
    collect(course, folder("T1_7"), teams(31, "T1,Submitted", "T2,No submission"))
    course.set_policy("[groups]\nT1 = ['a@x', 'b@x']")
    course("grade")
    assert course.exported() == {"a@x": "6.0", "b@x": ""}
    collect(course, folder("T2_8", HALF), teams(31, "T1,Submitted", "T2,Submitted"))
    course("grade")
    assert course.exported() == {"a@x": "6.0", "b@x": "5.0"}


def test_a_penalty_waits_for_the_name_whose_days_it_hangs_on(course):
    course.enrol("id,name,email\nann,Ann Ek,a@x")
    course.set_policy(f"{TENTH}free_days = 1")
    course("init", "--due", "00=2027-01-05T12:00Z")
    late = "Identifier,Status,Email\nParticipant {},Submitted - 3 hours late,{}"
    first = folder("Participant_71", right("00_welcome"))
    collect(course, first, late.format(71, ""), chapter="00")
    collect(course, folder("Ann Ek_81"), late.format(81, "a@x"))
    course("grade")
    course("export")
    reasons = {(row["id"], row["chapter"]): row["reason"] for row in course.table("not_graded")}
    assert "again once the names are shown" in reasons["71", "00_welcome"]
    assert "of another chapter" in reasons["71", "01_loop"]
    assert "free days that 00_welcome took" in reasons["ann", "01_loop"]
    collect(course, first, late.format(71, "a@x"), chapter="00")
    assert (course.exported("00_welcome"), course.exported()) == ({"ann": "2.0"}, {"ann": "5.4"})


@pytest.mark.parametrize("is_regraded", [False, True])
@pytest.mark.parametrize("earlier", [ESSAY, with_essay("At first.")])
def test_the_marks_of_a_hidden_name_reach_an_owner_who_has_work_already(
    course, earlier, is_regraded
):
    course.enrol("id,name,email\nann,Ann Ek,a@x")
    course.ask_for_an_essay()
    collect(course, folder("Participant_71", ESSAY), "Identifier\nParticipant 71")
    course.collect({"ann/w.ipynb": earlier})
    course("grade")
    course.mark("71", "why", 3)
    course.extend("ann", 2)
    if earlier != ESSAY:
        course.mark("ann", "why", 1)
    if is_regraded:
        course.collect({"ann/w.ipynb": ESSAY})
        course("grade")
    said = collect(course, folder("Ann Ek_71", ESSAY), "Identifier,Email\nParticipant 71,a@x")
    assert ("no longer count" in said) == (earlier != ESSAY)
    assert course.exported() == {"ann": "9.0"}
    with course.gradebook() as book:
        assert book.find_submission("01_loop", "ann").extension.days == 2


def test_a_worksheet_that_fitted_no_work_leaves_nobody_behind(course):
    course.enrol(NAMED.replace("31", "99"))
    said = collect(course, folder("Student A_31"), NAMED.replace("31", "98"), code=1)
    assert "another assignment's" in said
    collect(course, folder("Participant_71"), "Identifier\nParticipant 81", code=1)
    collect(course, folder("Participant_71"), "Identifier\nParticipant 71")
    course("grade")
    assert course.exported() == {"71": "6.0", A: ""}
