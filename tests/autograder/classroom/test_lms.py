"""Canvas and Moodle, in the forms that their sources give. None of it has met a live system."""

import zipfile

import pytest

from autograder.classroom.lms.moodle_status import read_status
from autograder.classroom.setup.init import parse_due
from tests.classes import HALF_AGENT, loop, write
from tests.notebooks import right

pytestmark = pytest.mark.usefixtures("remembering")
GOOD, HALF = loop(), loop(agent=HALF_AGENT)
CANVAS = (
    "Student,ID,SIS Login ID,Section,Week 1 (501)\nPoints Possible,,,,20\n"
    '"A, Student",101,sa,S1,\n"B, Student",102,sb,S1,18\n'
)
NAMED = "Identifier,Full name,Email address\nParticipant 31,Student A,a@example.org\n"
GROUPS = "Identifier,Group\nParticipant 31,Team 1\nParticipant 32,Team 2\n"
A = "a@example.org"
DAY, HOUR = 86400, 3600


def folder(prefix, content=GOOD):
    return {f"{prefix}_assignsubmission_file/w.ipynb": content}


def worksheet(status, number=31):
    return (
        f'Identifier,Full name,Email address,Status\nParticipant {number},Student A,{A},"{status}"'
    )


def cells(course, name):
    return [list(row.values()) for row in course.table(name)]


def test_no_file_for_an_lms_has_a_blank_and_each_grade_is_in_one(course):
    course.enrol(CANVAS)
    course.collect({"astudent_101_9001_w.ipynb": GOOD})
    both = {f"{who}_9002_w.ipynb": right("00_welcome") for who in ("astudent_101", "bstudent_102")}
    course.collect(both, chapter="00")
    course("grade")
    assert "canvas.csv leaves out 1 student with a blank" in course("export")
    assert cells(course, "canvas")[1:] == [["A, Student", "101", "", "sa", "S1", "2.0", "6.0"]]
    assert [row[1::4] for row in cells(course, "canvas_01_loop")] == [["", "6.0"], ["101", "6.0"]]
    assert [row[1] for row in cells(course, "canvas_00_welcome")] == ["", "101", "102"]
    course.enrol(f"Login ID,Email\nsa,{A}\nsb,b@x.test\n")
    course("export")
    assert [row[-2:] for row in cells(course, "moodle_01_loop")] == [[A, "6.0"]]


@pytest.mark.parametrize(
    ("roster", "keys"),
    [
        (NAMED, [["", "", A]]),
        (
            f"Name,ID number,Email\nStudent A,7,{A}\nB,,b@x.test\n",
            [["", "", A], ["", "", "b@x.test"]],
        ),
        (f"Name,ID number,Email\nStudent A,7,{A}\nB,8,\n", [["7", "", ""], ["8", "", ""]]),
        (f"id,Name\n{A},Student A\n", [["", "", A]]),
        ("Username,Name\nsa,Student A\n", [["", "sa", ""]]),
        ("Identifier\nParticipant 31\n", []),
        ("", []),
    ],
)
def test_moodle_gets_no_made_up_key_and_no_gap_among_keys(course, roster, keys):
    if roster:
        course.enrol(roster)
    course.collect(folder("Student A_31") | (folder("B_32") if len(keys) > 1 else {}))
    course("grade")
    assert ("moodle.csv leaves out 1 student" in course("export")) == (not keys)
    assert [row[2:5] for row in cells(course, "moodle")] == keys


@pytest.mark.parametrize("roster", [CANVAS, ""])
def test_anonymous_work_on_canvas(course, roster):
    if roster:
        course.enrol(roster)
    files = {"LATE_anon_Qr7Tk_9002_w.ipynb": GOOD, "anon_24680_9003_w.ipynb": HALF}
    assert "2 new, 0 replaced, 0 unchanged; 1 marked late" in course.collect(files)
    assert "2 unchanged" in course.collect(files)
    course("grade")
    assert course.exported().items() >= {"Qr7Tk": "6.0", "24680": "5.0"}.items()
    assert len(course.table("canvas")) == 1 and course.table("moodle") == []


@pytest.mark.parametrize(("name", "code"), [("team1", 1), ("theowls", 0)])
def test_a_canvas_file_under_another_name_may_be_a_groups(course, name, code):
    course.enrol(CANVAS)
    assert "If that is a group" in course.collect({f"{name}_101_9001_w.ipynb": GOOD}, code=code)
    assert "group" not in course.collect({"bstudent_102_9002_w.ipynb": GOOD})
    course("report")
    assert course.table_on_page()[0] == ["Student A 101", "not graded flagged"]


def test_a_late_mark_waits_for_its_time_only_where_the_penalty_hangs_on_it(course, tmp_path):
    def times(text, *options, code=0):
        return course("times", "01_loop", write(tmp_path, {"t": text}) / "t", *options, code=code)

    course.enrol(CANVAS)
    files = {"astudent_LATE_101_9001_w.ipynb": GOOD, "bstudent_102_9002_w.ipynb": GOOD}
    course.collect(files)
    course("grade")
    assert course.exported() == {"101": "6.0", "102": "6.0"}
    course.take_a_tenth_a_day()
    assert "marked late, with no time" in course.reasons()["101"]
    unzoned = "Student;Time\nsa;2027-01-12 13:30\n"
    assert "--zone" in times(unzoned, code=2)
    assert "lines 2 and 3 give two times" in times(
        f"{unzoned}101;2027-01-10 1:00", "--zone", "UTC", code=2
    )
    assert "one headed `time`" in times("id,when\n", code=2)
    assert "time of day" in times("id,time\n101,2027-01-12", code=2)
    times(unzoned, "--zone", "Europe/Berlin")
    course.collect(files)
    assert course.exported() == {"101": "4.2", "102": "6.0"}
    api = "user_id,submitted_at" + "".join(f"\n{n},2027-01-11T12:00:00Z" for n in (101, 102, 9))
    assert "Line 4 is left out" in times(api, code=1)
    assert course.exported() == {"101": "5.4", "102": ""}
    assert "Canvas does not mark it late" in course.reasons()["102"]
    course("init", "--due", "01=2027-01-11T12:00Z")
    assert course.exported() == {"101": "", "102": "6.0"}
    assert "Canvas marks it late" in course.reasons()["101"]


def test_an_own_id_is_no_canvas_id_and_one_student_stays_one(course, tmp_path):
    course.enrol("id,name\n101,Ann Ash\n102,Robert Birch\n")
    course.collect({"birchbob_101_1_w.ipynb": GOOD}, code=1)
    header = "Estudiante,ID,SIS User ID,SIS Login ID\nPuntos posibles,,,\n"
    assert "1 new" in course.enrol(f'{header}"Birch, Bob",101,102,b\n"Cole, Cy",102,9,c\n')
    course.collect({"birchbob_101_1_w.ipynb": GOOD, "colecy_102_2_w.ipynb": HALF})
    course("grade")
    assert course.exported() == {"101": "", "102": "6.0", "canvas_id-102": "5.0"}
    assert [row[1:3] for row in cells(course, "canvas")[1:]] == [["101", "102"], ["102", "9"]]
    times = write(tmp_path, {"t": "user_id,submitted_at\n101,2027-01-01T00:00Z"}) / "t"
    course("times", "01_loop", times)
    assert [one.parts[-3] for one in course.root.glob("submitted/*/*/timestamp.txt")] == ["102"]


def test_a_link_on_canvas_is_a_submission_too(course):
    course.enrol(CANVAS)
    course.collect({"astudent_101_9001_w.ipynb": GOOD})
    course.collect({"astudent_LATE_101_link.html": "", "bstudent_102_text.html": ""}, code=1)
    course("grade", code=1)
    reasons = course.reasons()
    assert "a later upload cannot" in reasons["101"] and "only text.html" in reasons["102"]


def test_a_groups_file_can_be_collected_for_all_its_members(course):
    course.enrol(CANVAS)
    course.collect({"team1_101_9001_w.ipynb": GOOD}, "--student", "101", "--student", "sb")
    assert sorted(course.submitted()) == ["101", "102"]


@pytest.mark.parametrize(
    ("roster", "prefix", "students"),
    [
        (NAMED, "Participant_31", [A]),
        (NAMED, "Teilnehmerin_31", [A]),
        (NAMED, "Team 1-Student A_31", [A]),
        (NAMED, "Team 1_31", []),
        (NAMED, "Someone Else_31", []),
        (GROUPS, "Team 1_32", ["31"]),
        (GROUPS, "Team 1_7", ["31"]),
        (GROUPS, "Owls_32", []),
        (GROUPS + "Participant 33,Team 1\n", "Team 1_32", ["31", "33"]),
        (GROUPS + "Participant 33,Default group\n", "Default group", ["33"]),
        (GROUPS + "Participant 33,A/B_c\n", "AB c_31", ["33"]),
        (GROUPS, "Team 2-Participant_32", ["32"]),
        ("Identifier\nParticipant 31\n", "Team 1_31", []),
        ("id\n31\n", "Someone Else_31", []),
        ("ID,Status\nTeilnehmer/in31,Keine Abgabe", "Teilnehmerin_31", ["31"]),
        ("ID,Gruppe\nTeilnehmer/in31,Eulen\nTeilnehmer/in32,Dachse", "Eulen_32", ["31"]),
        ("识别码,状态\n参与者31,已经提交", "参与者_31", ["31"]),
        ("Identifiant,Nom complet\nParticipant31,Zoé Roy", "Zoé Roy_31", ["31"]),
        (
            'Identifier,Feedback comments\nParticipant 31,"Good,\nbut slow"',
            "Participant_31",
            ["31"],
        ),
        ("id,name\na,山田 太郎\n", "太郎 山田_31", ["a"]),
        ("", "Participant_31", ["31"]),
    ],
)
def test_whose_a_moodle_folder_is(course, roster, prefix, students):
    if roster:
        course.enrol(roster)
    course.collect(folder(prefix), code=0 if students else 1)
    assert sorted(course.submitted()) == students


def test_each_of_moodles_lists_finds_the_same_student(course):
    course.enrol(f"First name,Last name,ID number,Email address\nStudent,A,7,{A}\n")
    assert "0 new" in course.enrol(NAMED)
    assert "0 new" in course.enrol("Identifier,Status\nParticipant 31,Submitted for grading")
    course.enrol(worksheet("Submitted for grading", 57))
    course.collect(folder("Participant_31"))
    assert list(course.submitted()) == ["7"]


@pytest.mark.parametrize(
    ("text", "draft", "seconds", "is_sure"),
    [
        ("Submitted for grading -  - ", False, 0, True),
        ("Submitted for grading - 2 days 3 hours late - Graded", False, 2 * DAY + 3 * HOUR, True),
        ("Submitted for grading - 1 min 5 secs late", False, 65, True),
        ("Submitted for grading - Extension granted until: 5 May 2027, 5:00 PM", False, 0, True),
        ("Draft (not submitted) - Assignment is overdue by: 9 days", True, 0, True),
        ("Draft (not submitted) - 1 hour late", True, HOUR, True),
        ("Zur Bewertung abgegeben - 1 Tag 2 Stunden zu spät", False, DAY + 2 * HOUR, True),
        ("已经提交 - 2 天 3 小时之后", False, 2 * DAY + 3 * HOUR, True),
        ("草稿（未提交）", True, 0, True),  # noqa: RUF001
        ("Remis pour évaluation - En retard de 3 min 4 s", False, 184, True),
        ("채점을 위해 제출되었습니다. - 2 시간 1 분 늦음", False, 2 * HOUR + 60, True),
        ("Submitted for grading - 2 weeks 1 day late", False, 0, False),
        ("Inlämnad - 2 dagar sent", False, 0, False),
        ("No submission - Assignment is overdue by: 2 days", False, 0, False),
    ],
)
def test_a_worksheets_status(text, draft, seconds, is_sure):
    status = read_status(text, "-", None)
    assert (status.is_draft, status.seconds_late, not status.doubt) == (draft, seconds, is_sure)


@pytest.mark.parametrize(
    ("status", "day", "is_sure"),
    [
        ("Submitted for grading", 10, True),
        ("Submitted for grading", 12, False),
        ("", 10, False),
        ("", 8, True),
    ],
)
def test_a_worksheets_date_has_no_zone_and_can_only_raise_a_doubt(status, day, is_sure):
    due = parse_due("01=2027-01-10T12:00Z")[1]
    assert (not read_status(status, f"Sunday, {day} January 2027, 5:00 PM", due).doubt) == is_sure


def test_the_worksheet_says_how_late_and_speaks_for_its_own_assignment_alone(course):
    course.take_a_tenth_a_day()
    course("init", "--due", "00=2027-01-01")
    course.enrol(worksheet("Submitted for grading - 2 days late"))
    assert "late by 48 hours" in course.collect(folder("Student A_31"))
    course.collect(folder("Student A_31"))
    course.collect(folder("Student A_57", right("00_welcome")), chapter="00")
    course("grade")
    assert (course.exported(), course.exported("00_welcome")) == ({A: "4.8"}, {A: "2.0"})
    with course.gradebook() as book:
        assert book.find_submission("01_loop", A).total_seconds_late == 2 * DAY
    excused = worksheet("Submitted for grading - Extension granted until: 20 January 2027")
    assert "collect them again" in course.enrol(excused)
    assert "another worksheet says" in course.reasons()[A]
    course.collect(folder("Student A_31"))
    assert course.exported() == {A: "6.0"}


@pytest.mark.parametrize("way", ["accept", "a new worksheet"])
def test_a_draft_waits_for_the_instructor(course, way):
    course.enrol(worksheet("Draft (not submitted)"))
    assert "calls it a draft" in course.collect(folder("Student A_31", HALF))
    course.collect(folder("Student A_31"))
    course("grade")
    assert f"accept DIR 01_loop draft {A}" in course.reasons()[A]
    if way == "accept":
        course("accept", "01_loop", "draft")
    else:
        course.enrol(worksheet("Submitted for grading"))
    course.collect(folder("Student A_31"))
    assert course.exported() == {A: "6.0"}


def teams(first, *rows):
    lines = [
        f"Participant {first + n},{who}@x,{row}"
        for n, (who, row) in enumerate(zip("ab", rows, strict=True))
    ]
    return "\n".join(["Identifier,Email address,Group,Status", *lines])


def test_each_chapter_keeps_the_groups_and_the_lateness_of_its_own_worksheet(course, tmp_path):
    course.take_a_tenth_a_day()
    first, second = teams(31, "T1,Submitted - 1 day late", "T2,"), teams(41, "T2,", "T1,")
    zipped_first = folder("T1_7") | folder("T2_8", HALF)
    for text in (first, second):
        course.enrol(text)
    assert "collect again with --worksheet" in course.collect(zipped_first, code=1)
    course.collect(zipped_first, "--worksheet", write(tmp_path, {"w": first}) / "w")
    course.collect(folder("T1_7", right("00_welcome")), chapter="00")
    assert "2 unchanged" in course.collect(zipped_first)
    course("grade")
    assert course.exported() == {"a@x": "5.4", "b@x": "5.0"}
    assert course.exported("00_welcome") == {"a@x": "", "b@x": "2.0"}
    course.enrol(teams(31, "T1,Submitted - 1 day late", "T3,No submission"))
    course.collect(folder("T1_7"))
    assert course.exported() == {"a@x": "5.4", "b@x": ""}


def test_a_participants_number_is_nobodys_id(course):
    course.enrol("id,name,email\n31,Bob Birch,b@x\n32,Ann Ash,a@x\n")
    assert "1 new" in course.enrol(
        "Identifier,Full name\nParticipant 31,Ann Ash\nParticipant 32,Cy"
    )
    course.collect(folder("Participant_31") | folder("Cy_32"))
    assert sorted(course.submitted()) == ["32", "participant-32"]


@pytest.mark.parametrize("roster", [NAMED, "id,name\na,Student A\n", ""])
def test_a_namesake_who_comes_later_replaces_nobodys_work(course, roster):
    if roster:
        course.enrol(roster)
    course.collect(folder("Student A_31", HALF))
    before = course.submitted()
    course.collect(folder("Student A_39"), code=1)
    assert course.submitted() == before


def test_the_worksheet_also_speaks_for_a_folder_that_is_collected_by_itself(course, tmp_path):
    course.enrol(worksheet("Submitted for grading - 2 days late"))
    place = write(tmp_path, folder("Student A_31")) / "Student A_31_assignsubmission_file"
    assert "late by 48 hours" in course("collect", "01_loop", place, "--student", A)


def test_an_old_zip_brings_no_old_work_back_and_a_new_date_asks_for_a_new_one(course):
    def on(day, content):
        return {zipfile.ZipInfo(*folder("Student A_31"), (2027, 1, day, 0, 0, 0)): content}

    dated = f"Identifier,Email address,Last modified (submission)\nParticipant 31,{A},"
    course.enrol(dated + "1 January 2027 9:00")
    course.collect(on(1, HALF))
    course("grade")
    course.enrol(dated + "2 January 2027 9:00")
    assert "another worksheet says" in course.reasons()[A]
    course.collect(on(2, GOOD))
    assert "is older" in course.collect(on(1, HALF))
    course("grade")
    assert course.exported() == {A: "6.0"}
    assert "resubmitted" in course.collect(on(3, HALF))


@pytest.mark.parametrize(("clock", "minutes"), [("5:40 PM", 40), ("17:00", 0), ("16:59", 0)])
def test_the_minutes_that_a_status_drops_are_read_from_the_clock(clock, minutes):
    status = read_status("Submitted - 1 day late", clock, parse_due("01=2027-01-10T12:00Z")[1])
    assert status.seconds_late == DAY + 60 * minutes


def test_a_worksheet_of_groups_is_a_roster_for_work_that_is_not_by_groups(course):
    course.enrol(f"Identifier,Full name,Email address,Group\nParticipant 31,Student A,{A},T1")
    course.collect(folder("Student A_57"))
    assert list(course.submitted()) == [A]


def test_a_group_with_no_worksheet_is_questioned(course):
    assert "If this is a group" in course.collect(folder("Team 1_7"), code=1)


def test_work_that_is_newer_than_its_worksheet_is_not_taken_to_be_on_time(course):
    course.take_a_tenth_a_day()
    course("init", "--due", "01=2020-01-10")
    course.enrol(
        f"Identifier,Email,Last modified (submission)\nParticipant 31,{A},1 January 2020 9:00"
    )
    for content in (HALF, GOOD):
        course.collect(folder("Student A_31", content))
    course("grade")
    assert "newer than the worksheet" in course.reasons()[A]


@pytest.mark.parametrize("lms", ["Canvas", "Moodle"])
def test_work_that_turns_out_to_be_a_namesakes_waits(course, lms):
    course.enrol("id,name,email\ns1,Ann Lee,a@x\n")
    files = {"leeann_109_1_w.ipynb": GOOD} if lms == "Canvas" else folder("Ann Lee_39")
    course.collect(files)
    if lms == "Canvas":
        course.enrol("Student,ID,SIS User ID,Section\nAnn Lee,109,s9,A\nAnn Lee,101,s1,A\n")
    else:
        course.enrol(
            "Identifier,Name,Email\nParticipant 39,Ann Lee,109\nParticipant 31,Ann Lee,a@x"
        )
    assert "s1: its grade waits" in course.collect(files, code=1)
    course("grade")
    assert course.exported() == {"s1": "", "109": "6.0"}


@pytest.mark.parametrize("first", ["id,name\ns1,Student A\n", ""])
def test_a_student_is_known_again_by_a_name_that_nothing_speaks_against(course, first):
    course.enrol(first) if first else course.collect(folder("Student A_7"), chapter="01")
    assert "0 new" in course.enrol(NAMED)
    assert "is taken to be another Student A" in course.enrol("Name,Email\nStudent A,other@x\n")


def test_an_id_that_comes_later_is_known_too(course):
    course.enrol(NAMED)
    assert "0 new" in course.enrol(f"id,email\ns3,{A}\n")
    course.collect({"s3/w.ipynb": GOOD})
    course("grade")
    assert course.exported() == {A: "6.0"} and course.table("moodle")[0]["ID number"] == "s3"


def test_an_unmatched_file_goes_to_each_who_is_named_and_teaches_one_canvas_id(course):
    course.enrol("id,name\ns1,Ann Lee\ns2,Bob Ray\n")
    shelf = course.root / "unmatched" / "01_loop"
    course.collect({"team1_101_1_w.ipynb": HALF}, code=1)
    course("collect", "01_loop", shelf, "--student", "s1", "--student", "s2")
    assert sorted(course.submitted()) == ["s1", "s2"] and not list(shelf.iterdir())
    course.collect({"rayrobert_102_2_w.ipynb": GOOD}, code=1)
    course("collect", "01_loop", shelf, "--student", "s2")
    assert "1 unchanged" in course.collect({"rayrobert_102_2_w.ipynb": GOOD})


def test_a_worksheet_from_before_any_work_is_a_roster_but_settles_no_group(course):
    course.take_a_tenth_a_day()
    course.enrol(worksheet("No submission"))
    course.collect(folder("Student A_31"))
    course.enrol(teams(41, "T1,No submission", "T2,No submission"))
    course.collect(folder("T1_7", right("00_welcome")), chapter="00")
    course("grade")
    assert course.exported()[A] == "6.0" and course.exported("00_welcome")["a@x"] == ""


def test_an_older_worksheet_and_its_zip_replace_nothing(course, tmp_path):
    def collect(hour, content):
        text = (
            f"Identifier,Email,Last modified (submission)\nParticipant 31,{A},1 May 2020 {hour}:00"
        )
        sheet = write(tmp_path, {"w": text}) / "w"
        return course.collect(folder("Student A_31", content), "--worksheet", sheet)

    collect(16, GOOD)
    assert "is older" in collect(10, HALF)
    collect(16, GOOD)
    course("grade")
    assert course.exported() == {A: "6.0"}
