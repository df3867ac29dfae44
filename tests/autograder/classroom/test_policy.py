"""What `class.toml` does to grades. `test_random_policies.py` has the arithmetic."""

import shutil

import pytest

from tests.autograder.classroom.test_stock import exported_by
from tests.classes import HALF_AGENT, loop, with_essay, write
from tests.notebooks import reference, starter
from tests.stock import nbgrader

pytestmark = pytest.mark.usefixtures("remembering")
TENTH = "[late]\npercent_per_day = 10\n"
TEAM = "[groups]\n'Team 1' = ['ann', 'bo']\n"
WAIVER = "[chapters.01_loop]\nwaive = ['run_agent::test_an_empty_reply_is_no_answer']\n"
CANVAS = "Student,ID,SIS Login ID,Section,Email\nAnn,101,ann,S,a@x.org\nBo,102,bo,S,b@x.org"


def welcome():
    return starter("00_welcome", ask=reference("ask"))


def at(student, day, notebook=None, chapter="01_loop"):
    stamp = f"2027-01-{day} 11:00:00 UTC"
    return {f"{student}/{chapter}.ipynb": notebook or loop(), f"{student}/timestamp.txt": stamp}


def test_stock_nbgrader_takes_the_same_penalties_and_waivers(course, tmp_path):
    course("init", "--due", "00_welcome=2027-01-05T12:00Z")
    course.collect(at("ann", "07", welcome(), "00_welcome"), chapter="00_welcome")
    course.collect(at("ann", 13) | at("bo", 15, loop(agent=HALF_AGENT)))
    course.set_policy(f"{TENTH}free_days = 3\n[students.bo]\nextra_days = 1\n{WAIVER}")
    nbgrader(course.root, "generate_assignment", "01_loop")
    twin = course.copy(tmp_path / "twin")
    course("grade")
    nbgrader(twin.root, "autograde", "01_loop")
    wanted = {"ann": "4.8", "bo": "5.4"}
    assert course.exported() == twin.exported() == wanted
    assert exported_by(course) == exported_by(twin) == wanted


def test_the_policys_price_wins_and_says_so(course):
    course.configure("c.LateSubmissionPlugin.penalty_method = 'zero'")
    course.collect(at("ann", 11))
    course.set_policy(TENTH)
    assert "percent_per_day of class.toml counts" in course("grade")
    assert course.exported() == {"ann": "5.4"}
    for grace, points in ((23 * 60, "6.0"), (23 * 60 - 1, "0.0")):
        course.set_policy(f"[late]\ngrace_minutes = {grace}")
        assert course.exported() == {"ann": points}


def test_a_late_mark_with_no_time_waits_only_where_the_penalty_hangs_on_it(course):
    course("init", "--due", "00_welcome=2027-01-05T12:00Z")
    course.collect({"ann/00_welcome.ipynb": welcome()}, "--late", chapter="00_welcome")
    course.collect(at("ann", 11))
    course("grade")
    course.extend("ann", 1, "00_welcome")
    course.set_policy(f"{TENTH}free_days = 2")
    course("export")
    first, second = (row["reason"] for row in course.table("not_graded"))
    assert "marked late, with no time" in first and "free days that 00_welcome took" in second
    times = write(course.root.parent, {"times.csv": "id,time\nann,2027-01-07 11:00Z"})
    course("times", "00_welcome", times / "times.csv")
    assert course.exported() == {"ann": "6.0"}
    course("report")
    assert "Free days used: 1" in course.feedback("ann")


def test_a_waiver_blanks_the_old_grade_and_never_pays_for_an_empty_notebook(course):
    course.collect(at("ann", 10, loop(agent=HALF_AGENT)) | at("bo", 10, starter("01_loop")))
    course("grade")
    course("report")
    assert "run_agent::test_an_empty_reply_is_no_answer[" in course.page()
    course.set_policy(WAIVER.replace("['", "['run_agent::test_a_direct_answer_ends_the_run', '"))
    assert "the waivers" in course.reasons()["ann"]
    course("grade")
    course("report")
    assert course.exported() == {"ann": "6.0", "bo": "0.0"}
    assert "waived by your instructor" in course.feedback("ann")


def test_a_dropped_cell_needs_no_mark_and_is_on_no_page(course):
    course.ask_for_an_essay()
    course.collect(at("ann", 10, with_essay("Because.", HALF_AGENT)))
    course("grade")
    course.set_policy("[chapters.01_loop]\ndrop = ['why', 'run_agent']")
    course("report")
    assert course.exported() == {"ann": "3.0"} and "3 of 3 points</h1>" in course.feedback("ann")
    assert "run_agent" not in course.page() + course.feedback("ann")


def test_a_student_who_left_stays_out_whatever_comes(course):
    course.enrol(CANVAS)
    course.set_policy("[students.102]\nenrolled = false")
    assert "Nothing yet" not in course.collect({"ann_101_1_a.ipynb": loop()})
    assert "no longer enrolled: 102" in course.collect({"bo_102_2_a.ipynb": loop()})
    course.enrol(CANVAS)
    assert "1 graded" in course("grade")
    course("report")
    assert course.exported() == {"101": "6.0"} and len(course.table_on_page()) == 1


def test_the_lms_gets_its_own_column_and_points_and_an_excuse(course):
    course.enrol(CANVAS)
    course.collect({"ann_101_1_a.ipynb": loop(agent=HALF_AGENT)})
    course("grade")
    course.set_policy(
        "[chapters.01_loop]\nlms = {column = 'Week 1 (501)', points = 30}\n"
        "[students.102]\nexcused = ['01_loop']"
    )
    assert course.exported() == {"101": "5.0", "102": "EX"} and not course.table("not_graded")
    assert [row["Week 1 (501)"] for row in course.table("canvas")] == ["30.0", "25.0", "EX"]
    assert [row["Week 1 (501)"] for row in course.table("moodle_01_loop")] == ["25.0"]
    course("report")
    assert [row[1:] for row in course.table_on_page()] == [["5 flagged", "83.33"], ["excused", ""]]


def test_missing_work_is_0_on_the_instructors_word_until_it_comes(course):
    course.enrol("id\nann\nbo\ncy")
    course("init", "--due", "01_loop=2020-01-10")
    course.set_policy("[students.cy]\nextra_days = 3660")
    course.collect({"ann/01_loop.ipynb": loop(), "who/01_loop.ipynb": loop()}, code=1)
    course("grade")
    assert "accept DIR CHAPTER missing" in course("export")
    assert "First settle this" in course("accept", "01_loop", "missing", code=2)
    shutil.rmtree(course.root / "unmatched")
    course.submit("b0", loop())
    assert "b0, who is not on the roster" in course("accept", "01_loop", "missing", code=2)
    shutil.rmtree(course.root / "submitted" / "b0")
    assert "cy: left blank, since they still have time" in course("accept", "01_loop", "missing")
    assert course.exported() == {"ann": "6.0", "bo": "0.0", "cy": ""}
    assert [row["final"] for row in course.table("grades")] == ["100.0", "0.0", ""]
    course("report")
    assert "No work of yours has come in" in course.feedback("bo")
    course.collect({"bo/01_loop.ipynb": loop()})
    assert course.exported()["bo"] == ""


@pytest.fixture
def team(course):
    course.enrol("id,name\nann,Ann A\nbo,Bo B\ncy,Cy C")
    course.set_policy(TEAM)
    return course


@pytest.mark.parametrize(
    "name",
    ["ann/a.ipynb", "team_1.ipynb", "Team 1/a.ipynb", "Team 1_7_assignsubmission_file/a.ipynb"],
)
def test_a_group_hands_in_once_and_is_marked_once(team, name):
    team.ask_for_an_essay()
    assert "Nothing yet from 1 student: cy." in team.collect({name: with_essay("Because.")})
    team("grade")
    team.mark("ann", "why", 3)
    assert team.exported() == {"ann": "9.0", "bo": "9.0", "cy": ""}
    team("report")
    assert "9 of 10 points" in team.feedback("bo") and "Team 1" in team.feedback("bo")


def test_a_groups_file_from_canvas_needs_no_help(course):
    course.enrol(CANVAS)
    course.set_policy("[groups]\nteam1 = [101, 102]\n[students.101]\nenrolled = false")
    course.collect({"team1_101_9001_w.ipynb": loop()})
    course("grade")
    assert course.exported() == {"102": "6.0"}


def test_a_groups_time_may_stand_beside_any_members_name(team):
    team.set_policy(TENTH + TEAM)
    team.collect({"ann/01_loop.ipynb": loop()}, "--late")
    team("grade")
    write(team.root, {"times.csv": "id,time\nbo,2027-01-12 11:00Z"})
    team("times", "01_loop", team.root / "times.csv")
    assert team.exported() == {"ann": "4.8", "bo": "4.8", "cy": ""}


def test_members_who_hand_in_different_work_wait(team):
    said = team.collect(at("ann", 10) | at("bo", 11, loop(agent=HALF_AGENT)), code=1)
    assert "and bo (2027-01-11 11:00:00 UTC) handed in different work" in said
    team("grade")
    assert all("different work for Team 1" in team.reasons()[one] for one in ("ann", "bo"))
    team.set_policy(f"{TEAM}[chapters.01_loop]\ngroups = false")
    assert team.exported() == {"ann": "6.0", "bo": "5.0", "cy": ""}
    team.set_policy(TEAM)
    shutil.rmtree(team.root / "submitted" / "ann")
    assert team.exported() == {"ann": "5.0", "bo": "5.0", "cy": ""}


def test_of_equal_copies_the_earliest_counts_and_no_mark_is_passed_over(team):
    team.set_policy(TENTH + TEAM)
    team.collect(at("ann", 13) | at("bo", 11))
    team("grade")
    assert team.exported() == {"ann": "5.4", "bo": "5.4", "cy": ""}
    team.mark("ann", "check_run_agent", 1)
    assert "ann's has other marks" in team.reasons()["bo"]
    team.mark("bo", "check_run_agent", 1)
    assert team.exported() == {"ann": "3.6", "bo": "3.6", "cy": ""}


def test_a_member_who_hands_in_only_a_report_holds_nobody_up(team):
    team.collect(at("ann", 10) | {"bo/report.pdf": "%PDF"}, code=1)
    team("grade", code=1)
    assert team.exported() == {"ann": "6.0", "bo": "6.0", "cy": ""}


@pytest.mark.parametrize(
    ("way", "grades"), [("old", ["6.0", "6.0", "5.0"]), ("new", ["6.0", "5.0", "5.0"])]
)
def test_a_change_of_groups_rewrites_no_graded_chapter_unasked(team, way, grades):
    team.set_policy(f"{TEAM}two = ['cy']")
    team.collect(at("ann", 10) | at("cy", 10, loop(agent=HALF_AGENT)))
    team("grade")
    team.set_policy(changed := "[groups]\n'Team 1' = ['ann']\ntwo = ['cy', 'bo']\n")
    team("grade")
    assert team.exported() == {"ann": "6.0", "bo": "", "cy": "5.0"}
    line, heading = '"Team 1" = ["ann", "bo"]', "[chapters.01_loop.groups]"
    assert f"put {line} under {heading}" in team.reasons()["bo"]
    assert "no grade waits for `missing`" in team("accept", "01_loop", "missing", code=2)
    if way == "old":
        team.set_policy(f"{changed}{heading}\n{line}")
    else:
        team("accept", "01_loop", "groups")
    assert list(team.exported().values()) == list(team.exported().values()) == grades


def test_a_canvas_file_under_the_name_of_another_group_waits(course):
    course.enrol(CANVAS)
    course.set_policy("[groups]\n'Team A' = [101]\n'Team B' = [102]")
    assert "as that of Team A" in course.collect({"teama_102_9001_w.ipynb": loop()}, code=1)
    course("grade")
    assert course.exported() == {"101": "", "102": ""}
    assert "may be another's" in course("accept", "01_loop", "missing", code=2)
    course("accept", "01_loop", "owner")
    assert course.exported() == {"101": "", "102": "6.0"}


def test_a_zero_gives_way_to_more_time_and_can_be_taken_back(course):
    course.enrol("id\nann\nbo\ncy")
    course("init", "--due", "01_loop=2020-01-10")
    course.collect({"ann/01_loop.ipynb": loop()})
    course("grade")
    assert "nothing at all has been collected" in course("accept", "02", "missing", code=2)
    course("accept", "01_loop", "missing")
    course.set_policy("[students.bo]\nextra_days = 3660\n[students.cy]\nextra_days = 1")
    assert course.exported() == {"ann": "6.0", "bo": "", "cy": "0.0"}
    course("accept", "01_loop", "missing", "bo")
    assert "no 0 was given to ann" in course("accept", "01", "missing", "ann", "--undo", code=2)
    assert "only for `missing`" in course("accept", "01", "time", "--undo", code=2)
    course("accept", "01_loop", "missing", "cy", "--undo")
    assert course.exported() == {"ann": "6.0", "bo": "0.0", "cy": ""}


def test_a_chapter_with_no_points_left_gives_the_lms_no_zeros(course):
    course.enrol(CANVAS)
    course.collect({"ann_101_1_a.ipynb": loop()})
    course.collect({"ann_101_2_a.ipynb": welcome()}, chapter="00")
    course("grade")
    course.set_policy(f"{TENTH}[chapters.00_welcome]\ndrop = ['ask']\nlms.points = 10")
    said = course("export")
    assert "00_welcome has no points that count" in said and "00_welcome has no due date" in said
    assert not list(course.root.glob("exports/*00_welcome*"))
    assert list(course.table("canvas")[1].items())[5:] == [("01_loop", "6.0")]


def test_the_page_of_a_student_who_left_is_taken_away(course):
    course.collect(at("ann", 10) | at("bo", 10))
    course("grade")
    course("report")
    course.set_policy("[students.bo]\nenrolled = false")
    course("report")
    assert [one.parts[-3] for one in course.root.glob("feedback/*/*/*.html")] == ["ann"]


def test_a_time_that_cannot_be_the_works_own_is_in_doubt(course):
    def give(time, code):
        file = write(course.root.parent, {"t.csv": f"id,time\nann,{time}Z"}) / "t.csv"
        return course("times", "01_loop", file, code=code)

    course.set_policy(TENTH)
    course.collect({"ann/01_loop.ipynb": loop(agent=HALF_AGENT)}, "--late")
    give("2027-01-11 11:00", 0)
    course.collect({"ann/01_loop.ipynb": loop()}, "--late")
    course("grade")
    for time, says in {"2027-01-11 11:00": "it replaced", "2072-01-12 11:00": "a year"}.items():
        assert says in give(time, 1) and course.exported() == {"ann": ""}
    assert "takes the place of" in give("2027-01-12 11:00", 0)
    assert course.exported() == {"ann": "4.8"}


def test_work_that_comes_after_a_change_of_groups_waits_too(course):
    course.enrol("id\nann\nbo\ncy\ndi")
    course.set_policy("[groups]\none = ['bo', 'cy']\ntwo = ['di']")
    course.collect(at("ann", 10))
    course("grade")
    course.set_policy("[groups]\none = ['bo', 'di']\ntwo = ['cy']")
    course("export")
    course.collect(at("bo", 10))
    course("grade")
    assert course.exported() == {"ann": "6.0", "bo": "6.0", "cy": "", "di": ""}
    assert all("group has changed" in course.reasons()[one] for one in ("cy", "di"))


@pytest.mark.parametrize(("sign", "points"), [("none", "6.0"), ("a zero", ""), ("two works", "")])
def test_groups_that_come_after_grading_wait_where_the_work_was_done_alone(course, sign, points):
    course.enrol("id\nann\nbo\ncy\ndi")
    course.collect(at("ann", 10) | at("cy", 10))
    if sign == "two works":
        course.collect(at("di", 10, loop(agent=HALF_AGENT)))
    course("grade")
    if sign == "a zero":
        course("accept", "01_loop", "missing", "bo")
    course.set_policy(f"{TEAM}two = ['cy', 'di']")
    assert course.exported()["bo"] == course.exported()["bo"] == points
    course.set_policy(f"{TEAM}[chapters.01_loop]\ngroups = false")
    assert course.exported()["bo"] == "0.0" * (sign == "a zero")


def test_no_zeros_are_given_while_a_canvas_group_is_not_listed(course):
    course.enrol(CANVAS)
    course.collect({"team1_101_9001_w.ipynb": loop()}, code=1)
    assert "bears the name team1" in course("accept", "01_loop", "missing", code=2)


def test_work_that_was_moved_out_can_become_a_zero_and_its_marks_are_kept(course):
    course.enrol("id\nann\nbo")
    course.collect(at("ann", 10) | at("bo", 10))
    course("grade")
    course.mark("bo", "check_run_agent", 1.5)
    shutil.rmtree(course.root / "submitted/bo")
    course("accept", "01_loop", "missing", code=2)
    assert "no longer count are in set_aside" in course("accept", "01_loop", "missing", "bo")
    assert course.exported() == {"ann": "6.0", "bo": "0.0"}
    (kept,) = course.root.glob("set_aside/01_loop/bo/marks_*.csv")
    assert '"check_run_agent",1.5' in kept.read_text("utf-8")
