"""A class's own files: odd paths and names, losses, and what a killed command leaves."""

import os
import shutil
import sys
from datetime import datetime

import pytest

from autograder.classroom.store import database
from autograder.classroom.store.moments import read_moment
from autograder.errors import UserError
from tests.autograder.classroom.test_lms import CANVAS
from tests.autograder.classroom.test_term import HIDDEN
from tests.classes import HALF_AGENT, Course, loop, write, zipped
from tests.stock import nbgrader

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")


@pytest.fixture
def marked(course, remembering):
    course.enrol(CANVAS)
    course.collect({"astudent_101_1_w.ipynb": loop()})
    course("grade")
    course.mark("101", "check_run_agent", 1)
    assert course.exported()["101"] == "4.0"
    return course


@on_linux
def test_a_path_with_signs_of_addresses_and_patterns_works_with_both_graders(tmp_path):
    course = Course(tmp_path / "what? [2027]" / "a%20b #1")
    course("init", "--due", "01_loop=2027-01-10")
    write(course.root, {"private/hidden/test_hidden_run_agent.py": HIDDEN})
    course("hidden", "run_agent", 2)
    nbgrader(course.root, "generate_assignment", "01_loop")
    course.collect({"a/w.ipynb": loop()})
    course("grade")
    course.mark("a", "check_run_agent", 1)
    course.collect({"b/w.ipynb": loop()})
    nbgrader(course.root, "autograde", "01_loop")
    assert course.exported() == {"a": "6.0", "b": "8.0"}
    assert [one.name for one in tmp_path.iterdir()] == ["what? [2027]"]
    assert not list(course.root.glob("private/hidden/*.json"))


def test_a_relative_address_is_taken_from_the_class(marked, tmp_path, monkeypatch):
    (marked.root / "gradebook.db").rename(marked.root / "own.db")
    marked.configure("c.CourseDirectory.db_url = 'sqlite:///own.db'")
    monkeypatch.chdir(tmp_path)
    assert marked.exported()["101"] == "4.0"
    assert not list(tmp_path.glob("*.db"))


@pytest.mark.parametrize("loss", ["deleted", "emptied", "made anew by nbgrader", "damaged"])
def test_a_lost_gradebook_stops_every_command_until_its_copy_is_back(marked, loss):
    file = marked.root / "gradebook.db"
    file.unlink()
    if loss == "made anew by nbgrader":
        nbgrader(marked.root, "generate_assignment", "01_loop")
    elif loss != "deleted":
        file.write_bytes(b"x" * 999 * (loss == "damaged"))
    latest = max(marked.root.glob("private/backups/gradebook-*.db"))
    for command in (["export"], ["report"], ["grade"], ["init", "--due", "1=2027-01-01"]):
        assert str(latest) in marked(*command, code=2)
    shutil.copy(latest, file)
    assert marked.exported()["101"] == "4.0"


def test_an_older_copy_gives_no_grade_for_newer_work(marked):
    older = (marked.root / "gradebook.db").read_bytes()
    marked.collect({"astudent_101_2_w.ipynb": loop(agent=HALF_AGENT)})
    marked("grade")
    (marked.root / "gradebook.db").write_bytes(older)
    assert "not graded yet" in marked.reasons()["101"]
    marked("grade")
    assert "changed after it was marked" in marked.reasons()["101"]


def test_a_class_can_go_on_without_its_gradebook(marked):
    (marked.root / "gradebook.db").unlink()
    marked("init", "--rebuild")
    marked("grade")
    assert marked.exported() == {"101": "6.0", "102": ""}
    assert marked.table("canvas")[1]["SIS Login ID"] == "sa"


@pytest.mark.parametrize("way", ["its copy", "the roster", "--rebuild"])
def test_a_lost_roster_stops_the_export(marked, way):
    (file := marked.root / "private" / "roster.json").unlink()
    assert "roster.json is missing" in marked("export", code=2)
    marked.collect({"bstudent_102_1_w.ipynb": loop()}, code=2)
    if way == "its copy":
        shutil.copy(max(marked.root.glob("private/backups/roster-*")), file)
    else:
        marked.enrol(CANVAS) if way == "the roster" else marked("init", way)
    marked("export")
    assert [marked.table("canvas")[1][key] for key in ("ID", "SIS User ID")] == ["101", ""]


def test_a_few_copies_are_kept_and_one_bad_day_spoils_no_other(marked):
    place = marked.root / database.BACKUPS
    write(place, {f"gradebook-2020-01-0{d}T{h}.db": "" for d in range(1, 8) for h in ("08", "17")})
    for points in range(4):
        marked.mark("101", "check_run_agent", points)
        marked("export")
    names = sorted(one.name for one in place.glob("gradebook-*"))
    assert names[-6:-3] == [f"gradebook-2020-01-0{day}T17.db" for day in (5, 6, 7)]
    marked("export")
    assert len(names) <= 8 and sorted(one.name for one in place.glob("gradebook-*")) == names


def test_what_a_killed_command_left_is_cleared_away(marked):
    draft = f".{'0' * 32}.tmp"
    places = ("", "exports/", "private/results/01_loop/", "submitted/101/01_loop/", "feedback/1/")
    write(marked.root, {place + draft: "" for place in places} | {"submitted/9/.01_loop.new/a": ""})
    write(marked.root, {"exports/mine.tmp": ""})
    assert "1 unchanged" in marked("grade")
    assert [one.name for one in marked.root.rglob("*.tmp")] == ["mine.tmp"]
    assert not list(marked.root.rglob("*.new"))


@on_linux
@pytest.mark.parametrize("name", [os.fsdecode(b"M\xfcller"), "a\x1b[2Jb", "two\nlines"])
def test_a_misnamed_folder_stops_nobody_else(marked, name):
    marked.submit(name, loop())
    assert "Rename it" in marked("grade", code=1)
    marked("report")
    assert marked.exported()["101"] == "4.0" and ascii(name) in marked.reasons()[""]
    assert "Rename it" in marked.page()


@on_linux
def test_odd_names_are_collected_and_stay_apart(course, tmp_path, remembering):
    names = [
        os.fsdecode(b"M\xfcller"),
        os.fsdecode(b"M\xf6ller"),
        "a\x07\rb_5_assignsubmission_file",
    ]
    odd = os.fsdecode(b"\xff\x01.py")
    files = {f"{name}/{file}": loop() for name in names for file in (f"{odd}.ipynb", odd)}
    course("collect", "01_loop", write(tmp_path / "in", files))
    course.enrol('id,name\nz,"Z\x00o\x1b\x9be"\n')
    course("grade")
    course("report")
    assert course.exported() == {"Müller": "6.0", "Möller": "6.0", "a__b": "6.0", "z": ""}
    assert course.table("grades")[-1]["last_name"] == "Zoe"


def test_an_upload_at_the_limit_can_be_late(course, remembering):
    inner = {f"{n}.txt": "" for n in range(999)} | {"w.ipynb": loop()}
    course.collect({f"a/{name}": content for name, content in inner.items()}, "--late")
    course.collect({"b/all.zip": zipped(inner)}, "--late")
    course("grade")
    assert course.exported() == {"a": "6.0", "b": "6.0"}


@pytest.mark.parametrize(
    "text",
    [
        "2027-01-31 10:00:00 -0800",
        "2027-01-31 10:00:00.000000 -08:00",
        "2027-01-31T10:00-08",
        "2027-01-31 23:30:00 +0530",
        "2027-01-31 18:00:00",
        "2027-01-31T18:00:00Z",
        "2027-01-31 18:00:00.000000 UTC",
        "2027-01-31 13:00:00 EST",
        "2027-01-31 19:00:00 CET",
        "2027-01-31 10:00:00 America/Los_Angeles",
        "2027-02-01 02:00:00 UTC+8",
        "2027/01/31 10:00 AM -0800",
        "31.01.2027 6:00 PM",
        "Sun Jan 31 19:00:00 CET 2027",
        "Sun, 31 Jan 2027 10:00:00 -0800",
        "Sun Jan 31 2027 10:00:00 GMT-0800 (Pacific Standard Time)",
        "20270131T100000-0800",
    ],
)
def test_every_zone_is_honoured(text):
    assert read_moment(text, "UTC") == datetime(2027, 1, 31, 18)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("2027-01-31 10:00:00 CST", "different zones"),
        ("2027-01-31 10:00:00 IST", "different zones"),
        ("2027-01-31 10:00:00 Mars/Olympus", "no zone called"),
        ("2027-01-31 10:00:00 +2500", "no time"),
        ("2027-10-31 02:30:00 Europe/Berlin", "clocks change"),
        ("01/02/2027 10:00", "more than one reading"),
        ("10:00", "more than one reading"),
        ("2027-01-31 PST", "no date"),
        ("yesterday", "no date"),
    ],
)
def test_a_time_with_two_readings_or_none_is_refused(text, says):
    with pytest.raises(UserError, match=says):
        read_moment(text, "UTC")


def test_the_exchanges_own_zone_settles_a_short_name(marked):
    marked.take_a_tenth_a_day()
    marked.submit("101", "2027-01-10 07:00:00.000000 CST".encode("utf-16"), "timestamp.txt")
    assert "CST is the name of" in marked.reasons()["101"]
    marked.configure("c.Exchange.timezone = 'America/Chicago'")
    assert marked.exported()["101"] == "3.6"
