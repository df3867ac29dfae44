"""Reading `class.toml`, and refusing a wrong one."""

import re
import shutil

import pytest

from autograder.classroom.store.policy import LateRules, LmsColumn, Policy, read_policy
from tests.classes import loop, write
from tests.stock import nbgrader

pytestmark = pytest.mark.usefixtures("remembering")


def test_init_writes_every_key_in_a_comment_and_each_of_them_works(course):
    assert not read_policy(course.root).model_fields_set
    lines = (course.root / "class.toml").read_text("utf-8").splitlines()[2:]
    course.set_policy(text := "\n".join(line.removeprefix("# ") for line in lines))
    course.enrol("id\ns03\ns04\ns17\ns18")
    policy = read_policy(course.root)
    for table in (LateRules, LmsColumn, type(policy.chapter("")), type(policy.student(""))):
        assert all(re.search(rf"\b{key} = ", text) for key in table.model_fields)
    assert policy.model_fields_set == Policy.model_fields.keys()


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("[lates]", "there is no key 'lates'. The nearest is 'late'."),
        ("[late]\ngrace = 5", "[late]: there is no key 'grace'. The nearest is 'grace_minutes'."),
        ("[chapters.1]", "there is no chapter '1'. The nearest is '01_loop'."),
        ("[chapters.01_loop]\nlms = {colum = 'W'}", "'colum'. The nearest is 'column'."),
        ("[chapters.01_loop]\ndrop = ['run_agnet']", "'run_agnet'. The nearest is 'run_agent'."),
        ("[chapters.01_loop]\ndrop = ['run_react']", "no exercise or cell with points 'run_react'"),
        ("[chapters.01_loop]\nwaive = ['run_react::test_x']", "That one is in 02_react."),
        ("[chapters.01_loop]\nwaive = ['run_agent']", "a whole exercise. Put it in drop"),
        ("# [late]\npercent_per_day = 10", "It belongs under [late]."),
        ("[late]\nweight = 2", "It belongs under [chapters.NAME]."),
        ("[late]\ninstall = 'a'", "It belongs above all headings."),
        ("[chapters.01_loop]\ndue = 2027-01-31", "init DIR --due"),
        ("[students.ann]\nextensions = {01_loop = 2027-01-31}", "Extensions are in days."),
        ("[students.ann]\nenrolled = False\n", "enrolled = False\nText goes in straight quotes"),
        ("[chapters.01_loop]\ngroups = 'no'", "01_loop.groups has 'no', and must be true or false"),
        ("[chapters.01_loop.groups]\na = 'ann'", "01_loop.groups.a has 'ann', and must be a list"),
        ("[chapters.01_loop.groups]\na = ['an']", "[chapters.01_loop.groups.a]: there is no"),
        ("[chapters.01_loop.groups]\na = ['ann']\nb = ['ann']", "ann is listed twice"),
        ("[chapters.01_loop]\ndrop = 'run_agent'", "drop has 'run_agent', and must be a list"),
        ("[chapters.01_loop]\nwaive = ['test_x']", "takes EXERCISE::CHECK"),
        (
            "[chapters.01_loop]\nwaive = ['run_agent::test_a_call_id_may_come']",
            "The nearest is 'run_agent::test_a_call_id_may_come_again'.",
        ),
        ("[chapters.01_loop]\nassigned = 'no'", "must be true or false"),
        ("[chapters.01_loop]\nweight = -1", "has -1, and must be greater than or equal to 0"),
        ("[chapters.01_loop]\nweight = nan", "must be a finite number"),
        ("[chapters.01_loop]\nlms.column = '02_react'", "have the LMS column '02_react'"),
        ("[late]\npercent_per_day = '10%'", "late.percent_per_day has '10%', and must be a number"),
        ("[late]\npercent_per_day = 101", "less than or equal to 100"),
        ("[late]\nfree_days = 1.5", "a whole number"),
        ("[students.Ann]", "[students]: there is no student 'Ann'. The nearest is 'ann'."),
        ("[students.ann]\nexcused = ['01_lop']", "[students.ann]: there is no chapter '01_lop'"),
        ("[students.ann]\nextensions = {loop = 1}", "'loop'. The nearest is '01_loop'."),
        ("[students.bo.lee]\nextra_days = 1", "An id with a dot needs quotes"),
        ("[groups]\na = ['ann', 'bo.le']", "[groups.a]: there is no student 'bo.le'"),
        ("[groups]\na = ['ann']\nb = ['ann']", "ann is listed twice, in a and b"),
        ("[late]\nfree_days = 1\nfree_days = 2\n", "line 3"),
        ("\n# Zoë".encode("cp1252"), "line 2: the text is not UTF-8"),
        pytest.param("a = " + "[" * 5000, "is not TOML", id="deep"),
        pytest.param("#" * 3_000_000, "is larger than 2 MB", id="large"),
    ],
)
def test_a_fault_is_named_and_nothing_is_written(course, text, says):
    course.enrol("id\nann\nbo.lee")
    course.submit("ann", loop())
    course.set_policy(text)
    for command in ("export", "init"):
        assert says in course(command, code=2)
    assert not (course.root / "exports").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_file_from_another_system_reads_the_same(tmp_path, encoding, end):
    text = f"# Zoë{end}[groups]{end}'Équipe 1' = [101, '007']{end}"
    write(tmp_path, {"class.toml": text.encode(encoding)})
    assert read_policy(tmp_path).groups == {"Équipe 1": ["101", "007"]}


def test_a_policy_may_come_before_the_students_that_it_names(course):
    course.set_policy("[students.ann]\nextra_days = 1")
    course("init")
    course.collect({"bo/01_loop.ipynb": loop()})
    assert "there is no student 'ann'" in course("grade", code=2)
    course.collect({"ann/01_loop.ipynb": loop()})
    course("grade")


def test_a_class_with_no_file_or_no_key_has_no_final_grade(course):
    course.collect({"ann/01_loop.ipynb": loop()})
    course("grade")
    assert course.exported() == {"ann": "6.0"} and "final" not in course.table("grades")[0]
    before = course.table("grades")
    (course.root / "class.toml").unlink()
    course("export")
    assert course.table("grades") == before


def test_a_chapter_that_is_not_assigned_stays_out(course):
    course.collect({"ann/01_loop.ipynb": loop()})
    course.submit("bo", "{", "02_react.ipynb", "02_react")
    course("export")
    course.set_policy("[chapters.02_react]\nassigned = false")
    shutil.rmtree(course.root / "source" / "02_react")
    for command in ("init", "grade", "report", "export"):
        assert "02_react" not in course(command)
    assert not list(course.root.glob("*/*02_react*")) and "02_react" not in course.page()
    assert course.exported() == {"ann": "6.0"}
    assert "02_react is not assigned" in course("grade", "02_react", code=2)


def test_another_id_of_a_students_leads_to_their_own(course):
    course.enrol("Student,ID,SIS User ID,Section\nAnn,101,s8,A\nBo,108,s1,A")
    course.set_policy("[groups]\nteam = ['s8']")
    assert "no student 's8'. The nearest is '101'." in course("init", code=2)


def test_stock_nbgrader_refuses_a_wrong_file_once_and_removes_nothing(course):
    course.collect({"ann/01_loop.ipynb": loop()})
    course("grade")
    nbgrader(course.root, "generate_assignment", "01_loop")
    for command, text in {"generate_assignment": "[lates]", "autograde": "[students.an]"}.items():
        course.set_policy(text)
        said = nbgrader(course.root, command, "01_loop", "--force", code=1)
        assert said.count("The nearest is") == 1 and "Traceback" not in said
    assert (
        len([*course.root.glob("release/*/*.ipynb"), *course.root.glob("autog*/*/*/*.ipynb")]) == 2
    )
